#pragma once

#include <functional>

#include "ricci/tensor.hpp"

namespace ricci {

/// A linear function or, with `is_transposed`, its transpose. It must own all that it uses.
using LinearMap = std::function<Tensor(const Tensor& x, bool is_transposed)>;

/// Applies `map`, with its transpose as the gradient. The transpose that the compiler derives for a
/// subscript which is not affine is a scatter; this lets an op give a gather.
Tensor apply_linear(const LinearMap& map, const Tensor& x, bool is_transposed = false);

}  // namespace ricci
