#include "backend/cpu/launch.hpp"

#include <exception>
#include <future>

#include "backend/cpu/threads.hpp"
#include "core/interrupt.hpp"

namespace ricci::backend::cpu {
namespace {

struct Call {
  KernelFunction function;
  const Launch& launch;
  mutable std::atomic<bool> is_stopped = false;
  mutable std::exception_ptr interrupt = nullptr;

  /// On the caller's thread.
  void poll() const noexcept {
    try {
      if (!is_stopped) poll_interrupt();
    } catch (...) {
      interrupt = std::current_exception();
      is_stopped = true;
    }
  }
};

// Clang's check of indirect calls reads the bytes before a function, which generated code lacks.
#if defined(__clang__)
__attribute__((no_sanitize("function")))
#endif
void run_call(const void* context, std::int64_t begin, std::int64_t end, int worker) noexcept {
  const Call& call = *static_cast<const Call*>(context);
  const Launch& launch = call.launch;
  auto* scratch = static_cast<char*>(launch.scratch.buffer.handle);
  if (scratch != nullptr) scratch += launch.scratch.byte_offset + worker * launch.scratch_bytes;
  const bool polls = worker == 0 && launch.polls == Launch::Polls::BetweenTasks;
  for (std::int64_t task = begin; task < end && !call.is_stopped; ++task) {
    call.function(launch.buffers.data(), launch.parameters.data(), launch.scalars.data(), scratch,
                  task, &call.is_stopped);
    if (polls) call.poll();
  }
}

}  // namespace

void run_kernel(KernelFunction function, const Launch& launch) {
  const Call call = {function, launch};
  const auto run = [&] { run_tasks(launch.tasks, launch.workers, run_call, &call); };
  if (launch.polls == Launch::Polls::WithinTasks && interrupt_check.load() != nullptr) {
    // A new thread takes the caller's part, which leaves the caller free to poll.
    const std::future<void> work = std::async(std::launch::async, run);
    while (work.wait_for(kBetweenPolls) != std::future_status::ready) call.poll();
  } else {
    run();
  }
  if (call.interrupt) std::rethrow_exception(call.interrupt);
}

}  // namespace ricci::backend::cpu
