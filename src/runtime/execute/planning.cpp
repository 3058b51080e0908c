#include "runtime/execute/planning.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "backend/settings.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"
#include "plan/cpu/costs.hpp"
#include "runtime/counters.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci::runtime {
namespace {

BoundedCache<backend::Kernel>& kernels() {
  constexpr std::size_t kCachedKernels = 2048;
  using Cache = BoundedCache<backend::Kernel>;
  static constinit Lazy<Cache> cache;
  return cache.get([] { return Cache(kCachedKernels); });
}

const plan::CpuCosts* parse_costs(std::string_view text) {
  using Cache = BoundedCache<plan::CpuCosts>;
  using Constants = std::array<double, sizeof(plan::CpuCosts) / sizeof(double)>;
  static constinit Lazy<Cache> cache;
  const auto parse = [&] {
    Constants constants = {};
    std::istringstream words{std::string(text)};
    for (double& constant : constants) {
      if (words >> constant && constant > 0) continue;
      fail("RICCI_CPU_COSTS must list {} positive numbers, or be unset", constants.size());
    }
    return std::make_shared<const plan::CpuCosts>(std::bit_cast<plan::CpuCosts>(constants));
  };
  return cache.get([] { return Cache(64); }).get(text, parse).get();
}

}  // namespace

bool logs(Debug level) {
  static constinit Lazy<const long> chosen;
  return chosen.get(backend::debug_level) >= static_cast<int>(level);
}

std::atomic<bool>& allows_tf32() {
  static constinit Lazy<std::atomic<bool>> allowed;
  return allowed.get([] { return backend::is_switched_on("RICCI_TF32"); });
}

std::string_view trial_costs() {
  const char* text = std::getenv("RICCI_CPU_COSTS");
  return text != nullptr ? text : "";
}

plan::Target target_of(const backend::Device& device) {
  plan::Target target = device.target();
  target.allows_tf32 = allows_tf32() && target.is_gpu() && !target.matrices.empty();
  if (!trial_costs().empty()) target.costs = parse_costs(trial_costs());
  return target;
}

plan::Plan plan_for(const ir::Program& program, backend::Device& device, plan::Target& target,
                    plan::Describe describe, std::string_view choice) {
  try {
    plan::Plan plan = make_plan(program, target, describe, choice);
    const auto needs_library = [](const plan::Step& step) {
      return std::holds_alternative<plan::LibraryProduct>(step.code);
    };
    if (std::ranges::any_of(plan.steps, needs_library) && !device.loads_library_products()) {
      target.has_library_products = false;
      plan = make_plan(program, target, describe, choice);
    }
    number_scalars(plan, static_cast<int>(program.scalars.size()));
    return plan;
  } catch (const Error& error) {
    if (!target.is_gpu()) throw;
    fail("{}: {}", device.name(), error.what());
  }
}

std::shared_ptr<const backend::Kernel> compile(backend::Device& device, plan::Step& step,
                                               const std::vector<ir::TensorInfo>& tensors) {
  if (const auto* statements = std::get_if<std::vector<ir::Statement>>(&step.code))
    return device.compile(backend::InterpretedStatement{*statements, tensors});
  if (const auto* product = std::get_if<plan::LibraryProduct>(&step.code))
    return device.compile(*product);

  return compile(device, std::exchange(std::get<loop::Kernel>(step.code), {}));
}

bool is_compiled(const backend::Device& device, const std::string& fingerprint) {
  return kernels().find(device.context_key() + '\n' + fingerprint) != nullptr;
}

std::shared_ptr<const backend::Kernel> compile(backend::Device& device, loop::Kernel loops) {
  return kernels().get(device.context_key() + '\n' + fingerprint(loops), [&] {
    if (logs(Debug::Kernels)) fmt::print(stderr, "{}", to_string(loops));
    std::shared_ptr<const backend::Kernel> kernel = device.compile(std::move(loops));
    if (kernel->was_compiled) ++counters.kernels_compiled;
    return kernel;
  });
}

}  // namespace ricci::runtime
