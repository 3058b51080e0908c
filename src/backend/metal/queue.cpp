#include "backend/metal/queue.hpp"

#include <cstring>

#include "core/check.hpp"

namespace ricci::backend::metal {
namespace {

constexpr int kCommandsPerBatch = 32;
/// On macOS a copy between buffers takes offsets and sizes that are multiples of this.
constexpr std::int64_t kCopyUnit = 4;
/// A larger upload waits for its buffer, rather than take its size again.
constexpr std::int64_t kLargestQueuedCopy = 1 << 20;

// MTLCommandBufferStatus
constexpr Count kCompleted = 4;
constexpr Count kFailed = 5;

/// MTLSize
struct Size {
  Count width = 1;
  Count height = 1;
  Count depth = 1;
};

}  // namespace

Queue::Queue(Id device, std::string name, Id foreign)
    : device_(device),
      name_(std::move(name)),
      queue_(foreign != nullptr
                 ? Object::retain(foreign)
                 : Object(require(send(device, "newCommandQueue"), "command queue"))),
      is_shared_(foreign != nullptr) {}

Queue::~Queue() {
  const Pool pool;
  finish_all();
  queue_ = {};
}

Id Queue::share() {
  const std::scoped_lock lock(mutex_);
  is_shared_ = true;
  commit();
  return queue_.get();
}

void Queue::dispatch(Id pipeline, const gpu::Dispatch& dispatch) {
  const std::scoped_lock lock(mutex_);
  const Id encoder = compute_encoder();
  send<void>(encoder, "setComputePipelineState:", pipeline);
  Count slot = 0;
  for (const Buffer buffer : dispatch.buffers) {
    Allocation& allocation = allocation_of(buffer);
    allocation.last_batch = opened_;
    send<void>(encoder, "setBuffer:offset:atIndex:", allocation.buffer.get(), Count{0}, slot++);
  }
  if (!dispatch.words.empty()) {
    send<void>(encoder, "setBytes:length:atIndex:", static_cast<const void*>(dispatch.words.data()),
               Count{dispatch.words.size_bytes()}, slot);
  }
  send<void>(encoder, "dispatchThreadgroups:threadsPerThreadgroup:",
             Size{static_cast<Count>(dispatch.groups)}, Size{static_cast<Count>(dispatch.threads)});
  count_command();
}

void Queue::copy_in(Address to, const void* from, std::int64_t bytes) {
  const Allocation& allocation = allocation_of(to.buffer);
  {
    const std::scoped_lock lock(mutex_);
    retire_finished();
    if (is_shared_ || allocation.last_batch > finished_) {
      if (queue_copy(to, from, bytes)) return;
      if (is_shared_) open_batch();
      finish_all();
    }
  }
  std::memcpy(allocation.contents + to.byte_offset, from, bytes);
}

void Queue::wait() {
  const std::scoped_lock lock(mutex_);
  if (is_shared_) open_batch();  // An empty batch ends after the owner's.
  finish_all();
  if (failure_.empty()) return;
  fail("device {}: queued work failed: {}\n  what it should have written is undefined", name_,
       std::exchange(failure_, {}));
}

bool Queue::queue_copy(Address to, const void* from, std::int64_t bytes) {
  if (bytes > kLargestQueuedCopy || bytes % kCopyUnit != 0 || to.byte_offset % kCopyUnit != 0) {
    return false;
  }
  const auto size = static_cast<Count>(bytes);
  const Object source(
      send(device_, "newBufferWithBytes:length:options:", from, size, kSharedStorage));
  if (!source) return false;
  end_encoder();
  const Id encoder = require(send(open_batch(), "blitCommandEncoder"), "blit encoder");
  Allocation& target = allocation_of(to.buffer);
  target.last_batch = opened_;
  send<void>(encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", source.get(),
             Count{0}, target.buffer.get(), static_cast<Count>(to.byte_offset), size);
  send<void>(encoder, "endEncoding");
  count_command();
  return true;
}

Id Queue::open_batch() {
  if (!batch_) {
    batch_ = Object::retain(require(send(queue_.get(), "commandBuffer"), "command buffer"));
    ++opened_;
  }
  return batch_.get();
}

// An encoder of this kind runs its dispatches one after another.
Id Queue::compute_encoder() {
  if (!encoder_) {
    const Id encoder = send(open_batch(), "computeCommandEncoder");
    encoder_ = Object::retain(require(encoder, "compute encoder"));
  }
  return encoder_.get();
}

void Queue::end_encoder() {
  if (encoder_) send<void>(encoder_.get(), "endEncoding");
  encoder_ = {};
}

// An idle GPU gets work at once. While it is busy, the next batch grows.
void Queue::count_command() {
  retire_finished();
  if (++commands_ == kCommandsPerBatch || running_.empty() || is_shared_) commit();
}

void Queue::commit() {
  if (!batch_) return;
  end_encoder();
  send<void>(batch_.get(), "commit");
  running_.push_back(std::move(batch_));
  commands_ = 0;
}

void Queue::retire_finished() {
  for (; !running_.empty(); running_.pop_front(), ++finished_) {
    const Id batch = running_.front().get();
    const auto status = send<Count>(batch, "status");
    if (status != kCompleted && status != kFailed) return;
    if (status == kFailed && failure_.empty()) failure_ = reason_of(send(batch, "error"));
  }
}

void Queue::finish_all() {
  commit();
  for (const Object& batch : running_) send<void>(batch.get(), "waitUntilCompleted");
  retire_finished();
}

Id Queue::require(Id object, const char* what) const {
  if (object == nullptr) fail("device {}: Metal gives no {}", name_, what);
  return object;
}

}  // namespace ricci::backend::metal
