// y[n,o,i] := x[n,c,i+a] * w[o,c,a];  z[n,o,i] := relu(y[n,o,i])
//
// keeps its statements, but y and z lie in memory with o innermost. The lanes of a convolution run
// along its own channels, so it then stores whole vectors, and the next one needs no transposed
// copy. The order passes on to every intermediate that shares that axis.
#include <algorithm>
#include <bit>

#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::Access;
using ir::Statement;

constexpr int kLeastRank = 3;

/// The one axis on which the index stands, if that is alone; else -1.
int axis_of(const Access& access, int index) {
  const auto is_it = [&](const ir::Subscript& subscript) {
    return !subscript.general && subscript.affine.terms == ir::Affine::of(index).terms;
  };
  const auto found = std::ranges::find_if(access.subscripts, is_it);
  return found == access.subscripts.end() ? -1
                                          : static_cast<int>(found - access.subscripts.begin());
}

/// The last kept index of the weights that fills whole vectors; else -1.
int channels_of(const Statement& statement, const ir::Expr& weights, std::int64_t lanes) {
  constexpr std::int64_t kFewest = 16;
  int found = -1;
  for (const int index : ir::members(kept_indices(statement) & indices_of(weights.access))) {
    const std::int64_t extent = statement.indices[index].extent;
    if (extent % lanes == 0 && extent >= kFewest) found = index;
  }
  return found;
}

/// The channels of a sum of windows times weights; else -1.
int own_channels(const Statement& statement, std::int64_t lanes) {
  if (!fuses_product(statement)) return -1;
  // An axis of heads and their elements is none, since both factors have the heads.
  const std::vector<ir::ExprPtr>& factors = statement.body->operands;
  const ir::IndexSet shared = indices_of(factors[0]->access) & indices_of(factors[1]->access);
  const ir::IndexSet sliding = kept_indices(statement) & ~shared;
  const auto has_window = [&](const ir::ExprPtr& factor) {
    return std::ranges::any_of(factor->access.subscripts, [&](const ir::Subscript& subscript) {
      const ir::IndexSet named = indices_of(subscript.affine);
      return (named & sliding) != 0 && (named & reduced_indices(statement)) != 0;
    });
  };
  const auto image = std::ranges::find_if(factors, has_window);
  if (image == factors.end()) return -1;
  // The gradient of the weights has windows too, but its short index is the kept one.
  if (count_points(statement, kept_indices(statement)) <
      count_points(statement, reduced_indices(statement))) {
    return -1;
  }
  return channels_of(statement, *factors[image == factors.begin() ? 1 : 0], lanes);
}

class Layouts {
 public:
  Layouts(ir::Program& program, std::int64_t lanes)
      : program_(program),
        lanes_(lanes),
        is_free_(program.tensors.size(), true),
        users_(is_free_.size()) {
    for (int n = 0; n < std::ssize(is_free_); ++n) {
      const ir::TensorInfo& tensor = program.tensors[n];
      if (tensor.argument >= 0 || tensor.buffer != n || tensor.layout.rank() < kLeastRank)
        is_free_[n] = is_free_[tensor.buffer] = false;
    }
    for (const int result : program.results) is_free_[result] = false;
    for (const Statement& statement : program.statements) {
      for (const Access& access : accesses_of(statement)) {
        users_[access.tensor].push_back(&statement);
        if (goes_in_order(statement)) is_free_[access.tensor] = false;
      }
    }
  }

  void put_innermost(const Access& first, int first_index) {
    std::vector<std::pair<Access, int>> waiting = {{first, first_index}};
    while (!waiting.empty()) {
      const auto [access, index] = std::move(waiting.back());
      waiting.pop_back();
      const int axis = index < 0 ? -1 : axis_of(access, index);
      if (axis < 0 || !is_free_[access.tensor]) continue;
      is_free_[access.tensor] = false;
      Layout& layout = program_.tensors[access.tensor].layout;
      layout.strides[axis] = 0;
      layout = dense_like(layout.shape, layout.strides);
      for (const Statement* user : users_[access.tensor])
        pass_on(*user, access.tensor, axis, waiting);
    }
  }

 private:
  void pass_on(const Statement& statement, int tensor, int axis,
               std::vector<std::pair<Access, int>>& waiting) const {
    const std::vector<Access> accesses = accesses_of(statement);
    const ir::IndexSet kept = kept_indices(statement);
    for (const Access& own : accesses) {
      const int index = own.tensor == tensor ? index_on(own, axis) : -1;
      if (index < 0) continue;
      const bool is_kept = ir::contains(kept, index);
      for (const Access& other : accesses) {
        const ir::IndexSet needed = is_kept ? kept : indices_of(own);
        if (other.subscripts.size() == own.subscripts.size() && (needed & ~indices_of(other)) == 0)
          waiting.emplace_back(other, index);
      }
      if (is_kept || !fuses_product(statement)) continue;
      // A product that mixes the channels of each point gives channels again.
      for (const ir::ExprPtr& weights : statement.body->operands) {
        if (std::has_single_bit(indices_of(weights->access) & kept))
          waiting.emplace_back(statement.target, channels_of(statement, *weights, lanes_));
      }
    }
  }

  ir::Program& program_;
  std::int64_t lanes_;
  /// By tensor.
  std::vector<bool> is_free_;
  std::vector<std::vector<const Statement*>> users_;
};

}  // namespace

ir::Program lay_out_channels(ir::Program program, const Target& target) {
  if (target.is_gpu()) return program;
  const std::int64_t lanes = target.vector_bytes / size_of(DType::F32);
  Layouts layouts(program, lanes);
  for (const Statement& statement : program.statements)
    layouts.put_innermost(statement.target, own_channels(statement, lanes));
  return program;
}

}  // namespace ricci::plan
