#include "ir/binder/best.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/binder/fold.hpp"
#include "ir/binder/names.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir::binder {
namespace {

/// The last of the target's indices that the values do not depend on.
int find_rank_index(const Context& context) {
  const notation::Statement& text = context.text;
  const IndexMask used =
      indices_in(context, text.body) | (text.filter ? indices_in(context, *text.filter) : 0);
  for (const Subscript& subscript : context.statement.target.subscripts | std::views::reverse) {
    const IndexMask own = indices_of(subscript.affine);
    if (own != 0 && (own & used) == 0) return std::countr_zero(own);
  }
  context.scope.refuse(
      {fmt::format("{} needs an index that numbers the best", text.reducer->name),
       {text.target.place},
       {fmt::format("give {} one that the expression lacks, with a range such as (r in {}:10)",
                    text.target.name, context.scope.base())}});
}

class Ranking {
 public:
  Ranking(Context& context, const Reduction& reduction)
      : context_(context),
        statement_(context.statement),
        reduction_(reduction),
        rank_(find_rank_index(context)),
        among_(std::countr_zero(reduction.reduced)) {}

  void run() {
    require_enough();
    Statement sort = over_candidates();
    sort.body = stored("_keys", statement_.body);
    if (statement_.filter) sort.filter = stored("_passes", statement_.filter);
    if (is_only_the_order()) {
      sort.target.tensor = statement_.target.tensor;
      statement_ = as_sort(sort);
      return;
    }
    sort.target.tensor = add_like(with_rank(sort.target), "_order", DType::I64);
    context_.scope.add(as_sort(sort));
    statement_.body = winner_of(sort, read(with_rank(sort.target), DType::I64));
    statement_.filter = nullptr;
    statement_.reducer = statement_.body->type == DType::Bool ? Reducer::Any : Reducer::Sum;
    statement_.indices[among_].extent = 1;
  }

 private:
  std::int64_t extent(int index) const { return statement_.indices[index].extent; }

  void require_enough() const {
    if (extent(rank_) <= extent(among_)) return;
    const NamedIndex& rank = context_.indices[rank_];
    const NamedIndex& among = context_.indices[among_];
    context_.scope.refuse(
        {fmt::format("{} asks for the best {} of {}", context_.text.reducer->name, extent(rank_),
                     notation::counted(extent(among_), "value", "values")),
         {rank.place, among.place},
         {fmt::format("give {} a range no longer than that of {}", rank.name, among.name)}});
  }

  /// It has no body yet. Its target has the axes of the statement's, with the candidates in the
  /// place of the ranks.
  Statement over_candidates() const {
    Statement all = {.indices = statement_.indices, .target = {}, .body = nullptr};
    IndexSet seen = 0;
    for (int axis = 0; axis < std::ssize(statement_.target.subscripts); ++axis) {
      const int index = index_on(statement_.target, axis);
      if (index < 0 || contains(seen, index)) continue;
      seen |= only(index);
      all.target.subscripts.push_back({Affine::of(index == rank_ ? among_ : index)});
    }
    all.text = statement_.text;
    return all;
  }

  Access with_rank(Access access) const {
    for (Subscript& subscript : access.subscripts) {
      if (subscript.affine == Affine::of(among_)) subscript.affine = Affine::of(rank_);
    }
    return access;
  }

  int add_like(const Access& access, const char* role, DType dtype) const {
    Dims shape;
    for (int axis = 0; axis < std::ssize(access.subscripts); ++axis)
      shape.push_back(extent(index_on(access, axis)));
    return context_.scope.add_tensor(context_.text.target.name + role, dtype, dense_layout(shape));
  }

  /// A plain read of the value.
  ExprPtr stored(const char* role, const ExprPtr& value) const {
    const bool widens = value->op == Op::Cast && value->operands[0]->type == DType::Bool;
    const ExprPtr& source = widens && reduction_.finds_position() ? value->operands[0] : value;
    if (source->op == Op::Read && is_affine(source->access)) return source;
    Statement map = over_candidates();
    map.target.tensor = add_like(map.target, role, value->type);
    map.body = value;
    context_.scope.add(with_indices(map, kept_indices(map)));
    return read(map.target, value->type);
  }

  bool is_only_the_order() const {
    const TensorInfo& target = context_.scope.tensors()[statement_.target.tensor];
    return reduction_.finds_position() && context_.defines() && !statement_.filter &&
           context_.text.finalisers.empty() && statement_.indices[among_].first == 0 &&
           same_subscripts(with_rank(over_candidates().target), statement_.target) &&
           makes_whole_target(statement_, target);
  }

  Statement as_sort(Statement sort) const {
    for (Subscript& subscript : sort.target.subscripts) {
      if (subscript.affine == Affine::of(among_) && extent(rank_) < extent(among_))
        subscript.edge = Edge::Pad;
    }
    const bool descends =
        reduction_.reducer == Reducer::Max || reduction_.reducer == Reducer::ArgMax;
    sort.kind = Sort{among_ - (rank_ < among_ ? 1 : 0), descends};
    return with_indices(std::move(sort), all_indices(statement_) & ~only(rank_));
  }

  /// What a read gives for the candidate at `position`.
  ExprPtr at(const ExprPtr& source, const ExprPtr& position) const {
    Access access = source->access;
    for (auto& [affine, general, edge] : access.subscripts) {
      const std::int64_t step = affine.coefficient(among_);
      if (step == 0) continue;
      affine = affine + Affine::of(among_) * -step;
      general = step == 1 ? position : apply(Op::Mul, {position, constant(step, DType::I64)});
      // The position is valid, and this tells whatever rewrites the read that it needs no check.
      edge = Edge::Clamp;
    }
    return read(std::move(access), source->dtype);
  }

  ExprPtr count_passing(const Statement& sort) const {
    Statement count = over_candidates();
    std::erase_if(count.target.subscripts,
                  [&](const Subscript& each) { return each.affine == Affine::of(among_); });
    count.target.tensor = add_like(count.target, "_count", DType::I64);
    count.body = cast(sort.filter, DType::I64);
    count.addresses_all = true;
    context_.scope.add(with_indices(count, kept_indices(count) | only(among_)));
    return read(count.target, DType::I64);
  }

  /// A place that no point is left for gets what the plain reducer gives for no points.
  ExprPtr winner_of(const Statement& sort, const ExprPtr& position) const {
    const std::int64_t first = statement_.indices[among_].first;
    const bool is_position = reduction_.finds_position();
    if (is_position && !sort.filter) context_.reduced_bounds = {first, first + extent(among_) - 1};
    ExprPtr winner = is_position ? shifted(position, first) : at(sort.body, position);
    if (!sort.filter) return winner;
    ExprPtr none = identity_of(reduction_.reducer, winner->type);
    if (const DType dtype = reduction_.type.dtype; !is_float(dtype)) {
      const auto [low, high] = values_of(dtype);
      none = constant(reduction_.reducer == Reducer::Min ? high : low, winner->type);
    }
    return apply(Op::Select, {apply(Op::Less, {index(rank_), count_passing(sort)}), winner, none});
  }

  Context& context_;
  Statement& statement_;
  const Reduction& reduction_;
  int rank_;
  int among_;
};

}  // namespace

void keep_best(Context& context, const Reduction& reduction) { Ranking(context, reduction).run(); }

}  // namespace ricci::ir::binder
