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
  /// A pool holds a whole step of training. Beyond `kBytesPerShelf`, a shelf keeps up to four times
  /// the most bytes that were ever in use at once, within a GPU's memory or an eighth of the
  /// host's.
  static constexpr std::size_t kBlocksPerShelf = 2048;
  static constexpr std::size_t kBlocksPerShelfOfGpu = 8192;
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

  /// These two refuse with an Error if the device has no room even after all pools have been
  /// emptied. This block is the caller's for good, and is not counted.
  static backend::Buffer allocate_fresh(backend::Device& device, std::int64_t bytes);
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
    /// It must be empty.
    void resize(std::size_t blocks);

    /// The handle is null if there is no such block.
    backend::Buffer take(std::int64_t capacity);
    std::optional<Block> take_oldest();
    /// Keeps `block` if there is room, and otherwise gives up the oldest block.
    std::optional<Block> keep_or_make_room(Block block, std::int64_t most_bytes);

   private:
    Block remove(std::size_t position);

    ForkSafeMutex mutex_;
    /// Oldest first. Its capacity is reserved, so that `free` never allocates.
    std::vector<Block> blocks_;
    std::size_t most_blocks_ = 0;
    std::int64_t bytes_ = 0;
  };

  static MemoryPool* find(const backend::Device* device);
  backend::Device& device() const { return *device_.load(std::memory_order_relaxed); }
  Shelf& shelf_for(std::int64_t capacity);
  void serve(const std::shared_ptr<backend::Device>& device);

  /// Null in a retired pool, which waits for the next new device.
  std::atomic<backend::Device*> device_;
  std::weak_ptr<backend::Device> owner_;
  /// The bytes that are in use, and the most that ever were.
  std::atomic<std::int64_t> used_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
  Shelf small_;
  Shelf large_;
  /// Links the pools that `of` has made.
  MemoryPool* next_ = nullptr;
};

}  // namespace ricci::runtime
