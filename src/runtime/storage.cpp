#include "runtime/storage.hpp"

#include <algorithm>
#include <cstdio>
#include <unordered_set>
#include <utility>

#include "core/fork_safe_mutex.hpp"
#include "core/lazy.hpp"
#include "ricci/error.hpp"
#include "runtime/checks.hpp"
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
    : device_(std::move(device)),
      memory_{{MemoryPool::of(device_).allocate(bytes)}, bytes},
      birth_(latest_ticket()) {}

Storage::Storage(std::shared_ptr<backend::Device> device, Loan loan)
    : device_(std::move(device)), memory_(std::move(loan)), borrowed_(true) {}

Storage::Storage(std::shared_ptr<backend::Device> device, Placeholder placeholder)
    : device_(std::move(device)),
      memory_{{}, placeholder.bytes, placeholder.read_only},
      is_placeholder_(true) {}

Storage::~Storage() {
  if (is_watched_) {
    Watched& all = watched();
    const std::scoped_lock lock(all.mutex);
    (borrowed_ ? all.borrowed : all.owned).erase(this);
    --watched_count;
  }
  if (is_placeholder_) return;
  if (!borrowed_) {
    MemoryPool::of(device_).free(buffer(), bytes());
  } else if (memory_.release) {
    // Queued kernels may still use the memory. A destructor cannot refuse, so it reports.
    const auto wait = [&] {
      try {
        device_->wait();
      } catch (const Error& error) {
        std::fprintf(stderr, "ricci: %s\n", error.what());
      }
    };
    const auto around = device_->has_host_memory() ? nullptr : around_release_wait.load();
    around != nullptr ? around(wait) : wait();
    memory_.owner.reset();
    memory_.release();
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

void Storage::take_memory(Storage& from) {
  memory_ = from.memory_;
  birth_ = from.birth_;
  is_placeholder_ = std::exchange(from.is_placeholder_, true);
}

void Storage::give_way(Successor successor) {
  successor.storage->version_ += ++version_;
  successor_ = std::make_unique<const Successor>(std::move(successor));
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
  auto alias = std::make_shared<Storage>(device_, lend());
  alias->is_silent_ = true;
  return alias;
}

bool Storage::shares_memory(const Storage& other) const {
  if (is_placeholder_ || other.is_placeholder_) return this == &other;
  const bool on_host = device_->has_host_memory() && other.device_->has_host_memory();
  if (!on_host && native() != other.native()) return false;
  const auto start_of = [](const Storage& storage) {
    return reinterpret_cast<std::intptr_t>(storage.native()) + storage.memory_.start.byte_offset;
  };
  const std::intptr_t start = start_of(*this);
  const std::intptr_t other_start = start_of(other);
  return std::max(start, other_start) < std::min(start + bytes(), other_start + other.bytes());
}

}  // namespace ricci::runtime
