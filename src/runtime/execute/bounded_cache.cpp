#include "runtime/execute/bounded_cache.hpp"

#include "core/lazy.hpp"

namespace ricci::runtime {

ForkSafeMutex& cache_mutex() {
  static constinit Lazy<ForkSafeMutex> mutex;
  return mutex.get([] { return ForkSafeMutex(); });
}

}  // namespace ricci::runtime
