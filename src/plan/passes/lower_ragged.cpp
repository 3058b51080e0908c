#include "plan/passes/lower_ragged.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "diff/definitions.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::IndexSet;
using ir::Op;
using ir::Statement;

std::optional<RaggedRange> with_reduced_owner(const Statement& statement) {
  const IndexSet reduced = reduced_indices(statement);
  IndexSet bounded = 0;
  for (const RaggedRange& range : sparse_ranges(statement)) bounded |= ir::only(range.index);
  for (const RaggedRange& range : bounded_indices(statement)) {
    if (range.is_sparse && !ir::contains(reduced, range.index) && (range.owners & reduced) != 0 &&
        (range.owners & bounded) == 0 && std::popcount(range.owners) < kMaxRank) {
      return range;
    }
  }
  return std::nullopt;
}

class OwnerTables {
 public:
  OwnerTables(ir::Program& program, const Statement& statement, const RaggedRange& range)
      : program_(program), statement_(statement), range_(range) {
    owner_ = std::ranges::max(ir::members(range.owners & reduced_indices(statement)), {},
                              [&](int index) { return statement.indices[index].extent; });
  }

  /// Each range in turn marks its positions, which is exact for ranges in any order.
  ExprPtr by_updates() {
    const ExprPtr owner = ir::index(owner_);
    return between(mark("first", ir::Reducer::Min, owner, count()),
                   mark("end", ir::Reducer::Max, ir::apply(Op::Add, {owner, number(1)}), 0));
  }

  /// Each position searches the greatest end so far, and the least begin still to come. That is
  /// exact for ranges in ascending order, and wider than need be for others.
  ExprPtr by_search() {
    return between(search("first", Op::Max, range_.end), search("end", Op::Min, range_.begin));
  }

 private:
  static ExprPtr number(std::int64_t value) { return ir::known(value, DType::I64); }
  std::int64_t count() const { return statement_.indices[owner_].extent; }

  ExprPtr between(const ExprPtr& first, const ExprPtr& end) const {
    return both(ir::apply(Op::LessEqual, {first, ir::index(owner_)}),
                ir::apply(Op::Less, {ir::index(owner_), end}));
  }

  /// With no body yet, into a new tensor that has the other owners and then `last`.
  Statement add_table(const char* role, int last) {
    Statement table = {.indices = statement_.indices, .target = {}, .body = nullptr};
    std::vector<int> axes = ir::members(range_.owners & ~ir::only(owner_));
    axes.push_back(last);
    Dims shape;
    for (const int index : axes) {
      table.target.subscripts.push_back({ir::Affine::of(index)});
      shape.push_back(statement_.indices[index].extent);
    }
    const bool is_narrow = last != owner_ && ir::values_of(DType::I32).contains({0, count()});
    table.target.tensor =
        add_tensor(program_.tensors, program_.tensors[statement_.target.tensor].name + '.' + role,
                   is_narrow ? DType::I32 : DType::I64, shape);
    table.write = ir::Write::Replace;
    return table;
  }

  ExprPtr append(const Statement& table) {
    program_.statements.push_back(
        with_indices(table, kept_indices(table) | ir::indices_of(table.filter)));
    return element_at(program_.tensors, table.target);
  }

  ExprPtr mark(const char* role, ir::Reducer reducer, const ExprPtr& value, std::int64_t none) {
    Statement update = add_table(role, range_.index);
    diff::append_fill(program_, update.target.tensor, number(none));
    update.body = combine(reducer, element_at(program_.tensors, update.target), value);
    update.filter = both(range_.begin.condition, range_.end.condition);
    update.kind = ir::Scatter{};
    return append(update);
  }

  ExprPtr search(const char* role, Op op, const Bound& bound) {
    Statement running = add_table("running", owner_);
    running.body = bound.limit;
    if (count() > 1) {
      ir::Access neighbour = running.target;
      neighbour.subscripts.back().affine.constant = op == Op::Max ? -1 : 1;
      neighbour.subscripts.back().edge = ir::Edge::Pad;
      const ExprPtr none =
          identity_of(op == Op::Max ? ir::Reducer::Max : ir::Reducer::Min, DType::I64);
      running.body = ir::apply(op, {ir::read(neighbour, DType::I64, none), bound.limit});
      running.write = ir::Write::Define;
      running.kind = ir::Recurrence{};
    }
    append(running);
    Statement table = add_table(role, range_.index);
    table.body = count_below(program_.tensors, running.target,
                             ir::position_of({{{{range_.index, 1}}, 1 - bound.shift}}));
    return append(table);
  }

  ir::Program& program_;
  const Statement& statement_;
  const RaggedRange& range_;
  int owner_ = -1;
};

}  // namespace

bool has_reduced_owner(const Statement& statement) {
  return with_reduced_owner(statement).has_value();
}

Statement bound_owner(ir::Program& program, Statement statement, const Target& target) {
  const std::optional<RaggedRange> range = with_reduced_owner(statement);
  if (!range || statement.recurs()) return statement;
  OwnerTables tables(program, statement, *range);
  const ExprPtr bounds = target.is_gpu() ? tables.by_search() : tables.by_updates();
  statement.filter = both(bounds, statement.filter);
  return statement;
}

void append_reduction(ir::Program& program, Statement statement, const Target& target) {
  IndexSet kept = kept_indices(statement);
  for (const RaggedRange& range : ragged_ranges(statement))
    kept |= range.is_sparse && target.is_gpu() ? range.owners : 0;
  if (kept != kept_indices(statement) && std::popcount(kept) <= kMaxRank &&
      !spans_sparse_range(statement, kept) && !statement.recurs()) {
    Part part = extract_part(program.tensors, statement,
                             {.name = program.tensors[statement.target.tensor].name + ".ranges",
                              .body = statement.body,
                              .filter = std::exchange(statement.filter, nullptr),
                              .kept = kept,
                              .reduced = all_indices(statement) & ~kept,
                              .reducer = statement.reducer});
    program.statements.push_back(std::move(part.statement));
    statement.body = part.value;
    statement = with_indices(std::move(statement), kept);
  }
  program.statements.push_back(std::move(statement));
}

}  // namespace ricci::plan
