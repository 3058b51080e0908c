// The OpenCL driver: its queue, its limits, and the ends of a process.
#include "backend/opencl/device.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <ricci/ricci.hpp>
#include <thread>

#include "backend/gpu/harness.hpp"
#include "devices/samples.hpp"

namespace ricci::test {
namespace {

using loop::Element;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Ints = std::vector<std::int32_t>;

constexpr loop::Type kInt = {Element::I32, 1};
constexpr std::int64_t kMebibyte = 1 << 20;

std::vector<std::string> opencl_devices() {
  std::vector<std::string> names = gpu_devices();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("opencl"); });
  return names;
}

class OpenClTest : public OnGpu {
 protected:
  /// The first device, as if it had 4 MiB and took 3 groups at a time and 80 bytes of arguments.
  static std::shared_ptr<backend::Device> small_device() {
    backend::opencl::Hardware hardware = backend::opencl::find_devices().devices.at(0);
    hardware.properties.memory_bytes = 4 * kMebibyte;
    hardware.largest_buffer = 3 * kMebibyte;
    hardware.properties.name = testing::UnitTest::GetInstance()->current_test_info()->name();
    hardware.properties.most_groups = 3;
    hardware.properties.argument_bytes = 80;
    hardware.properties.target.group = {.threads = 64, .memory_bytes = 16 << 10, .buffers = 8};
    return make_device(hardware);
  }

  /// Adds the cell after the first, and its parameter, to the first.
  std::shared_ptr<const backend::Kernel> adder() {
    const loop::Value first = builder.integer(0);
    const loop::Value sum = builder.load(0, kInt, first) + builder.load(0, kInt, first + 1);
    builder.store(0, first, sum + convert(builder.parameter(0), Element::I32));
    loop::Kernel kernel = builder.finish().kernel;
    kernel.threads = 1;
    return device.compile(kernel);
  }

  /// Queues `count` rounds with no wait, each with an upload from memory that is gone at once.
  std::int32_t add_up(const std::shared_ptr<const backend::Kernel>& kernel, std::int32_t count,
                      std::int64_t extra) {
    const backend::Address cells = {device.allocate(8)};
    std::int32_t sum = 0;
    device.copy_in(cells, &sum, 4);
    for (std::int32_t term = 1; term <= count; ++term) {
      device.copy_in({cells.buffer, 4}, Ints{term}.data(), 4);
      device.launch(kernel, {{&cells, 1}, {&extra, 1}, {}});
    }
    device.copy_out(&sum, cells, 4);
    device.free(cells.buffer, 8);
    return sum;
  }
};

SUITE_ON(opencl_devices(), OpenCl, OpenClTest);

TEST_P(OpenCl, ALongQueueKeepsItsOrder) { EXPECT_EQ(add_up(adder(), 2000, 0), 2001000); }

TEST_P(OpenCl, ThreadsShareAKernelWithoutMixingTheirArguments) {
  const auto kernel = adder();
  std::vector<std::jthread> threads;
  for (int n = 0; n < 4; ++n) {
    threads.emplace_back([&, n] { EXPECT_EQ(add_up(kernel, 500, n), 125250 + 500 * n); });
  }
}

TEST_P(OpenCl, AnUploadTooLargeToStageArrives) {
  Ints cells(5 * kMebibyte, 3);
  builder.store(0, builder.integer(0),
                builder.load(0, kInt, builder.integer(5 * kMebibyte - 1)) + 1);
  run({}, {cells});
  EXPECT_EQ(cells.front(), 4);
}

TEST_P(OpenCl, ALargeGridIsSplitWithItsWordsInEitherPlace) {
  const auto small = small_device();
  for (const int parameters : {1, 20}) {
    loop::Builder out(small->target());
    loop::Value value = out.task();
    for (int n = 0; n < parameters; ++n) value = value + out.parameter(1);
    out.store(0, out.task(), convert(value - parameters, Element::I32));
    Ints cells(9, -1);
    run_kernel(*small, out, {8}, {cells});
    EXPECT_THAT(cells, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, -1));
  }
}

