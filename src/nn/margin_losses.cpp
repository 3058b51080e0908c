// Losses that ask for a margin between scores or distances, and those distances.
#include "core/axes.hpp"
#include "nn/arguments.hpp"
#include "nn/reduction.hpp"
#include "ops/built_formula.hpp"
#include "ops/pointwise.hpp"
#include "ricci/arrange.hpp"
#include "ricci/linalg.hpp"
#include "ricci/nn/losses.hpp"

namespace ricci::nn::functional {
namespace {

using ops::for_each_element;

/// The scores as (batch, classes).
Tensor scores_for(std::string_view op, const Tensor& input, const Tensor& target) {
  require_same_device(op, {{"input", input}, {"target", target}});
  require_float(op, {{"input", input}});
  require_integer(op, {"target", target});
  require_rank(op, {"input", input}, 0, 2, "([batch,] classes)");
  return input.ndim() == 2 ? input : input.reshape({1, input.size()});
}

}  // namespace

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int dim, double eps) {
  constexpr std::string_view op = "cosine_similarity";
  require_same_device(op, {{"x1", x1}, {"x2", x2}});
  require_float(op, {{"x1", x1}, {"x2", x2}});
  Tensors units = broadcast_tensors({x1, x2});
  resolve_axis(op, dim, units[0].shape());
  for (Tensor& x : units)
    x = x / maximum(linalg::vector_norm(x.astype(working_type(x.dtype())), 2, dim, true), eps);
  return linalg::vecdot(units[0], units[1], dim).astype(promote(x1.dtype(), x2.dtype()));
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  const Tensor difference = for_each_element("pairwise_distance", "x1 - x2 + eps",
                                             {{"x1", x1}, {"x2", x2}, {"eps", eps}});
  return linalg::vector_norm(difference, p, difference.ndim() > 0 ? Axes(-1) : Axes(), keepdim);
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const MarginOptions& options) {
  constexpr std::string_view op = "hinge_embedding_loss";
  return reduced(
      op,
      for_each_element(
          op, "(target != 1 ? relu(margin - input) : 0) + (target != -1 ? input : 0)",
          {{"input", input}, {"target", target}, {"margin", options.margin.value_or(1)}}),
      options.reduction);
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           const MarginOptions& options) {
  constexpr std::string_view op = "margin_ranking_loss";
  return reduced(op,
                 for_each_element(op, "relu(margin - target * (input1 - input2))",
                                  {{"input1", input1},
                                   {"input2", input2},
                                   {"target", target},
                                   {"margin", options.margin.value_or(0)}}),
                 options.reduction);
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             const MarginOptions& options) {
  constexpr std::string_view op = "cosine_embedding_loss";
  constexpr double kLeastNorm = 1e-6;
  require_rank(op, {"target", target}, 0, 1, "([batch])");
  for (const Named input : {Named{"input1", input1}, Named{"input2", input2}})
    require_rank(op, input, target.ndim() + 1, target.ndim() + 1, "of target, and then (width)");
  return reduced(
      op,
      for_each_element(op, "target == 1 ? 1 - cosine : (target == -1 ? relu(cosine - margin) : 0)",
                       {{"cosine", cosine_similarity(input1, input2, -1, kLeastNorm)},
                        {"target", target},
                        {"margin", options.margin.value_or(0)}}),
      options.reduction);
}

Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                         const MultiMarginOptions& options) {
  constexpr std::string_view op = "multi_margin_loss";
  if (options.p != 1 && options.p != 2) fail("{}: p must be 1 or 2, but is {}", op, options.p);
  const Tensor x = scores_for(op, input, target);
  const Tensor classes = flatten(target);
  require_shape(op, {"target", classes}, {x.size(0)}, "one class for each row of input");
  const Tensor weight =
      options.weight ? flatten(*options.weight) : ones({x.size(1)}, x.dtype(), x.device());
  require_shape(op, {"weight", weight}, {x.size(1)}, "one for each class");
  require_among(op, {"target", target}, {x.size(1), "classes"});
  const std::string text = fmt::format(
      "y[n] := relu(margin - x[n, clamp(t[n])] + x[n, c]) ^ {} if c != t[n] |> _ * w[clamp(t[n])] "
      "/ size(x, 1)",
      options.p);
  const Tensor losses =
      BuiltFormula(op, text)({{"x", x}, {"t", classes}, {"w", weight}, {"margin", options.margin}});
  return reduced(op, target.ndim() == 0 ? losses.squeeze(0) : losses, options.reduction);
}

Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                              const LossOptions& options) {
  constexpr std::string_view op = "multilabel_margin_loss";
  constexpr const char* kText = R"(
    (min) count[n] := t[n, j] < 0 ? j : size(t, 1)
    (|) is_listed[n, c] := t[n, j] == c && j < count[n] (c in axes(x, 1))
    y[n] := relu(1 - x[n, clamp(t[n, j])] + x[n, c]) if j < count[n] && !is_listed[n, c] |> _ / size(x, 1))";
  const Tensor x = scores_for(op, input, target);
  require_shape(op, {"target", target}, input.shape(), "that of input");
  require_among(op, {"target", target}, {x.size(1), "classes", -1});
  const Tensor losses = BuiltFormula(op, kText)({{"x", x}, {"t", target.reshape(x.shape())}});
  return reduced(op, input.ndim() < 2 ? losses.squeeze(0) : losses, options.reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletOptions& options) {
  constexpr std::string_view op = "triplet_margin_loss";
  if (!(options.margin > 0)) fail("{}: margin must be above 0, but is {}", op, options.margin);
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return options.distance ? options.distance(a, b)
                            : pairwise_distance(a, b, options.p, options.eps);
  };
  const Tensor near = distance(anchor, positive);
  Tensor far = distance(anchor, negative);
  if (options.swap) far = minimum(far, distance(positive, negative));
  return reduced(op, relu(near - far + options.margin), options.reduction);
}

}  // namespace ricci::nn::functional
