#include "runtime/execute/building.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <future>
#include <map>
#include <utility>

#include "core/check.hpp"
#include "core/interrupt.hpp"
#include "core/lazy.hpp"
#include "plan/codegen/describe.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/planning.hpp"
#include "runtime/execute/tuning.hpp"

namespace ricci::runtime {
namespace {

using Built = std::shared_ptr<const BuiltPlan>;

constexpr std::size_t kCachedParts = 2048;

Built build_one(const ir::Program& program, backend::Device& device) {
  for (plan::Target target = target_of(device);;) {
    try {
      const std::string choice = tuned_choice(program, device, target);
      auto built = std::make_shared<BuiltPlan>(
          BuiltPlan{plan_for(program, device, target, plan::Describe{logs(Debug::Plans)}, choice), {}});
      fmt::print(stderr, "{}", built->plan.description);
      for (plan::Step& step : built->plan.steps) {
        poll_interrupt();
        built->kernels.push_back(compile(device, step, built->plan.tensors));
      }
      return built;
    } catch (const backend::GroupTooLarge& refusal) {
      if (refusal.most_threads < 1 || refusal.most_threads >= target.group.threads) throw;
      target.group.threads =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(refusal.most_threads)));
    }
  }
}

/// The pool's threads would spin meanwhile, and have no way to pass on an error.
void share_out(int jobs, int threads, const std::function<void(int)>& run) {
  std::atomic<int> next = 0;
  const auto work = [&] {
    try {
      for (int job = next++; job < jobs; job = next++) run(job);
    } catch (...) {
      next = jobs;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  for (int n = 1; n < std::min(jobs, threads); ++n)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

std::vector<Built> build(std::span<const plan::ProgramPart> parts, backend::Device& device,
                         bool is_linked) {
  if (!is_linked) return {build_one(parts.front().program, device)};
  using Cache = BoundedCache<BuiltPlan>;
  static constinit Lazy<Cache> lazy;
  Cache& cache = lazy.get([] { return Cache(kCachedParts); });
  const std::string prefix = device.context_key() + (allows_tf32() ? '\t' : '\n');

  using Numbers = std::map<std::string, std::vector<int>>;
  Numbers numbers;
  std::vector<Numbers::const_iterator> distinct;
  for (int n = 0; n < std::ssize(parts); ++n) {
    const auto [entry, is_new] = numbers.try_emplace(prefix + plan::fingerprint(parts[n].program));
    entry->second.push_back(n);
    if (is_new) distinct.emplace_back(entry);
  }
  std::vector<Built> built(parts.size());
  const bool takes_turns = is_tuning(device.target()) || logs(Debug::Plans);
  share_out(static_cast<int>(distinct.size()), takes_turns ? 1 : backend::cpu_device()->workers(),
            [&](int job) {
              const auto& [key, equals] = *distinct[job];
              const ir::Program& program = parts[equals.front()].program;
              const Built one = cache.get(key, [&] { return build_one(program, device); });
              for (const int n : equals) built[n] = one;
            });
  return built;
}

std::string describe_plan(const ir::Program& program, backend::Device& device) {
  plan::Target target = target_of(device);
  const plan::Division division = divide(program, target);
  std::vector<plan::Plan> plans;
  for (const plan::ProgramPart& part : division.parts) {
    plans.push_back(plan_for(part.program, device, target, plan::Describe::Yes,
                             tuned_choice(part.program, device, target)));
  }
  return program.is_linked ? describe_parts(program, division, plans) : plans.front().description;
}

}  // namespace ricci::runtime
