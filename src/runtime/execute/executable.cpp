#include "runtime/execute/executable.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "core/interrupt.hpp"
#include "runtime/checks.hpp"
#include "runtime/counters.hpp"
#include "runtime/execute/planning.hpp"
#include "runtime/execute/tuning.hpp"

namespace ricci::runtime {
namespace {

std::int64_t bytes_of(const ir::TensorInfo& tensor) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(tensor.layout.size(), size_of(tensor.dtype), &bytes)) {
    fail("{} would have shape {}, whose size in bytes overflows 64 bits", tensor.name,
         format_dims(tensor.layout.shape));
  }
  return bytes;
}

double bytes_touched(const plan::Step& step, const std::vector<ir::TensorInfo>& tensors) {
  double total = 0;
  for (const int buffer : std::set(step.buffers.begin(), step.buffers.end())) {
    if (buffer < 0) continue;
    const Layout& layout = tensors[buffer].layout;
    double bytes = size_of(tensors[buffer].dtype);
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.strides[axis] != 0) bytes *= static_cast<double>(layout.shape[axis]);
    }
    total += bytes;
  }
  return total;
}

/// A check's statement gives the position with this bit turned over.
constexpr std::int64_t kSign = std::numeric_limits<std::int64_t>::min();

std::string describe_failure(const ir::SubscriptCheck& check, std::int64_t worst) {
  const auto value = static_cast<std::uint64_t>(worst ^ kSign) + check.first;
  return fmt::format("{}{}{}", check.before, static_cast<std::int64_t>(value), check.after);
}

int workers_for(const plan::Step& step, int available) {
  return static_cast<int>(std::min<std::int64_t>(step.tasks, available));
}

}  // namespace

std::string describe_plan(const ir::Program& program, backend::Device& device) {
  plan::Target target = target_of(device);
  return plan_for(program, device, target, plan::Describe::Yes,
                  tuned_choice(program, device, target))
      .description;
}

Executable::Executable(const ir::Program& program, backend::Device& device, const Label& label)
    : results_(program.results), scalars_(program.scalars), is_complete_(program.complete) {
  for (plan::Target target = target_of(device);;) {
    try {
      const std::string choice = tuned_choice(program, device, target);
      take_plan(plan_for(program, device, target, plan::Describe{logs(Debug::Plans)}, choice),
                device, label);
      break;
    } catch (const backend::GroupTooLarge& refusal) {
      if (refusal.most_threads < 1 || refusal.most_threads >= target.group.threads) throw;
      target.group.threads =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(refusal.most_threads)));
    }
  }
  place_allocations();
}

void Executable::take_plan(plan::Plan plan, backend::Device& device, const Label& label) {
  fmt::print(stderr, "{}", plan.description);
  tensors_ = std::move(plan.tensors);
  launches_.clear();
  writes_early_ = false;
  bool has_written = false;
  for (plan::Step& step : plan.steps) {
    poll_interrupt();
    auto kernel = compile(device, step, tensors_);
    has_written = has_written || tensors_[step.written].argument >= 0;
    writes_early_ = writes_early_ || (has_written && step.check);
    auto facts = std::make_shared<const KernelFacts>(KernelFacts{
        label, step.computed.empty() ? tensors_[step.written].name : step.computed,
        static_cast<int>(launches_.size()), step.operations, bytes_touched(step, tensors_)});
    launches_.push_back({std::move(step), std::move(kernel), std::move(facts)});
  }
}

/// Refuses a position outside the axis, now or at the next wait. If it waits, it gives the size of
/// an axis that holds them all.
std::optional<std::int64_t> Executable::check(backend::Device& device,
                                              const ir::SubscriptCheck& check,
                                              backend::Address worst) const {
  if (check.size && *check.size > 0 && is_complete_ && !writes_early_ && defers_checks(device)) {
    defer_check(device, {worst, 1, kSign, kSign + (*check.size - 1),
                         check.before + check.after + std::to_string(check.first),
                         [check](std::array<std::int64_t, 2> words) {
                           return describe_failure(check, words[0]);
                         }});
    return {};
  }
  settle_checks(device);
  std::int64_t word = 0;
  device.copy_out(&word, worst, sizeof(word));
  const std::int64_t position = word ^ kSign;
  if (position < 0 || position >= check.size.value_or(~kSign))
    fail("{}", describe_failure(check, word));
  return position + 1;
}

