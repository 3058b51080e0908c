// Each pass is one formula, in which the planner holds the tables over pairs (i, j) tile by tile.
//
// The backward pass gets each row's maximum and reciprocal sum from the forward pass. Their
// logsumexp would be one number less, but loses the sum beside a mask such as -1e9.

#include "nn/attention_passes.hpp"

#include <algorithm>
#include <array>

#include "api/grad/custom.hpp"
#include "backend/device.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "ops/built_formula.hpp"

namespace ricci::nn {
namespace {

/// The inputs, which start the residuals too, and then the other residuals.
enum Slot { kQuery, kKey, kValue, kMask, kRandomKey, kOutput, kTop, kShare };

constexpr std::string_view kScores = R"(
  s[{B}i,j] := q[{q}] * k[{k}] {causal} |> {score})";

constexpr std::string_view kForward = R"(
  (max) top[{B}i] := stop_gradient(s[{B}i,j]) {seen} |> where(_ == -inf, 0, _)
  p[{B}i,j] := exp(s[{B}i,j] - top[{B}i]) {seen}
  share[{B}i] := p[{B}i,j] {seen} |> where(_ == 0, 0, 1 / _))";

constexpr std::string_view kDropout = R"(
  kept[{B}i,j] := {factor}(where(uniform(random) < rate, 0, p[{B}i,j] * boost)) {seen})";

constexpr std::string_view kOutputs = R"(
  o[{B}i,e] := {weights}[{B}i,j] * v[{v}] {seen} |> {type}(_ * share[{B}i]))";

constexpr std::string_view kProbabilities = R"(
  p[{B}i,j] := {factor}(exp(s[{B}i,j] - top[{B}i]) * share[{B}i]) {seen})";

constexpr std::string_view kScoreGradient = R"(
  level[{B}i] := times(g[{B}i,e], o[{B}i,e]) |> {wide}(_)
  ds[{B}i,j] := times(g[{B}i,e], v[{v}]) {seen} |> {factor}(times({dp} - level[{B}i], p[{B}i,j])))";

struct Gradient {
  std::string_view name;
  std::string_view text;
};

/// By slot. An index that a target lacks is one along which the input was broadcast.
constexpr std::array<Gradient, 4> kGradients = {{
    {"dq", "\n  dq[{q}] := times(ds[{B}i,j], k[{k}]) {seen} |> _ * scale"},
    {"dk", "\n  dk[{k}] := times(ds[{B}i,j], q[{q}]) {seen} |> _ * scale"},
    {"dv", "\n  dv[{v}] := times(g[{B}i,e], {weights}[{B}i,j]) {seen}"},
    {"dmask", "\n  dmask[{mask}] := ds[{B}i,j] {seen}"},
}};

/// A tensor without the axes along which it broadcasts, and the subscripts of the rest.
struct Squeezed {
  Tensor tensor;
  std::string subscripts;
};

Squeezed squeeze(const Tensor& tensor, const Shape& whole, const Subscripts& indices) {
  std::vector<int> dropped;
  Subscripts kept;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.size(axis) != whole[axis]) {
      dropped.push_back(axis);
    } else {
      kept.push_back(indices[axis]);
    }
  }
  return {dropped.empty() ? tensor : tensor.squeeze(dropped), listed(kept)};
}

/// All that the formulas depend on. It holds no tensor, so a tape may keep it.
class Passes {
 public:
  /// Fills `inputs` by slot.
  Passes(const Attention& attention, Tensors& inputs)
      : is_causal_(attention.is_causal),
        drops_(attention.dropout_key.has_value()),
        scale_(attention.scale),
        rate_(attention.dropout_rate),
        type_(promote(attention.query.dtype(),
                      promote(attention.key.dtype(), attention.value.dtype()))) {
    const Tensor& query = attention.query;
    const auto add = [&](const Tensor& tensor, const char* row, const char* column, Shape sizes) {
      Subscripts indices = indices_for(query.ndim() - 2);
      indices.insert(indices.end(), {row, column});
      sizes.insert(sizes.begin(), query.shape().begin(), query.shape().end() - 2);
      const Squeezed squeezed = squeeze(tensor, sizes, indices);
      subscripts_[inputs.size()] = squeezed.subscripts;
      is_wanted_[inputs.size()] = is_traced(tensor);
      inputs.push_back(squeezed.tensor);
    };
    const std::int64_t keys = attention.key.size(-2);
    add(query, "i", "d", {query.size(-2), query.size(-1)});
    add(attention.key, "j", "d", {keys, query.size(-1)});
    add(attention.value, "j", "e", {keys, attention.value.size(-1)});
    if (attention.mask) add(*attention.mask, "i", "j", {query.size(-2), keys});
    inputs.resize(kRandomKey);
    inputs.push_back(if_any(attention.dropout_key));

    for (const std::string& index : indices_for(query.ndim() - 2)) batch_ += index + ',';
    score_ = score_of(attention.mask);
    if (is_causal_) seen_ = "if j <= i";
    if (!attention.mask) return;
    // A weight of 0 would not keep out a value that is NaN.
    seen_ += fmt::format("{} mask[{}]{}", is_causal_ ? " &&" : "if", subscripts_[kMask],
                         attention.mask->dtype() == DType::Bool ? "" : " != -inf");
  }

