#include "ir/binder/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/binder/draws.hpp"
#include "ir/binder/positions.hpp"
#include "ir/print.hpp"

namespace ricci::ir::binder {
namespace {

/// Copies expressions into a statement that has only the indices which they use.
class Renumbering {
 public:
  explicit Renumbering(const Context& context) : all_(context.statement.indices) {}

  ExprPtr copy(const ExprPtr& expr) {
    if (const auto seen = copies_.find(expr.get()); seen != copies_.end()) return seen->second;
    Expr node = *expr;
    if (node.op == Op::Index) node.id = number_of(node.id);
    if (node.op == Op::Reduced) saw_reduced_ = true;
    for (ExprPtr& operand : node.operands) operand = copy(operand);
    for (Subscript& subscript : node.access.subscripts) {
      for (Affine::Term& term : subscript.affine.terms) term.index = number_of(term.index);
      std::ranges::sort(subscript.affine.terms, {}, &Affine::Term::index);
      if (subscript.general) subscript.general = copy(subscript.general);
    }
    return copies_[expr.get()] = std::make_shared<const Expr>(std::move(node));
  }

  const std::vector<Index>& indices() const { return kept_; }
  bool saw_reduced() const { return saw_reduced_; }

 private:
  int number_of(int index) {
    const auto [entry, is_new] = numbers_.try_emplace(index, static_cast<int>(kept_.size()));
    if (is_new) kept_.push_back(all_[index]);
    return entry->second;
  }

  const std::vector<Index>& all_;
  std::vector<Index> kept_;
  std::unordered_map<int, int> numbers_;
  std::unordered_map<const Expr*, ExprPtr> copies_;
  bool saw_reduced_ = false;
};

/// It has no target yet.
Statement worst_of(const ExprPtr& position, std::vector<Index> indices, std::string_view text) {
  const ExprPtr sign = constant(std::numeric_limits<std::int64_t>::min(), DType::I64);
  Statement check;
  check.reducer = Reducer::Max;
  check.body = apply(Op::BitXor, {position, sign});
  check.addresses_all = !indices.empty();
  check.indices = std::move(indices);
  check.text = text;
  return check;
}

Statement with_target(Scope& scope, Statement check, SubscriptCheck outcome) {
  check.target.tensor = scope.add_tensor("worst", DType::I64, dense_layout({}));
  check.kind = std::move(outcome);
  return check;
}

SubscriptCheck outcome_of(const Scope& scope, const notation::Diagnostic& error, std::int64_t first,
                          std::optional<std::int64_t> size) {
  return {size, "subscript ", notation::render(scope.formula().text, error), first};
}

/// For a position in the finaliser that depends on `_`: runs the statement into a tensor of
/// positions, shaped as its target, and gives the check of that tensor.
Statement worst_after_reducing(Context& context, const ExprPtr& position, std::string_view text) {
  Scope& scope = context.scope;
  const Dims shape = scope.tensors()[context.statement.target.tensor].layout.shape;
  Statement fill;
  fill.target.tensor = scope.add_tensor("positions", DType::I64, dense_layout(shape));
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    fill.indices.push_back({fmt::format("...{}", axis), shape[axis]});
    fill.target.subscripts.push_back({Affine::of(axis)});
  }
  fill.body = constant(std::int64_t{0}, DType::I64);
  fill.text = text;

  Statement reduce = context.statement;
  reduce.target.tensor = fill.target.tensor;
  reduce.finaliser = position;
  if (reduce.write != Write::Define) {
    // An element that the statement leaves alone must pass the check.
    reduce.write = Write::Replace;
    scope.add(fill);
  }
  scope.add(std::move(reduce));
  return worst_of(read(fill.target, DType::I64), fill.indices, text);
}

/// Whether interval reasoning finds the greatest position itself, as it does for `i // 2`.
bool is_attained(const Context& context, const Expr& position, std::int64_t bound) {
  std::vector<Interval> last_point = positions_of_indices(context);
  for (Interval& index : last_point) index.low = index.high;
  return ir::bounds_of(position, last_point) == Interval{bound, bound};
}

}  // namespace

bool check_subscript(Context& context, const ExprPtr& position, Range axis,
                     const notation::Diagnostic& error) {
  Scope& scope = context.scope;
  const std::string_view text = scope.formula().text_at(error.places.front());
  if (has_pending_position(position)) {
    scope.refuse({"a subscript that depends on a draw cannot be checked in this finaliser",
                  error.places,
                  {"the target has a subscript that is neither bare nor constant",
                   fmt::format("write clamp({}), or read in a later statement", text)}});
  }
  Renumbering renumbering(context);
  const ExprPtr copy = renumbering.copy(position);

  std::string key =
      fmt::format("{} < {}", to_string(*position, context.statement, scope.tensors()), axis.extent);
  if (std::ranges::find(context.checks, key) == context.checks.end()) {
    context.checks.push_back(std::move(key));
    Statement check = renumbering.saw_reduced() ? worst_after_reducing(context, position, text)
                                                : worst_of(copy, renumbering.indices(), text);
    scope.add(
        with_target(scope, std::move(check), outcome_of(scope, error, axis.first, axis.extent)));
  }
  return !renumbering.saw_reduced() && !scope.reads_recurrence(position);
}

std::int64_t measure_axis(Context& context, const ExprPtr& position,
                          const notation::Diagnostic& error) {
  const Interval bounds = ir::bounds_of(*position, positions_of_indices(context));
  if (bounds.low >= 0 && is_attained(context, *position, bounds.high)) {
    return exact_add(bounds.high, 1);
  }
  Scope& scope = context.scope;
  Renumbering renumbering(context);
  const ExprPtr copy = renumbering.copy(position);
  Statement check =
      worst_of(copy, renumbering.indices(), scope.formula().text_at(error.places.front()));
  const std::int64_t size = scope.measure(
      with_target(scope, std::move(check), outcome_of(scope, error, scope.base(), std::nullopt)),
      error.places.front());
  if (size <= 0) throw Overflow();
  return size;
}

std::int64_t measure_scalar(Context& context, const Node& text, const ExprPtr& value) {
  // Only positions can be measured, so the value is limited and moved above 0.
  constexpr std::int64_t kLimit = std::int64_t{1} << 61;
  const ExprPtr limit = constant(kLimit, DType::I64);
  const ExprPtr limited =
      apply(Op::Max, {apply(Op::Min, {value, limit}), constant(-kLimit, DType::I64)});
  Statement check = worst_of(apply(Op::Add, {limited, limit}), {}, context.text_of(text));
  const std::int64_t measured =
      context.scope.measure(with_target(context.scope, std::move(check), {}), text.place) - 1 -
      kLimit;
  if (measured <= -kLimit || measured >= kLimit) throw Overflow();
  return measured;
}

}  // namespace ricci::ir::binder
