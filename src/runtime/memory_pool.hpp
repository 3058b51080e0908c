#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backend/device.hpp"
#include "core/fork_safe_mutex.hpp"

namespace ricci::runtime {

/// Keeps a device's freed blocks for reuse, since fresh pages cost more than most kernels.
/// It hands out the block that was freed last, whose memory is warmest, and drops the oldest.
class MemoryPool {
 public:
  /// Small blocks have their own shelf, so that a burst of them evicts no large one.
  static constexpr std::int64_t kLargestSmallBlock = std::int64_t{32} << 10;
  static constexpr std::size_t kBlocksPerShelf = 256;
  static constexpr std::int64_t kBytesPerShelf = std::int64_t{512} << 20;

  /// The device must outlive it.
  explicit MemoryPool(const std::shared_ptr<backend::Device>& device);
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  static MemoryPool& of(const std::shared_ptr<backend::Device>& device);
  /// Empties and gives up the pool of a device whose last owner has gone.
  static void retire(const backend::Device& device) noexcept;
  /// Empties the pool of every device.
  static void release_all() noexcept;

  /// Refuses with an Error if the device has no room even after all pools have been emptied.
  backend::Buffer allocate(std::int64_t bytes);
  /// `bytes` is what `allocate` was given.
  void free(backend::Buffer buffer, std::int64_t bytes) noexcept;
  void release() noexcept;

 private:
  struct Block {
    backend::Buffer buffer;
    std::int64_t capacity = 0;
  };

  /// A bounded list of free blocks. Its caller frees what it gives up, outside the lock.
  class Shelf {
   public:
    Shelf() { blocks_.reserve(kBlocksPerShelf); }

    /// The handle is null if there is no such block.
    backend::Buffer take(std::int64_t capacity);
    std::optional<Block> take_oldest();
    /// Keeps `block` if there is room, and otherwise gives up the oldest block.
    std::optional<Block> keep_or_make_room(Block block);

   private:
    Block remove(std::size_t position);

    ForkSafeMutex mutex_;
    /// Oldest first. Its capacity is reserved, so that `free` never allocates.
    std::vector<Block> blocks_;
    std::int64_t bytes_ = 0;
  };

  static MemoryPool* find(const backend::Device* device);
  backend::Device& device() const { return *device_.load(std::memory_order_relaxed); }
  Shelf& shelf_for(std::int64_t capacity);
  backend::Buffer allocate_fresh(std::int64_t capacity);

  /// Null in a retired pool, which waits for the next new device.
  std::atomic<backend::Device*> device_;
  std::weak_ptr<backend::Device> owner_;
  Shelf small_;
  Shelf large_;
  /// Links the pools that `of` has made.
  MemoryPool* next_ = nullptr;
};

}  // namespace ricci::runtime
