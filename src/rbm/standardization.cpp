// Offsets and scales: chosen by the caller, or fitted to data.
#include "rbm/fitting.hpp"
#include "rbm/side.hpp"
#include "ricci/ops.hpp"

namespace ricci::rbm {
namespace {

Layer copy_of(const Layer& layer) {
  Tensors values;
  for (const Slot& slot : kind_named(layer.kind()).parameters)
    values.push_back(layer.tensor(slot.name));
  return {layer.kind(), values};
}

Tensor filled_like(const Layer& layer, double value) {
  const Tensor first = layer.parameters()[0].value();
  return full(first.shape(), value, first.dtype(), first.device());
}

/// `blank` makes it a centred or a standardised one.
RBM equivalent(const RBM& machine, const Standardization& blank, const Standardization& wanted) {
  const RBM bare = plain(machine);
  RBM made(bare.visible(), bare.hidden(), bare.w(), blank);
  set_standardization(made, wanted);
  return made;
}

/// `means` and `variances` are those of the units for each sample.
void follow(const Side& side, const Tensor& means, const Tensor& variances, const Tensor& weights,
            double damping, double epsilon) {
  // A batch without any weight says nothing, so it moves nothing.
  const std::string start =
      "total := weights[b]\nshare[b] := where(total > 0, weights[b] / total, 0)\n"
      "rate := where(total > 0, damping, 0)\nmiddle[s,c] := share[b] * means@\n";
  const Arguments given = {{"weights", weights},   {"means", means},     {"variances", variances},
                           {"damping", damping},   {"epsilon", epsilon}, {"offset", side.offset()},
                           {"scale", side.scale()}};
  std::optional<Tensor> scale;
  if (side.own_scale) {
    // Rounding leaves a constant unit a trace of variance, which must not become its scale.
    scale = run(start +
                    "spread[s,c] := share[b] * (variances@ + abs2(means@ - middle[s,c]))\n"
                    "next[s,c] := (1 - rate) * abs2(scale[s,c]) + rate * (spread[s,c] + epsilon)\n"
                    "y[s,c] := where(next[s,c] > 1e-10 * abs2(middle[s,c]), sqrt(next[s,c]), 1)",
                given);
  }
  side.move_to(run(start + "y[s,c] := (1 - rate) * offset[s,c] + rate * middle[s,c]", given),
               scale);
}

}  // namespace

void follow_visible(const RBM& machine, const Tensor& x, const Tensor& weights, double epsilon) {
  follow({machine, true}, x, Units(machine.visible()).no_field(x.size(0)), weights, 1, epsilon);
}

void follow_hidden(const RBM& machine, const Tensor& x, const Tensor& weights, double damping,
                   double epsilon) {
  const Side side(machine, false);
  const Pair pair(machine);
  const Field field = {pair.inputs_of_hidden(x)};
  follow(side, pair.hidden.compute(Quantity::Mean, field),
         side.own_scale ? pair.hidden.compute(Quantity::Variance, field) : Tensor(), weights,
         damping, epsilon);
}

void check_following(std::string_view op, double damping, double epsilon_v, double epsilon_h) {
  if (!(damping >= 0 && damping <= 1))
    refuse("{}: damping must be from 0 to 1, but is {}", op, damping);
  require_size(op, "epsilon_v", epsilon_v);
  require_size(op, "epsilon_h", epsilon_h);
}

RBM plain(const RBM& machine) {
  const RBM copy(copy_of(machine.visible()), copy_of(machine.hidden()), machine.w(),
                 machine.standardization());
  for (const Side& side : {Side(copy, true), Side(copy, false)})
    side.move_to(filled_like(side.layer, 0), filled_like(side.layer, 1));
  return {copy.visible(), copy.hidden(), copy.w()};
}

RBM center(const RBM& machine, const std::optional<Tensor>& offset_v,
           const std::optional<Tensor>& offset_h) {
  return equivalent(machine, {.offset_v = filled_like(machine.visible(), 0)}, {offset_v, offset_h});
}

RBM standardize(const RBM& machine, const Standardization& standardization) {
  return equivalent(machine, {.scale_v = filled_like(machine.visible(), 1)}, standardization);
}

void set_standardization(const RBM& machine, const Standardization& standardization) {
  constexpr std::string_view op = "set_standardization";
  const Standardization own = machine.standardization();
  Standardization next;
  for (const auto& [name, member, is_visible, is_scale] : kStatistics) {
    const std::optional<Tensor>& x = standardization.*member;
    if (!x) continue;
    if (!(own.*member)) {
      refuse("{}: the machine has no {}\n  make one that has with {}", op, name,
             is_scale ? "standardize" : "center");
    }
    require_one_for_each_unit(op, name, *x, is_visible ? machine.visible() : machine.hidden());
    // A copy, since it may be one of the machine's own tensors.
    next.*member = x->astype(machine.w().dtype()).copy();
  }
  if (const std::optional<std::string> flaw = flaw_of(next)) refuse("{}: {}", op, *flaw);
  Side(machine, true).move_to(next.offset_v, next.scale_v);
  Side(machine, false).move_to(next.offset_h, next.scale_h);
}

void fit_standardization(const RBM& machine, const Tensor& data, const FitOptions& options) {
  constexpr std::string_view op = "fit_standardization";
  if (!machine.standardization().offset_v)
    refuse("{}: the machine has no offsets\n  make one that has with center or standardize", op);
  check_following(op, options.damping, options.epsilon_v, options.epsilon_h);
  const Units visible(machine.visible());
  const Tensor x = take_samples(op, visible, data);
  const Tensor weights = take_weights(op, visible, data, options.weights);
  if (options.visible) follow_visible(machine, x, weights, options.epsilon_v);
  if (options.hidden) follow_hidden(machine, x, weights, options.damping, options.epsilon_h);
}

}  // namespace ricci::rbm
