#include <limits>

#include "api/grad/trace.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "nn/rows.hpp"
#include "nn/standardise.hpp"
#include "ops/built_formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/nn/normalization.hpp"

namespace ricci::nn::functional {
namespace {

constexpr std::string_view kChannels = "one for each channel";

void check_affine(std::string_view op, const Tensor& input, const NormOptions& affine,
                  const Shape& shape, std::string_view reason) {
  require_same_device(op, {{"input", input}, {"weight", affine.weight}, {"bias", affine.bias}});
  require_float(op, {{"input", input}});
  require_shape(op, {"weight", affine.weight}, shape, reason);
  require_shape(op, {"bias", affine.bias}, shape, reason);
  if (!(affine.eps >= 0)) fail("{}: eps must be at least 0, but is {}", op, affine.eps);
}

Tensor over_last_axes(std::string_view op, bool centres, const Tensor& input, const Shape& sizes,
                      const NormOptions& affine) {
  const Shape& shape = input.shape();
  if (sizes.empty()) fail("{}: normalized_shape must have at least one size", op);
  if (sizes.size() > shape.size() || !std::equal(sizes.rbegin(), sizes.rend(), shape.rbegin())) {
    fail("{}: input has shape {}, which does not end in normalized_shape, {}", op,
         format_dims(shape), format_dims(sizes));
  }
  check_affine(op, input, affine, sizes, "that is normalized_shape");
  const AxisSet last = axes_between(static_cast<int>(shape.size() - sizes.size()), input.ndim());
  return standardise({op, last, last, centres}, input, affine).front();
}

/// What batch norm and instance norm share.
struct ChannelNorm {
  std::string_view op;
  const Tensor& input;
  NormOptions affine;
  const std::optional<Tensor>& running_mean;
  const std::optional<Tensor>& running_var;

  void check(int least_rank, std::string_view axes) const {
    require_rank(op, {"input", input}, least_rank, kMaxRank, axes);
    check_affine(op, input, affine, {input.size(1)}, kChannels);
    for (const Named each :
         {Named{"running_mean", running_mean}, Named{"running_var", running_var}}) {
      require_same_device(op, {{"input", input}, each});
      require_float(op, {each});
      require_shape(op, each, {input.size(1)}, kChannels);
    }
    if (running_mean.has_value() != running_var.has_value()) {
      fail("{}: pass both running_mean and running_var, or neither", op);
    }
  }

  Tensor by_running_statistics(std::string_view switch_name) const {
    if (!running_mean) {
      fail("{}: without {}, it needs running_mean and running_var", op, switch_name);
    }
    const AxisSet channel = axes_between(1, 2);
    // Grouped so, the two factors of a channel are multiplied once, and not for each element.
    const std::string text = fill_rows(
        fmt::format("y[{{all}}] := {{type}}(({{x}} - m[{{row}}]) * (rsqrt(v[{{row}}] + eps){}){})",
                    affine.weight ? " * weight[{along}]" : "",
                    affine.bias ? " + bias[{along}]" : ""),
        input, ~channel, channel);
    // A call in training may update them before the backward pass of this one.
    const bool is_kept = is_traced(input) || (affine.weight && is_traced(*affine.weight));
    return BuiltFormula(op, text)({{"x", input},
                                   {"m", is_kept ? running_mean->copy() : *running_mean},
                                   {"v", is_kept ? running_var->copy() : *running_var},
                                   {"weight", if_any(affine.weight)},
                                   {"bias", if_any(affine.bias)},
                                   {"eps", affine.eps}});
  }

  Tensor by_own_statistics(AxisSet reduced, double momentum) const {
    double count = 1;
    for (int axis = 0; axis < input.ndim(); ++axis) {
      if (reduced[axis]) count *= static_cast<double>(input.size(axis));
    }
    if (count == 1) {
      fail("{}: input has shape {}, which leaves each statistic only one value", op,
           format_dims(input.shape()));
    }
    Standardisation how = {op, reduced, axes_between(1, 2)};
    if (!running_mean || input.size() == 0) return standardise(how, input, affine).front();

    require_writable(op, {"running_mean", running_mean});
    require_writable(op, {"running_var", running_var});
    how.gives_statistics = true;
    const Tensors results = standardise(how, input, affine);
    update(tape::detached(results[1]), tape::detached(results[2]), count, momentum);
    return results[0];
  }

  /// The running variance is the unbiased one. Statistics of single samples are averaged.
  void update(const Tensor& mean, const Tensor& variance, double count, double momentum) const {
    constexpr std::string_view text = R"(
      (mean) running_mean[c] = m[..., c] |> (1 - rate) * running_mean[c] + rate * _
      (mean) running_var[c] = v[..., c] |> (1 - rate) * running_var[c] + rate * unbias * _)";
    BuiltFormula(op, std::string(text))({{"running_mean", *running_mean},
                                         {"running_var", *running_var},
                                         {"m", mean},
                                         {"v", variance},
                                         {"rate", momentum},
                                         {"unbias", count / (count - 1)}});
  }
};

}  // namespace

Tensor layer_norm(const Tensor& input, const Shape& normalized_shape, const NormOptions& options) {
  return over_last_axes("layer_norm", true, input, normalized_shape, options);
}

Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const RmsNormOptions& options) {
  const double epsilon = input.dtype() == DType::F64 ? std::numeric_limits<double>::epsilon()
                                                     : std::numeric_limits<float>::epsilon();
  return over_last_axes("rms_norm", false, input, normalized_shape,
                        {.weight = options.weight, .eps = options.eps.value_or(epsilon)});
}

Tensor group_norm(const Tensor& input, std::int64_t num_groups, const NormOptions& options) {
  constexpr std::string_view op = "group_norm";
  require_rank(op, {"input", input}, 2, kMaxRank - 1, "(batch, channels, ...)");
  require_at_least(op, "num_groups", num_groups, 1);
  const std::int64_t channels = input.size(1);
  if (channels % num_groups != 0) {
    fail("{}: input has {} channels, which {} groups do not divide", op, channels, num_groups);
  }
  check_affine(op, input, options, {channels}, kChannels);

  const Shape groups = {num_groups, channels / num_groups};
  Shape shape = input.shape();
  shape[1] = groups[1];
  shape.insert(shape.begin() + 1, num_groups);
  const Tensor x = input.reshape(shape);
  NormOptions affine = options;
  if (affine.weight) affine.weight = affine.weight->reshape(groups);
  if (affine.bias) affine.bias = affine.bias->reshape(groups);
  const Standardisation how = {op, axes_between(2, x.ndim()), axes_between(1, 3)};
  return standardise(how, x, affine).front().reshape(input.shape());
}

Tensor batch_norm(const Tensor& input, const std::optional<Tensor>& running_mean,
                  const std::optional<Tensor>& running_var, const BatchNormOptions& options) {
  const ChannelNorm norm = {
      "batch_norm", input, {options.weight, options.bias, options.eps}, running_mean, running_var};
  norm.check(2, "(batch, channels, ...)");
  if (!options.training) return norm.by_running_statistics("training");
  return norm.by_own_statistics(~axes_between(1, 2), options.momentum);
}

Tensor instance_norm(const Tensor& input, const InstanceNormOptions& options) {
  const ChannelNorm norm = {"instance_norm",
                            input,
                            {options.weight, options.bias, options.eps},
                            options.running_mean,
                            options.running_var};
  norm.check(3, "(batch, channels, length, ...)");
  if (!options.use_input_stats) return norm.by_running_statistics("use_input_stats");
  return norm.by_own_statistics(~axes_between(0, 2), options.momentum);
}

}  // namespace ricci::nn::functional
