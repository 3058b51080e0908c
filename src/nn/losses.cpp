// Losses that compare `input` and `target` element by element.

#include "ricci/nn/losses.hpp"

#include "core/axes.hpp"
#include "nn/arguments.hpp"
#include "nn/reduction.hpp"
#include "ops/built_formula.hpp"

namespace ricci::nn::functional {
namespace {

/// `term` names the elements as {x} and {t}, and their difference as {d}.
BuiltFormula formula_for(std::string_view op, std::string_view term, const Tensor& input,
                         const Tensor& target, std::string_view reduction_name) {
  require_same_device(op, {{"input", input}, {"target", target}});
  require_float(op, {{"input", input}});
  const Reduction reduction = parse_reduction(op, reduction_name);
  const DType type = promote(input.dtype(), target.dtype());
  const std::string x = cast(working_type(type), "input[...]");
  const std::string t = cast(working_type(type), "target[...]");
  const std::string each = fmt::format(fmt::runtime(term), fmt::arg("x", x), fmt::arg("t", t),
                                       fmt::arg("d", fmt::format("({} - {})", x, t)));
  const std::string_view head = reduction == Reduction::None  ? "loss[...]"
                                : reduction == Reduction::Sum ? "loss"
                                                              : "(mean) loss";
  return {op, fmt::format("{} := ({}) |> {}", head, each, cast(type, "_"))};
}

Tensor spread(const Tensor& tensor, const Shape& shape) {
  return tensor.shape() == shape ? tensor : tensor.broadcast_to(shape);
}

/// `term` may name `knee`, the difference at which it turns from a parabola into a line.
Tensor compare(std::string_view op, std::string_view term, const Tensor& input,
               const Tensor& target, std::string_view reduction, double knee = 0) {
  const std::optional<Shape> shape = broadcast_shape(input.shape(), target.shape());
  if (!shape) {
    fail("{}: input has shape {} and target has shape {}, which do not broadcast", op,
         format_dims(input.shape()), format_dims(target.shape()));
  }
  return formula_for(op, term, input, target, reduction)(
      {{"input", spread(input, *shape)}, {"target", spread(target, *shape)}, {"knee", knee}});
}

}  // namespace

Tensor mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
  return compare("mse_loss", "abs2({d})", input, target, options.reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
  return compare("l1_loss", "abs({d})", input, target, options.reduction);
}

Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options) {
  if (!(options.delta > 0)) fail("huber_loss: delta must be above 0, but is {}", options.delta);
  return compare("huber_loss",
                 "where(abs({d}) < knee, abs2({d}) / 2, knee * (abs({d}) - knee / 2))", input,
                 target, options.reduction, options.delta);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossOptions& options) {
  constexpr std::string_view op = "smooth_l1_loss";
  if (!(options.beta >= 0)) fail("{}: beta must be at least 0, but is {}", op, options.beta);
  return compare(op, "where(abs({d}) < knee, abs2({d}) / (2 * knee), abs({d}) - knee / 2)", input,
                 target, options.reduction, options.beta);
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BinaryCrossEntropyOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy_with_logits";
  require_shape(op, {"target", target}, input.shape(), "that of input");
  const auto factor = [&](Named each) {
    require_same_device(op, {{"input", input}, each});
    require_broadcasts(op, each, input.shape(), "the shape of input");
    return each.tensor ? spread(*each.tensor, input.shape()) : Tensor();
  };
  // What has the share 0 adds nothing, though its logit be infinite.
  const auto part = [&](std::string share, std::string_view logit) {
    if (options.weight) share = "weight[...] * " + share;
    return fmt::format("where({0} == 0 && isinf({1}), 0, {0} * softplus({1}))", share, logit);
  };
  const std::string term = part(options.pos_weight ? "pos_weight[...] * {t}" : "{t}", "-{x}") +
                           " + " + part("(1 - {t})", "{x}");
  return formula_for(op, term, input, target, options.reduction)(
      {{"input", input},
       {"target", target},
       {"weight", factor({"weight", options.weight})},
       {"pos_weight", factor({"pos_weight", options.pos_weight})}});
}

}  // namespace ricci::nn::functional
