#include "runtime/adopted.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "backend/registry/registry.hpp"
#include "core/check.hpp"
#include "core/fork_safe_mutex.hpp"
#include "core/lazy.hpp"
#include "runtime/memory_pool.hpp"

namespace ricci::runtime {
namespace {

using Pointer = std::shared_ptr<backend::Device>;

struct Entry {
  std::string home;
  void* queue = nullptr;
  std::string name;
  std::weak_ptr<backend::Device> device;
};

/// No driver is called under its lock, and no device dropped.
struct Table {
  ForkSafeMutex mutex;
  std::vector<Entry> entries;
  std::atomic<int> made = 0;

  template <typename Test>
  Pointer find(const Test& test) {
    std::erase_if(entries, [](const Entry& entry) { return entry.device.expired(); });
    const auto found = std::ranges::find_if(entries, test);
    return found != entries.end() ? found->device.lock() : nullptr;
  }
};

Table& table() {
  static constinit Lazy<Table> instance;
  return instance.get([] { return Table(); });
}

/// Its pool must be emptied while the device is still whole.
Pointer with_retirement(Pointer device) {
  backend::Device* address = device.get();
  return {address, [held = std::move(device)](backend::Device*) mutable {
            MemoryPool::retire(*held);
            held.reset();
          }};
}

}  // namespace

Pointer adopt(const backend::gpu::ForeignQueue& found, void* queue) {
  const auto is_it = [&](const Entry& entry) {
    return entry.queue == queue && entry.home == found.home;
  };
  Table& all = table();
  {
    const std::scoped_lock lock(all.mutex);
    if (Pointer known = all.find(is_it)) return known;
  }
  if (Pointer own = backend::opened_device(found.home); own && own->has_queue(queue)) return own;
  Pointer made = with_retirement(found.open(fmt::format("{}@{}", found.home, ++all.made)));
  const std::scoped_lock lock(all.mutex);
  if (Pointer known = all.find(is_it)) return known;
  all.entries.push_back({found.home, queue, made->name(), made});
  return made;
}

Pointer adopted_device(std::string_view name) {
  Table& all = table();
  const std::scoped_lock lock(all.mutex);
  if (Pointer known = all.find([&](const Entry& entry) { return entry.name == name; }))
    return known;
  fail("there is no device '{}'\n  one over another library's queue lasts only while it is used",
       name);
}

}  // namespace ricci::runtime
