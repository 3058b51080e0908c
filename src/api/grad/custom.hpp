// Gradients that the library's own ops spell out.
#pragma once

#include <functional>

#include "ricci/grad.hpp"

namespace ricci::tape {

using Forward = std::function<OutputsAndResiduals(const Tensors& inputs)>;
using Rule = std::function<Tensors(const Tensors& residuals, const Tensors& cotangents)>;

/// Calls `custom_vjp(function, forward, rule)`, but copies no cotangent, so `rule` must write to
/// none. For an input that is not traced it may give any tensor.
Tensors call_with_rule(const Function& function, const Forward& forward, const Rule& rule,
                       const Tensors& inputs);

}  // namespace ricci::tape
