// Which stage computes which, and how much of it.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/group_nest.hpp"

namespace ricci::plan::gpu {

/// Reads of one tensor that move together and lie close, such as u[i-1], u[i] and u[i+1].
struct Cluster {
  std::vector<ir::ExprPtr> reads;
  /// By axis: the positions of their affine parts, before any edge applies.
  std::vector<Reach> reach;

  const ir::Access& access() const { return reads[0]->access; }
};
std::vector<Cluster> clusters_of(const std::vector<ir::TensorInfo>& tensors,
                                 const ir::Statement& statement);

/// Whether a box of a held tensor can move with this subscript. If not, it has the whole axis.
inline bool is_followed(const ir::Subscript& subscript) {
  return !subscript.general && subscript.edge <= ir::Edge::Pad;
}

/// A nest with no schedule yet, whose root is the last statement. Absent if it grows too large.
std::optional<Nest> link(std::vector<ir::TensorInfo> tensors,
                         const std::vector<ir::Statement>& statements);

/// By axis, what a Window for the cluster would hold; absent if there can be none. Along a strided
/// subscript it holds only the elements that are read.
std::optional<std::vector<Reach>> window_reach(const Nest& nest, const Cluster& cluster);

/// The narrowest type that holds the elements of a read, and its padding.
DType window_type(const ir::Expr& read);

/// Has stage `parent` read each of these clusters from a Window.
void add_windows(Nest& nest, int parent, const std::vector<Cluster>& clusters);

}  // namespace ricci::plan::gpu
