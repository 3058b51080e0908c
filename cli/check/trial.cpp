#include "check/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "difference.hpp"
#include "ricci/ops.hpp"

namespace ricci::cli {
namespace {

/// In roundings of the type that is computed in.
constexpr double kSlackOfTerms = 8;
constexpr double kSlackOfValues = 64;

struct Layout {
  const char* name;
  /// Gives the values of a tensor on `cpu` as a view on the device.
  Tensor (*place)(const Tensor&, const Device&);
};

Tensor dense(const Tensor& x, const Device& device) { return x.copy().to(device); }

Tensor reversed(const Tensor& x, const Device& device) {
  return x.flip().transpose().copy().to(device).transpose().flip();
}

Tensor stepped(const Tensor& x, const Device& device) {
  const Tensor gap =
      full_like(x, std::numeric_limits<double>::quiet_NaN(), DType::F32).astype(x.dtype());
  return stack({gap, x}, -1).to(device).index({Ellipsis{}, 1});
}

constexpr std::array<Layout, 3> kLayouts = {
    {{"dense", dense}, {"reversed", reversed}, {"stepped", stepped}}};

Tensor absolute(const Tensor& x, const Device& device) { return abs(x).to(device); }

Tensor with_oddities(const Tensor& x) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const Tensor oddities =
      from_vector<double>({0, -0.0, 1, -1, kInf, -kInf, 2, std::nan(""), 0.5, 1e-10, 1e10, -1e10});
  x.slice(0, {.stop = oddities.size()}).copy_from(oddities);
  return x;
}

/// The spacing of a float's values just above 1.
double spacing_of(DType dtype) {
  if (dtype == DType::F16) return 0x1p-10;
  if (dtype == DType::BF16) return 0x1p-7;
  return dtype == DType::F64 ? 0x1p-52 : 0x1p-23;
}

/// The mean size of the finite values, but 1 at most.
double typical_size(const std::vector<double>& values) {
  double total = 0;
  for (const double value : values) total += std::isfinite(value) ? std::abs(value) : 0;
  return std::min(total / static_cast<double>(std::max<std::size_t>(values.size(), 1)), 1.0);
}

class Trial {
 public:
  explicit Trial(const Probe& probe) : probe_(probe) {
    if (probe.op == nullptr) formula_.emplace(probe.text, FormulaOptions{.base = probe.base});
    for (const Sample& sample : probe.samples) {
      inputs_.push_back(
          {sample.name, probe.has_oddities ? with_oddities(sample.make()) : sample.make()});
    }
  }

  /// What refuses the call on that device, if anything.
  std::string refusal_on(const Device& device) const {
    try {
      run(dense, device);
      device.synchronize();
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  void consult_reference() {
    // Its form is that of the result, and `cpu` finds that soonest.
    const Tensor result = run(dense, "cpu")[0];
    const auto has_float = [](const Sample& sample) { return is_float(sample.dtype); };
    if (probe_.has_gradients && is_float(result.dtype()) &&
        std::ranges::any_of(probe_.samples, has_float)) {
      const bool is_whole = probe_.slack == Slack::None;
      cotangent_ = Sample{"cotangent", result.shape(), result.dtype(), -2, 3, is_whole}.make();
    }
    expected_ = run(dense, "reference");
    const Tensors sizes = probe_.slack == Slack::Terms ? run(absolute, "reference") : expected_;
    for (std::size_t n = 0; n < sizes.size(); ++n) {
      tolerances_.push_back(tolerances_for(expected_[n], sizes[n], n > 0));
    }
  }

  std::vector<std::string> faults_on(const Device& device, const Layout& layout) const {
    const std::vector<std::string> names =
        formula_ ? names_of_results(*formula_, inputs_) : std::vector<std::string>{"y", "dx"};
    const Tensors first = run(layout.place, device);
    const Tensors second = run(layout.place, device);
    std::vector<std::string> faults;
    for (std::size_t n = 0; n < first.size(); ++n) {
      const std::string place = names[n] + " on " + layout.name + " inputs";
      if (const std::string gap = difference(first[n], expected_[n], tolerances_[n]);
          !gap.empty()) {
        faults.push_back(place + (": " + gap));
      } else if (const std::string change = difference(second[n], first[n]); !change.empty()) {
        faults.push_back(place + (" changes in a second run: " + change));
      }
    }
    return faults;
  }

 private:
  Tensors run(decltype(Layout::place) place, const Device& device) const {
    std::vector<Input> placed = inputs_;
    for (Input& input : placed) input.value = place(std::get<Tensor>(input.value), device);
    if (probe_.seed) placed.push_back({"key", *probe_.seed});
    const auto cotangent = cotangent_ ? std::optional(place(*cotangent_, device)) : std::nullopt;
    if (formula_) return call(*formula_, placed, cotangent);
    const Tensor& x = std::get<Tensor>(placed.front().value);
    if (!cotangent) return {probe_.op(x)};
    const auto [outputs, pullback] =
        vjp([&](const Tensors& traced) { return Tensors{probe_.op(traced[0])}; }, {x});
    return {outputs[0], pullback({*cotangent})[0]};
  }

  std::vector<double> tolerances_for(const Tensor& expected, const Tensor& sizes,
                                     bool is_gradient) const {
    if (probe_.slack == Slack::None || !is_float(expected.dtype())) return {0};
    const double computed = std::min(spacing_of(expected.dtype()), spacing_of(DType::F32));
    const std::vector<double> values = reals_of(expected);
    // The terms of a gradient, as that of a softmax, may be as large as the cotangent and cancel.
    const double typical = is_gradient ? 1 : typical_size(values);
    std::vector<double> tolerances = reals_of(sizes);
    for (std::size_t n = 0; n < values.size(); ++n) {
      const double size = std::abs(tolerances[n]);
      const double slack =
          probe_.slack == Slack::Terms ? kSlackOfTerms * size : kSlackOfValues * (size + typical);
      tolerances[n] = computed * slack + spacing_of(expected.dtype()) * std::abs(values[n]);
    }
    return tolerances;
  }

  const Probe& probe_;
  std::optional<Formula> formula_;
  std::vector<Input> inputs_;
  std::optional<Tensor> cotangent_;
  Tensors expected_;
  std::vector<std::vector<double>> tolerances_;
};

bool needs_f64(const Probe& probe) {
  return probe.text.find("f64(") != std::string::npos ||
         std::ranges::count(probe.samples, DType::F64, &Sample::dtype) > 0;
}

}  // namespace

std::vector<std::string> faults_in(const Probe& probe, const Device& device) {
  Trial trial(probe);
  if (probe.is_refused || (needs_f64(probe) && !device.supports(DType::F64))) {
    const std::string reason = probe.is_refused ? "subscript" : "f64";
    const std::string refusal = trial.refusal_on(device);
    if (refusal.find(reason) != std::string::npos) return {};
    return {"it is not refused for its " + reason + (refusal.empty() ? "" : ", but: " + refusal)};
  }
  trial.consult_reference();
  std::vector<std::string> faults;
  for (const Layout& layout : std::span(kLayouts).first(probe.has_views ? kLayouts.size() : 1)) {
    try {
      std::ranges::move(trial.faults_on(device, layout), std::back_inserter(faults));
    } catch (const std::exception& error) {
      faults.push_back(std::string("on ") + layout.name + " inputs: " + error.what());
    }
  }
  return faults;
}

}  // namespace ricci::cli
