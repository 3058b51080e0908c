#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/fork_safe_mutex.hpp"

namespace ricci::runtime {

/// Guards every BoundedCache. It is held only while pointers move.
ForkSafeMutex& cache_mutex();

/// Shared values by key, safe among threads and across `fork`. The least recently used goes first,
/// and lives on while anyone holds it.
template <typename Value>
class BoundedCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit BoundedCache(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `make` with no lock held. Threads that race each make a value, and one is kept.
  template <typename Make>
  Pointer get(std::string_view key, const Make& make) {
    if (Pointer found = find(key)) return found;
    Entries spare;
    spare.emplace_back(key, make());
    Pointer made = spare.front().second;

    const std::scoped_lock lock(cache_mutex());
    if (!places_.try_emplace(spare.front().first, spare.begin()).second) return made;
    entries_.splice(entries_.begin(), spare);
    if (entries_.size() > capacity_) {
      // A value's destructor may take other locks, so it runs after this one is released.
      places_.erase(entries_.back().first);
      spare.splice(spare.begin(), entries_, std::prev(entries_.end()));
    }
    return made;
  }

  /// Null if there is none.
  Pointer find(std::string_view key) {
    const std::scoped_lock lock(cache_mutex());
    if (entries_.empty()) return nullptr;
    if (entries_.front().first != key) {
      const auto place = places_.find(key);
      if (place == places_.end()) return nullptr;
      entries_.splice(entries_.begin(), entries_, place->second);
    }
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<std::string, Pointer>>;

  std::size_t capacity_;
  Entries entries_;
  std::unordered_map<std::string_view, typename Entries::iterator> places_;
};

}  // namespace ricci::runtime
