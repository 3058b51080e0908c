#include "plan/cpu/skipping.hpp"

#include <algorithm>
#include <cmath>

namespace ricci::plan {
namespace {

/// The chance that the sum of two uniform numbers around 0, of these widths, is below `x`.
double share_below(double x, double wide, double narrow) {
  if (x > 0) return 1 - share_below(-x, wide, narrow);
  const double from_end = std::max(x + (wide + narrow) / 2, 0.0);
  return from_end < narrow ? from_end * from_end / (2 * wide * narrow) : 0.5 + x / wide;
}

}  // namespace

bool is_exact(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced) {
  const auto varies = [&](const Unroll& unroll) {
    return unroll.span() > 1 && constraint.coefficient(unroll.index) != 0;
  };
  return (indices_of(constraint) & reduced) != 0 && !varies(tile.column) && !varies(tile.row);
}

bool varies_in(const Tile& tile, const RaggedRange& range) {
  return std::ranges::any_of(ir::members(range.owners),
                             [&](int owner) { return tile.span(owner) > 1; });
}

bool skips_padding(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced) {
  return is_exact(constraint, tile, reduced) && constraint.coefficient(tile.inner.index) == 0;
}

Shares shares_of(const ir::Affine& constraint, const ir::Statement& statement, const Tile& tile) {
  double middle = static_cast<double>(constraint.constant) + 0.5;
  double slack = 0;
  double wide = 1;
  double narrow = 0;
  for (const auto& [index, coefficient] : constraint.terms) {
    const auto step = static_cast<double>(coefficient);
    const auto extent = static_cast<double>(statement.indices[index].extent);
    middle += step * (extent - 1) / 2;
    if (index != tile.inner.index) {
      slack += std::abs(step) * (std::min(static_cast<double>(tile.span(index)), extent) - 1) / 2;
    }
    narrow = std::max(narrow, std::min(wide, std::abs(step) * extent));
    wide = std::max(wide, std::abs(step) * extent);
  }
  const auto below = [&](double x) { return std::clamp(share_below(x, wide, narrow), 0.0, 1.0); };
  return {1 - below(-middle - slack), 1 - below(-middle + slack)};
}

}  // namespace ricci::plan
