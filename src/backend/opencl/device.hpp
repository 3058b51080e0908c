#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "backend/gpu/device.hpp"
#include "backend/opencl/api.hpp"

namespace ricci::backend::opencl {

/// What a driver says of one device.
struct Hardware {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  cl_device_type type = 0;
  gpu::Properties properties = {};
  /// All that decides what its compiler makes of a source.
  std::string compiler = {};
  std::int64_t largest_buffer = 0;
  /// Whether it can round f32 quotients and square roots correctly.
  bool divides_exactly = false;
};

struct Found {
  /// GPUs come first. None has its name yet.
  std::vector<Hardware> devices = {};
  /// Why there are no more; never empty.
  std::vector<std::string> obstacles = {};
};

Found find_devices();

/// Refuses with an Error a device that will not do.
Hardware describe_usable(cl_device_id device);

std::shared_ptr<Device> make_device(const Hardware& hardware);
/// Over someone else's context and queue.
std::shared_ptr<Device> make_device(const Hardware& hardware, cl_context context,
                                    cl_command_queue queue);

/// Retains the buffer that holds `handle`, which must be of the queue's context. `device` is for
/// messages.
Wrapped wrap_memory(void* handle, cl_context context, const std::string& device);

}  // namespace ricci::backend::opencl
