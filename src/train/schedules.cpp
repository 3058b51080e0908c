#include <cmath>
#include <numbers>

#include "core/check.hpp"
#include "ops/checks.hpp"
#include "ricci/optim.hpp"

namespace ricci::optim {

Schedule step_decay(double lr, std::int64_t step_size, double gamma) {
  require_at_least("step_decay", "step_size", step_size, 1);
  return [=](std::int64_t step) {
    const std::int64_t drops = step / step_size;
    return lr * std::pow(gamma, static_cast<double>(drops));
  };
}

Schedule cosine_decay(double lr, std::int64_t steps, double eta_min, std::int64_t warmup) {
  require_at_least("cosine_decay", "warmup", warmup, 0);
  if (steps <= warmup)
    fail("cosine_decay: steps is {}, but must be above warmup, {}", steps, warmup);
  return [=](std::int64_t step) {
    if (step < warmup) return lr * static_cast<double>(step + 1) / static_cast<double>(warmup);
    if (step >= steps) return eta_min;
    const double share = static_cast<double>(step - warmup) / static_cast<double>(steps - warmup);
    return eta_min + (lr - eta_min) * (1 + std::cos(std::numbers::pi * share)) / 2;
  };
}

}  // namespace ricci::optim
