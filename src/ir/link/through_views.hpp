// v[i,j]      where v is x[1:, ::2].T
//
// becomes
//
// x[j+1,2i]
#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// The subscripts of `base` that address what `subscripts` do of `view`, a layout over the same
/// memory. Absent where affine ones cannot, as when an index runs across two axes.
std::optional<std::vector<Subscript>> through_view(const Statement& statement,
                                                   const std::vector<Subscript>& subscripts,
                                                   const Layout& view, const Layout& base);

/// Cuts in two the first index that runs across axes of `base`, if it can be cut where they meet.
std::optional<Statement> cut_at_axes(const Statement& statement,
                                     const std::vector<Subscript>& subscripts, const Layout& view,
                                     const Layout& base);

}  // namespace ricci::ir
