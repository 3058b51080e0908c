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
#include "ir/rewrite/sizes.hpp"
#include "plan/codegen/describe.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/lengths.hpp"
#include "runtime/execute/planning.hpp"
#include "runtime/execute/tuning.hpp"

namespace ricci::runtime {
namespace {

constexpr std::size_t kCachedParts = 2048;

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

/// One of the distinct programs.
struct Job {
  const ir::Program* program = nullptr;
  plan::Target target = {};
  std::shared_ptr<BuiltPlan> built = nullptr;
};

void make_plan(Job& job, backend::Device& device) {
  poll_interrupt();
  const std::string choice = tuned_choice(*job.program, device, job.target);
  job.built = std::make_shared<BuiltPlan>();
  job.built->plan =
      plan_for(*job.program, device, job.target, plan::Describe{logs(Debug::Plans)}, choice);
  fmt::print(stderr, "{}", job.built->plan.description);
  job.built->kernels.resize(job.built->plan.steps.size());
}

/// Compiles each distinct kernel once, the longest first, so that the threads end together.
void compile_distinct(std::span<const Job> jobs, backend::Device& device, int threads) {
  std::map<std::string, const loop::Kernel*> distinct;
  for (const Job& job : jobs) {
    for (const plan::Step& step : job.built->plan.steps) {
      if (const auto* kernel = std::get_if<loop::Kernel>(&step.code))
        distinct.try_emplace(fingerprint(*kernel), kernel);
    }
  }
  std::vector<std::pair<std::string, const loop::Kernel*>> order(distinct.begin(), distinct.end());
  std::ranges::stable_sort(order, std::greater(), [](auto& each) { return each.first.size(); });
  std::erase_if(order, [&](auto& each) { return is_compiled(device, each.first); });
  share_out(static_cast<int>(order.size()), threads, [&](int n) {
    poll_interrupt();
    try {
      compile(device, *order[n].second);
    } catch (const backend::GroupTooLarge&) {
      // `take_kernels` meets this again, and plans anew.
      return;
    }
  });
}

void take_kernels(Job& job, backend::Device& device) {
  while (true) {
    try {
      plan::Plan& plan = job.built->plan;
      for (std::size_t n = 0; n < plan.steps.size(); ++n) {
        poll_interrupt();
        job.built->kernels[n] = compile(device, plan.steps[n], plan.tensors);
      }
      return;
    } catch (const backend::GroupTooLarge& refusal) {
      if (refusal.most_threads < 1 || refusal.most_threads >= job.target.group.threads) throw;
      job.target.group.threads =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(refusal.most_threads)));
      make_plan(job, device);
    }
  }
}

void build_all(std::span<Job> jobs, backend::Device& device, Parts kind) {
  const bool takes_turns = is_tuning(device.target()) || logs(Debug::Plans);
  const int threads = takes_turns ? 1 : backend::cpu_device()->workers();
  share_out(static_cast<int>(jobs.size()), threads, [&](int n) { make_plan(jobs[n], device); });
  if (kind == Parts::Pieces) return;
  if (threads > 1 && (jobs.size() > 1 || (!jobs.empty() && jobs[0].built->kernels.size() > 1)))
    compile_distinct(jobs, device, threads);
  for (Job& job : jobs) take_kernels(job, device);
}

}  // namespace

BuiltPlans build(std::span<const plan::ProgramPart> parts, backend::Device& device, Parts kind) {
  const bool is_linked = kind != Parts::OfFormula;
  using Cache = BoundedCache<BuiltPlan>;
  static constinit Lazy<Cache> lazy;
  Cache& cache = lazy.get([] { return Cache(kCachedParts); });
  const std::string prefix = device.context_key() + (allows_tf32() ? '\t' : '\n') +
                             (kind == Parts::Pieces ? 'p' : 'k') + std::string(trial_costs());

  BuiltPlans built(parts.size());
  std::vector<Job> jobs;
  std::map<std::string, std::size_t> job_of;
  std::vector<std::pair<std::size_t, std::size_t>> waiting;
  for (std::size_t n = 0; n < parts.size(); ++n) {
    const std::string form = form_of(parts[n].program) + prefix;
    const Dims sizes = sizes_of(parts[n].program);
    const auto key_of = [&] {
      return form + std::string(reinterpret_cast<const char*>(sizes.data()),
                                sizes.size() * sizeof(sizes[0]));
    };
    std::string key = is_linked ? key_of() : "";
    if (is_linked) built[n] = cache.find(key);
    if (!built[n] && !job_of.contains(key) && kind != Parts::Pieces) {
      built[n] = plan_of_any_length(parts[n].program, form, sizes, device);
      if (built[n] && is_linked) cache.get(key, [&] { return built[n]; });
    }
    if (built[n]) continue;
    const auto [entry, is_new] = job_of.try_emplace(std::move(key), jobs.size());
    if (is_new) jobs.push_back({&parts[n].program, target_of(device)});
    waiting.emplace_back(n, entry->second);
  }
  build_all(jobs, device, kind);
  for (const auto& entry : job_of) {
    if (is_linked) cache.get(entry.first, [&] { return jobs[entry.second].built; });
  }
  for (const auto& [part, job] : waiting) built[part] = jobs[job].built;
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
  return division.is_whole ? plans.front().description : describe_parts(program, division, plans);
}

}  // namespace ricci::runtime
