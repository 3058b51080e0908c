#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/check.hpp"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

constexpr int kDirections = 2;

double precision_of(DType dtype) {
  if (is_complex(dtype)) return precision_of(real_type(dtype));
  if (dtype == DType::F64) return 0x1p-52;
  return dtype == DType::F32 ? 0x1p-23 : dtype == DType::F16 ? 0x1p-10 : 0x1p-7;
}

/// Values in [-1, 1] with no pattern, which are the same in every run.
Tensor noise_like(const Tensor& model, int seed) {
  if (is_complex(model.dtype())) {
    const Tensor part = real(model);
    return complex(noise_like(part, seed), noise_like(part, seed + 5000));
  }
  static const Formula formula("x[i] := sin(f64(i + 1)^2 * seed) (i in 0:n)");
  const Tensor values = formula({{"n", model.size()}, {"seed", std::sqrt(2.0 + seed) + 0.1}});
  const DType dtype = is_float(model.dtype()) ? model.dtype() : DType::F32;
  return values.astype(dtype).reshape(model.shape()).to(model.device());
}

/// A complex tensor counts as its two parts.
Tensor wide(const Tensor& tensor) {
  if (is_complex(tensor.dtype())) return wide(stack({real(tensor), imag(tensor)}));
  return tensor.to(Device()).astype(DType::F64);
}

/// The function may write to its inputs.
Tensors copies_of(const Tensors& tensors) {
  Tensors copies;
  for (const Tensor& tensor : tensors) copies.push_back(tensor.copy());
  return copies;
}

class Check {
 public:
  Check(const Function& function, const Tensors& inputs, const CheckOptions& options, int order)
      : function_(function), inputs_(inputs), order_(order) {
    const auto [outputs, pullback] = vjp(function, copies_of(inputs));
    for (const Tensors* tensors : {&inputs, &outputs}) {
      for (const Tensor& tensor : *tensors) {
        if (is_inexact(tensor.dtype()))
          precision_ = std::max(precision_, precision_of(tensor.dtype()));
      }
    }
    for (const Tensor& output : outputs) {
      weights_.push_back(noise_like(output, 100 * order + static_cast<int>(weights_.size())));
    }
    gradients_ = pullback(weights_);
    step_ = options.step.value_or(std::cbrt(precision_) / 2);
    tolerance_ = options.tolerance.value_or(4 * std::cbrt(precision_));
  }

  void compare(int input, int seed) const {
    const Slopes near = slopes(input, seed, step_);
    const double gap = std::abs(near.measured - near.predicted);
    if (gap <= near.slack) return;
    // Differences have errors of their own, which other steps show.
    for (const double factor : {2.0, 0.5, 0.3}) {
      const double spread = std::abs(slopes(input, seed, factor * step_).measured - near.measured);
      if (gap <= near.slack + 4 * spread) return;
    }
    fail(
        "check_gradients: the derivative of order {} for input {} is {:.6g} along a direction, but "
        "differences give {:.6g}\n  at a kink or a step this may be no fault",
        order_, input, near.predicted, near.measured);
  }

  /// The gradients, as a function of the inputs.
  Function derivative() const {
    return [function = function_, weights = weights_](const Tensors& inputs) {
      return vjp(function, inputs).pullback(weights);
    };
  }

 private:
  /// Along one direction, and how far apart the tolerance and rounding let them be.
  struct Slopes {
    double predicted = 0;
    double measured = 0;
    double slack = 0;
  };

  Slopes slopes(int input, int seed, double step) const {
    const Tensor& x = inputs_[input];
    const Tensor shift = noise_like(x, 1000 + seed) * step;
    const Tensor ahead = (x + shift).with_origin(x.origin());
    const Tensor behind = (x - shift).with_origin(x.origin());
    // The move as it was rounded, not as it was meant.
    const Tensor terms = wide(gradients_[input]) * (wide(ahead) - wide(behind));
    const Tensors high = outputs_at(input, ahead);
    const Tensors low = outputs_at(input, behind);
    double change = 0;
    double rounding = 0;
    for (std::size_t n = 0; n < high.size(); ++n) {
      if (!is_inexact(high[n].dtype())) continue;
      const Tensor weight = wide(weights_[n]);
      const Tensor rise = (wide(high[n]) - wide(low[n])) * weight;
      change += sum(where(isfinite(rise), rise, 0.0)).item<double>();
      rounding += sum(where(isfinite(wide(high[n])), square_of(wide(high[n]) * weight), 0.0))
                      .item<double>();
    }
    const double predicted = sum(terms).item<double>();
    const double scale = std::sqrt(sum(square_of(terms)).item<double>()) + std::abs(change);
    const double slack =
        tolerance_ * scale + 16 * (precision_ * std::sqrt(rounding) + precision_of(DType::F64));
    return {predicted / (2 * step), change / (2 * step), slack / (2 * step)};
  }

  static Tensor square_of(const Tensor& x) { return x * x; }

  Tensors outputs_at(int input, const Tensor& value) const {
    Tensors moved = copies_of(inputs_);
    moved[input] = value.copy();
    return function_(moved);
  }

  Function function_;
  const Tensors& inputs_;
  int order_;
  double precision_ = 0;
  double step_ = 0;
  double tolerance_ = 0;
  Tensors weights_;
  Tensors gradients_;
};

}  // namespace

void check_gradients(const Function& function, const Tensors& inputs, const CheckOptions& options) {
  if (options.order < 1 || !(options.step.value_or(1) > 0) ||
      !(options.tolerance.value_or(0) >= 0)) {
    fail(
        "check_gradients: the order must be at least 1, the step above 0, and the tolerance not "
        "below 0");
  }
  Function checked = function;
  for (int order = 1; order <= options.order; ++order) {
    const Check check(checked, inputs, options, order);
    for (int input = 0; input < std::ssize(inputs); ++input) {
      for (int seed = 0; seed < kDirections; ++seed)
        check.compare(input, kDirections * input + seed);
    }
    checked = check.derivative();
  }
}

}  // namespace ricci
