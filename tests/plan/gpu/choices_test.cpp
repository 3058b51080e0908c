// What the GPU planner promises beyond right values: what is stored, launched and compiled.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "backend/gpu/workloads.hpp"

namespace ricci::test {
namespace {

std::vector<plan::Target> targets() {
  plan::Target modest = {.cores = 8, .group = {.threads = 256, .memory_bytes = 32 << 10}};
  modest.has_f64 = false;
  return {h100(), t4(), modest};
}

/// Of the largest tensor that a kernel writes.
std::int64_t most_elements(const plan::Plan& plan) {
  std::int64_t most = 0;
  for (const plan::Step& step : plan.steps) {
    for (const int buffer : step.buffers) {
      if (buffer >= 0 && plan.tensors[buffer].argument < 0)
        most = std::max(most, plan.tensors[buffer].layout.size());
    }
  }
  return most;
}

bool has_64_bit_offsets(const loop::Kernel& kernel) {
  return std::ranges::any_of(kernel.code, [&](const loop::Instruction& each) {
    const bool accesses = each.op == loop::Op::Load || each.op == loop::Op::Store;
    return accesses && kernel.code[each.operands[0]].type.element == loop::Element::I64;
  });
}

TEST(GpuPlans, SoftmaxAndRowNormsAreOneKernel) {
  for (const char* text :
       {"(max) m[i] := x[i,j]; e[i,j] := exp(x[i,j] - m[i]); s[i] := e[i,j]; p[i,j] := e[i,j] / "
        "s[i]",
        "(logsumexp) l[i] := x[i,j]; p[i,j] := exp(x[i,j] - l[i])",
        "(mean) m[i] := x[i,j]; c[i,j] := x[i,j] - m[i]; (mean) v[i] := c[i,j]^2;"
        "y[i,j] := c[i,j] * rsqrt(v[i] + 1e-5)"}) {
    for (const plan::Target& target : targets()) {
      for (const Dims& shape : {Dims{4096, 1024}, Dims{100000, 10}, Dims{1000, 333}}) {
        EXPECT_EQ(plan_of({"", text, {input("x", shape)}}, target).steps.size(), 1)
            << text << " on " << format_dims(shape) << " with " << target.cores << " cores";
      }
    }
  }
}

TEST(GpuPlans, ATableOfPairsIsNeverStoredInEitherPass) {
  for (const char* text :
       {"D[i,j] := abs(x[i,d] - y[j,d]); (min) k[i] := D[i,j]",
        "r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j])",
        "S[i,j] := x[i,d] * y[j,d] |> (j <= i ? _ / 8 : -inf); (logsumexp) l[i] := S[i,j];"
        "O[i,e] := exp(S[i,j] - l[i]) * y[j,e]"}) {
    for (const plan::Target& target : targets()) {
      for (const auto& [length, width] : {std::pair{100000, 3}, {100000, 64}, {4000, 16}}) {
        for (const bool is_gradient : {false, true}) {
          const Workload workload = {
              "", text, {input("x", {length, width}), input("y", {length, width})}, is_gradient};
          // The parts of a split reduction may take a million elements at any length.
          EXPECT_LE(most_elements(plan_of(workload, target)), 100 * length + (1 << 20))
              << text << ", " << width << " wide, " << is_gradient << ", " << target.cores
              << " cores";
        }
      }
    }
  }
}

TEST(GpuPlans, AttentionIsOnePassAtEverySize) {
  for (const plan::Target& target : targets()) {
    for (const Dims& shape : {Dims{1, 2, 24, 16}, Dims{1, 4, 1024, 64}, Dims{4, 8, 512, 64},
                              Dims{8, 4, 128, 64}, Dims{8, 12, 128, 32}, Dims{8, 16, 2048, 64},
                              Dims{2, 32, 8192, 128}, Dims{1, 3, 333, 80}, Dims{1, 8, 4096, 256}}) {
      for (const DType dtype : {DType::F32, DType::BF16}) {
        const plan::Plan plan = plan_of(causal_attention(dtype, shape), target);
        EXPECT_THAT(plan.description, testing::HasSubstr("one pass over j"))
            << format_dims(shape) << " on " << target.cores << " cores";
        // Too few queries to fill the card share their keys, and a second kernel joins the parts.
        EXPECT_LE(plan.steps.size(), shape[0] * shape[1] * shape[2] < 1024 ? 2 : 1);
      }
    }
  }
}

TEST(GpuPlans, LargeProductsAreDoubleBufferedAndThinOnesSplit) {
  for (const plan::Target& target : targets()) {
    // With little shared memory, larger tiles are worth more.
    if (target.group.memory_bytes >= 48 << 10) {
      EXPECT_THAT(plan_of(product_layer(DType::F16, 4096), target).description,
                  testing::HasSubstr("double-buffered"));
    }
    const Workload thin = {
        "", "C[i,j] := A[k,i] * B[k,j]", {input("A", {1 << 20, 16}), input("B", {1 << 20, 16})}};
    EXPECT_GE(plan_of(thin, target).steps[0].tasks, target.cores * 3 / 4);
  }
}

TEST(GpuPlans, EachChoiceIsAnotherPlanAndTheFirstIsTheModels) {
  const ir::Program program = program_of(product_layer(DType::BF16, 1024));
  const auto print = [&](std::string_view choice) {
    return fingerprint(kernel_of(make_plan(program, h100(), plan::Describe::No, choice).steps[0]));
  };
  const std::vector<std::string> choices = list_choices(program, h100(), 6);
  ASSERT_EQ(choices.size(), 6);
  EXPECT_EQ(print(choices[0]), print(""));
  EXPECT_EQ(print("7 nonsense"), print(""));
  std::set<std::string> kernels;
  for (const std::string& choice : choices) kernels.insert(print(choice));
  EXPECT_GE(kernels.size(), 5);
}

TEST(GpuPlans, AMapAfterAReductionJoinsItsKernel) {
  const Workload layer = {"",
                          "c[i,j] := A[i,k] * B[k,j]; y[j,i] := gelu(c[i,j] + b[j])",
                          {input("A", {4096, 512}), input("B", {512, 4096}), input("b", {4096})}};
  EXPECT_EQ(plan_of(layer, h100()).steps.size(), 1);
}

TEST(GpuPlans, ALongReductionFillsTheDevice) {
  for (const char* text :
       {"s := x[i,j]", "(argmax) s[j] := x[i,j]", "(logsumexp) s[j] := x[i,j]"}) {
    const plan::Plan plan = plan_of({"", text, {input("x", {1 << 23, 4})}}, h100());
    EXPECT_GE(plan.steps[0].tasks, h100().cores * 3 / 4) << text;
    EXPECT_GE(kernel_of(plan.steps[0]).threads, 128) << text;
  }
}

TEST(GpuPlans, OffsetsAreWideOnlyWhereTheyMustBe) {
  const auto is_wide = [](const Dims& shape) {
    const Workload workload = {"", "y[j,i] := x[i,pad(j-1)] (j in axes(x,1))", {input("x", shape)}};
    return has_64_bit_offsets(kernel_of(plan_of(workload, h100()).steps[0]));
  };
  EXPECT_FALSE(is_wide({1 << 14, 1 << 14}));
  EXPECT_TRUE(is_wide({1 << 16, 1 << 16}));
}

TEST(GpuPlans, AThousandRowCountsShareAFewKernels) {
  for (const plan::Target& target : {h100(), targets().back()}) {
    for (const auto& [depth, width] : {std::pair{64, 64}, {300, 200}, {17, 5}}) {
      std::set<std::string> kernels;
      for (std::int64_t rows = 1; rows <= 1000; rows += rows < 70 ? 1 : 7) {
        const Workload product = {"",
                                  "C[i,j] := A[i,k] * B[k,j]",
                                  {input("A", {rows, depth}), input("B", {depth, width})}};
        for (const plan::Step& step : plan_of(product, target).steps) {
          kernels.insert(fingerprint(kernel_of(step)));
        }
      }
      EXPECT_LE(kernels.size(), 25) << depth << " by " << width << ", " << target.cores << " cores";
    }
  }
}

TEST(GpuPlans, ElementsThatWidenStillFitSharedMemory) {
  for (const plan::Target& target : targets()) {
    for (const DType dtype : {DType::Bool, DType::U8, DType::U32, DType::I64, DType::F16}) {
      for (const char* text :
           {"y[i,j] := A[i,k] * B[k,j]", "(min) y[i,j] := A[i,pad(k,1)] + B[pad(k,1),j] pad=-1000",
            "c[i,j] := u32(A[i,k]) * B[k,j] |> u32(_); (argmax) y[i] := c[i,j]"}) {
        const Workload workload = {
            "", text, {input("A", {9000, 300}, dtype), input("B", {300, 9000}, dtype)}};
        for (const plan::Step& step : plan_of(workload, target).steps) {
          EXPECT_LE(shared_bytes(kernel_of(step)), target.group.memory_bytes) << text;
        }
      }
    }
  }
}

TEST(GpuPlans, AFewLongRangesAreSharedAmongGroups) {
  const Workload ranges = {
      "",
      "y[i] := x[j] if lo[i] <= j && j < hi[i]",
      {input("x", {10000000}), input("lo", {2}, DType::I64), input("hi", {2}, DType::I64)}};
  EXPECT_GE(plan_of(ranges, h100()).steps[0].tasks, 100);
}

TEST(GpuPlans, AScatterSortsOnlyWhereTestingEveryPointCostsMore) {
  const auto sorts = [](std::int64_t cells, std::int64_t points, std::int64_t width) {
    const Workload scatter = {"",
                              "H[b[n], c] += w[n,c]",
                              {input("H", {cells, width}), input("b", {points}, DType::I64),
                               input("w", {points, width})}};
    return std::ranges::any_of(plan_of(scatter, h100()).tensors,
                               [](const auto& tensor) { return tensor.name.ends_with(".key"); });
  };
  EXPECT_FALSE(sorts(256, 4000000, 1));
  EXPECT_TRUE(sorts(50000, 4000000, 1));
  EXPECT_TRUE(sorts(128, 32768, 512));
}

TEST(GpuPlans, AFewUpdatesOfAHugeTensorTouchNothingElse) {
  const Workload update = {
      "",
      "E[k[n], d] -= g[n,d]",
      {input("E", {1 << 20, 256}), input("k", {4096}, DType::I64), input("g", {4096, 256})}};
  for (const plan::Step& step : plan_of(update, h100()).steps) EXPECT_LE(step.tasks, 1 << 14);
}

}  // namespace
}  // namespace ricci::test
