#include "ir/link/linker.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/pairs.hpp"
#include "ir/complex.hpp"
#include "ir/link/through_views.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {
namespace {

Layout at_origin_0(Layout layout) {
  layout.origin.assign(layout.shape.size(), 0);
  return layout;
}

/// The kept indices that have one value.
IndexSet single_valued(const Statement& statement) {
  IndexSet found = 0;
  for (const int index : members(kept_indices(statement)))
    found |= statement.indices[index].extent == 1 ? only(index) : 0;
  return found;
}

/// Replaces each view that only reads real or imaginary parts by one of the whole numbers, so that
/// it can fuse with their maker. Gives, by tensor, the op that takes the part.
std::map<int, Op> widen_parts(const Program& program, std::span<View> views) {
  std::map<int, Op> parts;
  for (int n = 0; n < std::ssize(views); ++n) {
    const auto writes = [&](const Statement& each) { return each.target.tensor == n; };
    if (!views[n].is_retyped || is_complex(program.tensors[n].dtype) ||
        std::ranges::any_of(program.statements, writes)) {
      continue;
    }
    if (std::optional<Layout> pairs = pairs_around(views[n].layout)) {
      parts[n] = views[n].layout.offset % 2 == 0 ? Op::Real : Op::Imag;
      views[n] = {views[n].memory, *std::move(pairs)};
    }
  }
  return parts;
}

ExprPtr part_of_whole(const Expr& part, Op op) {
  const ExprPtr padding =
      part.operands.empty() ? nullptr : apply(Op::Complex, {part.operands[0], part.operands[0]});
  const ExprPtr whole = read(part.access, complex_type(part.dtype), padding);
  return op == Op::Real ? real_part(whole) : imag_part(whole);
}

}  // namespace

int Linker::add(TensorInfo tensor) {
  const int number = static_cast<int>(program_.tensors.size());
  if (tensor.buffer < 0) tensor.buffer = number;
  program_.tensors.push_back(std::move(tensor));
  views_.emplace_back();
  return number;
}

int Linker::add_argument(std::string name, DType dtype, Layout layout, int position,
                         int alias_group) {
  const int number = static_cast<int>(program_.tensors.size());
  return add({std::move(name), dtype, at_origin_0(std::move(layout)), number, position, alias_group,
              number});
}

int Linker::add_memory(DType dtype, const Dims& shape) {
  return add({"", dtype, dense_layout(shape)});
}

Access Linker::place(const Statement& statement, const Access& access, const View& view) {
  const TensorInfo& base = program_.tensors[view.memory];
  const Layout layout = at_origin_0(view.layout);
  // These kinds count on the very subscripts that they have.
  const bool is_rigid = statement.sort() || (statement.recurs() && is_of_loop_[access.tensor]) ||
                        (statement.scatters() && access.tensor == statement.target.tensor);
  if (!view.is_retyped && (!is_rigid || layout == base.layout)) {
    if (auto subscripts = through_view(statement, access.subscripts, layout, base.layout))
      return {view.memory, *std::move(subscripts)};
  }
  TensorInfo own = base;
  if (view.is_retyped)
    own.dtype = is_complex(base.dtype) ? real_type(base.dtype) : complex_type(base.dtype);
  for (const int known : views_[view.memory]) {
    const TensorInfo& other = program_.tensors[known];
    if (other.layout == layout && other.dtype == own.dtype) return {known, access.subscripts};
  }
  own.name += ".view";
  own.layout = layout;
  own.alias_view = static_cast<int>(program_.tensors.size());
  const int tensor = add(std::move(own));
  views_[view.memory].push_back(tensor);
  return {tensor, access.subscripts};
}

/// Cuts the indices that a reshape has merged, where no element is read again. The statement can
/// then fuse with the one that made them.
Statement Linker::follow_reshapes(Statement statement, std::span<const View> views) {
  if (statement.scatters() || goes_in_order(statement) || finds_position(statement.reducer))
    return statement;
  const double points = count_points(statement, all_indices(statement));
  std::vector<ExprPtr> reads = reads_of(statement);
  for (std::size_t n = 0; n < reads.size(); ++n) {
    for (std::optional<Statement> cut = statement; cut;) {
      const bool is_cut = cut->indices.size() > statement.indices.size();
      const Access access = is_cut ? reads_of(*cut)[n]->access : reads[n]->access;
      const auto& [memory, layout, is_retyped] = views[access.tensor];
      const TensorInfo& base = program_.tensors[memory];
      if (is_retyped || base.argument >= 0 || static_cast<double>(layout.size()) < points ||
          points == 0)
        break;
      if (through_view(*cut, access.subscripts, layout, base.layout)) {
        statement = *std::move(cut);
        if (is_cut) reads = reads_of(statement);
        break;
      }
      cut = cut_at_axes(*cut, access.subscripts, layout, base.layout);
    }
  }
  return statement;
}

/// Gives new memory an axis for each piece of an index that has been cut.
void Linker::follow_target(const Statement& statement, const View& view) {
  Layout& layout = program_.tensors[view.memory].layout;
  Dims shape;
  for (const Subscript& subscript : statement.target.subscripts) {
    for (const Affine::Term& term : subscript.affine.terms)
      shape.push_back(statement.indices[term.index].extent);
  }
  Layout finer = dense_layout(std::move(shape));
  if (finer.size() == layout.size()) layout = std::move(finer);
}

void Linker::append(const Program& program, std::span<const View> views,
                    std::span<const int> scalars, int call) {
  std::vector<View> all(views.begin(), views.end());
  for (std::size_t n = 0; n < all.size(); ++n) {
    const TensorInfo& tensor = program.tensors[n];
    if (all[n].memory < 0 && tensor.argument < 0)
      all[n] = {add_memory(tensor.dtype, tensor.layout.shape), tensor.layout};
    if (all[n].memory < 0) continue;
    TensorInfo& base = program_.tensors[all[n].memory];
    if (base.name.empty()) base.name = tensor.name + std::to_string(call + 1);
    all[n].is_retyped = is_complex(base.dtype) != is_complex(tensor.dtype);
  }
  const std::map<int, Op> parts = widen_parts(program, all);
  const int first_scalar = static_cast<int>(program_.scalars.size());
  program_.scalars.insert(program_.scalars.end(), scalars.begin(), scalars.end());

  is_of_loop_.assign(program.tensors.size(), false);
  for (const Statement& statement : program.statements) {
    if (statement.recurs()) is_of_loop_[statement.target.tensor] = true;
  }
  for (Statement statement : program.statements) {
    // A subscript of the memory would not name such an index, which would then count as reduced.
    if (!statement.scatters() && !goes_in_order(statement))
      statement = with_indices(statement, all_indices(statement) & ~single_valued(statement));
    if (program.statements.size() == 1) {
      const std::size_t indices = statement.indices.size();
      statement = follow_reshapes(std::move(statement), all);
      if (statement.indices.size() > indices && statement.write == Write::Define)
        follow_target(statement, all[statement.target.tensor]);
    }
    statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) {
      if (const auto part = parts.find(node->access.tensor); part != parts.end())
        return part_of_whole(*node, part->second);
      return node->op == Op::Scalar ? scalar(first_scalar + node->id, node->type) : node;
    });
    Statement placed = rewrite_accesses(statement, [&](const Access& access) {
      return place(statement, access, all[access.tensor]);
    });
    placed.call = call;
    program_.statements.push_back(std::move(placed));
  }
}

Program Linker::finish(std::vector<int> results) && {
  program_.results = std::move(results);
  program_.is_linked = true;
  return std::move(program_);
}

}  // namespace ricci::ir
