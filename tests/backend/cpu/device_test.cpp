#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "backend/cpu/harness.hpp"
#include "backend/cpu/threads.hpp"

namespace ricci::harness {
namespace {

using loop::Element;
using loop::Value;

/// Compiles a new kernel, and runs it on two threads: y[task] = task × factor + a scalar.
bool computes_with(int factor) {
  backend::Device& device = *backend::cpu_device();
  loop::Builder builder(device.target());
  const Value start = builder.integer(0);
  builder.store(loop::kScratch, start, convert(builder.task() * factor, Element::F64));
  builder.store(0, builder.task(),
                builder.load(loop::kScratch, {Element::F64, 1}, start) + builder.scalar(1));
  const auto [kernel, parameters] = builder.finish();

  constexpr int kTasks = 500;
  std::vector<double> y(kTasks + 1);
  alignas(64) std::array<char, 128> scratch = {};
  const std::array buffers = {backend::Address{{y.data()}, sizeof(double)}};
  const std::array scalars = {0.0, 0.5};
  device.launch(device.compile(kernel),
                {buffers, parameters, scalars, kTasks, {{&scratch}}, 64, 2});
  for (int task = 0; task < kTasks; ++task) {
    if (y[task + 1] != task * factor + 0.5) return false;
  }
  return y[0] == 0;
}

TEST(CpuDevice, ALaunchGivesEachTaskItsNumberScalarsAndScratch) { EXPECT_TRUE(computes_with(3)); }

TEST(CpuDevice, ManyThreadsCompileLaunchAndFreeAtOnce) {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads(10);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int factor = 0; factor < 3; ++factor) right += computes_with(factor) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 30);
}

TEST(CpuDevice, AChildForkedDuringACompilationCompilesAndLaunches) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "AddressSanitizer's allocator may be locked in the child of a busy parent";
#endif
  std::atomic<bool> is_done = false;
  std::thread busy([&] {
    while (!is_done) EXPECT_TRUE(computes_with(2));
  });
  for (int i = 0; i < 5; ++i) {
    const pid_t child = fork();
    if (child == 0) _exit(computes_with(5) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(computes_with(i));
  }
  is_done = true;
  busy.join();
}

TEST(CpuDevice, TheTargetDoesNotDependOnTheThreads) {
  const int before = backend::cpu::thread_count();
  const int cores = host_target().cores;
  backend::cpu::set_thread_count(cores + 3);
  EXPECT_EQ(backend::cpu_device()->workers(), cores + 3);
  EXPECT_EQ(host_target().cores, cores);
  backend::cpu::set_thread_count(before);
}

TEST(CpuDevice, MemoryIsAlignedAndAnImpossibleSizeGivesNone) {
  backend::Device& device = *backend::cpu_device();
  for (const std::int64_t bytes : {0, 1, 1000, 3 << 20}) {
    const backend::Buffer buffer = device.allocate(bytes);
    ASSERT_NE(buffer.handle, nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.handle) % 64, 0);
    std::fill_n(static_cast<char*>(buffer.handle), bytes, 1);
    device.free(buffer, bytes);
  }
  EXPECT_EQ(device.allocate(std::int64_t{1} << 60).handle, nullptr);
}

}  // namespace
}  // namespace ricci::harness
