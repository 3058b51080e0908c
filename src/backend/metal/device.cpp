// The `metal` devices: Apple's GPUs, reached through the Objective-C runtime.
#include "backend/gpu/device.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/gpu/foreign.hpp"
#include "backend/gpu/library.hpp"
#include "backend/metal/pipeline.hpp"
#include "backend/metal/queue.hpp"
#include "core/check.hpp"

namespace ricci::backend {
namespace metal {
namespace {

/// Every Mac takes 1,024.
constexpr int kThreadCap = 256;
/// Of 31 slots, the words take one.
constexpr int kMostBuffers = 30;
/// The most that `setBytes` takes.
constexpr std::int64_t kArgumentBytes = 4096;
/// So that the position of a thread in its grid fits in 32 bits.
constexpr std::int64_t kMostGroups = (std::int64_t{1} << 31) / kThreadCap;
/// Metal does not tell. Apple's GPUs have from 7 to 80.
constexpr int kAssumedCores = 16;
/// MTLGPUFamilyApple7.
constexpr long kFamilyOfM1 = 1007;

std::uint64_t memory_of(Id device) {
  return send<std::uint64_t>(device, "recommendedMaxWorkingSetSize");
}

std::uint64_t identity_of(Id device) { return send<std::uint64_t>(device, "registryID"); }

gpu::Properties describe(Id device) {
  gpu::Properties properties;
  properties.description =
      fmt::format("{}, {} MiB", text_of(send(device, "name")), memory_of(device) >> 20);
  properties.language = gpu::Language::Metal;
  properties.most_groups = kMostGroups;
  properties.argument_bytes = kArgumentBytes;
  properties.target.has_f64 = false;
  properties.target.cores = kAssumedCores;
  const auto shared_bytes = send<Count>(device, "maxThreadgroupMemoryLength");
  properties.target.group = {.threads = kThreadCap,
                             .memory_bytes = static_cast<std::int64_t>(shared_bytes),
                             .buffers = kMostBuffers};
  // Apple's own GPUs have SIMD groups of 32. Those of other makers vary from kernel to kernel.
  properties.target.group.has_shuffles = send<bool>(device, "supportsFamily:", kFamilyOfM1);
  properties.memory_bytes = static_cast<std::int64_t>(memory_of(device));
  return properties;
}

class MetalDevice final : public gpu::GpuDevice, public std::enable_shared_from_this<MetalDevice> {
 public:
  MetalDevice(Id device, gpu::Properties properties, std::shared_ptr<MetalDevice> home = nullptr,
              Id foreign_queue = nullptr)
      : GpuDevice(std::move(properties)),
        home_(std::move(home)),
        device_(Object::retain(device)),
        largest_buffer_(send<Count>(device, "maxBufferLength")),
        queue_(std::make_unique<Queue>(device, name(), foreign_queue)) {}

  /// Whether it made a queue or a buffer.
  bool has_made(Id object) const {
    const Pool pool = enter();
    return identity_of(send(object, "device")) == identity_of(device_.get());
  }

  std::shared_ptr<Device> on_queue(Id foreign, const std::string& new_name) {
    const Pool pool = enter();
    gpu::Properties named = describe(device_.get());
    named.name = new_name;
    return std::make_shared<MetalDevice>(device_.get(), named, shared_from_this(), foreign);
  }

  ~MetalDevice() override {
    if (is_forked()) std::ignore = queue_.release();
    queue_.reset();
    drop(device_);
  }

  Buffer allocate(std::int64_t bytes) override {
    const Pool pool = enter();
    // Metal refuses to allocate no bytes.
    const auto length = static_cast<Count>(std::max<std::int64_t>(bytes, 1));
    if (length > largest_buffer_) return {};
    Object buffer = new_buffer(length);
    if (!buffer) {
      queue_->wait();  // Queued work holds on to buffers that were freed.
      buffer = new_buffer(length);
    }
    char* contents = send<char*>(buffer.get(), "contents");
    if (contents == nullptr) return {};
    return {new Allocation{std::move(buffer), contents}};
  }

  void free(Buffer buffer, std::int64_t /*bytes*/) noexcept override {
    const std::unique_ptr<Allocation> allocation(&allocation_of(buffer));
    drop(allocation->buffer);
  }

  void copy_in(Address to, const void* from, std::int64_t bytes) override {
    if (bytes == 0) return;
    const Pool pool = enter();
    queue_->copy_in(to, from, bytes);
  }

  void copy_out(void* to, Address from, std::int64_t bytes) override {
    if (bytes == 0) return;
    wait();
    std::memcpy(to, allocation_of(from.buffer).contents + from.byte_offset, bytes);
  }

  void wait() override {
    const Pool pool = enter();
    queue_->wait();
  }

  const std::string& context_key() const override { return home_ ? home_->name() : name(); }

  NativeQueue native_queue() override {
    const Pool pool = enter();
    return {device_.get(), queue_->share()};
  }

  bool has_queue(void* queue) override { return queue_->handle() == queue; }

