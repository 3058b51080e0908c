#pragma once

#include <atomic>
#include <cstdint>

namespace ricci::runtime {

/// What `stats()` reports.
struct Counters {
  std::atomic<std::int64_t> kernels_compiled = 0;
  std::atomic<std::int64_t> launches = 0;
  std::atomic<std::int64_t> bytes_transferred = 0;
  std::atomic<std::int64_t> live_bytes = 0;
  std::atomic<std::int64_t> peak_bytes = 0;
};

inline Counters counters;

}  // namespace ricci::runtime
