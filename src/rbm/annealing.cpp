// Annealed importance sampling. At a share t of the way, w is t times the machine's, and the
// visible layer's parameters lie that far from those of independent units to the machine's.
#include <cmath>

#include "rbm/fitting.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/train.hpp"

namespace ricci::rbm {
namespace {

class Path {
 public:
  Path(std::string_view op, const RBM& machine, const AisOptions& options)
      : op_(op), pair_(machine), base_(pair_.visible), options_(options) {
    require_constant(op, machine);
    require_at_least(op, "steps", options.steps, 1);
    if (!options.data) return;
    base_.parameters = fitted(base_, take_samples(op, base_, *options.data),
                              take_weights(op, base_, *options.data, {}));
  }

  const Units& base() const { return base_; }

  /// Takes `v` along the whole path, forwards or backwards.
  Estimate follow(const Tensor& key, Tensor v, bool is_forward) const {
    const auto share_at = [&](std::int64_t step) {
      return static_cast<double>(is_forward ? step : options_.steps - step) /
             static_cast<double>(options_.steps);
    };
    const Tensor log_weights = zeros({v.size(0)}, base_.dtype, base_.device);
    const Tensor lost = zeros_like(log_weights);
    ricci::train::Progress progress(options_.steps, "temperatures");
    for (std::int64_t step = 0; step < options_.steps; ++step) {
      const double from = share_at(step);
      const double to = share_at(step + 1);
      const Tensor inputs = pair_.inputs_of_hidden(v);
      // Kahan's sum, since many small terms meet a large total.
      run("term[b] := after[b] - before[b] + stride * (start[b] - goal[b]) - lost[b]\nnext[b] := "
          "total[b] + term[b]\n"
          "lost[b] = next[b] - total[b] - term[b]\ntotal[b] = next[b]",
          {{"total", log_weights},
           {"lost", lost},
           {"after", pair_.hidden.cgf({inputs, {}, to})},
           {"before", pair_.hidden.cgf({inputs, {}, from})},
           {"stride", to - from},
           {"start", base_.energy(v)},
           {"goal", pair_.visible.energy(v)}});
      const Tensor keys = random::split(random::fold_in(key, step));
      Field field = pair_.from_hidden(pair_.hidden.sample(keys.index({0}), {inputs, {}, to}));
      field.gain = to;
      v = visible_at(to).sample(keys.index({1}), field);
      if (options_.progress) progress.show(step + 1);
    }
    return estimate(log_weights.to(Device()).astype(DType::F64), is_forward ? 1 : -1);
  }

 private:
  Units visible_at(double share) const {
    Units mixed = base_;
    for (std::size_t n = 0; options_.data && n < mixed.parameters.size(); ++n) {
      mixed.parameters[n] = run(
          n < mixed.kind.thetas() ? "y[s,c] := (1 - t) * start[s,c] + t * goal[s,c]"
                                  : "y[s,c] := (1 - t) * start[s,c] + t * abs(goal[s,c])",
          {{"t", share}, {"start", base_.parameters[n]}, {"goal", pair_.visible.parameters[n]}});
    }
    return mixed;
  }

  Estimate estimate(const Tensor& log_weights, double sign) const {
    if (!is_finite(log_weights)) refuse("{}: the chains diverge, so Z may be infinite", op_);
    const auto count = static_cast<double>(log_weights.size());
    const double log_mean = logsumexp(log_weights).item<double>() - std::log(count);
    const double spread = sum(abs2(expm1(log_weights - log_mean))).item<double>() / (count - 1);
    const double start = base_.cgf({base_.no_field(1)}).item<double>() +
                         pair_.hidden.cgf({pair_.hidden.no_field(1)}).item<double>();
    return {start + sign * log_mean, std::sqrt(spread / count)};
  }

  std::string_view op_;
  Pair pair_;
  Units base_;
  const AisOptions& options_;
};

}  // namespace

Estimate ais(const RBM& machine, const Tensor& key, std::int64_t chains,
             const AisOptions& options) {
  constexpr std::string_view op = "ais";
  const Path path(op, machine, options);
  require_key(op, key, path.base().device);
  require_at_least(op, "chains", chains, 2);
  const Tensor keys = random::split(key);
  return path.follow(keys.index({0}),
                     path.base().sample(keys.index({1}), {path.base().no_field(chains)}), true);
}

Estimate reverse_ais(const RBM& machine, const Tensor& key, const Tensor& v,
                     const AisOptions& options) {
  constexpr std::string_view op = "reverse_ais";
  const Path path(op, machine, options);
  require_key(op, key, path.base().device);
  const Tensor x = path.base().take(op, "v", v).x;
  require_at_least(op, "the number of samples in v", x.size(0), 2);
  return path.follow(key, x, false);
}

}  // namespace ricci::rbm
