// Plans keep within what a small device has.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "backend/gpu/source.hpp"
#include "backend/gpu/workloads.hpp"

namespace ricci::test {
namespace {

void expect_to_fit(const std::vector<Workload>& workloads, const plan::Target& target) {
  for (const Workload& workload : workloads) {
    SCOPED_TRACE(workload.name);
    for (const plan::Step& step : plan_of(workload, target).steps) {
      const loop::Kernel& kernel = kernel_of(step);
      // Metal's dialect also refuses a double.
      const auto language =
          target.has_f64 ? backend::gpu::Language::OpenCl : backend::gpu::Language::Metal;
      EXPECT_LE(std::ssize(print_kernel(kernel, language, 256).buffers), target.group.buffers);
      EXPECT_LE(kernel.threads, target.group.threads);
      EXPECT_LE(shared_bytes(kernel), target.group.memory_bytes);
    }
  }
}

plan::Target small(int threads = 64) {
  return {.cores = 4, .group = {.threads = threads, .memory_bytes = 16 << 10, .buffers = 8}};
}

TEST(Limits, HoldForTheBenchmark) {
  for (const plan::Target& target : {small(), small(1), small(256), t4()}) {
    expect_to_fit(benchmark_workloads(), target);
  }
}

TEST(Limits, HoldForTheBenchmarkWithoutF64) {
  plan::Target target = small();
  target.has_f64 = false;
  expect_to_fit(benchmark_workloads(), target);
}

TEST(Limits, HoldForTheExamples) {
  plan::Target target = small();
  expect_to_fit(example_workloads(1), target);
  target.is_tiny = true;
  expect_to_fit(example_workloads(1), target);
}

TEST(Limits, HoldForMoreTensorsThanAKernelTakes) {
  std::vector<std::string> names;
  for (int n = 0; n < 20; ++n) names.push_back(fmt::format("x{}", n));
  Workload map = {"map", "y[i,j] := j", {}};
  for (const std::string& name : names) {
    map.text += fmt::format(" + {}[i,j]^2", name);
    map.arguments.push_back(input(name, {300, 500}));
  }
  Workload sum = {"sum", "y[i]" + map.text.substr(6), map.arguments};
  Workload gradient = {"gradient", map.text + " |> tanh(_)", map.arguments, true};
  expect_to_fit({map, sum, gradient}, small());
}

}  // namespace
}  // namespace ricci::test
