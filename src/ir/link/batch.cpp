#include "ir/link/batch.hpp"

#include <algorithm>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::ir {
namespace {

bool reads_any(const Statement& statement, const std::vector<bool>& tensors) {
  return std::ranges::any_of(reads_of(statement),
                             [&](const ExprPtr& read) { return tensors[read->access.tensor]; });
}

Statement with_first_index(Statement statement, const std::vector<bool>& is_varying,
                           std::int64_t count) {
  if (std::ssize(statement.indices) == kMostIndices)
    fail("vmap: a statement has {} indices already, which is the limit", kMostIndices);
  Substitution shift;
  for (int index = 0; index < std::ssize(statement.indices); ++index)
    shift.push_back(Affine::of(index + 1));
  statement = rewrite_accesses(substitute(std::move(statement), shift), [&](Access access) {
    if (is_varying[access.tensor])
      access.subscripts.insert(access.subscripts.begin(), {Affine::of(0)});
    return access;
  });
  statement.indices.insert(statement.indices.begin(), {"example", count});
  if (statement.check()) statement.addresses_all = true;
  if (int* along = sorted_index_of(statement)) ++*along;
  return statement;
}

}  // namespace

std::vector<bool> find_varying(const Program& program, std::vector<bool> is_varying) {
  // A later write can make a tensor vary that earlier statements have used.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Statement& statement : program.statements) {
      const int target = statement.target.tensor;
      if (is_varying[target] || statement.check() || !reads_any(statement, is_varying)) continue;
      is_varying[target] = has_grown = true;
    }
  }
  return is_varying;
}

Program with_examples(Program program, const std::vector<bool>& is_varying, std::int64_t count,
                      std::span<const std::int64_t> strides) {
  for (int n = 0; n < std::ssize(program.tensors); ++n) {
    if (!is_varying[n]) continue;
    TensorInfo& tensor = program.tensors[n];
    Layout& layout = tensor.layout;
    layout.shape.insert(layout.shape.begin(), count);
    require_valid_shape("vmap", layout.shape);
    layout.origin.insert(layout.origin.begin(), 0);
    if (tensor.argument >= 0) {
      layout.strides.insert(layout.strides.begin(), strides[tensor.argument]);
    } else {
      layout.strides = dense_layout(layout.shape).strides;
    }
  }
  for (Statement& statement : program.statements) {
    if (is_varying[statement.target.tensor] || reads_any(statement, is_varying))
      statement = with_first_index(std::move(statement), is_varying, count);
  }
  return program;
}

}  // namespace ricci::ir
