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

}  // namespace
}  // namespace ricci::plan
