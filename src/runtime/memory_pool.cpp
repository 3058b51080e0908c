#include "runtime/memory_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <utility>

#include "core/check.hpp"
#include "core/lazy.hpp"
#include "runtime/counters.hpp"

namespace ricci::runtime {
namespace {

constexpr std::int64_t kSmallestBlock = 64;

std::atomic<MemoryPool*> first_pool = nullptr;

/// Guards the making of pools and their owners. No driver is called under it.
ForkSafeMutex& list_mutex() {
  static constinit Lazy<ForkSafeMutex> mutex;
  return mutex.get([] { return ForkSafeMutex(); });
}

/// Rounds up to one of eight sizes per power of two, so that requests of nearly one size share.
std::int64_t capacity_for(std::int64_t bytes) {
  if (bytes > MemoryPool::kBytesPerShelf) return bytes;  // An eighth more would be much.
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const std::int64_t unit = std::max(power / 8, kSmallestBlock);
  return std::max((bytes + unit - 1) & -unit, kSmallestBlock);
}

void count(std::atomic<std::int64_t>& used, std::atomic<std::int64_t>& most, std::int64_t bytes) {
  const std::int64_t now = used.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  std::int64_t peak = most.load(std::memory_order_relaxed);
  while (peak < now && !most.compare_exchange_weak(peak, now)) {
  }
}

[[noreturn]] void out_of_memory(const backend::Device& device, std::int64_t bytes) {
  const auto mebibytes = [](std::int64_t count) { return static_cast<double>(count) / (1 << 20); };
  const std::int64_t total = device.memory_bytes();
  fail(
      "out of memory: device {} cannot allocate {} bytes ({:.1f} MiB){}\n"
      "  tensors hold {:.1f} MiB now; drop some, or work on smaller pieces",
      device.name(), bytes, mebibytes(bytes),
      total > 0 ? fmt::format(" of its {:.1f} MiB", mebibytes(total)) : "",
      mebibytes(counters.live_bytes));
}

/// The handle is null if there is no room even after all pools have been emptied.
backend::Buffer insist(backend::Device& device, std::int64_t bytes, MemoryPool* own) {
  const backend::Buffer buffer = device.allocate(bytes);
  if (buffer.handle != nullptr) return buffer;
  if (own != nullptr) own->release();
  // Other devices may draw on the same memory.
  MemoryPool::release_all();
  // A block is free only once the kernels that use it have run.
  device.wait();
  return device.allocate(bytes);
}

}  // namespace

MemoryPool::MemoryPool(const std::shared_ptr<backend::Device>& device) { serve(device); }

void MemoryPool::serve(const std::shared_ptr<backend::Device>& device) {
  for (Shelf* shelf : {&small_, &large_})
    shelf->resize(device->memory_bytes() > 0 ? kBlocksPerShelfOfGpu : kBlocksPerShelf);
  peak_ = 0;
  owner_ = device;
  device_ = device.get();
}

MemoryPool::~MemoryPool() { release(); }

MemoryPool* MemoryPool::find(const backend::Device* device) {
  MemoryPool* pool = first_pool.load(std::memory_order_acquire);
  while (pool != nullptr && pool->device_ != device) pool = pool->next_;
  return pool;
}

MemoryPool& MemoryPool::of(const std::shared_ptr<backend::Device>& device) {
  if (MemoryPool* pool = find(device.get())) return *pool;
  const std::scoped_lock lock(list_mutex());
  if (MemoryPool* pool = find(device.get())) return *pool;
  if (MemoryPool* retired = find(nullptr)) {
    retired->serve(device);
    return *retired;
  }
  auto* made = new MemoryPool(device);
  made->next_ = first_pool;
  first_pool = made;
  return *made;
}

void MemoryPool::retire(const backend::Device& device) noexcept {
  MemoryPool* pool = find(&device);
  if (pool == nullptr) return;
  pool->release();
  pool->device_ = nullptr;
}

void MemoryPool::release_all() noexcept {
  for (MemoryPool* pool = first_pool.load(); pool != nullptr; pool = pool->next_) {
    std::unique_lock lock(list_mutex());
    const std::shared_ptr<backend::Device> held = pool->owner_.lock();
    lock.unlock();
    if (held) pool->release();
  }
}

backend::Buffer MemoryPool::allocate(std::int64_t bytes) {
  if (bytes < 0) out_of_memory(device(), bytes);
  const std::int64_t capacity = capacity_for(bytes);
  backend::Buffer buffer = shelf_for(capacity).take(capacity);
  if (buffer.handle == nullptr) buffer = insist(device(), capacity, this);
  if (buffer.handle == nullptr) out_of_memory(device(), bytes);
  count(counters.live_bytes, counters.peak_bytes, bytes);
  if (capacity > kLargestSmallBlock || device().memory_bytes() > 0) count(used_, peak_, bytes);
  return buffer;
}

void MemoryPool::free(backend::Buffer buffer, std::int64_t bytes) noexcept {
  counters.live_bytes.fetch_sub(bytes, std::memory_order_relaxed);
  const Block block{buffer, capacity_for(bytes)};
  const std::int64_t own_memory = device().memory_bytes();
  if (block.capacity > kLargestSmallBlock || own_memory > 0) used_ -= bytes;
  static const std::int64_t host_share = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8;
  const std::int64_t most =
      std::max(kBytesPerShelf, std::min(own_memory > 0 ? own_memory : host_share, 4 * peak_));
  if (block.capacity > most) {
    device().free(block.buffer, block.capacity);
    return;
  }
  while (const auto dropped = shelf_for(block.capacity).keep_or_make_room(block, most)) {
    device().free(dropped->buffer, dropped->capacity);
  }
}

void MemoryPool::release() noexcept {
  for (Shelf* shelf : {&small_, &large_}) {
    while (const auto block = shelf->take_oldest()) device().free(block->buffer, block->capacity);
  }
}

MemoryPool::Shelf& MemoryPool::shelf_for(std::int64_t capacity) {
  return capacity <= kLargestSmallBlock ? small_ : large_;
}

backend::Buffer MemoryPool::allocate_fresh(backend::Device& device, std::int64_t bytes) {
  const backend::Buffer buffer = insist(device, bytes, nullptr);
  if (buffer.handle == nullptr) out_of_memory(device, bytes);
  return buffer;
}

void MemoryPool::Shelf::resize(std::size_t blocks) { blocks_.reserve(most_blocks_ = blocks); }

backend::Buffer MemoryPool::Shelf::take(std::int64_t capacity) {
  const std::lock_guard lock(mutex_);
  for (std::size_t position = blocks_.size(); position-- > 0;) {
    if (blocks_[position].capacity == capacity) return remove(position).buffer;
  }
  return {};
}

std::optional<MemoryPool::Block> MemoryPool::Shelf::take_oldest() {
  const std::lock_guard lock(mutex_);
  if (blocks_.empty()) return std::nullopt;
  return remove(0);
}

std::optional<MemoryPool::Block> MemoryPool::Shelf::keep_or_make_room(Block block,
                                                                      std::int64_t most_bytes) {
  const std::lock_guard lock(mutex_);
  if (blocks_.size() == most_blocks_ || bytes_ + block.capacity > most_bytes) {
    return remove(0);
  }
  blocks_.push_back(block);
  bytes_ += block.capacity;
  return std::nullopt;
}

MemoryPool::Block MemoryPool::Shelf::remove(std::size_t position) {
  const Block block = blocks_[position];
  blocks_.erase(blocks_.begin() + static_cast<std::ptrdiff_t>(position));
  bytes_ -= block.capacity;
  return block;
}

}  // namespace ricci::runtime
