#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/dtype.hpp"
#include "ricci/export.hpp"

namespace ricci {

namespace backend {
class Device;
}

/// Where tensors live and formulas run. A name converts to it: `x.to("cuda:1")`. "cuda" alone
/// means "cuda:0".
class RICCI_API Device {
 public:
  /// The `cpu` device.
  Device();
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}
  explicit Device(std::shared_ptr<backend::Device> backend) : backend_(std::move(backend)) {}

  const std::string& name() const;
  /// One line on the hardware behind the device.
  std::string description() const;
  /// Whether it holds and computes elements of this type. Some GPUs lack `f64`.
  bool supports(DType dtype) const;
  /// Whether the host can address its memory, as `Tensor::data` and `borrow` need.
  bool has_host_memory() const;
  /// Returns once all that is queued has run. Reading a result waits by itself.
  void synchronize() const;
  const std::shared_ptr<backend::Device>& backend() const { return backend_; }

  bool operator==(const Device&) const = default;

 private:
  std::shared_ptr<backend::Device> backend_;
};

/// The names of the devices that this machine has.
RICCI_API std::vector<std::string> devices();

/// A kind of GPU that has no device on this machine.
struct AbsentDevice {
  std::string name;
  std::string reason;
};
RICCI_API std::vector<AbsentDevice> absent_devices();

/// Sets how many threads the `cpu` device uses. Results do not depend on it.
RICCI_API void set_num_threads(int count);
RICCI_API int num_threads();

/// A long call runs `check` on its own thread about every 50 ms. Whatever that throws ends the
/// call, and leaves a tensor that was being written in place partly written.
RICCI_API void set_interrupt_check(void (*check)());

/// Lets products on CUDA round their `f32` factors to TF32, which keeps 11 of their 24 bits.
RICCI_API void set_tf32(bool is_allowed);
RICCI_API bool tf32();

/// Counters since the start of the process, or the last `reset_stats`.
struct Stats {
  /// One that is loaded from the disk does not count.
  std::int64_t kernels_compiled = 0;
  std::int64_t launches = 0;
  /// Copied between the host and a device, or between devices.
  std::int64_t bytes_transferred = 0;
  /// The most that tensors and scratch space held at once; borrowed memory does not count.
  std::int64_t peak_bytes = 0;
};

RICCI_API Stats stats();
RICCI_API void reset_stats();

/// Gives the memory that the pools keep for reuse back to the system.
RICCI_API void release_cached_memory();

}  // namespace ricci
