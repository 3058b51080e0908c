// What the passes share.
#pragma once

#include <string>
#include <vector>

#include "ir/program.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan {

int add_tensor(std::vector<ir::TensorInfo>& tensors, std::string name, DType dtype, Dims shape);

/// Drops the indices outside `used`, which nothing may name, and renumbers the rest.
ir::Statement with_indices(ir::Statement statement, ir::IndexSet used);

/// A statement that makes a new tensor, and the read that gives its value back.
struct Part {
  ir::Statement statement;
  ir::ExprPtr value;
};

struct PartRequest {
  std::string name;
  /// Over the indices of the whole statement.
  ir::ExprPtr body;
  ir::IndexSet kept = 0;
  ir::IndexSet reduced = 0;
  ir::Reducer reducer = ir::Reducer::Sum;
};

/// Computes a piece of `whole` on its own. At most `kMaxRank` indices may be kept.
Part extract_part(std::vector<ir::TensorInfo>& tensors, const ir::Statement& whole,
                  const PartRequest& request);

/// What the reducer gives for no points.
ir::ExprPtr identity_of(ir::Reducer reducer, DType type);

/// `a` and `b` reduced by Sum, Product, Max, Min, All or Any.
ir::ExprPtr combine(ir::Reducer reducer, ir::ExprPtr a, ir::ExprPtr b);

/// The element that `access` addresses; 0 outside a padded axis.
ir::ExprPtr element_at(const std::vector<ir::TensorInfo>& tensors, const ir::Access& access);

/// The indices with more than one value.
ir::IndexSet looped_indices(const ir::Statement& statement);

/// Whether each element of the target takes more than the body's value at one point.
bool reduces(const ir::Statement& statement);

/// About how many vector instructions the node takes, without its children.
int node_cost(const ir::Expr& node);
int total_cost(const ir::ExprPtr& expr);

/// For each tensor, whether it need not exist in memory: a single statement makes all of it, one
/// axis for each kept index, and neither the caller nor a check sees it.
std::vector<bool> find_intermediates(const ir::Program& program);

/// Whether `writer` may change something that `reads` reads.
bool overwrites(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& writer,
                const std::vector<ir::ExprPtr>& reads);

}  // namespace ricci::plan
