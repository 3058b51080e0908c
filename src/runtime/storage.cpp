#include "runtime/storage.hpp"

#include <utility>

#include "runtime/memory_pool.hpp"

namespace ricci::runtime {

Storage::Storage(std::shared_ptr<backend::Device> device, std::int64_t bytes)
    : device_(std::move(device)), buffer_(MemoryPool::of(device_).allocate(bytes)), bytes_(bytes) {}

Storage::Storage(std::shared_ptr<backend::Device> device, backend::Buffer buffer,
                 std::int64_t bytes, bool read_only, std::function<void()> release)
    : device_(std::move(device)),
      buffer_(buffer),
      bytes_(bytes),
      borrowed_(true),
      read_only_(read_only),
      release_(std::move(release)) {}

Storage::~Storage() {
  if (!borrowed_) {
    MemoryPool::of(device_).free(buffer_, bytes_);
  } else if (release_) {
    // Queued kernels may still use the memory.
    device_->wait();
    release_();
  }
}

}  // namespace ricci::runtime