void Executable::place_allocations() {
  const int count = static_cast<int>(tensors_.size());
  std::vector<int> first_use(count, -1);
  std::vector<int> last_use(count, -1);
  // Memory must not run out once an argument has changed, so all is allocated before that.
  int first_write = std::numeric_limits<int>::max();
  for (int n = 0; n < std::ssize(launches_); ++n) {
    const plan::Step& step = launches_[n].step;
    if (tensors_[step.written].argument >= 0) first_write = std::min(first_write, n);
    for (const int buffer : step.buffers) {
      if (buffer < 0) continue;
      if (first_use[buffer] < 0) first_use[buffer] = n;
      last_use[buffer] = n;
    }
  }
  bytes_.resize(count);
  std::vector<int> buffers(count);
  std::iota(buffers.begin(), buffers.end(), 0);
  std::ranges::stable_sort(buffers, {}, [&](int buffer) { return first_use[buffer]; });
  std::vector<int> temporaries;
  for (const int buffer : buffers) {
    const bool is_result = std::ranges::find(results_, buffer) != results_.end();
    const int first = first_use[buffer];
    if (tensors_[buffer].argument >= 0 || (first < 0 && !is_result)) continue;
    bytes_[buffer] = bytes_of(tensors_[buffer]);
    const auto spent = std::ranges::find_if(temporaries, [&](int other) {
      return last_use[other] >= first_write && last_use[other] < first &&
             bytes_[other] == bytes_[buffer];
    });
    if (spent != temporaries.end()) {
      launches_[first].inherited_before.emplace_back(buffer, *spent);
      temporaries.erase(spent);
    } else {
      (first < 0 ? untouched_ : launches_[std::min(first, first_write)].allocated_before)
          .push_back(buffer);
    }
    if (!is_result) temporaries.push_back(buffer);
  }
  for (const int buffer : temporaries) launches_[last_use[buffer]].freed_after.push_back(buffer);
}

void Executable::launch(backend::Device& device, const Launch& launch, backend::Launch call,
                        Frame& frame) const {
  const plan::Step& step = launch.step;
  frame.launched.clear();
  for (const int buffer : step.buffers) {
    frame.launched.push_back(buffer >= 0 ? frame.addresses[buffer] : backend::Address{});
    if (buffer != plan::kLastFailure) continue;
    const std::optional<backend::Address> failure = last_failure(device);
    frame.launched.back() = failure.value_or(frame.addresses[step.written]);
    frame.scalars.assign(call.scalars.begin(), call.scalars.end());
    frame.scalars.push_back(std::bit_cast<double>(failure ? frame.birth : -1));
    call.scalars = frame.scalars;
  }
  call.buffers = frame.launched;
  call.parameters = step.parameters;
  call.tasks = step.tasks;
  call.scratch_bytes = step.scratch_bytes;
  call.workers = workers_for(step, call.workers);
  using enum backend::Launch::Polls;
  constexpr double kNoticeable = 1 << 22;
  // Reading the clock would add a few percent to the shortest calls.
  constexpr int kCallsPerPoll = 16;
  thread_local unsigned calls = 0;
  call.polls = step.has_long_tasks             ? WithinTasks
               : step.operations > kNoticeable ? BetweenTasks
                                               : Never;
  counters.launches.fetch_add(1, std::memory_order_relaxed);
  // Short writes of one call belong together.
  if (&launch == launches_.data() && (call.polls != Never || ++calls % kCallsPerPoll == 0))
    poll_interrupt();
  if (!logs(Debug::Launches) && !LaunchLog::any_listens())
    return device.launch(launch.kernel, call);

  device.wait();
  const Clock::time_point start = Clock::now();
  device.launch(launch.kernel, call);
  device.wait();
  const Clock::duration time = Clock::now() - start;
  LaunchLog::tell_all({launch.facts, device.name(), std::this_thread::get_id(), start, time});
  if (!logs(Debug::Launches)) return;
  fmt::print(stderr, "{}: {} in {} tasks, {:.1f} us\n", device.name(), tensors_[step.written].name,
             step.tasks, std::chrono::duration<double, std::micro>(time).count());
}

std::optional<std::int64_t> Executable::run(const std::shared_ptr<backend::Device>& device,
                                            std::span<const backend::Address> arguments,
                                            std::span<const double> scalars, Frame& frame) const {
  frame.addresses.resize(tensors_.size());
  frame.storages.resize(tensors_.size());
  for (std::size_t n = 0; n < tensors_.size(); ++n) {
    if (tensors_[n].argument >= 0) frame.addresses[n] = arguments[tensors_[n].argument];
  }
  const auto allocate = [&](const std::vector<int>& buffers) {
    for (const int buffer : buffers) {
      frame.storages[buffer] = std::make_shared<Storage>(device, bytes_[buffer]);
      frame.addresses[buffer] = {frame.storages[buffer]->buffer()};
    }
  };
  allocate(untouched_);

  backend::Launch call = {.buffers = {}, .parameters = {}, .scalars = scalars};
  call.workers = device->workers();
  std::int64_t scratch_bytes = 0;
  for (const Launch& next : launches_) {
    const std::int64_t bytes = next.step.scratch_bytes * workers_for(next.step, call.workers);
    scratch_bytes = std::max(scratch_bytes, bytes);
  }
  std::optional<Storage> scratch;
  if (scratch_bytes > 0) call.scratch = {scratch.emplace(device, scratch_bytes).buffer()};

  std::optional<std::int64_t> measured;
  for (const Launch& next : launches_) {
    allocate(next.allocated_before);
    for (const auto& [heir, spent] : next.inherited_before) {
      frame.storages[heir] = std::move(frame.storages[spent]);
      frame.addresses[heir] = frame.addresses[spent];
    }
    launch(*device, next, call, frame);
    if (next.step.check)
      measured = check(*device, *next.step.check, frame.addresses[next.step.written]);
    for (const int buffer : next.freed_after) frame.storages[buffer].reset();
  }
  return is_complete_ ? std::nullopt : measured;
}

}  // namespace ricci::runtime
