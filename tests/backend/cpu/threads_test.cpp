#include "backend/cpu/threads.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <functional>
#include <thread>
#include <vector>

#include "ricci/error.hpp"

namespace ricci::backend::cpu {
namespace {

using Task = std::function<void(std::int64_t task, int worker)>;

void for_each_task(std::int64_t tasks, int workers, const Task& body) {
  const TaskRunner runner = [](const void* context, std::int64_t begin, std::int64_t end,
                               int worker) noexcept {
    for (; begin < end; ++begin) (*static_cast<const Task*>(context))(begin, worker);
  };
  run_tasks(tasks, workers, runner, &body);
}

/// Also checks that no two threads are the same worker at once.
bool runs_each_once(int tasks, int workers) {
  std::vector<std::atomic<int>> runs(tasks);
  std::vector<std::atomic<int>> occupants(workers);
  for_each_task(tasks, workers, [&](std::int64_t task, int worker) {
    runs[task] += ++occupants.at(worker);
    --occupants[worker];
  });
  return std::ranges::all_of(runs, [](const auto& count) { return count == 1; });
}

TEST(Threads, EachTaskRunsOnce) {
  for (const int workers : {1, 2, 7, 3}) {
    for (const int tasks : {0, 1, 2, 5, 1000, 10007}) EXPECT_TRUE(runs_each_once(tasks, workers));
  }
}

TEST(Threads, ManyCallersShareThePool) {
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([] {
      for (int tasks = 0; tasks < 300; ++tasks) EXPECT_TRUE(runs_each_once(tasks, 3));
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(Threads, ALoneTaskRunsOnTheCaller) {
  std::thread::id runner;
  for_each_task(1, 4, [&](std::int64_t, int) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(Threads, EveryWorkerStartsOnItsOwnShareWithTheCallersRounding) {
  constexpr int kWorkers = 4;
  ASSERT_TRUE(runs_each_once(100, kWorkers));
  std::atomic<int> arrived = 0;
  std::vector<std::int64_t> first(kWorkers, -1);
  std::fesetround(FE_UPWARD);
  for_each_task(40, kWorkers, [&](std::int64_t task, int worker) {
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    if (first[worker] >= 0) return;
    first[worker] = task;
    ++arrived;
    while (arrived < kWorkers) std::this_thread::yield();
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(first, (std::vector<std::int64_t>{0, 10, 20, 30}));
}

TEST(Threads, ACountOutOfRangeIsRefused) {
  EXPECT_THROW(set_thread_count(0), Error);
  EXPECT_THROW(set_thread_count(kMostThreads + 1), Error);
}

}  // namespace
}  // namespace ricci::backend::cpu
