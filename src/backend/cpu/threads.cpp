// A small pool, since neither usual library serves. pthreadpool hangs in a forked child, and spins
// for 27 ms after each job (two Zen 4 cores), which starves another library's pool. oneTBB wakes no
// sooner than this pool, and runs a forked child on one thread.
#include "backend/cpu/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backend/cpu/hardware.hpp"
#include "core/check.hpp"

namespace ricci::backend::cpu {
namespace {

/// Long enough to bridge the gap between calls from Python, and short beside a time slice.
constexpr std::chrono::microseconds kSpin{150};

/// A virtual machine hands an idle core back, and a busy host takes milliseconds to return it. So
/// a thread stays awake through the last task of a kernel, and lets any other thread go first.
constexpr std::chrono::milliseconds kYield{2};

/// A worker takes its share in at most so many bites, so that tiny tasks cost no atomic each.
constexpr std::int64_t kBitesPerShare = 128;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Lets one thread wait for a condition on atomics: it spins briefly, then yields, then sleeps.
class Waiter {
 public:
  template <typename Condition>
  void wait_until(const Condition& holds) {
    if (holds()) return;
    const auto deadline = std::chrono::steady_clock::now() + kSpin;
    do {
      for (int i = 0; i < 32; ++i) {
        relax();
        if (holds()) return;
      }
    } while (std::chrono::steady_clock::now() < deadline);
    while (std::chrono::steady_clock::now() < deadline + kYield) {
      std::this_thread::yield();
      if (holds()) return;
    }
    std::unique_lock lock(mutex_);
    is_asleep_ = true;
    signal_.wait(lock, holds);
    is_asleep_ = false;
  }

  /// To be called once the condition holds.
  void wake() {
    if (!is_asleep_) return;
    // Once the mutex has been free, the sleeper has either seen the change or begun to wait.
    mutex_.lock();
    mutex_.unlock();
    signal_.notify_one();
  }

 private:
  std::atomic<bool> is_asleep_ = false;
  std::mutex mutex_;
  std::condition_variable signal_;
};

/// Tasks, cut into a share for each worker.
class Job {
 public:
  void prepare(std::int64_t begin, std::int64_t end, int workers, TaskRunner runner,
               const void* context) {
    if (std::ssize(shares_) < workers) shares_ = std::vector<Share>(workers);
    const std::int64_t share = (end - begin) / workers;
    const std::int64_t longer_shares = (end - begin) % workers;
    runner_ = runner;
    context_ = context;
    workers_ = workers;
    bite_ = 1 + share / kBitesPerShare;
    std::fegetenv(&float_modes_);
    for (int i = 0; i < workers; ++i) {
      shares_[i].next.store(begin, std::memory_order_relaxed);
      begin += share + (i < longer_shares ? 1 : 0);
      shares_[i].end = begin;
    }
  }

  int workers() const { return workers_; }
  /// The owner's, so that a result does not depend on which thread computed it.
  void adopt_float_modes() const { std::fesetenv(&float_modes_); }

  /// Its own share, which keeps the same data on the same core from call to call, and then the rest
  /// of the others'.
  void work(int worker) {
    for (int i = 0; i < workers_; ++i) {
      Share& share = shares_[(worker + i) % workers_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t begin = share.next.fetch_add(bite_, std::memory_order_relaxed);
        if (begin >= share.end) break;
        runner_(context_, begin, std::min(begin + bite_, share.end), worker);
      }
    }
  }

 private:
  struct alignas(128) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  std::vector<Share> shares_;
  TaskRunner runner_ = nullptr;
  const void* context_ = nullptr;
  int workers_ = 0;
  std::int64_t bite_ = 1;
  std::fenv_t float_modes_ = {};
};

/// The state of the current job, in one atomic word.
struct alignas(8) Gate {
  std::uint32_t job = 0;
  /// The workers below this number may enter; 0 once the job is closed.
  std::uint16_t invited = 0;
  std::uint16_t inside = 0;
};

/// Runs one job at a time. Its owner is worker 0, and waits only for workers that have entered.
class Pool {
 public:
  Pool() { workers_[0] = std::make_unique<Worker>(); }

  bool try_acquire() { return !is_owned_.exchange(true, std::memory_order_acquire); }
  void release() { is_owned_.store(false, std::memory_order_release); }

  void run(std::int64_t begin, std::int64_t end, int wanted, TaskRunner runner,
           const void* context) {
    const int workers = hire(wanted);
    job_.prepare(begin, end, workers, runner, context);
    gate_ = {gate_.load().job + 1, static_cast<std::uint16_t>(workers), 0};
    work(0);
    update_gate([](Gate& gate) { gate.invited = 0; });
    workers_[0]->waiter.wait_until([&] { return gate_.load().inside == 0; });
  }

 private:
  struct alignas(128) Worker {
    Waiter waiter;
  };

