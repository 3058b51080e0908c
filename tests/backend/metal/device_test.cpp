#include "backend/drivers/harness.hpp"
#include "backend/gpu/library.hpp"
#include "backend/metal/pipeline.hpp"

namespace ricci::test {
namespace {

namespace metal = backend::metal;
using metal::Count;
using metal::Id;
using metal::send;
using testing::HasSubstr;

class Metal : public OnMock {
 protected:
  Metal() : OnMock("metal") {}

  /// Sends every message that can fail.
  static void work(const DevicePointer& device) {
    const Array array(device, 8);
    const Program add_one = increment(device);
    add_one.launch({array}, 1);
    array.write(counting(8));
    add_one.launch({array}, 1);
    const Numbers result = array.read();
    EXPECT_EQ(result, counting(8, 1));
  }

  /// It lasts as long as the caller's pool.
  static Id first_device() {
    Id (*copy_all)() = nullptr;
    backend::gpu::discover_metal();
    backend::gpu::Library("RICCI_METAL_LIBRARY", {}).bind(copy_all, "MTLCopyAllDevices");
    return send(metal::Object(copy_all()).get(), "objectAtIndex:", Count{0});
  }

  static metal::Object build(const std::string& body) {
    const metal::Pool pool;
    const std::string text =
        "#include <metal_stdlib>\nusing namespace metal;\ntypedef struct { long at[1]; } Words;\n"
        "kernel void ricci_kernel(device float* x [[buffer(0)]],\n"
        "                         constant Words& words [[buffer(1)]]) {\n" +
        body + "\n}\n";
    return metal::build_pipeline(first_device(), "metal:0", {text}).state;
  }
};

TEST_F(Metal, AsksForANewerSystem) {
  settings.macos = 10;
  EXPECT_THAT(discover().absence, HasSubstr("macOS 11"));
}

TEST_F(Metal, TurnsFastMathOffInTheWayThatTheSystemKnows) {
  work(open());
  EXPECT_EQ(control.calls["setMathMode:"], 1);
  EXPECT_EQ(control.calls["setFastMathEnabled:"], 0);
  settings.macos = 14;
  work(open());
  EXPECT_EQ(control.calls["setFastMathEnabled:"], 1);
}

TEST_F(Metal, HasItsOwnLimits) {
  const plan::Target target = open()->target();
  EXPECT_FALSE(target.has_f64);
  EXPECT_EQ(target.group.memory_bytes, 32 << 10);
  EXPECT_EQ(target.group.buffers, 30);
}

TEST_F(Metal, RefusesAPipelineThatAllowsTooFewThreads) {
  settings.most_pipeline_threads = kThreads / 2;
  EXPECT_THAT([&] { increment(open()); }, Refuses("allows a kernel 4 threads", "needs 8"));
}

TEST_F(Metal, StartsAnIdleGpuAtOnceAndBatchesForABusyOne) {
  const DevicePointer device = open();
  const Program add_one = increment(device);
  const Array array(device, counting(8));
  add_one.launch({array}, 1);
  EXPECT_EQ(control.calls["commit"], 1);
  for (int round = 1; round < 3200; ++round) add_one.launch({array}, 1);
  EXPECT_EQ(array.read(), counting(8, 3200));
  EXPECT_EQ(control.calls["commit"], 101);
}

TEST_F(Metal, WritesStraightIntoABufferWhoseWorkIsDone) {
  settings.runs_at_commit = true;
  work(open());
  EXPECT_EQ(control.calls["blitCommandEncoder"], 0);
}

TEST_F(Metal, SplitsAGridAboveTheLimit) {
  const DevicePointer device = open();
  const Program nothing(device, [](loop::Builder&, loop::Value) {});
  // The batch fails in place of running.
  settings.failing_call = "commit";
  nothing.launch({}, (std::int64_t{1} << 23) + 1);
  EXPECT_THROW(device->wait(), Error);
  EXPECT_EQ(control.calls["dispatchThreadgroups:threadsPerThreadgroup:"], 2);
}

TEST_F(Metal, ExplainsEachFailureAndThenWorks) {
  const std::map<std::string, std::string> errors = {
      {"newCommandQueue", "device metal:0: Metal gives no command queue"},
      {"new", "gives no new MTL"},
      {"stringWithUTF8String:", "gives no new NSString"},
      {"newLibraryWithSource:options:error:", "compile a kernel\nthe mock's compiler is out of"},
      {"newFunctionWithName:", "finds no function ricci_kernel"},
      {"newComputePipelineStateWithDescriptor:options:reflection:error:", "no pipeline: the mock"},
      {"commandBuffer", "gives no command buffer"},
      {"computeCommandEncoder", "gives no compute encoder"},
      {"blitCommandEncoder", "gives no blit encoder"},
      {"commit", "device metal:0: queued work failed: the mock's GPU hung"}};
  work(open());
  const auto calls = control.calls;
  for (const auto& [selector, error] : errors) {
    for (int successes = 0; successes < calls.at(selector); ++successes) {
      settings.failing_call = selector;
      settings.calls_before_failure = successes;
      DevicePointer device;
      EXPECT_THAT([&] { work(device = open()); }, Refuses(error)) << selector;
      work(device ? device : open());
    }
  }
}

TEST_F(Metal, WaitsAndGoesOnWhereABufferIsRefused) {
  for (const char* call : {"newBufferWithLength:options:", "newBufferWithBytes:length:options:"}) {
    settings.failing_call = call;
    work(open());
    EXPECT_EQ(settings.failing_call, "");
  }
}

TEST_F(Metal, TheSyntaxPassFindsWhatTheHostCompilerTakes) {
  EXPECT_TRUE(build("\n  threadgroup float s[4]; s[0] = sqrt(x[0]); x[words.at[0]] = s[0];"));
  const std::map<std::string, std::string> faults = {
      {"float* y = x; *y = 1;", "cannot initialize"},
      {"\n  threadgroup float s[4]; device float* y = s; *y = 1;", "cannot initialize"},
      {"double y = x[0]; x[1] = y;", "poisoned"},
      {"x[0] = x[1] * 0.1;", "double"},
      {"x[0] = 0x1p3f;", "hexadecimal"},
      {"long long y = 1; x[y] = 0;", "long long"}};
  for (const auto& fault : faults) {
    settings.syntax_every = 0;
    EXPECT_TRUE(build(fault.first));
    settings.syntax_every = 1;
    EXPECT_THAT([&] { build(fault.first); }, Refuses(fault.second));
  }
}

TEST_F(Metal, TheMockChecksSelectorsPoolsAndReferences) {
  Id string = nullptr;
  {
    const metal::Pool pool;
    string = metal::make_string("text");
    send(string, "utf8String");
    EXPECT_THAT(take_misuses(), HasSubstr("no such selector"));
    send(string, "retain");
  }
  send(string, "UTF8String");
  EXPECT_THAT(take_misuses(), HasSubstr("no autorelease pool"));
  send(string, "release");
  send(string, "release");
  EXPECT_THAT(take_misuses(), HasSubstr("was released"));
}

TEST_F(Metal, TheMockChecksBindingsAndEncoders) {
  const metal::Pool pool;
  const Id device = first_device();
  const metal::Object queue(send(device, "newCommandQueue"));
  const metal::Object buffer(send(device, "newBufferWithLength:options:", Count{64}, Count{0}));
  const Id batch = send(queue.get(), "commandBuffer");
  const Id encoder = send(batch, "computeCommandEncoder");
  send(encoder, "setComputePipelineState:", build("").get());
  send(encoder, "setBuffer:offset:atIndex:", buffer.get(), Count{0}, Count{31});
  EXPECT_THAT(take_misuses(), HasSubstr("31 slots"));
  const std::array<char, 4097> bytes = {};
  send(encoder, "setBytes:length:atIndex:", bytes.data(), Count{bytes.size()}, Count{1});
  EXPECT_THAT(take_misuses(), HasSubstr("4 KiB"));
  const std::array<Count, 3> one = {1, 1, 1};
  send(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", one, one);
  EXPECT_THAT(take_misuses(), HasSubstr("nothing is bound"));
  send(batch, "commit");
  EXPECT_THAT(take_misuses(), HasSubstr("has not ended"));
  send(batch, "waitUntilCompleted");
  EXPECT_THAT(take_misuses(), HasSubstr("would hang"));
  send(encoder, "endEncoding");
}

}  // namespace
}  // namespace ricci::test
