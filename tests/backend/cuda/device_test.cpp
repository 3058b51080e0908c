#include <filesystem>

#include "backend/cuda/driver.hpp"
#include "backend/cuda/nvrtc.hpp"
#include "backend/drivers/harness.hpp"

namespace ricci::test {
namespace {

namespace cuda = backend::cuda;
using testing::AllOf;
using testing::HasSubstr;

class Cuda : public OnMock {
 protected:
  Cuda() : OnMock("cuda") {}

  /// Calls every function of the driver and of NVRTC that does not release the device itself.
  static void work(const DevicePointer& device) {
    {
      const Array array(device, counting(8));
      const Program add_one = increment(device);
      add_one.launch({array}, 1);
      const Numbers result = array.read();
      EXPECT_EQ(result, counting(8, 1));
    }
    device->wait();
  }
};

TEST_F(Cuda, AsksForANewerDriver) {
  settings.driver_version = 10020;
  EXPECT_THAT(discover().absence, AllOf(HasSubstr("CUDA 10.2"), HasSubstr("update")));
}

TEST_F(Cuda, SaysThatNvrtcIsMissing) {
  setenv("RICCI_NVRTC_LIBRARY", "libmissing.so", 1);
  EXPECT_THAT(discover().absence,
              AllOf(HasSubstr("libmissing.so"), HasSubstr("install libnvrtc of CUDA 13")));
}

TEST_F(Cuda, RefusesAnNvrtcThatIsNewerThanTheDriver) {
  settings.driver_version = 12040;
  EXPECT_THAT(discover().absence, HasSubstr("NVRTC 13.0 is too new for a driver of CUDA 12"));
  settings.nvrtc_major = 11;
  work(open());
}

TEST_F(Cuda, RecognisesTheStubOfTheToolkit) {
  const char* stub = "/usr/local/cuda/lib64/stubs/libcuda.so";
  if (!std::filesystem::exists(stub)) GTEST_SKIP() << "there is no toolkit";
  setenv("RICCI_CUDA_LIBRARY", stub, 1);
  EXPECT_THAT(discover().absence, HasSubstr("the toolkit's stub"));
}

TEST_F(Cuda, RefusesACardThatNvrtcHasDropped) {
  settings.architecture = 61;
  EXPECT_THAT([&] { open(); }, Refuses("cuda:0 is an sm_61", "older NVRTC"));
}

TEST_F(Cuda, MakesACubinForAKnownCardAndPtxForAnother) {
  work(open());
  EXPECT_EQ(control.calls["nvrtcGetCUBIN"], 1);
  for (const int architecture : {87, 120}) {
    settings.architecture = architecture;
    work(open());
  }
  EXPECT_EQ(control.calls["nvrtcGetCUBIN"], 1);
  EXPECT_EQ(control.calls["nvrtcGetPTX"], 2);
}

TEST_F(Cuda, TheRealNvrtcIsFoundAndServesCardsOfTheFuture) {
  unsetenv("RICCI_NVRTC_LIBRARY");
  std::optional<cuda::Nvrtc> compiler;
  try {
    compiler = cuda::Nvrtc::find();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const std::string text = R"(extern "C" __global__ void ricci_kernel(float* x) { *x += 1; })";
  EXPECT_THAT(compiler->compile(text, 75).image, testing::StartsWith("\177ELF"));
  EXPECT_THAT(compiler->compile(text, 990).image, HasSubstr(".entry ricci_kernel"));
  EXPECT_THAT([&] { compiler->compile("nonsense here", 75); },
              testing::ThrowsMessage<InternalError>(HasSubstr("nonsense")));
}

TEST_F(Cuda, ReadsItsLimitsFromTheCard) {
  const plan::Target target = open()->target();
  EXPECT_EQ(target.cores, 20);
  EXPECT_EQ(target.group.threads, 256);
  EXPECT_EQ(target.group.warp, 32);
  EXPECT_EQ(target.group.memory_bytes, 227 << 10);
  EXPECT_EQ(target.group.core_memory_bytes, 228 << 10);
  EXPECT_TRUE(target.has_f64);
}

TEST_F(Cuda, SplitsAGridAboveTheLimit) {
  settings.most_groups = 3;
  const DevicePointer device = open();
  const Array array(device, counting(80));
  increment(device).launch({array}, 10);
  EXPECT_EQ(array.read(), counting(80, 1));
  EXPECT_EQ(control.kernels_run, 4);
}

TEST_F(Cuda, LeavesTheCurrentContextOfAnotherLibrary) {
  const cuda::Driver driver;
  int card = 0;
  void* context = nullptr;
  driver.check(driver.device(&card, 1), "device");
  driver.check(driver.retain_context(&context, card), "retain");
  driver.check(driver.push_context(context), "push");
  work(open(0));
  void* current = nullptr;
  driver.check(driver.pop_context(&current), "pop");
  EXPECT_EQ(current, context);
  driver.check(driver.release_context(card), "release");
}

TEST_F(Cuda, NamesEachCallThatFailsAndThenWorks) {
  forgive_leaks();
  const DevicePointer kept = open();
  work(kept);
  auto calls = std::exchange(control.calls, {});
  // After these the thread's contexts, or the target of a queued copy, are beyond repair.
  calls.erase("cuCtxPopCurrent");
  calls.erase("cuStreamSynchronize");
  ASSERT_GT(calls.size(), 25);
  for (const auto& [call, count] : calls) {
    for (int successes = 0; successes < count; ++successes) {
      settings.failing_call = call;
      settings.calls_before_failure = successes;
      DevicePointer device;
      const auto attempt = [&] { work(device = open()); };
      // A failure to load NVRTC is followed by a try of the next version.
      if (call.starts_with("nvrtcV") || call.ends_with("SupportedArchs")) {
        EXPECT_NO_THROW(attempt());
      } else {
        EXPECT_THAT(attempt, Refuses(call + " failed with")) << "after " << successes;
      }
      work(device ? device : open());
    }
  }
}

TEST_F(Cuda, ReportsAFailedWaitWithTheDeviceAndTheReason) {
  const DevicePointer device = open();
  settings.failing_call = "cuStreamSynchronize";
  EXPECT_THAT([&] { device->wait(); },
              Refuses("device cuda:0: cuStreamSynchronize", "CUDA_ERROR_UNKNOWN (from the mock)"));
  work(device);
}

TEST_F(Cuda, ReportsAContextThatCannotBePopped) {
  const DevicePointer device = open();
  settings.failing_call = "cuCtxPopCurrent";
  EXPECT_THAT([&] { device->wait(); }, Refuses("cuCtxPopCurrent failed"));
  void* left = nullptr;
  EXPECT_EQ(cuda::Driver().pop_context(&left), cuda::kSuccess);
}

TEST_F(Cuda, TheMockChecksContextsHandlesAndLifetimes) {
  const cuda::Driver driver;
  cuda::DevicePointer pointer = 0;
  driver.allocate(&pointer, 64);
  EXPECT_THAT(take_misuses(), HasSubstr("no current context"));

  int card = 0;
  void* context = nullptr;
  void* stream = nullptr;
  driver.device(&card, 0);
  driver.retain_context(&context, card);
  driver.push_context(context);
  driver.create_stream(&stream, 0);
  driver.allocate(&pointer, 64);
  std::array<char, 65> host = {};
  driver.copy_in(pointer, host.data(), 65, stream);
  EXPECT_THAT(take_misuses(), HasSubstr("past the end"));
  driver.copy_in(pointer, host.data(), 64, nullptr);
  EXPECT_THAT(take_misuses(), HasSubstr("no such stream"));

  driver.copy_out(host.data(), pointer, 64, stream);
  EXPECT_EQ(host[0], 0);
  driver.free(pointer);
  driver.wait_for_stream(stream);
  EXPECT_THAT(take_misuses(), HasSubstr("no live buffer"));
  driver.free(pointer);
  EXPECT_THAT(take_misuses(), HasSubstr("no such buffer"));

  driver.destroy_stream(stream);
  driver.pop_context(&context);
  driver.release_context(card);
}

TEST_F(Cuda, TheHostCannotFollowAPointerOfTheMock) {
  const Array array(open(), counting(8));
  EXPECT_DEATH(*static_cast<volatile int*>(array.address().buffer.handle) = 0, "");
}

}  // namespace
}  // namespace ricci::test
