// The gradient is spelt out. A derived one would follow the mean through the variance too, which
// takes several more passes over the input to add nothing.
#include "nn/standardise.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "api/grad/custom.hpp"
#include "api/grad/trace.hpp"
#include "ops/built_formula.hpp"
#include "ricci/grad.hpp"

namespace ricci::nn {
namespace {

/// The inputs, which start the residuals too, and then the other residuals.
enum Slot { kInput, kWeight, kBias, kUnit, kVariance, kMean };

/// Two passes, since the difference of mean squares cancels, after one that finds their unit.
constexpr std::string_view kMoments = R"(
  (mean) u[{row}] := stop_gradient(abs({x} - {first})) |> max(_, sqrt(eps)) |> {unit}
  (mean) m[{row}] := ({x} * u[{row}] - {first} * u[{row}])
  (mean) v[{row}] := abs2({x} * u[{row}] - {first} * u[{row}] - m[{row}]))";
constexpr std::string_view kCentred = "({x} * u[{row}] - {first} * u[{row}] - m[{row}])";

constexpr std::string_view kMeanSquare = R"(
  (mean) u[{row}] := stop_gradient(abs({x})) |> max(_, sqrt(eps)) |> {unit}
  (mean) v[{row}] := abs2({x} * u[{row}]))";
constexpr std::string_view kScaled = "({x} * u[{row}])";

constexpr std::string_view kFactor = "rsqrt(v[{row}] + eps * u[{row}] * u[{row}])";

constexpr std::string_view kInOwnUnits = R"(
  mean[{row}] := stop_gradient({first} + m[{row}] / u[{row}])
  variance[{row}] := stop_gradient(v[{row}] / u[{row}] / u[{row}]))";

/// `cell` has the indices of a row and those of the weight.
constexpr std::string_view kSums = R"(
  total[{cell}] := {g}
  moment[{cell}] := times({g}, {standard}))";
constexpr std::string_view kInputGradient = R"(
  level[{{row}}] := times(total[{cell}], {w}) |> _ / count
  slope[{{row}}] := times(moment[{cell}], {w}) |> _ / count
  dx[{{all}}] := {{type}}(times(times({g}, {w}){level} - times(slope[{{row}}], {standard}),
                                {factor} * u[{{row}}])))";

/// All that the formulas depend on. It holds no tensor, so a tape may keep it.
class Passes {
 public:
  Passes(const Standardisation& how, const Tensor& input, const functional::NormOptions& affine)
      : how_(how),
        eps_(affine.eps),
        has_weight_(affine.weight.has_value()),
        has_bias_(affine.bias.has_value()),
        standard_(fmt::format("{} * {}", how.centres ? kCentred : kScaled, kFactor)),
        is_wanted_{is_traced(input), has_weight_ && is_traced(*affine.weight),
                   has_bias_ && is_traced(*affine.bias)} {}

  bool has_gradient() const { return std::ranges::count(is_wanted_, true) > 0; }

  /// With `keeps_rows`, the results are followed by the residuals from `kUnit` on.
  Tensors forward(const Tensors& in, bool keeps_rows) const {
    const std::string text =
        fmt::format("{}\n  y[{{all}}] := {{type}}({}{}{}){}", how_.centres ? kMoments : kMeanSquare,
                    standard_, has_weight_ ? " * weight[{along}]" : "",
                    has_bias_ ? " + bias[{along}]" : "", how_.gives_statistics ? kInOwnUnits : "");
    std::vector<std::string> outputs = {"y"};
    if (how_.gives_statistics) outputs.insert(outputs.end(), {"mean", "variance"});
    if (keeps_rows) outputs.insert(outputs.end(), {"u", "v"});
    if (keeps_rows && how_.centres) outputs.emplace_back("m");
    return BuiltFormula(how_.op, fill(text, in[kInput]), outputs)
        .run({{"x", in[kInput]}, {"weight", in[kWeight]}, {"bias", in[kBias]}, {"eps", eps_}});
  }

  Tensors backward(const Tensors& saved, const Tensor& cotangent) const {
    const Tensor& x = saved[kInput];
    double count = 1;
    for (int axis = 0; axis < x.ndim(); ++axis)
      count *= how_.reduced[axis] ? static_cast<double>(x.size(axis)) : 1;
    const std::string cell = fill_rows("{along}", x, {}, ~how_.reduced | how_.parameters);
    const DType wide = working_type(x.dtype());
    const std::array<std::string_view, 3> gradients = {kInputGradient,
                                                       "\n  dweight[{{along}}] := moment[{cell}]",
                                                       "\n  dbias[{{along}}] := total[{cell}]"};
    constexpr std::array kNames = {"dx", "dweight", "dbias"};
    std::string pattern(kSums);
    std::vector<std::string> outputs;
    for (const int slot : {kInput, kWeight, kBias}) {
      if (is_wanted_[slot]) outputs.emplace_back(kNames[slot]);
    }
    // The sums come first, since they can only ride on a later map.
    for (const int slot : {kWeight, kBias, kInput})
      pattern += is_wanted_[slot] ? gradients[slot] : "";
    using fmt::arg;
    const std::string text = fmt::format(
        fmt::runtime(pattern), arg("cell", cell), arg("g", cast(wide, "g[{all}]")),
        arg("w", cast(wide, has_weight_ ? "weight[{along}]" : "1")), arg("standard", standard_),
        arg("factor", kFactor), arg("level", how_.centres ? " - level[{row}]" : ""));
    const Tensors results = BuiltFormula(how_.op, fill(text, x), outputs)
                                .run({{"x", x},
                                      {"weight", saved[kWeight]},
                                      {"u", saved[kUnit]},
                                      {"v", saved[kVariance]},
                                      {"m", saved[how_.centres ? kMean : kVariance]},
                                      {"g", cotangent},
                                      {"count", count},
                                      {"eps", eps_}});
    Tensors all(kUnit);
    for (std::size_t slot = 0, next = 0; slot < all.size(); ++slot) {
      if (is_wanted_[slot]) all[slot] = results[next++];
    }
    return all;
  }

 private:
  std::string fill(std::string_view text, const Tensor& x) const {
    return fill_rows(text, x, how_.reduced, how_.parameters);
  }

  Standardisation how_;
  double eps_;
  bool has_weight_;
  bool has_bias_;
  std::string standard_;
  std::array<bool, 3> is_wanted_;
};

}  // namespace

Tensors standardise(const Standardisation& how, const Tensor& input,
                    const functional::NormOptions& affine) {
  const Passes passes(how, input, affine);
  const Tensors inputs = {input, if_any(affine.weight), if_any(affine.bias)};
  const auto plain = [&](const Tensors& in) { return passes.forward(in, false); };
  if (!passes.has_gradient()) return plain(inputs);
  const auto forward = [&](const Tensors& in) {
    const Tensors all = passes.forward(in, true);
    const auto rows = all.begin() + (how.gives_statistics ? 3 : 1);
    Tensors residuals = in;
    residuals.insert(residuals.end(), rows, all.end());
    return OutputsAndResiduals{{all.begin(), rows}, residuals};
  };
  const auto backward = [passes](const Tensors& saved, const Tensors& cotangents) {
    return passes.backward(saved, cotangents.front());
  };
  return tape::call_with_rule(plain, forward, backward, inputs);
}

}  // namespace ricci::nn
