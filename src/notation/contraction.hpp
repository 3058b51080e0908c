#pragma once

#include "notation/syntax.hpp"

namespace ricci::notation {

/// Whether it is a plain sum of a product, in which two tensors share an index that the target
/// lacks.
bool is_contraction(const Statement& statement);

}  // namespace ricci::notation
