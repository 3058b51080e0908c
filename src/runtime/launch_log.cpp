#include "runtime/launch_log.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/fork_safe_mutex.hpp"
#include "core/lazy.hpp"

namespace ricci::runtime {
namespace {

/// Its lock guards what each log holds as well.
struct Listeners {
  ForkSafeMutex mutex;
  std::vector<LaunchLog*> logs;
};

std::atomic<bool> has_listeners = false;

Listeners& listeners() {
  static constinit Lazy<Listeners> instance;
  return instance.get([] { return Listeners(); });
}

}  // namespace

LaunchLog::LaunchLog() {
  const std::scoped_lock lock(listeners().mutex);
  listeners().logs.push_back(this);
  has_listeners = true;
}

bool LaunchLog::any_listens() { return has_listeners.load(std::memory_order_relaxed); }

void LaunchLog::tell_all(const TimedLaunch& launch) {
  const std::scoped_lock lock(listeners().mutex);
  for (LaunchLog* log : listeners().logs) {
    if (launch.start < log->start_) continue;
    Total& total = log->totals_[{launch.facts, launch.device}];
    ++total.calls;
    total.time += launch.time;
    if (log->launches_.size() < kMostLaunches) log->launches_.push_back(launch);
  }
}

void LaunchLog::stop() {
  const std::scoped_lock lock(listeners().mutex);
  std::erase(listeners().logs, this);
  has_listeners = !listeners().logs.empty();
}

bool LaunchLog::listens() const {
  const std::scoped_lock lock(listeners().mutex);
  return std::ranges::count(listeners().logs, this) > 0;
}

LaunchLog::Totals LaunchLog::totals() const {
  const std::scoped_lock lock(listeners().mutex);
  return totals_;
}

std::vector<TimedLaunch> LaunchLog::launches() const {
  const std::scoped_lock lock(listeners().mutex);
  return launches_;
}

}  // namespace ricci::runtime
