#include "rbm/pair.hpp"

#include <algorithm>

#include "ricci/elementwise.hpp"
#include "ricci/random.hpp"

namespace ricci::rbm {
namespace {

Tensor flat(const Tensor& x, const Units& units) { return x.reshape({units.sites, units.classes}); }

void shift(Units& units, const Tensor& amount) {
  for (std::size_t n = 0; n < units.kind.thetas(); ++n)
    units.parameters[n] = units.parameters[n] + amount;
}

Tensor inputs_of(const Units& units, const Field& field) {
  return run(fmt::format("y@ := {}(x[b,t,d]) * w[t,d,s,c]", to_string(units.dtype)),
             {{"x", field.x}, {"w", field.w.value_or(Tensor())}});
}

Device device_of(const Layer& layer) { return layer.parameters()[0].value().device(); }

}  // namespace

void require_one_for_each_unit(std::string_view op, std::string_view name, const Tensor& x,
                               const Layer& layer) {
  if (x.shape() == layer.shape() && x.device() == device_of(layer)) return;
  refuse("{}: {} has shape {} on {}, but its layer has shape {} on {}", op, name,
         spelled(x.shape()), x.device().name(), spelled(layer.shape()), device_of(layer).name());
}

void require_fit(const RBM& machine) {
  const Tensor w = machine.w();
  Shape wanted = machine.visible().shape();
  for (const std::int64_t size : machine.hidden().shape()) wanted.push_back(size);
  if (w.shape() != wanted) {
    refuse(
        "RBM: w has shape {}, but needs that of the visible layer and then that of the hidden, {}",
        spelled(w.shape()), spelled(wanted));
  }
  const Device first = device_of(machine.visible());
  const Device second = device_of(machine.hidden());
  if (first != w.device() || second != w.device()) {
    refuse(
        "RBM: the visible layer is on {}, the hidden on {} and w on {}\n  move them to one device "
        "with to(...)",
        first.name(), second.name(), w.device().name());
  }
  const Standardization own = machine.standardization();
  for (const auto& [name, member, is_visible, is_scale] : kStatistics) {
    if (const std::optional<Tensor>& x = own.*member) {
      require_one_for_each_unit("RBM", name, *x, is_visible ? machine.visible() : machine.hidden());
    } else if (own.scale_v || own.scale_h || (!is_scale && (own.offset_v || own.offset_h))) {
      refuse("RBM: {} is missing\n  a machine has both offsets, or those and both scales", name);
    }
  }
}

std::optional<std::string> flaw_of(const Standardization& standardization) {
  for (const auto& [name, member, is_visible, is_scale] : kStatistics) {
    const std::optional<Tensor>& x = standardization.*member;
    if (x && first_failure("", is_scale ? "isfinite(x@) && x@ != 0" : "isfinite(x@)",
                           x->reshape({1, -1, 1})))
      return fmt::format("{} must be finite{}", name, is_scale ? ", and not 0" : "");
  }
  return std::nullopt;
}

std::optional<std::string> flaw_of(const RBM& machine) {
  if (!is_finite(machine.w())) return "w must be finite";
  for (const Layer& layer : {machine.visible(), machine.hidden()}) {
    if (std::optional<std::string> flaw = flaw_of(layer)) return flaw;
  }
  return flaw_of(machine.standardization());
}

Pair::Pair(const RBM& machine) : visible(machine.visible()), hidden(machine.hidden()) {
  require_fit(machine);
  w = machine.w().reshape({visible.sites, visible.classes, hidden.sites, hidden.classes});
  const auto [offset_v, offset_h, scale_v, scale_h] = machine.standardization();
  if (!offset_v || !offset_h) return;
  if (scale_v && scale_h) {
    w = run("y[s,c,t,d] := w[s,c,t,d] / (first[s,c] * second[t,d])",
            {{"w", w}, {"first", flat(*scale_v, visible)}, {"second", flat(*scale_h, hidden)}});
  }
  const Arguments given = {
      {"w", w}, {"v", flat(*offset_v, visible)}, {"h", flat(*offset_h, hidden)}};
  const Tensor on_hidden = run("y[t,d] := v[s,c] * w[s,c,t,d] |> -_", given);
  shifts = {run("y[s,c] := w[s,c,t,d] * h[t,d] |> -_", given), on_hidden,
            run("y := shift[t,d] * h[t,d]", {{"shift", on_hidden}, given[2]})};
  shift(visible, shifts->visible);
  shift(hidden, shifts->hidden);
}

Tensor Pair::inputs_of_hidden(const Tensor& v) const { return inputs_of(hidden, from_visible(v)); }

Tensor Pair::inputs_of_visible(const Tensor& h) const { return inputs_of(visible, from_hidden(h)); }

Tensor Pair::free_energy(const Tensor& v, double beta) const {
  const Tensor found = run(
      "y[b] := energy[b] - cgf[b] / beta",
      {{"energy", visible.energy(v)}, {"cgf", hidden.cgf(from_visible(v, beta))}, {"beta", beta}});
  return shifts ? found + shifts->energy : found;
}

Tensor Pair::sweep(const Tensor& key, Tensor v, std::int64_t steps, double beta,
                   const std::optional<Held>& held) const {
  // A key on a device takes a launch to split, so many are made at once.
  constexpr std::int64_t kAtOnce = 4096;
  // With the chains innermost, the product turns `h` and not `w`. No draw depends on a layout.
  const std::int64_t chains = v.size(0);
  const bool turns = visible.classes == 1 && chains < visible.sites;
  Tensor keys;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t n = step % kAtOnce;
    if (n == 0)
      keys = random::split(step == 0 ? key : random::fold_in(key, step),
                           {std::min(steps - step, kAtOnce), 2});
    const Tensor h = hidden.sample(keys.index({n, 0}), from_visible(v, beta));
    std::optional<Tensor> into;
    if (turns && step + 1 < steps)
      into = empty({visible.sites, 1, chains}, visible.dtype, visible.device).permute({2, 0, 1});
    v = visible.sample(keys.index({n, 1}), from_hidden(h, beta), held, into);
  }
  return v;
}

}  // namespace ricci::rbm
