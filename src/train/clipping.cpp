#include <algorithm>

#include "api/grad/tape.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/optim.hpp"

namespace ricci::optim {
namespace {

void check(std::string_view op, const Tensors& gradients, std::string_view name, double bound) {
  if (!(bound >= 0)) fail("{}: {} must be at least 0, but is {}", op, name, bound);
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    const std::string own = fmt::format("gradient {}", n);
    require_same_device(op, {{"gradient 0", gradients[0]}, {own, gradients[n]}});
    require_float(op, {{own, gradients[n]}});
    nn::require_writable(op, {own, gradients[n]});
  }
}

}  // namespace

Tensor clip_grad_norm_(const Tensors& gradients, double max_norm) {
  constexpr std::string_view op = "clip_grad_norm_";
  // The factor 1 is a tensor of the total's type, so halves are summed as wide as that.
  static constinit OpFormula add(op, "total += abs2(one * g[...])");
  static constinit OpFormula scale(op, "g[...] = g[...] * min(most / (norm + 1e-6), 1)");
  check(op, gradients, "max_norm", max_norm);
  if (gradients.empty()) return zeros({});
  const bool is_double = std::ranges::count(gradients, DType::F64, &Tensor::dtype) > 0;
  // The squares of exploding gradients would overflow F32.
  const Device device = gradients[0].device();
  const Tensor total = zeros({}, device.supports(DType::F64) ? DType::F64 : DType::F32, device);
  const Tensor one = ones_like(total);
  for (const Tensor& g : gradients) add({{"total", total}, {"one", one}, {"g", g}});
  Tensor norm = sqrt(total).astype(is_double ? DType::F64 : DType::F32);
  for (const Tensor& g : gradients) {
    if (!tape::is_absent(g)) scale({{"g", g}, {"most", max_norm}, {"norm", norm}});
  }
  return norm;
}

void clip_grad_value_(const Tensors& gradients, double clip_value) {
  constexpr std::string_view op = "clip_grad_value_";
  static constinit OpFormula hold(op, "g[...] = clip(g[...], -most, most)");
  check(op, gradients, "clip_value", clip_value);
  for (const Tensor& g : gradients) {
    if (!tape::is_absent(g)) hold({{"g", g}, {"most", clip_value}});
  }
}

}  // namespace ricci::optim
