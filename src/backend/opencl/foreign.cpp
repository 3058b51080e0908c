// Queues and buffers that another library has made.
#include "backend/gpu/foreign.hpp"

#include <algorithm>
#include <cstdint>

#include "backend/opencl/device.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"

namespace ricci::backend {
namespace opencl {
namespace {

/// Under an ICD loader every object opens with the address of its driver's functions. The loader
/// jumps through that, so anything else must be caught before it gets there.
__attribute__((no_sanitize("address"))) bool is_of_same_driver(const void* handle,
                                                               const void* known) {
#ifdef __APPLE__
  return true;
#else
  return reinterpret_cast<std::uintptr_t>(handle) % alignof(void*) == 0 &&
         *static_cast<void* const*>(handle) == *static_cast<void* const*>(known);
#endif
}

template <typename T>
T info(cl_mem memory, cl_mem_info what) {
  return value_of<T>(api().clGetMemObjectInfo, "clGetMemObjectInfo", memory, what);
}

template <typename T>
T info(cl_command_queue queue, cl_command_queue_info what) {
  return value_of<T>(api().clGetCommandQueueInfo, "clGetCommandQueueInfo", queue, what);
}

/// A part of a device, or one of a driver that Ricci's loader lacks, has no number.
std::string home_of(cl_device_id device) {
  static constinit Lazy<const Found> found;
  const std::vector<Hardware>& all = found.get(find_devices).devices;
  const auto place = std::ranges::find(all, device, &Hardware::id);
  return place != all.end() ? fmt::format("opencl:{}", place - all.begin()) : "opencl";
}

}  // namespace

Wrapped wrap_memory(void* handle, cl_context context, const std::string& device) {
  auto* memory = static_cast<cl_mem>(handle);
  cl_mem_object_type type = 0;
  if (!is_of_same_driver(handle, context) ||
      api().clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof(type), &type, nullptr) != CL_SUCCESS) {
    fail("borrow: {} is no cl_mem of the driver of {}\n  borrow host memory on cpu", handle,
         device);
  }
  if (type != CL_MEM_OBJECT_BUFFER) fail("borrow: the cl_mem is an image or a pipe, not a buffer");
  if (info<cl_context>(memory, CL_MEM_CONTEXT) != context) {
    fail(
        "borrow: the cl_mem is of another context than device {}\n"
        "  borrow it on the device of its own context and queue",
        device);
  }
  const auto flags = info<cl_mem_flags>(memory, CL_MEM_FLAGS);
  Wrapped wrapped = {
      .start = {{memory}},
      .bytes = static_cast<std::int64_t>(info<std::size_t>(memory, CL_MEM_SIZE)),
      .read_only = (flags & CL_MEM_READ_ONLY) != 0,
      .is_downloadable = (flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0};
  if (auto* parent = info<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT)) {
    wrapped.start = {{parent}, static_cast<std::int64_t>(info<std::size_t>(memory, CL_MEM_OFFSET))};
  }
  check(api().clRetainMemObject(static_cast<cl_mem>(wrapped.start.buffer.handle)),
        "clRetainMemObject", device);
  return wrapped;
}

}  // namespace opencl

gpu::ForeignQueue gpu::inspect_opencl(void* context, void* queue) {
  if (context == nullptr || queue == nullptr) fail("the OpenCL context or queue is null");
  if (!opencl::is_own_process()) refuse_forked("opencl");
  auto* commands = static_cast<cl_command_queue>(queue);
  if (opencl::info<cl_context>(commands, CL_QUEUE_CONTEXT) != context) {
    fail("the OpenCL queue is of another context than the one given");
  }
  auto* id = opencl::info<cl_device_id>(commands, CL_QUEUE_DEVICE);
  const auto open = [=](const std::string& name) {
    opencl::Hardware hardware = opencl::describe_usable(id);
    hardware.properties.name = name;
    return opencl::make_device(hardware, static_cast<cl_context>(context), commands);
  };
  return {opencl::home_of(id), open};
}

}  // namespace ricci::backend
