#include "core/fork_safe_mutex.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <unordered_set>

namespace ricci {
namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<ForkSafeMutex*> members;
};

Registry& registry();

bool lock_soon(ForkSafeMutex* member) {
  constexpr int kAttempts = 1000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (member->try_lock()) return true;
    std::this_thread::yield();
  }
  return false;
}

/// Takes every mutex, or none: a holder may itself be waiting for one that is taken here.
bool try_lock_all() {
  auto& [mutex, members] = registry();
  mutex.lock();
  const auto busy = std::find_if_not(members.begin(), members.end(), lock_soon);
  if (busy == members.end()) return true;
  std::for_each(members.begin(), busy, [](ForkSafeMutex* member) { member->unlock(); });
  mutex.unlock();
  return false;
}

void lock_all() {
  while (!try_lock_all()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void unlock_all() {
  for (ForkSafeMutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
}

/// Never destroyed, since mutexes with static lifetime leave it in any order.
Registry& registry() {
  static Registry* const instance = [] {
    auto* made = new Registry;
    pthread_atfork(lock_all, unlock_all, unlock_all);
    return made;
  }();
  return *instance;
}

// Made while the library loads, so that no fork finds it half made.
[[maybe_unused]] const Registry& loaded = registry();

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.erase(this);
}

}  // namespace ricci