  /// How many workers there are to be had, up to `wanted`.
  int hire(int wanted) {
    try {
      for (; hired_ < wanted; ++hired_) {
        workers_[hired_] = std::make_unique<Worker>();
        std::thread(&Pool::serve, this, hired_).detach();
      }
    } catch (const std::exception&) {
      return hired_;
    }
    return wanted;
  }

  template <typename Change>
  Gate update_gate(const Change& change) {
    Gate seen = gate_.load();
    while (true) {
      Gate changed = seen;
      change(changed);
      if (gate_.compare_exchange_weak(seen, changed)) return changed;
    }
  }

  [[noreturn]] void serve(int worker) {
    std::uint32_t last_job = 0;
    while (true) {
      Gate seen;
      workers_[worker]->waiter.wait_until([&] {
        seen = gate_.load();
        return seen.job != last_job && worker < seen.invited;
      });
      Gate entered = seen;
      ++entered.inside;
      if (!gate_.compare_exchange_strong(seen, entered)) continue;
      last_job = entered.job;
      job_.adopt_float_modes();
      work(worker);
      const Gate left = update_gate([](Gate& gate) { --gate.inside; });
      if (left.inside == 0 && left.invited == 0) workers_[0]->waiter.wake();
    }
  }

  /// Wakes two more, so that no thread has to wake them all.
  void work(int worker) {
    for (const int child : {2 * worker + 1, 2 * worker + 2}) {
      if (child < job_.workers()) workers_[child]->waiter.wake();
    }
    job_.work(worker);
  }

  alignas(128) std::atomic<Gate> gate_ = Gate{};
  alignas(128) std::atomic<bool> is_owned_ = false;
  int hired_ = 1;
  Job job_;
  std::array<std::unique_ptr<Worker>, kMostThreads> workers_;
};

/// Never destroyed, since its threads last as long as the process.
std::atomic<Pool*> current_pool = nullptr;
std::atomic<int> chosen_count = 0;

/// A forked child has none of the threads, so it starts a pool of its own.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool.load();
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

thread_local Team lent_team;

void run_on_team(std::int64_t tasks, int workers, TaskRunner runner, const void* context) {
  struct Region {
    Job job;
    std::thread::id owner = std::this_thread::get_id();
    std::atomic<int> entered = 0;
  } region;
  region.job.prepare(0, tasks, workers, runner, context);
  const auto enter = [](void* data) {
    auto& [job, owner, entered] = *static_cast<Region*>(data);
    const int worker = std::this_thread::get_id() == owner ? 0 : ++entered;
    if (worker >= job.workers()) return;
    std::fenv_t own;
    std::fegetenv(&own);
    job.adopt_float_modes();
    job.work(worker);
    std::fesetenv(&own);
  };
  // OpenMP ends the threads that a smaller region leaves out.
  lent_team.parallel(enter, &region, lent_team.size, 0);
}

int default_count() {
  const char* text = std::getenv("RICCI_NUM_THREADS");
  if (text == nullptr || *text == '\0') return std::min(usable_cpus(), kMostThreads);
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  if (*end != '\0' || count < 1 || count > kMostThreads) {
    fail("RICCI_NUM_THREADS is \"{}\", and must be a number from 1 to {}", text, kMostThreads);
  }
  return static_cast<int>(count);
}

}  // namespace

void set_thread_count(int count) {
  if (count < 1 || count > kMostThreads) {
    fail("the number of threads must be from 1 to {}, not {}", kMostThreads, count);
  }
  chosen_count = count;
}

Team exchange_team(Team team) {
  team.size = std::min(team.size, kMostThreads);
  return std::exchange(lent_team, team);
}

int thread_count() {
  if (lent_team.size > 0) return lent_team.size;
  int count = chosen_count.load();
  if (count == 0) chosen_count.compare_exchange_strong(count, default_count());
  return chosen_count.load();
}

void run_tasks(std::int64_t tasks, int workers, TaskRunner runner, const void* context) {
  if (lent_team.parallel != nullptr && workers > 1 && tasks > 1)
    return run_on_team(tasks, static_cast<int>(std::min<std::int64_t>(workers, tasks)), runner,
                       context);
  std::int64_t begin = 0;
  // While another caller has the pool, this one works alone, and asks again after each task.
  for (; workers > 1 && tasks - begin > 1; ++begin) {
    if (Pool& shared = pool(); shared.try_acquire()) {
      const auto wanted = std::min<std::int64_t>({workers, kMostThreads, tasks - begin});
      shared.run(begin, tasks, static_cast<int>(wanted), runner, context);
      shared.release();
      return;
    }
    runner(context, begin, begin + 1, 0);
  }
  if (begin < tasks) runner(context, begin, tasks, 0);
}

}  // namespace ricci::backend::cpu
