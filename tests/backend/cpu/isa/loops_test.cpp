// Plans formulas for processors that the machine may lack, and reads their assembly.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "backend/cpu/isa/listing.hpp"
#include "backend/cpu/isa/processors.hpp"
#include "backend/gpu/workloads.hpp"
#include "devices/choice.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::test {
namespace {

using backend::cpu::Host;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::vector<Workload> workloads() {
  const auto product = [](const char* name, DType dtype) {
    return Workload{name,
                    "C[i,j] := A[i,k] * B[k,j]",
                    {input("A", {1000, 1000}, dtype), input("B", {1000, 1000}, dtype)}};
  };
  const auto map = [](const char* name, const char* text, DType dtype = DType::F32) {
    return Workload{name, text, {input("x", {100000}, dtype)}};
  };
  std::vector<Workload> all = {
      product("matmul-f64", DType::F64),
      product("matmul-bf16", DType::BF16),
      product("matmul-f16", DType::F16),
      {"matrix-vector", "y[i] := A[i,k] * x[k]", {input("A", {2000, 2000}), input("x", {2000})}},
      {"logsumexp", "(logsumexp) y[i] := A[i,k]", {input("A", {2000, 2000})}},
      {"argmax", "(argmax) y[i] := A[i,k]", {input("A", {2000, 2000})}},
      map("exp-f64", "y[i] := exp(x[i])", DType::F64),
      map("log", "y[i] := log(x[i])"),
      map("erf", "y[i] := erf(x[i])"),
      map("sigmoid-bf16", "y[i] := sigmoid(x[i])", DType::BF16),
  };
  const std::vector<Workload> convolutions = {
      {"conv-nchw",
       "y[n,o,i,j] := x[n,c,pad(i+a-1,1),pad(j+b-1,1)] * w[o,c,a,b]",
       {input("x", {16, 64, 56, 56}), input("w", {64, 64, 3, 3})}},
      {"conv-nhwc",
       "y[n,i,j,o] := x[n,i+a,j+b,c] * w[a,b,c,o]",
       {input("x", {16, 58, 58, 64}), input("w", {3, 3, 64, 64})}},
      {"conv-strided",
       "y[n,o,i,j] := x[n,c,2i+a,2j+b] * w[o,c,a,b]",
       {input("x", {16, 64, 57, 57}), input("w", {128, 64, 3, 3})}},
      {"depthwise",
       "y[n,c,i,j] := x[n,c,i+a,j+b] * w[c,a,b]",
       {input("x", {16, 64, 58, 58}), input("w", {64, 3, 3})}},
  };
  for (Workload workload : convolutions) {
    all.push_back(workload);
    workload.name += "-f+b";
    workload.is_gradient = true;
    all.push_back(workload);
  }
  for (const Workload& workload : benchmark_workloads()) all.push_back(workload);
  return all;
}

/// The most of each in one loop.
struct Allowance {
  int spills = 0;
  int reloads = 0;
  int scalar_arithmetic = 0;
};

/// Reloads with no spill are of values that the loop does not change, such as coefficients, and
/// cost what any load does. Spills are faults of the planner's estimates, and must not grow.
Allowance allowance(const Host& host, const std::string& workload) {
  // Its scalars are factors of whole rows.
  if (workload == "layer-norm-f+b") return {.scalar_arithmetic = 4};
  const std::map<std::string, Allowance> avx512 = {{"gaussian-sum", {0, 4}}};
  const std::map<std::string, Allowance> neon = {
      {"exp-f64", {0, 2}},          {"log", {1, 3}},       {"tanh-sigmoid", {0, 9}},
      {"l1-distances-f+b", {0, 1}}, {"logsumexp", {1, 4}},
  };
  const auto& known = host.is_x86 ? avx512 : neon;
  return known.contains(workload) ? known.at(workload) : Allowance{};
}

void check_kernel(const std::string& assembly, const Allowance& allowed) {
  EXPECT_EQ(read_all(assembly).calls, 0);
  int most = 0;
  int most_in_whole_vectors = 0;
  for (const Listing& loop : read_innermost_loops(assembly)) {
    SCOPED_TRACE(loop.text);
    EXPECT_LE(loop.scalar_arithmetic, allowed.scalar_arithmetic);
    most = std::max(most, loop.vector_arithmetic);
    // The others copy, or take the few elements at an edge lane by lane.
    if (loop.vector_arithmetic == 0 || loop.lane_moves > 0) continue;
    most_in_whole_vectors = std::max(most_in_whole_vectors, loop.vector_arithmetic);
    EXPECT_LE(loop.spills, allowed.spills);
    EXPECT_LE(loop.reloads, allowed.reloads);
  }
  EXPECT_EQ(most_in_whole_vectors, most) << "the busiest loop works lane by lane";
}

class HotLoops : public testing::TestWithParam<std::tuple<std::string, Workload>> {};

TEST_P(HotLoops, KeepWholeVectorsInRegistersAndCallNothing) {
  const auto& [name, workload] = GetParam();
  const Host host = processor(name);
  // Rows of 8 fill only half of an AVX-512 register.
  const char* vector = !host.is_x86 ? "\tq" : workload.name == "batched-8x8" ? "%ymm" : "%zmm";
  bool has_vectors = false;
  for (const plan::Step& step : plan_of(workload, host.target).steps) {
    const std::string assembly = assembly_of(kernel_of(step), host);
    check_kernel(assembly, allowance(host, workload.name));
    for (const Listing& loop : read_innermost_loops(assembly)) {
      // A loop on Arm that loads only scalars names its whole registers by their lanes.
      has_vectors |=
          loop.text.find(vector) != std::string::npos || loop.text.find(".4s") != std::string::npos;
    }
  }
  EXPECT_TRUE(has_vectors) << "no loop has vectors of the full width";
}

INSTANTIATE_TEST_SUITE_P(
    , HotLoops,
    testing::Combine(testing::Values("sapphirerapids", "znver4", "apple-m1", "neoverse-n1"),
                     testing::ValuesIn(workloads())),
    [](const auto& test) {
      return as_test_name(std::get<0>(test.param) + "_" + std::get<1>(test.param).name);
    });

TEST(Shuffles, OfBytesAllHaveTheEncodingOfAvx) {
  const Host host = backend::cpu::describe_host("x86_64-linux-gnu", "znver3", "+avx,+avx2,+sse4a");
  const Workload interleaving = {
      "interleaving", "y[i,c] := x[c,i] != 0", {input("x", {3, 100000}, DType::F64)}};
  for (const plan::Step& step : plan_of(interleaving, host.target).steps)
    EXPECT_THAT(assembly_of(kernel_of(step), host), Not(ContainsRegex("\t(insertq|extrq)")));
}

/// Squares `count` vectors over and over.
loop::Kernel squares(const Host& host, int count, int lanes) {
  loop::Builder builder(host.target);
  const loop::Type type = {loop::Element::F32, lanes};
  std::vector<loop::Value> values(count);
  for (int i = 0; i < count; ++i) {
    values[i] = builder.variable(builder.load(0, type, builder.integer(i) * 64));
  }
  builder.loop(builder.integer(0), builder.parameter(0), builder.integer(1), [&](loop::Value) {
    for (const loop::Value x : values) builder.set(x, builder.get(x) * builder.get(x));
  });
  for (int i = 0; i < count; ++i) builder.store(0, builder.integer(i) * 64, builder.get(values[i]));
  return builder.finish().kernel;
}

TEST(Listing, CountsTheSpillsAndScalarsOfLoopsThatMustHaveThem) {
  for (const char* name : {"znver4", "apple-m1", "neoverse-n1"}) {
    SCOPED_TRACE(name);
    const Host host = processor(name);
    const auto loop_of = [&](int count, int lanes) {
      return read_innermost_loops(assembly_of(squares(host, count, lanes), host)).at(0);
    };
    const Listing crowded = loop_of(40, host.target.vector_bytes / 4);
    EXPECT_EQ(crowded.vector_arithmetic, 40);
    EXPECT_GE(crowded.spills, 4);
    EXPECT_GE(crowded.reloads, 4);
    EXPECT_EQ(loop_of(3, 1).scalar_arithmetic, 3);
  }
}

std::string assembly_of(const Host& host, const char* text, DType dtype = DType::F32) {
  const Workload workload = {"", text, {input("x", {1001, 1001}, dtype)}};
  return test::assembly_of(kernel_of(plan_of(workload, host.target).steps.at(0)), host);
}

constexpr const char* kRowSums = "y[i] := x[i,j]";

TEST(Avx512, ScalesAndMasksByOneInstruction) {
  for (const char* name : {"sapphirerapids", "znver4"}) {
    const Host host = processor(name);
    const char* exponential = "y[i,j] := exp(x[i,j])";
    EXPECT_THAT(assembly_of(host, exponential), ContainsRegex("vscalefps\t%zmm"));
    EXPECT_THAT(assembly_of(host, exponential, DType::F64), ContainsRegex("vscalefpd\t%zmm"));
    EXPECT_THAT(assembly_of(host, kRowSums), ContainsRegex(R"(\), %zmm[0-9]+ \{%k[1-7]\} \{z\})"));
    EXPECT_EQ(read_innermost_loops(assembly_of(host, kRowSums, DType::BF16)).back().lane_moves, 0);
  }
}

TEST(Neon, DoesNotCutAVectorInTwoToStreamIt) {
  const Host host = processor("neoverse-n1");
  const auto streamed = [&](int lanes) {
    loop::Builder builder(host.target);
    const loop::Value start = builder.integer(0);
    builder.stream_store(1, start, builder.load(0, {loop::Element::F32, lanes}, start));
    return test::assembly_of(builder.finish().kernel, host);
  };
  EXPECT_THAT(streamed(4), Not(HasSubstr("stnp")));
  EXPECT_THAT(streamed(8), HasSubstr("stnp\tq"));
}

// LLVM 19 crashes in some loops once it has narrowed such loads.
TEST(Neon, LoadsWholeVectorsForAShuffleThatTakesOneLane) {
  const Host host = processor("neoverse-n1");
  loop::Builder builder(host.target);
  const auto load = [&](int at) {
    return builder.load(0, {loop::Element::F64, 2}, builder.integer(at));
  };
  const std::vector<int> pattern = {0, 3};
  builder.store(1, builder.integer(0), builder.shuffle(load(0), load(3), pattern));
  EXPECT_EQ(read_all(test::assembly_of(builder.finish().kernel, host)).lane_moves, 0);
}

TEST(Neon, UsesSveOnlyWhereTheSystemOffersIt) {
  const Host offered = processor("neoverse-v2");
  const Host withheld = backend::cpu::describe_host(offered.triple, offered.processor, "+neon");
  EXPECT_THAT(assembly_of(offered, kRowSums), HasSubstr("ld1w"));
  EXPECT_THAT(assembly_of(withheld, kRowSums), Not(ContainsRegex("[zp][0-9]+\\.[bhsd]")));
}

TEST(NarrowProducts, TakeTheProcessorsInstructions) {
  using enum DType;
  const std::vector<std::tuple<const char*, DType, DType, const char*>> cases = {
      {"znver4", BF16, BF16, "vdpbf16ps"},    {"znver4", I8, U8, "vpdpbusd"},
      {"sapphirerapids", I8, I8, "vpdpwssd"}, {"neoverse-n1", I8, I8, "sdot"},
      {"neoverse-v2", U8, I8, "usdot"},       {"neoverse-v2", BF16, BF16, "bfdot"}};
  for (const auto& [name, left, right, instruction] : cases) {
    const Host host = processor(name);
    const Workload product = {"",
                              "C[i,j] := A[i,k] * B[k,j]",
                              {input("A", {500, 501}, left), input("B", {501, 500}, right)}};
    std::string assembly;
    for (const plan::Step& step : plan_of(product, host.target).steps)
      assembly += test::assembly_of(kernel_of(step), host);
    EXPECT_THAT(assembly, HasSubstr(instruction)) << name;
  }
}

}  // namespace
}  // namespace ricci::test
