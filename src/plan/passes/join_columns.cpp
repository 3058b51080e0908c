// y[i,0] = a[i] + b[i];  y[i,1] = a[i] - b[i]
//
// becomes
//
// y[i,k] = k == 0 ? a[i] + b[i] : a[i] - b[i]
//
// whose tile computes all the columns of a few rows, and stores them as whole vectors.
#include <algorithm>
#include <map>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::Statement;

constexpr std::int64_t kMostColumns = 8;
/// Bounds the time to compile.
constexpr std::size_t kMostNodes = 400;

std::int64_t column_of(const Statement& statement) {
  return statement.target.subscripts.back().affine.constant;
}

/// Whether it is a map into one position of the short last axis of a new tensor.
bool fills_column(const ir::Program& program, const Statement& statement) {
  const ir::TensorInfo& tensor = program.tensors[statement.target.tensor];
  const Layout& layout = tensor.layout;
  return std::holds_alternative<ir::MapReduce>(statement.kind) && !reduces(statement) &&
         tensor.argument < 0 && layout.rank() > 1 && layout.strides.back() == 1 &&
         layout.shape.back() > 1 && layout.shape.back() <= kMostColumns &&
         is_affine(statement.target) && statement.target.subscripts.back().affine.terms.empty() &&
         !statement.indices.empty() && std::ssize(statement.indices) < ir::kMostIndices;
}

bool is_beside(const Statement& a, const Statement& b) {
  ir::Access moved = b.target;
  moved.subscripts.back() = a.target.subscripts.back();
  return a.target.tensor == b.target.tensor && column_of(a) != column_of(b) &&
         same_subscripts(a.target, moved) &&
         std::ranges::equal(a.indices, b.indices, {}, &ir::Index::extent, &ir::Index::extent);
}

Statement joined(const ir::Program& program, const std::vector<int>& positions) {
  Statement whole = program.statements[positions.back()];
  const DType dtype = program.tensors[whole.target.tensor].dtype;
  const int column = static_cast<int>(whole.indices.size());
  whole.indices.push_back({"column", std::ssize(positions)});
  whole.target.subscripts.back() = {ir::Affine::of(column)};
  whole.body = nullptr;
  for (const int position : positions) {
    const Statement& each = program.statements[position];
    const ir::ExprPtr value = ir::cast(each.body, dtype);
    const ir::ExprPtr is_own =
        ir::apply(ir::Op::Equal, {ir::index(column), ir::constant(column_of(each), DType::I64)});
    whole.body = whole.body ? ir::apply(ir::Op::Select, {is_own, value, whole.body}) : value;
  }
  return share_common(std::move(whole));
}

}  // namespace

ir::Program join_columns(ir::Program program, const Target& target) {
  if (target.is_gpu()) return program;
  std::vector<Statement>& statements = program.statements;
  const Writers writers(program);
  // By memory, the positions of its last writers, while they are columns that nothing has read.
  std::map<int, std::vector<int>> open;
  std::vector<bool> is_moved(statements.size());
  for (int n = 0; n < std::ssize(statements); ++n) {
    const Statement& statement = statements[n];
    const ir::TensorInfo& tensor = program.tensors[statement.target.tensor];
    for (const ir::ExprPtr& read : reads_of(statement))
      open.erase(memory_of(program.tensors[read->access.tensor]));
    std::vector<int>& columns = open[memory_of(tensor)];
    const bool is_column = fills_column(program, statement) &&
                           !overwrites(program.tensors, statement, reads_of(statement));
    const auto matches = [&](int other) { return is_beside(statement, statements[other]); };
    if (!is_column || !std::ranges::all_of(columns, matches)) columns.clear();
    if (!is_column) continue;
    columns.push_back(n);
    const auto must_stay = [&](int each) {
      return writers.overwrite(reads_of(statements[each]), each, n);
    };
    if (std::ssize(columns) < tensor.layout.shape.back() || std::ranges::any_of(columns, must_stay))
      continue;
    Statement whole = joined(program, columns);
    if (nodes_of(whole).size() > kMostNodes) continue;
    for (const int each : std::exchange(columns, {})) is_moved[each] = each != n;
    statements[n] = std::move(whole);
  }
  std::size_t next = 0;
  for (Statement& statement : std::exchange(statements, {})) {
    if (!is_moved[next++]) statements.push_back(std::move(statement));
  }
  return program;
}

}  // namespace ricci::plan
