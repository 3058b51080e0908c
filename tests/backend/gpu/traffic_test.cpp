// Tiling, proved by counting what reaches global memory. Times on the host say nothing of it.
#include "backend/gpu/traffic.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backend/gpu/workloads.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::test {
namespace {

using loop::Element;
using loop::Value;

TEST(Tracing, CountsAKernelWhoseTrafficIsKnown) {
  constexpr loop::Type kFloat = {Element::F32, 1};
  loop::Builder builder(t4());
  const Value thread = builder.thread();
  const int shared = builder.shared_array(Element::F32, 256);
  builder.loop(like(thread, 0), like(thread, 3), like(thread, 1), [&](Value round) {
    const Value scattered = builder.load(0, kFloat, thread * 8 + round, thread < 48);
    builder.store(shared, thread * 4, scattered);
    builder.branch(round < 1, [&] { builder.store(1, thread, scattered); });
  });
  loop::Kernel kernel = builder.finish().kernel;
  kernel.threads = 64;
  const Traffic traffic = trace({.tensors = {}, .steps = {{.code = kernel, .tasks = 5}}});
  EXPECT_EQ(traffic.loads.elements, 5 * 3 * 48);
  EXPECT_EQ(traffic.loads.nearness(), 0);
  EXPECT_EQ(traffic.loads.sector_use(), 0.125);
  EXPECT_EQ(traffic.stores.elements, 5 * 64);
  EXPECT_EQ(traffic.stores.nearness(), 1);
  EXPECT_EQ(traffic.stores.sector_use(), 1);
  EXPECT_EQ(traffic.bank_turns, 4 * traffic.shared_accesses);
}

class Tiling : public testing::TestWithParam<std::string> {
 protected:
  /// `plain_loads` are those of one thread for each output.
  static void expect_saving(const Workload& workload, std::int64_t plain_loads, double least) {
    const Traffic traffic = trace(plan_of(workload, GetParam() == "T4" ? t4() : h100()));
    const auto& [loads, stores, products, shared_accesses, bank_turns] = traffic;
    const double saving = static_cast<double>(plain_loads) / static_cast<double>(loads.elements);
    const double turns = static_cast<double>(bank_turns) / static_cast<double>(shared_accesses);
    fmt::print(
        "{} on {}: {:.1f} times fewer loads; neighbours {:.0f}% of loads, {:.0f}% of stores; "
        "sectors used {:.0f}%, {:.0f}%; {:.2f} turns of the banks\n",
        workload.name, GetParam(), saving, 100 * loads.nearness(), 100 * stores.nearness(),
        100 * loads.sector_use(), 100 * stores.sector_use(), turns);
    EXPECT_GE(saving, least);
    for (const Accesses& accesses : {loads, stores}) {
      // A warp may span the rows of a tile, of 8 elements at least, and start within a sector.
      EXPECT_GE(accesses.nearness(), 0.875);
      EXPECT_GE(accesses.sector_use(), 0.7);
    }
    EXPECT_LE(turns, 2);
  }

  static constexpr std::int64_t kSide = 256;
  const std::vector<ir::ArgumentInfo> squares = {input("A", {kSide, kSide}),
                                                 input("B", {kSide, kSide})};
};

INSTANTIATE_TEST_SUITE_P(, Tiling, testing::Values("T4", "H100"),
                         [](const auto& test) { return test.param; });

TEST_P(Tiling, SavesMatmulItsLoads) {
  expect_saving({"matmul", "C[i,j] := A[i,k] * B[k,j]", squares}, 2 * kSide * kSide * kSide, 24);
}

TEST_P(Tiling, SavesMinPlusItsLoads) {
  expect_saving({"min-plus", "(min) D[i,j] := A[i,k] + B[k,j]", squares}, 2 * kSide * kSide * kSide,
                24);
}

// Only the image's loads count as plain ones, since a cache would serve the weights.
TEST_P(Tiling, SavesAStencilItsLoads) {
  expect_saving({"stencil",
                 "M[x,y] := N[x+i, y+j] * K[i,j]",
                 {input("N", {kSide, kSide}), input("K", {7, 7})}},
                49 * (kSide - 6) * (kSide - 6), 12);
}

TEST_P(Tiling, SkipsWhatACausalMaskHides) {
  const auto work = [&](const char* text, const char* filter) {
    const Workload workload = {"attention",
                               fmt::format(fmt::runtime(text), filter),
                               {input("q", {1024, 16}), input("k", {1024, 16})}};
    const Traffic traffic = trace(plan_of(workload, GetParam() == "T4" ? t4() : h100()));
    return static_cast<double>(traffic.products);
  };
  for (const char* text : {"s[i,j] := q[i,d] * k[j,d] {0}",
                           "s[i,j] := q[i,d] * k[j,d] {0}; dk[j,d] := exp(s[i,j]) * q[i,d] {0}",
                           "s[i,j] := q[i,d] * k[j,d] {0}; (max) m[i] := s[i,j] {0};"
                           "o[i,e] := exp(s[i,j] - m[i]) * k[j,e] {0}"}) {
    // The tiles on the diagonal are computed whole.
    EXPECT_LT(work(text, "if j <= i"), 0.7 * work(text, "")) << text;
  }
}

TEST_P(Tiling, ReadsTheRowsOfASoftmaxOrANormOnce) {
  for (const Workload& row : benchmark_workloads()) {
    if (row.name != "softmax" && row.name != "layer-norm") continue;
    Workload workload = row;
    workload.arguments[0] = input("x", {600, 1024});
    const plan::Plan plan = plan_of(workload, GetParam() == "T4" ? t4() : h100());
    const Traffic traffic = trace(plan);
    // Each group also loads the norm's weight and bias, at most once for each of its rows.
    const std::int64_t others = row.name == "softmax" ? 0 : 2 * 600 * 1024;
    EXPECT_LE(traffic.loads.elements, 600L * 1024 + others) << plan.description;
    EXPECT_EQ(traffic.loads.in_widest, traffic.loads.elements) << plan.description;
    EXPECT_EQ(traffic.stores.in_widest, traffic.stores.elements) << plan.description;
    EXPECT_THAT(plan.description, testing::HasSubstr("x.rows"));
  }
}

TEST_P(Tiling, GivesProductsAndAttentionNoBankConflicts) {
  for (const DType dtype : {DType::F32, DType::F16}) {
    for (const Workload& workload :
         {product_layer(dtype, 4096), causal_attention(dtype, {8, 16, 2048, 64})}) {
      plan::Plan plan = plan_of(workload, GetParam() == "T4" ? t4() : h100());
      plan.steps[0].tasks = 1;
      const Traffic traffic = trace(plan);
      EXPECT_LE(traffic.bank_turns, traffic.shared_accesses * 11 / 10) << plan.description;
    }
  }
}

TEST_P(Tiling, KeepsNeighboursTogetherInATranspose) {
  // Large enough to take longer than its launch.
  constexpr std::int64_t kLong = 4 * kSide;
  expect_saving({"transpose", "B[i,j] := A[i,j] + A[j,i]", {input("A", {kLong, kLong})}},
                2 * kLong * kLong, 1);
}

}  // namespace
}  // namespace ricci::test
