// The algebra that finding a running maximum needs. All expressions are over one statement's
// indices.
#pragma once

#include <optional>

#include "ir/rewrite/walk.hpp"

namespace ricci::plan::gpu {

/// Whether two expressions, either of which may be null, are alike.
bool same(const ir::ExprPtr& a, const ir::ExprPtr& b);

/// Whether it has few enough nodes to be matched.
bool is_short(const ir::ExprPtr& expr);

/// Without the nodes on top of it that change no value: stops of gradients and, if `rounding` goes
/// too, casts to 16-bit floats.
enum class Rounding : bool { Stays, Goes };
ir::ExprPtr bare(ir::ExprPtr expr, Rounding rounding);

/// With each choice that `filter`, which may be null, decides made as if it held.
ir::ExprPtr assuming(const ir::ExprPtr& filter, const ir::ExprPtr& expr);

/// exp(score - shift), where only the score depends on the keys.
struct Exponential {
  ir::ExprPtr score;
  ir::ExprPtr shift;
};
std::optional<Exponential> as_exponential(const ir::ExprPtr& expr, int keys);

/// weight(exponential) × row factor × value, where the weight is proportional to its `_`.
struct Weighted {
  Exponential exponential;
  ir::ExprPtr weight;
  /// Each may be null. The row factor lacks the keys, and only the value has the columns.
  ir::ExprPtr row_factor = nullptr;
  ir::ExprPtr value = nullptr;
};
std::optional<Weighted> as_weighted(const ir::ExprPtr& expr, int keys, int columns);

}  // namespace ricci::plan::gpu
