#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backend/device.hpp"
#include "core/fork_safe_mutex.hpp"

namespace ricci::runtime {

struct PoolLimits {
  std::int64_t bytes = std::int64_t{512} << 20;
  std::size_t blocks = 512;
};

/// Keeps a device's freed blocks for reuse, since fresh pages cost more than most kernels.
/// It hands out the block that was freed last, whose memory is warmest, and drops the oldest.
class MemoryPool {
 public:
  explicit MemoryPool(std::shared_ptr<backend::Device> device, PoolLimits limits = {});
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  /// The device's pool, which lasts as long as the process.
  static MemoryPool& of(const std::shared_ptr<backend::Device>& device);
  /// Empties the pool of every device.
  static void release_all() noexcept;

  /// Refuses with an Error if the device has no room even after all pools have been emptied.
  backend::Buffer allocate(std::int64_t bytes);
  /// `bytes` is what `allocate` was given.
  void free(backend::Buffer buffer, std::int64_t bytes) noexcept;
  void release() noexcept;
  std::int64_t cached_bytes();

 private:
  struct Block {
    backend::Buffer buffer;
    std::int64_t capacity = 0;
  };

  backend::Buffer take(std::int64_t capacity);
  backend::Buffer allocate_fresh(std::int64_t capacity);
  std::optional<Block> keep_or_make_room(Block block);
  std::optional<Block> take_oldest();
  Block remove(std::size_t position);

  std::shared_ptr<backend::Device> device_;
  PoolLimits limits_;
  ForkSafeMutex mutex_;
  /// Oldest first. Its capacity is reserved, so that `free` never allocates.
  std::vector<Block> blocks_;
  std::int64_t cached_bytes_ = 0;
  /// Links the pools that `of` has made.
  MemoryPool* next_ = nullptr;
};

}  // namespace ricci::runtime
