// Losses that are negated logarithms of probabilities.
#include <algorithm>

#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/reduction.hpp"
#include "ops/pointwise.hpp"
#include "ricci/nn/losses.hpp"

namespace ricci::nn::functional {
namespace {

/// `term` names the elements as x and t, and may name `extra`.
Tensor losses_of(std::string_view op, std::string_view term, const Tensor& input,
                 const Tensor& target, const Operand& extra = 0.0) {
  require_same_device(op, {{"input", input}, {"target", target}});
  require_float(op, {{"input", input}});
  return ops::for_each_element(op, term, {{"x", input}, {"t", target}, {"extra", extra}});
}

}  // namespace

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const WeightedLossOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy";
  require_shape(op, {"target", target}, input.shape(), "that of input");
  require_broadcasts(op, {"weight", options.weight}, input.shape(), "the shape of input");
  require_all(input >= 0.0 && input <= 1.0,
              "binary_cross_entropy: input must hold probabilities, from 0 to 1\n  for logits, use "
              "binary_cross_entropy_with_logits");
  return reduced(op,
                 losses_of(op, "extra * ((t - 1) * max(log1p(-x), -100) - t * max(log(x), -100))",
                           input, target, options.weight ? Operand(*options.weight) : 1.0),
                 options.reduction);
}

Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const WeightedLossOptions& options) {
  constexpr std::string_view op = "multilabel_soft_margin_loss";
  require_rank(op, {"input", input}, 1, kMaxRank, "(..., classes)");
  const Tensor losses =
      losses_of(op, "extra * (times(t, softplus(-x)) + times(1 - t, softplus(x)))", input, target,
                options.weight ? Operand(*options.weight) : 1.0);
  return reduced(op, mean(losses, -1), options.reduction);
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
  constexpr std::string_view op = "soft_margin_loss";
  return reduced(op, losses_of(op, "softplus(-t * x)", input, target), options.reduction);
}

Tensor kl_div(const Tensor& input, const Tensor& target, const KlDivOptions& options) {
  constexpr std::string_view op = "kl_div";
  const Tensor losses =
      losses_of(op, options.log_target ? "times(exp(t), t - x)" : "t == 0 ? 0 : t * (log(t) - x)",
                input, target);
  if (options.reduction != "batchmean") return reduced(op, losses, options.reduction);
  return sum(losses) / (input.ndim() > 0 ? input.size(0) : 1);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNllOptions& options) {
  constexpr std::string_view op = "poisson_nll_loss";
  std::string term = options.log_input ? "exp(x) - t * x" : "x - t * log(x + extra)";
  if (options.full) term += " + (t > 1 ? t * log(t) - t + log(2 * pi * t) / 2 : 0)";
  return reduced(op, losses_of(op, term, input, target, options.eps), options.reduction);
}

Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const Tensor& var,
                         const GaussianNllOptions& options) {
  constexpr std::string_view op = "gaussian_nll_loss";
  const bool lacks_last =
      input.ndim() > 0 &&
      std::ranges::equal(var.shape(), std::span(input.shape()).first(input.ndim() - 1));
  const Tensor given = lacks_last ? var.unsqueeze(-1) : var;
  require_broadcasts(op, {"var", given}, input.shape(), "the shape of input");
  require_all(!(var < 0.0), "gaussian_nll_loss: var holds a negative number");
  // As in PyTorch, a variance that is raised keeps its gradient.
  const Tensor raised = ops::for_each_element(op, "v < eps ? v - stop_gradient(v) + eps : v",
                                              {{"v", given}, {"eps", options.eps}});
  const std::string term =
      fmt::format("(log({}extra) + abs2(x - t) / extra) / 2", options.full ? "2 * pi * " : "");
  return reduced(op, losses_of(op, term, input, target, raised), options.reduction);
}

}  // namespace ricci::nn::functional
