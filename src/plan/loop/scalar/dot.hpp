#pragma once

#include "plan/loop/builder.hpp"

namespace ricci::plan {

/// `sums` plus the products of the factors in each word of `left` with those in `right`. It takes
/// the target's instruction where there is one for so many lanes. With `zero_wins`, see `ir::Expr`.
loop::Value add_dot_product(Factor factor, loop::Value left, loop::Value right, loop::Value sums,
                            bool zero_wins = false);

}  // namespace ricci::plan
