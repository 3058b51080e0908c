// The functions of OpenCL 1.2 that Ricci calls, found at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace ricci::backend::opencl {

// clang-format off
#define RICCI_OPENCL_FUNCTIONS(X)                                                            \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)              \
  X(clCreateContext) X(clReleaseContext) X(clCreateCommandQueue) X(clReleaseCommandQueue)    \
  X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMigrateMemObjects)                      \
  X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer)                                             \
  X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo) X(clReleaseProgram) \
  X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clReleaseKernel)         \
  X(clEnqueueNDRangeKernel) X(clEnqueueMarkerWithWaitList) X(clWaitForEvents)                \
  X(clReleaseEvent) X(clFlush) X(clFinish) X(clEnqueueBarrierWithWaitList)                   \
  X(clRetainContext) X(clRetainCommandQueue) X(clRetainMemObject)                            \
  X(clGetCommandQueueInfo) X(clGetMemObjectInfo)                                             \
  X(clCreateProgramWithBinary) X(clGetProgramInfo)
// clang-format on

struct Api {
#define RICCI_DECLARE(name) decltype(&::name) name = nullptr;
  RICCI_OPENCL_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE
};

/// Loads the library on first use. Refuses with an Error where there is none.
const Api& api();

bool is_out_of_memory(cl_int status);

/// Refuses with an Error unless `status` is success. `device` is for the message.
void check(cl_int status, std::string_view call, std::string_view device = "opencl");

/// Drops a reference. In a forked child, which may not call the driver, it does nothing.
struct Release {
  void operator()(cl_context context) const noexcept;
  void operator()(cl_command_queue queue) const noexcept;
  void operator()(cl_mem memory) const noexcept;
  void operator()(cl_program program) const noexcept;
  void operator()(cl_kernel kernel) const noexcept;
  void operator()(cl_event event) const noexcept;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Whether this is the process that loaded the library.
bool is_own_process();

/// The value that one of the clGet...Info functions gives for `subject`.
template <typename T, typename Function, typename... Subject>
T value_of(Function* function, std::string_view call, Subject... subject) {
  T value = {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  check(function(subject..., sizeof(T), static_cast<void*>(&value), nullptr), call);
  return value;
}

/// The text that one of the clGet...Info functions gives for `subject`.
template <typename Function, typename... Subject>
std::string text_of(Function* function, std::string_view call, Subject... subject) {
  std::size_t size = 0;
  check(function(subject..., 0, nullptr, &size), call);
  std::string text(size, '\0');
  check(function(subject..., size, text.data(), nullptr), call);
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

}  // namespace ricci::backend::opencl
