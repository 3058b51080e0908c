// Which stage computes which, and how much of it.
#pragma once

#include <functional>
#include <map>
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

/// The same statements after a copy of each stored tensor that several of them read by rows, which
/// they then read instead. Absent if there is no such tensor.
std::optional<Nest> link_holding_rows(std::vector<ir::TensorInfo> tensors,
                                      std::vector<ir::Statement> statements);

/// A nest with no schedule yet, whose root is the last statement. Absent if it grows too large.
std::optional<Nest> link(std::vector<ir::TensorInfo> tensors,
                         const std::vector<ir::Statement>& statements);

/// Has the stage that holds `tensor` store it too. Says whether the groups compute all of it.
bool store_row(Nest& nest, int tensor);

/// `by_axis` is what the parent needs of the statement's target.
void add_stage(Nest& nest, ir::Statement statement, Role role, int parent,
               const std::vector<Reach>& by_axis);

/// For some reads, what each becomes.
using Redirections = std::map<const ir::Expr*, std::function<ir::ExprPtr(ir::Expr)>>;
ir::Statement redirect(const ir::Statement& statement, const Redirections& to);

}  // namespace ricci::plan::gpu
