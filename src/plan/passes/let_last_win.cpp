// (max) last[k[n]] = n;  y[k[n]] = v[n] if last[k[n]] == n
//
// is how the notation says that the last of several points wins. The CPU takes points in order, so
// the second statement needs no filter there, and the first is dropped unless it has other readers.
#include <algorithm>
#include <optional>
#include <span>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/scatter_stores.hpp"
#include "plan/passes/share_updates.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// The scatter that left its numbers in `last`, if its subscripts have kept their values since.
const Statement* find_numbering(const std::vector<ir::TensorInfo>& tensors,
                                std::span<const Statement> earlier, const ExprPtr& last) {
  const std::vector<ExprPtr> nodes = ir::nodes_of({last});
  std::vector<ExprPtr> reads;
  std::ranges::copy_if(nodes, std::back_inserter(reads),
                       [](const ExprPtr& node) { return node->op == ir::Op::Read; });
  const auto writer = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Statement& each) {
    return overwrites(tensors, each, reads);
  });
  if (writer == earlier.rend() || writer->target.tensor != last->access.tensor) return nullptr;
  const bool numbers = writer->scatters() && writer->reducer == ir::Reducer::Max &&
                       writer->write == ir::Write::Replace && !writer->filter &&
                       !writer->finaliser && writer->body->op == ir::Op::Index &&
                       !reads_target(tensors, *writer);
  return numbers && ir::values_of(last->dtype).contains(bounds_over(*writer, *writer->body))
             ? &*writer
             : nullptr;
}

/// From the indices of `numbering` to those of `scatter` that have their names and ranges.
std::optional<ir::Substitution> match_indices(const Statement& numbering,
                                              const Statement& scatter) {
  ir::Substitution matches;
  ir::IndexSet taken = 0;
  for (const ir::Index& index : numbering.indices) {
    const auto own = std::ranges::find(scatter.indices, index.name, &ir::Index::name);
    const auto number = static_cast<int>(own - scatter.indices.begin());
    if (own == scatter.indices.end() || own->extent != index.extent || ir::contains(taken, number))
      return {};
    taken |= ir::only(number);
    matches.push_back(ir::Affine::of(number));
  }
  return matches;
}

/// Whether `scatter` tests the very element, and the very number, that `numbering` has written.
bool tests_own_number(const std::vector<ir::TensorInfo>& tensors, const Statement& numbering,
                      const Statement& scatter) {
  const std::optional<ir::Substitution> matches = match_indices(numbering, scatter);
  if (!matches) return false;
  const Statement renamed = substitute(numbering, *matches);
  return are_alike(scatter.filter,
                   ir::apply(ir::Op::Equal, {element_at(tensors, renamed.target), renamed.body}));
}

/// Whether points that share an element of `last` also share one of the target, as far as their
/// numbers go.
bool has_cells_of(const Statement& scatter, const ir::Access& last) {
  const ir::IndexSet colliding = all_indices(scatter) & ~parallel_indices(scatter);
  return std::ranges::all_of(scatter.target.subscripts, [&](const ir::Subscript& own) {
    const ir::Access axis = {0, {own}};
    return (indices_of(axis) & colliding) == 0 ||
           std::ranges::any_of(last.subscripts, [&](const ir::Subscript& other) {
             return same_subscripts(axis, {0, {other}});
           });
  });
}

}  // namespace

ir::Program let_last_win(ir::Program program, const Target& target) {
  for (std::size_t n = 0; n < program.statements.size() && !target.is_gpu(); ++n) {
    if (!may_become_stores(program, program.statements[n])) continue;
    Statement scatter = share_common(program.statements[n]);
    if (!names_one_point(scatter) || scatter.filter->op != ir::Op::Equal) continue;
    const ExprPtr last = scatter.filter->operands[0];
    if (last->op != ir::Op::Read || !has_cells_of(scatter, last->access)) continue;
    const Statement* numbering =
        find_numbering(program.tensors, std::span(program.statements).first(n), last);
    if (numbering == nullptr || !tests_own_number(program.tensors, *numbering, scatter)) continue;
    scatter.filter = nullptr;
    scatter.kind = ir::Scatter{.last_wins = true};
    program.statements[n] = std::move(scatter);
  }
  return program;
}

}  // namespace ricci::plan
