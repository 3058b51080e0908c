// The times of launches, for whoever listens.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace ricci::runtime {

using Clock = std::chrono::steady_clock;

/// Says in messages and profiles which formula is meant.
struct Label {
  std::string brief;
  /// Of the whole text, since two formulas may start alike.
  std::size_t hash = 0;

  auto operator<=>(const Label&) const = default;
};

/// Of one launch.
struct KernelFacts {
  Label formula;
  std::string kernel;
  /// Its place among the formula's kernels.
  int number = 0;
  double operations = 0;
  double bytes = 0;
};

struct TimedLaunch {
  std::shared_ptr<const KernelFacts> facts;
  std::string device;
  std::thread::id thread;
  Clock::time_point start;
  Clock::duration time;
};

/// Hears of every launch from its construction until `stop`.
class LaunchLog {
 public:
  static constexpr std::size_t kMostLaunches = 1'000'000;

  struct Total {
    std::int64_t calls = 0;
    Clock::duration time = {};
  };
  /// By kernel and device.
  using Totals = std::map<std::pair<std::shared_ptr<const KernelFacts>, std::string>, Total>;

  LaunchLog();
  ~LaunchLog() { stop(); }
  LaunchLog(const LaunchLog&) = delete;
  LaunchLog& operator=(const LaunchLog&) = delete;

  static bool any_listens();
  static void tell_all(const TimedLaunch& launch);

  void stop();
  bool listens() const;
  Clock::time_point start() const { return start_; }
  Totals totals() const;
  /// The first `kMostLaunches`.
  std::vector<TimedLaunch> launches() const;

 private:
  Clock::time_point start_ = Clock::now();
  Totals totals_;
  std::vector<TimedLaunch> launches_;
};

}  // namespace ricci::runtime
