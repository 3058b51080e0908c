#include "runtime/execute/lengths.hpp"

#include <map>
#include <utility>

#include "core/lazy.hpp"
#include "ir/rewrite/sizes.hpp"
#include "ir/rewrite/walk.hpp"
#include "runtime/execute/lines.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci::runtime {
namespace {

constexpr std::size_t kCachedForms = 512;
/// Beside so much work, a plan of its own costs nothing.
constexpr double kMostPoints = 1 << 28;

template <typename AnyPlan, typename Visit>
void for_each_number(AnyPlan& plan, const Visit& visit) {
  for (auto& tensor : plan.tensors) std::ranges::for_each(tensor.layout.shape, visit);
  for (auto& step : plan.steps) {
    std::ranges::for_each(step.parameters, visit);
    std::ranges::for_each(step.slack, visit);
    visit(step.scratch_bytes);
  }
}

Dims numbers_of(const plan::Plan& plan) {
  Dims numbers;
  for_each_number(plan, [&](std::int64_t number) { numbers.push_back(number); });
  return numbers;
}

bool differ_only_in_numbers(const plan::Plan& a, const plan::Plan& b) {
  return std::ranges::equal(a.steps, b.steps, [](const plan::Step& x, const plan::Step& y) {
    return !x.needs_its_sizes && x.buffers == y.buffers && x.scalars == y.scalars &&
           x.tasks == y.tasks &&
           fingerprint(std::get<loop::Kernel>(x.code)) ==
               fingerprint(std::get<loop::Kernel>(y.code));
  });
}

struct SharedPlan {
  /// It gets its kernels when it is first used.
  BuiltPlan built;
  Line numbers;
  std::int64_t shortest = kLeastSharedLength;
};

/// What goes up in steps, such as the room for a block, keeps the value that serves the longest.
std::optional<SharedPlan> share(const ir::Program& program, const Line& sizes, std::int64_t longest,
                                backend::Device& device) {
  plan::Target target = target_of(device);
  const auto plan_at = [&](std::int64_t length) {
    return plan_for(with_sizes(program, sizes.at(length)), device, target, plan::Describe::No);
  };
  plan::Plan first = plan_at(longest);
  const plan::Plan second = plan_at(longest + 1);
  const auto numbers = Line::through(longest, numbers_of(first), longest + 1, numbers_of(second));
  if (!numbers || std::ranges::min(numbers->slopes) < 0 || !differ_only_in_numbers(first, second))
    return {};
  const plan::Plan third = plan_at(longest + 2);
  if (numbers->at(longest + 2) != numbers_of(third) || !differ_only_in_numbers(first, third))
    return {};
  std::int64_t shortest = kLeastSharedLength;
  for (std::size_t step = 0; step < first.steps.size(); ++step) {
    const Dims& slack = first.steps[step].slack;
    for (std::size_t n = 0; n < slack.size(); ++n) {
      const std::int64_t slope = second.steps[step].slack[n] - slack[n];
      if (slope > 0) shortest = std::max(shortest, longest - slack[n] / slope);
    }
  }
  return SharedPlan{{std::move(first), {}}, *numbers, shortest};
}

struct SharedPlans {
  std::optional<bool> is_uniform;
  /// By the longest length that each is for.
  std::map<std::int64_t, std::optional<SharedPlan>> tried;
};

/// The longest first, since it lasts longest. They are odd, so that no kernel counts on alignment.
SharedPlan* find_plan(SharedPlans& plans, const ir::Program& program, const Line& sizes,
                      std::int64_t length, backend::Device& device) {
  for (auto& [longest, plan] : plans.tried) {
    if (plan && plan->shortest <= length && length <= longest) return &*plan;
  }
  std::int64_t power = 1024;
  while (power < 2 * length) power *= 4;
  for (; power + 1 >= length; power /= 2) {
    const auto [entry, is_new] = plans.tried.try_emplace(power + 1);
    std::optional<SharedPlan>& plan = entry->second;
    // The three lengths may straddle such a step, and others then do not.
    for (int shift = 1; is_new && !plan && shift <= 5; shift += 2)
      plan = share(program, sizes, power + shift, device);
    if (plan && plan->shortest <= length) return &*plan;
    // Short lengths soon reach it, and a further kernel would cost more than their own plans.
    if (plan && plan->shortest <= length + 64) break;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<const BuiltPlan> plan_of_any_length(const ir::Program& program,
                                                    const std::string& form, const Dims& sizes,
                                                    backend::Device& device) {
  const auto is_long = [](const ir::Statement& statement) {
    return count_points(statement, all_indices(statement)) > kMostPoints;
  };
  if (device.target().is_gpu() || device.target().interprets ||
      std::ranges::any_of(program.statements, is_long)) {
    return nullptr;
  }
  using Cache = BoundedCache<Lines<SharedPlans>>;
  static constinit Lazy<Cache> forms;
  const auto found = forms.get([] { return Cache(kCachedForms); })
                         .get(form, [] { return std::make_shared<Lines<SharedPlans>>(); })
                         ->meet(sizes);
  if (!found) return nullptr;
  // Another thread, or one that a fork left behind, may hold it for long.
  const std::unique_lock lock(found->known->mutex, std::try_to_lock);
  if (!lock) return nullptr;
  SharedPlans& plans = found->known->state;
  const Line& line = found->known->line;
  if (!plans.is_uniform) plans.is_uniform = is_uniform(program, line.slopes);
  SharedPlan* shared =
      plans.is_uniform == true ? find_plan(plans, program, line, found->length, device) : nullptr;
  if (shared == nullptr) return nullptr;
  auto& [plan, kernels] = shared->built;
  while (kernels.size() < plan.steps.size())
    kernels.push_back(compile(device, plan.steps[kernels.size()], plan.tensors));
  auto own = std::make_shared<BuiltPlan>(shared->built);
  const Dims numbers = shared->numbers.at(found->length);
  auto next = numbers.begin();
  for_each_number(own->plan, [&](std::int64_t& number) { number = *next++; });
  return own;
}

}  // namespace ricci::runtime
