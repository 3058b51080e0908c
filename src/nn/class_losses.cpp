// Losses over classes. {P} stands for the indices of a position, and {C} for those with the class
// c among them. `clamp` serves the ignored classes, and strays that a GPU has yet to refuse.

#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/reduction.hpp"
#include "ops/built_formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/nn/losses.hpp"

namespace ricci::nn::functional {
namespace {

// As in log_softmax.
constexpr std::string_view kLogSumExp = R"(
  (max) top[{P}] := stop_gradient({x})
  ties[{P}] := {x} == top[{P}]
  others[{P}] := (exp({x} - top[{P}]) - ({x} == top[{P}])) {counts} |> _ + (ties[{P}] - 1)
  rest[{P}] := log1p(others[{P}]))";

// A filter and not a subscript picks the class, so the gradient is one map and no scatter.
// What has the weight 0 adds nothing, though its logit be -inf.
constexpr std::string_view kByClass = R"(
  logit[{P}] := {x} if c == target[{P}]
  each[{P}] := (rest[{P}] - (logit[{P}] - top[{P}]))
  |> where(target[{P}] == ignored || ({picked_w} == 0 && isinf(_)), 0, {picked_w} * _))";

constexpr std::string_view kSmoothedShare = R"(
  share[{C}] := {w} * (where(c == target[{P}], kept, 0) + spread) (c in axes(input, {axis})))";

constexpr std::string_view kGivenShare = R"(
  share[{C}] := {w} * (kept * {wide}(target[{C}]) + spread))";

constexpr std::string_view kByShares = R"(
  surprise[{C}] := rest[{P}] - ({x} - top[{P}])
  each[{P}] := where(share[{C}] == 0 && isinf(surprise[{C}]), 0, share[{C}] * surprise[{C}]))";

constexpr std::string_view kUnlessIgnored = " |> where(target[{P}] == ignored, 0, _)";

constexpr std::string_view kNegatedPick = R"(
  each[{P}] := -{picked_w} * {wide}(input[{picked}]) if target[{P}] != ignored &&
  !({picked_w} == 0 && isinf(input[{picked}])))";

constexpr std::string_view kWeightedMean = R"(
  total := {picked_w} if target[{P}] != ignored
  loss := each[{P}] |> {type}(_ / total))";

/// Without a batch, PyTorch takes the class as a vector of one element too.
bool is_one_class(const Tensor& input, const Tensor& target) {
  return input.ndim() == 1 && target.shape() == Shape{1} && !is_float(target.dtype());
}

class ClassLoss {
 public:
  ClassLoss(std::string_view op, const Tensor& input, const Tensor& target,
            const CrossEntropyOptions& options)
      : op_(op),
        input_(input),
        target_(is_one_class(input, target) ? target.reshape({}) : target),
        options_(options),
        reduction_(parse_reduction(op, options.reduction)),
        axis_(input.ndim() > 1 ? 1 : 0) {
    require_same_device(op, {{"input", input}, {"target", target}, {"weight", options.weight}});
    require_rank(op, {"input", input}, 1, kMaxRank, "(classes) or (batch, classes, ...)");
    require_float(op, {{"input", input}});
    require_shape(op, {"weight", options.weight}, {classes()}, "one for each class");
  }

  void require_classes() const {
    Shape positions = input_.shape();
    positions.erase(positions.begin() + axis_);
    require_integer(op_, {"target", target_});
    require_shape(op_, {"target", target_}, positions,
                  fmt::format("that of input, {}, without its classes on axis {}",
                              format_dims(input_.shape()), axis_));
    if (classes() == 0 && target_.size() > 0)
      fail("{}: input has shape {}, so there is no class", op_, format_dims(input_.shape()));
    require_among(op_, {"target", target_}, {classes(), "classes", options_.ignore_index});
  }

  /// `parts` define `each`, the loss at a position.
  Tensor run(std::initializer_list<std::string_view> parts) const {
    std::string text;
    for (const std::string_view part : parts) text += part;
    text.append("\n").append(ending());
    const double smoothing = options_.label_smoothing;
    // What a formula returns, its gradient need not compute again.
    std::vector<std::string> outputs = {"loss"};
    for (const std::string name : {"top", "others", "logit"}) {
      if (is_traced(input_) && text.find(name + "[{P}] :=") != std::string::npos)
        outputs.push_back(name);
    }
    return BuiltFormula(op_, fill(text),
                        outputs)({{"input", input_},
                                  {"target", target_},
                                  {"weight", if_any(options_.weight)},
                                  {"ignored", options_.ignore_index},
                                  {"kept", 1 - smoothing},
                                  {"spread", smoothing / static_cast<double>(classes())}});
  }

 private:
  std::int64_t classes() const { return input_.size(axis_); }

  std::string_view ending() const {
    if (reduction_ == Reduction::None) return "loss[{P}] := {type}(each[{P}])";
    if (reduction_ == Reduction::Sum) return "loss := each[{P}] |> {type}(_)";
    return is_float(target_.dtype()) ? "(mean) loss := each[{P}] |> {type}(_)" : kWeightedMean;
  }

  std::string fill(std::string_view text) const {
    const Subscripts position = indices_for(input_.ndim() - 1);
    const auto with_class = [&](const std::string& subscript) {
      Subscripts subscripts = position;
      subscripts.insert(subscripts.begin() + axis_, subscript);
      return listed(subscripts);
    };
    const DType wide = working_type(input_.dtype());
    const auto weight_of = [&](const std::string& subscript) {
      return cast(wide, options_.weight ? access("weight", {subscript}) : "1");
    };
    const std::string picked = fmt::format("clamp(target[{}])", listed(position));
    // So that an ignored position has no gradient, even if it holds NaN.
    const std::string counts =
        is_float(target_.dtype()) ? "" : fmt::format("if target[{}] != ignored", listed(position));
    using fmt::arg;
    return fmt::format(fmt::runtime(text), arg("P", listed(position)), arg("C", with_class("c")),
                       arg("x", cast(wide, access("input", {with_class("c")}))),
                       arg("counts", counts), arg("axis", axis_), arg("w", weight_of("c")),
                       arg("picked", with_class(picked)), arg("picked_w", weight_of(picked)),
                       arg("wide", to_string(wide)), arg("type", to_string(input_.dtype())));
  }

  std::string_view op_;
  const Tensor& input_;
  Tensor target_;
  const CrossEntropyOptions& options_;
  Reduction reduction_;
  /// That of the classes.
  int axis_;
};

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options) {
  constexpr std::string_view op = "cross_entropy";
  const ClassLoss loss(op, input, target, options);
  require_fraction(op, "label_smoothing", options.label_smoothing);
  if (!is_float(target.dtype())) {
    loss.require_classes();
    return options.label_smoothing > 0
               ? loss.run({kLogSumExp, kSmoothedShare, kByShares, kUnlessIgnored})
               : loss.run({kLogSumExp, kByClass});
  }
  require_shape(op, {"target", target}, input.shape(),
                "floats are probabilities, one for each logit; classes must be integers");
  if (options.ignore_index >= 0) {
    fail("{}: ignore_index needs a target of classes, but this one holds probabilities", op);
  }
  return loss.run({kLogSumExp, kGivenShare, kByShares});
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const NllLossOptions& options) {
  const CrossEntropyOptions all = {options.weight, options.ignore_index, options.reduction};
  const ClassLoss loss("nll_loss", input, target, all);
  loss.require_classes();
  return loss.run({kNegatedPick});
}

}  // namespace ricci::nn::functional
