// Queues and device memory of other libraries, and Ricci's own for them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ricci/device.hpp"
#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ricci {

// Devices whose work goes into the caller's queue, and so is ordered with the caller's own. The
// same queue gives the same device, which lasts as long as any handle to it or tensor on it.

/// A `cl_context` and a `cl_command_queue`, in order or not. Both are retained.
RICCI_API Device opencl_device(void* context, void* queue);
/// A stream of the primary context of `cuda:ordinal`, which must outlive the device. Null is the
/// legacy default stream.
RICCI_API Device cuda_device(void* stream, int ordinal = 0);
/// An `MTLCommandQueue`, which is retained.
RICCI_API Device metal_device(void* queue);

/// A `cl_context` and a `cl_command_queue`, a `CUcontext` and a `CUstream`, or an `MTLDevice` and
/// an `MTLCommandQueue`. Both are null on the host.
struct NativeQueue {
  void* context = nullptr;
  void* queue = nullptr;
};
/// What the device has been given so far is then in that queue.
RICCI_API NativeQueue native_queue(const Device& device);

/// Runs `calls` with so many threads for `cpu`, and takes them from an OpenMP runtime, given as the
/// address of its `GOMP_parallel`, if that is not null. Two pools would spin on each other's cores.
RICCI_API void with_host_threads(int count, void* gomp_parallel,
                                 const std::function<void()>& calls);

/// Where the element at position 0 of every axis is.
struct Memory {
  /// A host address, a `cl_mem`, a CUDA pointer or an `MTLBuffer`.
  void* handle = nullptr;
  std::int64_t byte_offset = 0;
  /// How many lie at `handle`, if known. A GPU's driver is asked as well.
  std::optional<std::int64_t> bytes = {};
};

/// A tensor over the caller's memory on `options.device`. `options.release` runs after queued work
/// has ended, so dropping the last view waits for it.
RICCI_API Tensor borrow(const Memory& memory, DType dtype, const Shape& shape,
                        BorrowOptions options = {});
/// It lasts as long as the tensor. Work on it may still be in `native_queue(tensor.device())`.
RICCI_API Memory memory_of(const Tensor& tensor);
/// The same, for as long as the result lives. After that a pullback need not copy the tensor.
RICCI_API std::shared_ptr<const Memory> lend_memory(const Tensor& tensor);

/// The `cuda` device that holds a pointer.
RICCI_API Device cuda_device_of(const void* pointer);
/// Makes later work of a `cuda` device wait for what `stream` has been given. The host goes on.
RICCI_API void wait_for_stream(const Device& device, void* stream);
/// Makes later work in `stream` wait for the tensor, and gives a view of it for that stream to
/// use. Once the view is gone, Ricci waits for the stream before it reuses the memory.
RICCI_API Tensor lend_to_stream(const Tensor& tensor, void* stream);

/// Before a `release` runs on a GPU, its queue is waited for. `run` is then handed that wait, to
/// make it without an interpreter's lock, say.
RICCI_API void set_release_wait(void (*run)(const std::function<void()>&));

// DLPack. These order no queues.

struct DlpackOptions {
  /// The default is the device that the DLPack tensor names.
  std::optional<Device> device = {};
  bool read_only = false;
  /// Gives a read-only copy of misaligned host memory, and no error.
  bool copy_misaligned = false;
  /// Is handed the call of the deleter, to make it under a lock, say.
  std::function<void(const std::function<void()>&)> run_deleter = {};
};

/// These take over `managed` if they succeed.
RICCI_API Tensor from_dlpack(DLManagedTensor* managed, const DlpackOptions& options = {});
RICCI_API Tensor from_dlpack(DLManagedTensorVersioned* managed, const DlpackOptions& options = {});
/// The consumer calls the deleter, on any thread. The old form cannot hold a read-only tensor.
RICCI_API DLManagedTensor* to_dlpack(const Tensor& tensor);
RICCI_API DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor, bool is_copy = false);
/// Calls the deleter.
RICCI_API void drop_dlpack(DLManagedTensor* managed) noexcept;
RICCI_API void drop_dlpack(DLManagedTensorVersioned* managed) noexcept;

/// DLPack's `DLDevice`.
struct DlpackDevice {
  int type = 0;
  int id = 0;
};
RICCI_API DlpackDevice dlpack_device(const Device& device);

}  // namespace ricci
