// A command queue that runs in order, that any thread may use, and that cannot grow without bound.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backend/gpu/device.hpp"
#include "backend/opencl/api.hpp"

namespace ricci::backend::opencl {

/// OpenCL keeps a kernel's arguments in the kernel, which all the queues of a context share.
struct SharedKernel {
  Owned<cl_kernel> handle;
  mutable std::mutex arguments;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  /// `name` is the device's, for messages.
  Queue(Owned<cl_command_queue> queue, std::string name);
  ~Queue();

  cl_command_queue handle() const { return queue_.get(); }

  /// Makes the driver find room for a new buffer now, and not at its first use. Gives whether it
  /// did.
  bool place(cl_mem memory);
  /// Only a large write waits for the queue.
  void write(Address to, const void* from, std::size_t bytes);
  void read(void* to, Address from, std::size_t bytes);
  void run(const SharedKernel& shared, const gpu::Dispatch& dispatch);
  void finish();

 private:
  /// A stretch of commands. The host is never more than two ahead of the device.
  struct Batch {
    int commands = 0;
    /// Copies of the host's memory, which writes have yet to read.
    std::vector<std::vector<std::byte>> staged = {};
    std::size_t staged_bytes = 0;
    Owned<cl_event> end = {};
  };

  /// Stands on both sides of each command, for an owner's queue that has no order of its own.
  void fence();
  /// Follows each command that does not block, under the lock.
  void submit();

  std::string name_;
  Owned<cl_command_queue> queue_;
  bool is_out_of_order_;
  /// Guards the batches.
  std::mutex mutex_;
  Batch current_;
  Batch previous_;
};

}  // namespace ricci::backend::opencl