  Wrapped wrap(void* handle) override {
    const Pool pool = enter();
    if (!responds(handle, "contents")) fail("borrow: object {} is no MTLBuffer", handle);
    if (!has_made(handle)) fail("borrow: the MTLBuffer is of another GPU than device {}", name());
    const bool is_shared = send<Count>(handle, "storageMode") == kSharedStorage;
    const auto bytes = static_cast<std::int64_t>(send<Count>(handle, "length"));
    char* contents = is_shared ? send<char*>(handle, "contents") : nullptr;
    return {.start = {{new Allocation{Object::retain(handle), contents}}},
            .bytes = bytes,
            .is_downloadable = is_shared};
  }

  void unwrap(Buffer buffer) noexcept override { free(buffer, 0); }
  void* native(Buffer buffer) const override {
    // What `jit` traces has no memory yet.
    return buffer.handle != nullptr ? allocation_of(buffer).buffer.get() : nullptr;
  }

 private:
  struct Pipeline final : Kernel {
    ~Pipeline() override { device->drop(state); }

    std::shared_ptr<MetalDevice> device;
    Object state;
  };

  std::shared_ptr<const Kernel> build(const gpu::Source& source) override {
    const Pool pool = enter();
    auto pipeline = std::make_shared<Pipeline>();
    pipeline->device = home_ ? home_ : shared_from_this();
    BuiltPipeline built = build_pipeline(device_.get(), name(), source);
    pipeline->state = std::move(built.state);
    pipeline->was_compiled = built.was_compiled;
    return pipeline;
  }

  void dispatch(const std::shared_ptr<const Kernel>& kernel,
                const gpu::Dispatch& dispatch) override {
    const Pool pool = enter();
    queue_->dispatch(static_cast<const Pipeline&>(*kernel).state.get(), dispatch);
  }

  Pool enter() const {
    require_own_process();
    return {};
  }

  void drop(Object& object) const noexcept {
    if (is_forked()) {
      object.abandon();
      return;
    }
    const Pool pool;
    object = {};
  }

  /// Beyond the working set Metal still allocates, and then pages or fails a later batch.
  Object new_buffer(Count length) const {
    if (std::cmp_greater(send<Count>(device_.get(), "currentAllocatedSize") + length,
                         memory_bytes()))
      return {};
    return Object(send(device_.get(), "newBufferWithLength:options:", length, kSharedStorage));
  }

  /// The same GPU under Ricci's own queue, which owns the kernels of both.
  std::shared_ptr<MetalDevice> home_;
  Object device_;
  Count largest_buffer_;
  std::unique_ptr<Queue> queue_;
};

gpu::Library open_framework() {
  try {
    return {"RICCI_METAL_LIBRARY", {"/System/Library/Frameworks/Metal.framework/Metal"}};
  } catch (const Error& error) {
    fail("Metal does not load ({}); it comes with macOS alone", error.what());
  }
}

gpu::Discovery::Entry entry_of(Id found) {
  const auto device = std::make_shared<const Object>(Object::retain(found));
  const gpu::Properties properties = describe(found);
  const auto open = [=](const std::string& name) -> std::shared_ptr<Device> {
    const Pool pool;
    gpu::Properties named = properties;
    named.name = name;
    return std::make_shared<MetalDevice>(device->get(), std::move(named));
  };
  return {properties.description, open};
}

gpu::Discovery find_devices() {
  Id (*copy_all_devices)() = nullptr;
  Id (*create_default_device)() = nullptr;
  const gpu::Library framework = open_framework();
  framework.bind(copy_all_devices, "MTLCopyAllDevices");
  framework.bind(create_default_device, "MTLCreateSystemDefaultDevice");
  const Pool pool;
  // The list may be empty until this has been asked for. It is itself null with no window server.
  const Object preferred(create_default_device());
  const Object all(copy_all_devices());
  const auto count = send<Count>(all.get(), "count");
  if (count == 0) return {.absence = "Metal finds no GPU, as is usual in a virtual machine"};
  gpu::Discovery found;
  for (Count position = 0; position < count; ++position) {
    const Id device = send(all.get(), "objectAtIndex:", position);
    // This came with the same release as the version of the language.
    if (!responds(device, "supportsFunctionPointers")) {
      return {.absence = "this Metal is too old; update to macOS 11 or later"};
    }
    found.devices.push_back(entry_of(device));
  }
  return found;
}

}  // namespace
}  // namespace metal

gpu::ForeignQueue gpu::inspect_metal(void* queue,
                                     const std::function<std::shared_ptr<Device>(int)>& open_home) {
  if (queue == nullptr) fail("the Metal queue is null");
  // It ends with a refusal where the numbers run out.
  for (int number = 0;; ++number) {
    const auto home = std::static_pointer_cast<metal::MetalDevice>(open_home(number));
    if (!metal::responds(queue, "commandBuffer")) fail("object {} is no MTLCommandQueue", queue);
    if (!home->has_made(queue)) continue;
    return {home->name(), [=](const std::string& name) { return home->on_queue(queue, name); }};
  }
}

gpu::Discovery gpu::discover_metal() {
  try {
    return metal::find_devices();
  } catch (const Error& error) {
    return {.absence = error.what()};
  }
}

}  // namespace ricci::backend
