// The threads that run a launch's tasks.
#pragma once

#include <cstdint>

namespace ricci::backend::cpu {

constexpr int kMostThreads = 1024;

/// Refuses a count outside 1 to `kMostThreads`.
void set_thread_count(int count);

/// Until it is set: RICCI_NUM_THREADS, or else the number of CPUs that the process may use.
int thread_count();

/// Threads that stand in for the pool in the calls of one thread. A size of 0 means none.
struct Team {
  int size = 0;
  /// `GOMP_parallel`. Without it, the pool takes the size.
  void (*parallel)(void (*)(void*), void*, unsigned, unsigned) = nullptr;
};
Team exchange_team(Team team);

/// Runs the tasks from `begin` up to `end`. No two calls at once have the same `worker`.
using TaskRunner = void (*)(const void* context, std::int64_t begin, std::int64_t end,
                            int worker) noexcept;

/// Runs each of `tasks` tasks once, on the caller and up to `workers - 1` other threads, and
/// returns when all are done. It may be called from many threads at once, and after `fork`.
void run_tasks(std::int64_t tasks, int workers, TaskRunner runner, const void* context);

}  // namespace ricci::backend::cpu
