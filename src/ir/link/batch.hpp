// y[i] := w[i,j] * x[j]      with an axis of examples in front of x
//
// becomes
//
// y[n,i] := w[i,j] * x[n,j]
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// For each tensor, whether its values differ among the examples, given those whose values do at
/// the start. A check holds for all examples together.
std::vector<bool> find_varying(const Program& program, std::vector<bool> is_varying);

/// `strides` has, for each argument that varies, the distance between its examples.
Program with_examples(Program program, const std::vector<bool>& is_varying, std::int64_t count,
                      std::span<const std::int64_t> strides);

}  // namespace ricci::ir