  /// With `keeps_rows`, the output is followed by what the backward pass needs of each row.
  Tensors forward(const Tensors& in, bool keeps_rows) const {
    const std::string text = join({kScores, kForward, drops_ ? kDropout : "", kOutputs});
    std::vector<std::string> outputs = {"o"};
    if (keeps_rows) outputs.insert(outputs.end(), {"top", "share"});
    return BuiltFormula(kAttention, fill(text, false), outputs)
        .run({{"q", in[kQuery]},
              {"k", in[kKey]},
              {"v", in[kValue]},
              {"mask", in[kMask]},
              {"random", in[kRandomKey]},
              {"scale", scale_},
              {"rate", rate_},
              {"boost", dropout_boost(rate_)}});
  }

  Tensors backward(const Tensors& saved, const Tensor& cotangent) const {
    const bool needs_scores = is_wanted_[kQuery] || is_wanted_[kKey] || is_wanted_[kMask];
    std::string text = join({kScores, kProbabilities, drops_ && is_wanted_[kValue] ? kDropout : "",
                             needs_scores ? kScoreGradient : ""});
    std::vector<std::string> outputs;
    for (std::size_t slot = 0; slot < kGradients.size(); ++slot) {
      if (!is_wanted_[slot]) continue;
      text += kGradients[slot].text;
      outputs.emplace_back(kGradients[slot].name);
    }
    // Tensor cores want both factors in 16 bits. F16 would lose small gradients.
    const bool rounds =
        type_ == DType::BF16 && cotangent.device().backend()->target().has_bf16_tensor_cores();
    const Tensors results = BuiltFormula(kAttention, fill(text, rounds), outputs)
                                .run({{"q", saved[kQuery]},
                                      {"k", saved[kKey]},
                                      {"v", saved[kValue]},
                                      {"mask", saved[kMask]},
                                      {"random", saved[kRandomKey]},
                                      {"o", saved[kOutput]},
                                      {"top", saved[kTop]},
                                      {"share", saved[kShare]},
                                      {"g", rounds ? cotangent.astype(type_) : cotangent},
                                      {"scale", scale_},
                                      {"rate", rate_},
                                      {"boost", dropout_boost(rate_)}});
    Tensors gradients(kOutput);
    for (std::size_t slot = 0, next = 0; slot < kGradients.size(); ++slot) {
      if (is_wanted_[slot]) gradients[slot] = results[next++];
    }
    return gradients;
  }

 private:
  static std::string join(std::initializer_list<std::string_view> parts) {
    std::string text;
    for (const std::string_view part : parts) text += part;
    return text;
  }

  std::string score_of(const std::optional<Tensor>& mask) const {
    const DType wide = working_type(type_);
    const std::string score = cast(wide, "_") + " * scale";
    if (!mask) return score;
    const std::string read = fmt::format("mask[{}]", subscripts_[kMask]);
    if (mask->dtype() == DType::Bool) return fmt::format("where({}, {}, -inf)", read, score);
    return fmt::format("{} + {}", score, cast(wide, read));
  }

  std::string fill(std::string_view text, bool rounds_factors) const {
    using fmt::arg;
    return fmt::format(fmt::runtime(text), arg("B", batch_), arg("q", subscripts_[kQuery]),
                       arg("k", subscripts_[kKey]), arg("v", subscripts_[kValue]),
                       arg("mask", subscripts_[kMask]),
                       arg("causal", is_causal_ ? "if j <= i" : ""), arg("seen", seen_),
                       arg("factor", rounds_factors ? to_string(type_) : ""), arg("score", score_),
                       arg("weights", drops_ ? "kept" : "p"),
                       arg("dp", drops_ ? "where(uniform(random) < rate, 0, _ * boost)" : "_"),
                       arg("type", to_string(type_)), arg("wide", to_string(working_type(type_))));
  }

  bool is_causal_;
  bool drops_;
  double scale_;
  double rate_;
  DType type_;
  /// The indices of the batch, each with its comma.
  std::string batch_;
  /// From the product of a query and a key, as `_`.
  std::string score_;
  /// The filter of the pairs that take part.
  std::string seen_;
  std::array<std::string, kGradients.size()> subscripts_;
  std::array<bool, kGradients.size()> is_wanted_ = {};
};

}  // namespace

Tensor attend(const Attention& attention) {
  Tensors inputs;
  const Passes passes(attention, inputs);
  const auto plain = [&](const Tensors& in) { return passes.forward(in, false); };
  const auto forward = [&](const Tensors& in) {
    Tensors residuals = in;
    std::ranges::move(passes.forward(in, true), std::back_inserter(residuals));
    return OutputsAndResiduals{{residuals[kOutput]}, residuals};
  };
  const auto backward = [passes](const Tensors& saved, const Tensors& cotangents) {
    return passes.backward(saved, cotangents.front());
  };
  return tape::call_with_rule(plain, forward, backward, inputs).front();
}

}  // namespace ricci::nn
