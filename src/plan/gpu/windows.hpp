// Which reads can go through a Window, and the stages that makes.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/link.hpp"

namespace ricci::plan::gpu {

/// By axis, what a Window for the cluster would hold; absent if there can be none. Along a strided
/// subscript it holds only the elements that are read.
std::optional<std::vector<Reach>> window_reach(const Nest& nest, const Cluster& cluster);

/// Whether a read has no padding, or one whose bits are all 0.
bool pads_with_zeros(const ir::Expr& read);

/// The narrowest type that holds the elements of a read, and its padding.
DType window_type(const ir::Expr& read);

/// Has stage `parent` read each of these clusters from a Window.
void add_windows(Nest& nest, int parent, const std::vector<Cluster>& clusters);

}  // namespace ricci::plan::gpu
