#pragma once

#include <cstdint>

#include "backend/device.hpp"

namespace ricci::backend {

/// The part of a device that keeps its buffers in the host's memory and runs each launch at once.
class HostDevice : public Device {
 public:
  bool has_host_memory() const final { return true; }
  Buffer allocate(std::int64_t bytes) final;
  void free(Buffer buffer, std::int64_t bytes) noexcept final;
  void copy_in(Address to, const void* from, std::int64_t bytes) final;
  void copy_out(void* to, Address from, std::int64_t bytes) final;
  void wait() final {}
};

}  // namespace ricci::backend
