// What the passes share.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/interval.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::plan {

/// A statement that makes a new tensor, and the read that gives its value back.
struct Part {
  ir::Statement statement;
  ir::ExprPtr value;
};

struct PartRequest {
  std::string name;
  /// Over the indices of the whole statement.
  ir::ExprPtr body;
  ir::ExprPtr filter = nullptr;
  ir::IndexSet kept = 0;
  ir::IndexSet reduced = 0;
  ir::Reducer reducer = ir::Reducer::Sum;
};

/// Computes a piece of `whole` on its own. At most `kMaxRank` indices may be kept.
Part extract_part(std::vector<ir::TensorInfo>& tensors, const ir::Statement& whole,
                  const PartRequest& request);

/// Has `expand` add, for each statement in turn, those that take its place. Loops and sorts stay.
void expand_each(ir::Program& program, const std::function<void(ir::Statement)>& expand);

/// How many times, on average, the statement reads each element that `access` reaches.
double reuse_of(const ir::Statement& statement, const ir::Access& access);

/// How many elements along the last axis of an ascending I64 table are below `key`, by bisection.
/// The last subscript of `row` is ignored.
ir::ExprPtr count_below(const std::vector<ir::TensorInfo>& tensors, ir::Access row,
                        const ir::ExprPtr& key);

/// Puts expressions in the place of the indices that have one.
ir::ExprPtr with_values(const ir::ExprPtr& expr, const std::vector<ir::ExprPtr>& values);

/// Of an integer node, over all the points of the statement.
ir::Interval bounds_over(const ir::Statement& statement, const ir::Expr& node);

/// Has the axes in the order of these strides.
Layout dense_like(Dims shape, const Dims& strides);

/// For each tensor, whether floats that come from it are tested for equality.
std::vector<bool> find_compared(const ir::Program& program);

/// `a` and `b` reduced by Sum, Product, Max, Min, All or Any.
ir::ExprPtr combine(ir::Reducer reducer, ir::ExprPtr a, ir::ExprPtr b);

/// Whether its result depends on the order of its terms.
bool rounds_by_order(const ir::Statement& statement);

/// Whether the body is a product that the sum takes in with one fused instruction.
bool fuses_product(const ir::Statement& statement);

/// About how many vector instructions the node takes, without its children.
int node_cost(const ir::Expr& node);
int total_cost(const ir::ExprPtr& expr);

/// Whether the arguments that are tensors of floats have one type between them, of 16 bits.
bool has_only_narrow_floats(const ir::Program& program);

/// Whether each of its points only stores the body.
bool is_plain_map(const ir::Statement& statement);
/// Whether it is a plain map that makes all of a new tensor.
bool defines_all(const ir::Program& program, const ir::Statement& map);

/// Fixes `indices` at their nth point, counting with the first of them fastest.
std::vector<ir::Affine> nth_point(const ir::Statement& statement, ir::IndexSet indices,
                                  std::int64_t n);

/// For each tensor, whether a single statement makes all of it, one axis for each kept index, and
/// no check sees it.
std::vector<bool> find_definitions(const ir::Program& program);
/// Those that the caller does not see either, and so need not exist in memory.
std::vector<bool> find_intermediates(const ir::Program& program);

/// Whether `writer` may change something that `reads` reads.
bool overwrites(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& writer,
                const std::vector<ir::ExprPtr>& reads);

/// Tells at once whether a stretch of a program writes what a statement reads.
class Writers {
 public:
  explicit Writers(const ir::Program& program);

  /// Among the statements after `first` and before `end`.
  bool overwrite(const std::vector<ir::ExprPtr>& reads, int first, int end) const;

 private:
  const std::vector<ir::TensorInfo>& tensors_;
  /// By `memory_of`, ascending.
  std::map<int, std::vector<int>> positions_;
};

/// The same number for all tensors that may share memory.
inline int memory_of(const ir::TensorInfo& tensor) {
  return tensor.alias_group >= 0 ? -1 - tensor.alias_group : tensor.buffer;
}

/// Whether an element's new value may depend on an old one of the target.
bool reads_target(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement);

}  // namespace ricci::plan
