// What drivers offer for the queues of other libraries. Each function refuses with an Error.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backend/device.hpp"

namespace ricci::backend::gpu {

/// A queue that has been looked at.
struct ForeignQueue {
  /// That of the same hardware under Ricci's own queue.
  std::string home;
  /// It is given the new device's name.
  std::function<std::shared_ptr<Device>(const std::string&)> open;
};

ForeignQueue inspect_opencl(void* context, void* queue);
ForeignQueue inspect_cuda(const std::shared_ptr<Device>& home, void* stream);
/// `open_home` gives the `metal` device of a number.
ForeignQueue inspect_metal(void* queue,
                           const std::function<std::shared_ptr<Device>(int)>& open_home);

/// CUDA's handle of the legacy default stream, for which null is another.
inline void* legacy_stream() { return reinterpret_cast<void*>(1); }

/// What a `cuda` device is as well.
class Streams {
 public:
  /// The device that holds a pointer.
  virtual int ordinal_of(void* pointer) = 0;
  /// Makes what `later` is given from now on wait for what `earlier` has been given.
  virtual void order(void* earlier, void* later) = 0;
  /// Makes the device's later work wait for a stream, which may have been destroyed by now.
  virtual void outwait(void* stream) noexcept = 0;

 protected:
  ~Streams() = default;
};

}  // namespace ricci::backend::gpu
