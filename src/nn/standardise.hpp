// What the norms share: statistics over some axes, then a weight and a bias along some.
#pragma once

#include "nn/rows.hpp"
#include "ricci/grad.hpp"
#include "ricci/nn/normalization.hpp"

namespace ricci::nn {

struct Standardisation {
  std::string_view op;
  AxisSet reduced;
  /// Those that the weight and the bias have.
  AxisSet parameters;
  /// Otherwise it divides by the root of the mean square.
  bool centres = true;
  /// Whether the result is followed by each mean and variance, which have no gradient.
  bool gives_statistics = false;
};

Tensors standardise(const Standardisation& how, const Tensor& input,
                    const functional::NormOptions& affine);

}  // namespace ricci::nn