TEST_P(OpenCl, FormulasRunWithinASmallDevicesLimits) {
  const Device small(small_device());
  const Tensor x = whole_numbers({70, 130}, -3, 4);
  const auto run_on = [&](const Device& place) {
    Tensors terms;
    for (int n = 0; n < 10; ++n) terms.push_back(x.slice(1, {n, n + 70}).to(place));
    const Formula formula(
        "s[i,j] := a[i,j] + b[j,i] + c[i,j] + d[i,j] * e[i,j] + f[i,j] + g[i,j] + h[i,j] * p[i,j]\n"
        "y[i,j] := s[i,k] * q[k,j]");
    std::vector<Argument> arguments;
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h", "p", "q"}) {
      arguments.push_back({name, terms[arguments.size()]});
    }
    return formula(arguments);
  };
  EXPECT_TRUE(agree(run_on(small), run_on("cpu")));
}

TEST_P(OpenCl, PooledMemoryIsGivenBackBeforeAnAllocationFails) {
  const Device small(small_device());
  const Tensor kept = from_numbers(std::vector<Number>{7.0}, {}, DType::F32, small);
  empty({2 * kMebibyte}, DType::U8, small);
  const Tensor large = empty({3 * kMebibyte}, DType::U8, small);
  EXPECT_THAT([&] { empty({kMebibyte}, DType::U8, small); },
              ThrowsMessage<Error>(AllOf(HasSubstr("out of memory"), HasSubstr(small.name()))));
  EXPECT_EQ(kept.to(GetParam()).item<float>(), 7);
}

TEST_P(OpenCl, ANameGivesOneDeviceOrSaysWhatIsWrong) {
  EXPECT_EQ(Device("opencl"), Device("opencl:0"));
  EXPECT_THAT(devices(), testing::Contains("opencl:0"));
  for (const char* name : {"opencl:99", "opencl:", "opencl:-1", "opencl:0x", "opencl0"}) {
    EXPECT_THAT([&] { Device{name}; },
                ThrowsMessage<Error>(AllOf(HasSubstr("no device"), HasSubstr("opencl:0"))));
  }
}

TEST_P(OpenCl, AForkedChildIsRefusedAndTheParentGoesOn) {
  Tensor x = from_numbers(std::vector<Number>{7.0}, {}, DType::F32, GetParam());
  const pid_t child = fork();
  if (child == 0) {
    const auto refusal = ThrowsMessage<Error>(HasSubstr("fork"));
    const bool is_refused = testing::Value([&] { x.item(); }, refusal) &&
                            testing::Value([&] { Device{GetParam()}; }, refusal);
    x = {};
    release_cached_memory();
    _exit(is_refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(x.item<float>(), 7);
}

TEST_P(OpenCl, OclgrindLogsAMissingBarrier) {
  const char* path = std::getenv("OCLGRIND_LOG");
  if (path == nullptr) GTEST_SKIP() << "it runs only under Oclgrind";
  const int shared = builder.shared_array(Element::I32, 4);
  const loop::Value thread = builder.thread();
  builder.store(shared, thread, thread);
  builder.store(0, thread, builder.load(shared, kInt, 3 - thread));
  Ints cells(4);
  run({1, 4}, {cells});
  std::ifstream log(path);
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(log), {}), HasSubstr("data race"));
}

TEST(OpenClExit, IsSafeWithWorkQueued) {
  if (opencl_devices().empty()) GTEST_SKIP() << "RICCI_TEST_DEVICES names no OpenCL device";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto queue_and_exit = [] {
    // PoCL must have to compile, and have time to go on with that after its statics are gone.
    setenv("POCL_KERNEL_CACHE", "0", 1);
    std::atexit([] { usleep(500'000); });
    ones({1000}, DType::F32, opencl_devices().front());
    std::exit(0);
  };
  EXPECT_EXIT(queue_and_exit(), testing::ExitedWithCode(0), "");
}

TEST(OpenClAbsence, IsExplainedAndLeavesTheOtherDevices) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto open_with = [](const char* variable, const char* value) {
    setenv(variable, value, 1);
    try {
      Device{"opencl"};
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
    }
    std::exit(devices().at(0) == "cpu" && absent_devices().at(0).name == "opencl" ? 0 : 1);
  };
  EXPECT_EXIT(open_with("RICCI_OPENCL_LIBRARY", "libnothing.so"), testing::ExitedWithCode(0),
              "opencl is absent: .*libnothing.so.*; install");
  EXPECT_EXIT(open_with("OCL_ICD_VENDORS", "libnothing.so"), testing::ExitedWithCode(0),
              "opencl is absent: .*; install");
}

}  // namespace
}  // namespace ricci::test
