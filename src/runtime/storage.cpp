#include "runtime/storage.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/fork_safe_mutex.hpp"
#include "core/lazy.hpp"
#include "runtime/memory_pool.hpp"

namespace ricci::runtime {
namespace {

/// Two storages share memory only if one borrows it.
struct Watched {
  ForkSafeMutex mutex;
  std::unordered_set<Storage*> owned;
  std::unordered_set<Storage*> borrowed;
};

std::atomic<std::int64_t> watched_count = 0;

Watched& watched() {
  static constinit Lazy<Watched> instance;
  return instance.get([] { return Watched(); });
}

}  // namespace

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
  if (is_watched_) {
    Watched& all = watched();
    const std::scoped_lock lock(all.mutex);
    (borrowed_ ? all.borrowed : all.owned).erase(this);
    --watched_count;
  }
  if (!borrowed_) {
    MemoryPool::of(device_).free(buffer_, bytes_);
  } else if (release_) {
    // Queued kernels may still use the memory.
    device_->wait();
    release_();
  }
}

void Storage::mark_written() {
  version_.fetch_add(1, std::memory_order_relaxed);
  if (watched_count.load(std::memory_order_relaxed) == 0 || is_silent_) return;
  Watched& all = watched();
  const std::scoped_lock lock(all.mutex);
  const auto mark = [&](const std::unordered_set<Storage*>& storages) {
    for (Storage* other : storages) {
      if (other != this && shares_memory(*other)) ++other->version_;
    }
  };
  mark(all.borrowed);
  if (borrowed_) mark(all.owned);
}

std::uint64_t Storage::watch() {
  if (!is_watched_.exchange(true)) {
    Watched& all = watched();
    const std::scoped_lock lock(all.mutex);
    (borrowed_ ? all.borrowed : all.owned).insert(this);
    ++watched_count;
  }
  return version();
}

std::shared_ptr<Storage> Storage::unwatched_alias() const {
  auto alias = std::make_shared<Storage>(device_, buffer_, bytes_, read_only_, nullptr);
  alias->is_silent_ = true;
  return alias;
}

bool Storage::shares_memory(const Storage& other) const {
  if (!device_->has_host_memory() || !other.device_->has_host_memory()) {
    return buffer_.handle == other.buffer_.handle;
  }
  const auto start = reinterpret_cast<std::intptr_t>(buffer_.handle);
  const auto other_start = reinterpret_cast<std::intptr_t>(other.buffer_.handle);
  return std::max(start, other_start) < std::min(start + bytes_, other_start + other.bytes_);
}

}  // namespace ricci::runtime
