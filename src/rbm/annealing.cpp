// Annealed importance sampling. At a share t of the way, w is t times the machine's, and the
// visible layer's parameters lie that far from those of independent units to the machine's.
#include <algorithm>
#include <cmath>

#include "rbm/fitting.hpp"
#include "rbm/pair.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/train.hpp"

namespace ricci::rbm {
namespace {

void check(std::string_view op, const AisOptions& options) {
  require_at_least(op, "steps", options.steps, 1);
  require_at_least(op, "sweeps", options.sweeps, 1);
  if (options.data && options.start) refuse("{}: give data or start, but not both", op);
  const std::vector<double>& betas = options.betas;
  const auto falls = [](double before, double after) { return !(before <= after); };
  if (!betas.empty() && (betas.front() != 0 || betas.back() != 1 ||
                         std::ranges::adjacent_find(betas, falls) != betas.end()))
    refuse("{}: betas must rise from 0 to 1", op);
}

/// The independent units at the start of the path.
Layer base_of(std::string_view op, const RBM& machine, const AisOptions& options) {
  const Layer& visible = machine.visible();
  const Units units(visible);
  if (options.data) {
    Tensors values = fitted(units, take_samples(op, units, *options.data),
                            take_weights(op, units, *options.data, {}));
    for (Tensor& value : values) value = value.reshape(units.shape);
    return Layer::sharing(visible.kind(), values);
  }
  if (!options.start) return visible;
  if (options.start->kind() != visible.kind()) {
    refuse("{}: it starts from a {} layer, but the visible one is {}", op, options.start->kind(),
           visible.kind());
  }
  Tensors values;
  for (const Slot& slot : units.kind.parameters)
    values.push_back(options.start->tensor(slot.name).astype(units.dtype));
  require_one_for_each_unit(op, "the layer that it starts from", values[0], visible);
  return {visible.kind(), values};
}

class Path {
 public:
  Path(std::string_view op, const RBM& machine, const Tensor& key, const AisOptions& options)
      : op_(op), pair_(machine), base_(base_of(op, machine, options)), options_(options) {
    require_constant(op, machine);
    require_key(op, key, base_.device);
    check(op, options);
  }

  Tensor forwards(const Tensor& key, std::int64_t chains, std::int64_t least) const {
    require_at_least(op_, "chains", chains, least);
    const Tensor keys = random::split(key);
    return follow(keys.index({0}), base_.sample(keys.index({1}), {base_.no_field(chains)}), true) +
           first_log_z();
  }

  Tensor backwards(const Tensor& key, const Tensor& v, std::int64_t least) const {
    const Tensor x = base_.take(op_, "v", v).x;
    require_at_least(op_, "the number of samples in v", x.size(0), least);
    return first_log_z() - follow(key, x, false);
  }

 private:
  /// Takes `v` along the whole path, and gives the logarithm of each chain's weight.
  Tensor follow(const Tensor& key, Tensor v, bool is_forward) const {
    const std::vector<double>& betas = options_.betas;
    const std::int64_t steps = betas.empty() ? options_.steps : std::ssize(betas) - 1;
    const auto share_at = [&](std::int64_t step) {
      const std::int64_t n = is_forward ? step : steps - step;
      return betas.empty() ? static_cast<double>(n) / static_cast<double>(steps) : betas[n];
    };
    const Tensor log_weights = zeros({v.size(0)}, base_.dtype, base_.device);
    const Tensor lost = zeros_like(log_weights);
    ricci::train::Progress progress(steps, "temperatures");
    for (std::int64_t step = 0; step < steps; ++step) {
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
      v = sweep(random::fold_in(key, step), inputs, to);
      if (options_.progress) progress.show(step + 1);
    }
    if (!is_finite(log_weights)) refuse("{}: the chains diverge, so Z may be infinite", op_);
    return log_weights.to(Device()).astype(DType::F64);
  }

  /// From the inputs of the hidden layer to the next visible states.
  Tensor sweep(Tensor key, Tensor inputs, double share) const {
    const Units visible = visible_at(share);
    for (std::int64_t done = 1;; ++done) {
      const Tensor keys = random::split(key);
      Field field = pair_.from_hidden(pair_.hidden.sample(keys.index({0}), {inputs, {}, share}));
      field.gain = share;
      Tensor v = visible.sample(keys.index({1}), field);
      if (done == options_.sweeps) return v;
      key = random::fold_in(key, done);
      inputs = pair_.inputs_of_hidden(v);
    }
  }

  Units visible_at(double share) const {
    Units mixed = base_;
    if (!options_.data && !options_.start && !pair_.shifts) return mixed;
    for (std::size_t n = 0; n < mixed.parameters.size(); ++n) {
      mixed.parameters[n] = run(
          n < mixed.kind.thetas() ? "y[s,c] := (1 - t) * start[s,c] + t * goal[s,c]"
                                  : "y[s,c] := (1 - t) * abs(start[s,c]) + t * abs(goal[s,c])",
          {{"t", share}, {"start", base_.parameters[n]}, {"goal", pair_.visible.parameters[n]}});
    }
    return mixed;
  }

  /// The path is that of the plain machine, so the constant of the offsets comes in here.
  double first_log_z() const {
    return base_.cgf({base_.no_field(1)}).item<double>() +
           pair_.hidden.cgf({pair_.hidden.no_field(1)}).item<double>() -
           (pair_.shifts ? pair_.shifts->energy.item<double>() : 0);
  }

  std::string_view op_;
  Pair pair_;
  Units base_;
  const AisOptions& options_;
};

/// `sign` is -1 where the chains estimate 1 / Z.
Estimate pooled(const Tensor& by_chain, double sign) {
  const Tensor logs = by_chain * sign;
  const auto count = static_cast<double>(logs.size());
  const double log_mean = logsumexp(logs).item<double>() - std::log(count);
  const double spread = sum(abs2(expm1(logs - log_mean))).item<double>() / (count - 1);
  return {sign * log_mean, std::sqrt(spread / count)};
}

}  // namespace

Estimate ais(const RBM& machine, const Tensor& key, std::int64_t chains,
             const AisOptions& options) {
  return pooled(Path("ais", machine, key, options).forwards(key, chains, 2), 1);
}

Estimate reverse_ais(const RBM& machine, const Tensor& key, const Tensor& v,
                     const AisOptions& options) {
  return pooled(Path("reverse_ais", machine, key, options).backwards(key, v, 2), -1);
}

Tensor ais_by_chain(const RBM& machine, const Tensor& key, std::int64_t chains,
                    const AisOptions& options) {
  return Path("ais", machine, key, options).forwards(key, chains, 1);
}

Tensor reverse_ais_by_chain(const RBM& machine, const Tensor& key, const Tensor& v,
                            const AisOptions& options) {
  return Path("reverse_ais", machine, key, options).backwards(key, v, 1);
}

}  // namespace ricci::rbm
