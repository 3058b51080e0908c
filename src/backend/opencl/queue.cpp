#include "backend/opencl/queue.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "core/check.hpp"

namespace ricci::backend::opencl {
namespace {

constexpr int kCommandsPerBatch = 512;
constexpr std::size_t kStagedBytesPerBatch = std::size_t{16} << 20;

cl_mem memory_of(Address address) { return static_cast<cl_mem>(address.buffer.handle); }

void finish_or_report(Queue& queue) noexcept {
  try {
    if (is_own_process()) queue.finish();
  } catch (const Error& error) {
    std::fprintf(stderr, "ricci: %s\n", error.what());
  }
}

/// Waits, as its thread ends, for the queues that the thread has used. PoCL goes on compiling in
/// threads of its own, and crashes if `exit` destroys its statics meanwhile. An `atexit` handler
/// would run after the statics made since; a thread's objects go before them all.
class UsedQueues {
 public:
  UsedQueues() = default;
  UsedQueues(const UsedQueues&) = delete;
  UsedQueues& operator=(const UsedQueues&) = delete;

  ~UsedQueues() {
    has_ended = true;
    for (const std::weak_ptr<Queue>& used : queues_) {
      if (const auto queue = used.lock()) finish_or_report(*queue);
    }
  }

  void add(Queue& queue) {
    const auto is_it = [&](const std::weak_ptr<Queue>& used) {
      return used.lock().get() == &queue;
    };
    if (std::ranges::any_of(queues_, is_it)) return;
    std::erase_if(queues_, [](const std::weak_ptr<Queue>& used) { return used.expired(); });
    queues_.push_back(queue.weak_from_this());
  }

  /// Later destructors may still queue work.
  static inline thread_local bool has_ended = false;

 private:
  std::vector<std::weak_ptr<Queue>> queues_;
};

}  // namespace

Queue::Queue(Owned<cl_command_queue> queue, std::string name)
    : name_(std::move(name)),
      queue_(std::move(queue)),
      is_out_of_order_((value_of<cl_command_queue_properties>(api().clGetCommandQueueInfo,
                                                              "clGetCommandQueueInfo", queue_.get(),
                                                              CL_QUEUE_PROPERTIES) &
                        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {}

// Queued writes may still read what is staged.
Queue::~Queue() { finish_or_report(*this); }

bool Queue::place(cl_mem memory) {
  const std::scoped_lock lock(mutex_);
  const cl_int status = api().clEnqueueMigrateMemObjects(
      queue_.get(), 1, &memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  if (is_out_of_memory(status)) return false;
  check(status, "clEnqueueMigrateMemObjects", name_);
  submit();
  return true;
}

void Queue::write(Address to, const void* from, std::size_t bytes) {
  const auto enqueue = [&](cl_bool blocks, const void* source) {
    fence();
    check(api().clEnqueueWriteBuffer(queue_.get(), memory_of(to), blocks, to.byte_offset, bytes,
                                     source, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer", name_);
  };
  if (bytes > kStagedBytesPerBatch) return enqueue(CL_TRUE, from);
  const auto* first = static_cast<const std::byte*>(from);
  std::vector<std::byte> copy(first, first + bytes);
  const std::scoped_lock lock(mutex_);
  current_.staged_bytes += bytes;
  enqueue(CL_FALSE, current_.staged.emplace_back(std::move(copy)).data());
  submit();
}

void Queue::read(void* to, Address from, std::size_t bytes) {
  fence();
  check(api().clEnqueueReadBuffer(queue_.get(), memory_of(from), CL_TRUE, from.byte_offset, bytes,
                                  to, 0, nullptr, nullptr),
        "clEnqueueReadBuffer", name_);
}

void Queue::run(const SharedKernel& shared, const gpu::Dispatch& dispatch) {
  const std::scoped_lock lock(mutex_);
  std::unique_lock arguments(shared.arguments);
  cl_kernel kernel = shared.handle.get();
  cl_uint position = 0;
  const auto bind = [&](const void* value, std::size_t bytes) {
    check(api().clSetKernelArg(kernel, position++, bytes, value), "clSetKernelArg", name_);
  };
  for (const Buffer& buffer : dispatch.buffers) bind(&buffer.handle, sizeof(buffer.handle));
  if (!dispatch.words.empty()) bind(dispatch.words.data(), dispatch.words.size_bytes());
  const std::size_t group = dispatch.threads;
  const std::size_t grid = group * dispatch.groups;
  fence();
  check(api().clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &grid, &group, 0, nullptr,
                                     nullptr),
        "clEnqueueNDRangeKernel", name_);
  arguments.unlock();
  submit();
}

void Queue::finish() {
  const std::scoped_lock lock(mutex_);
  check(api().clFinish(queue_.get()), "clFinish", name_);
  current_ = {};
  previous_ = {};
}

void Queue::fence() {
  if (!is_out_of_order_) return;
  check(api().clEnqueueBarrierWithWaitList(queue_.get(), 0, nullptr, nullptr),
        "clEnqueueBarrierWithWaitList", name_);
}

void Queue::submit() {
  fence();
  if (UsedQueues::has_ended) return check(api().clFinish(queue_.get()), "clFinish", name_);
  thread_local UsedQueues used;
  used.add(*this);
  check(api().clFlush(queue_.get()), "clFlush", name_);
  if (++current_.commands < kCommandsPerBatch && current_.staged_bytes < kStagedBytesPerBatch) {
    return;
  }
  cl_event end = nullptr;
  check(api().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &end),
        "clEnqueueMarkerWithWaitList", name_);
  current_.end.reset(end);
  const Batch oldest = std::exchange(previous_, std::exchange(current_, {}));
  if (cl_event passed = oldest.end.get()) {
    check(api().clWaitForEvents(1, &passed), "clWaitForEvents", name_);
  }
}

}  // namespace ricci::backend::opencl
