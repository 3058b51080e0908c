// Choices that depend on the caches, planned for a fixed target so that the host does not matter.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/bind.hpp"
#include "notation/parse.hpp"
#include "plan/plan.hpp"

namespace ricci::plan {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string stencil_plan(std::int64_t width, std::int64_t taps) {
  const Target target{.vector_bytes = 32, .cores = 2, .l1_bytes = 32 << 10};
  const std::vector<ir::ArgumentInfo> arguments = {
      {.name = "N", .layout = dense_layout({1000, width})},
      {.name = "K", .layout = dense_layout({taps, taps})}};
  const std::vector<std::string> outputs = {"M"};
  const auto formula = notation::parse("M[x,y] := N[x+i, y+j] * K[i,j]");
  return make_plan(ir::bind(*formula, arguments, {.outputs = outputs}), target, Describe::Yes)
      .description;
}

TEST(Caches, AWindowIsPackedOnlyWhereItsRowsWouldOverfillOneSet) {
  EXPECT_THAT(stencil_plan(1024, 11), HasSubstr("N.packed"));
  EXPECT_THAT(stencil_plan(1025, 11), HasSubstr("N.packed"));
  EXPECT_THAT(stencil_plan(1000, 11), Not(HasSubstr("N.packed")));
  EXPECT_THAT(stencil_plan(1024, 3), Not(HasSubstr("N.packed")));
}

std::string shared_table_plan(std::int64_t batch, int cores) {
  const Target target{.vector_bytes = 32, .cores = cores};
  const Layout layout = dense_layout({batch, 1000, 64});
  const std::vector<ir::ArgumentInfo> arguments = {{.name = "q", .layout = layout},
                                                   {.name = "k", .layout = layout}};
  const std::vector<std::string> outputs = {"rows", "columns"};
  const auto formula = notation::parse(R"(
    s[b,i,j] := q[b,i,d] * k[b,j,d] |> tanh
    rows[b,i,d] := s[b,i,j] * k[b,j,d]
    columns[b,j,d] := s[b,i,j] * q[b,i,d])");
  return make_plan(ir::bind(*formula, arguments, {.outputs = outputs}), target, Describe::Yes)
      .description;
}

TEST(Caches, ReadersShareTheBlocksOfATableUnlessCoresWouldIdle) {
  EXPECT_THAT(shared_table_plan(16, 4), HasSubstr("s: held per tile, in kernel 1\n"));
  EXPECT_THAT(shared_table_plan(16, 4), HasSubstr("sweeps over blocks"));
  EXPECT_THAT(shared_table_plan(16, 64), HasSubstr("s: recomputed"));
}

}  // namespace
}  // namespace ricci::plan
