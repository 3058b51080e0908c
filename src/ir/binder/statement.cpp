#include "ir/binder/statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/number.hpp"
#include "ir/binder/accesses.hpp"
#include "ir/binder/best.hpp"
#include "ir/binder/draws.hpp"
#include "ir/binder/names.hpp"
#include "ir/binder/positions.hpp"
#include "ir/binder/ragged.hpp"
#include "ir/binder/ranges.hpp"
#include "ir/binder/reduction.hpp"
#include "ir/binder/subscripts.hpp"
#include "ir/binder/types.hpp"
#include "ir/binder/unsigned.hpp"
#include "ir/binder/values.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir::binder {
namespace {

Write write_of(notation::Assignment assignment) {
  using enum notation::Assignment;
  if (assignment == Define) return Write::Define;
  if (assignment == Replace) return Write::Replace;
  return assignment == Add ? Write::Add : Write::Subtract;
}

/// The type of the value that is stored, after every finaliser.
Type result_type(Context& context, const Reduction& reduction) {
  Type type = reduction.type;
  for (const Node& finaliser : context.text.finalisers) {
    context.blank_type = {type.dtype};
    type = type_of(context, finaliser);
  }
  return type;
}

void require_writable(const Context& context, Type result) {
  const Scope& scope = context.scope;
  const TensorInfo& tensor = scope.tensors()[context.target().tensor];
  const notation::Place place = context.text.target.place;
  if (scope.is_read_only(context.target().tensor)) {
    scope.refuse({fmt::format("{} is read-only", tensor.name),
                  {place},
                  {"pass a copy, or make a new tensor with :="}});
  }
  if (overlaps_itself(tensor.layout)) {
    scope.refuse({fmt::format("{} cannot be written, since its elements overlap", tensor.name),
                  {place},
                  {"it is a broadcast, or windows that share elements", "pass a copy"}});
  }
  const bool loses_part = is_complex(result.dtype) && !is_complex(tensor.dtype);
  if (loses_part || (is_float(result.dtype) && !is_inexact(tensor.dtype))) {
    scope.refuse(
        {fmt::format("{} is {}, but the value written to it is {}", tensor.name,
                     to_string(tensor.dtype), to_string(result.dtype)),
         {place, context.text.body.place},
         {loses_part ? "say which part is meant, with real, imag or abs"
                     : fmt::format("cast the value with {}(...)", to_string(tensor.dtype))}});
  }
}

void require_modest_rank(const Context& context) {
  const std::size_t rank = context.target().slots.size();
  if (rank <= kMaxRank) return;
  context.scope.refuse({fmt::format("{} would have rank {}, past the limit of {}",
                                    context.text.target.name, rank, kMaxRank),
                        {context.text.target.place}});
}

/// The size of the product of the ranges of `indices`.
std::int64_t count_points(const Context& context, IndexMask indices) {
  Dims extents;
  for (int n = 0; n < std::ssize(context.indices); ++n) {
    if ((indices & mask_of(n)) != 0) extents.push_back(context.indices[n].range->extent);
  }
  std::ranges::sort(extents);
  std::int64_t points = 1;
  for (const std::int64_t extent : extents) points = exact_multiply(points, extent);
  return points;
}

bool has_points(const Context& context) {
  return std::ranges::all_of(context.indices, [](const auto& x) { return x.range->extent > 0; });
}

void collect_factors(const Node& node, std::vector<const Node*>& factors) {
  if (!node.is_operator("*")) return factors.push_back(&node);
  for (const Node& operand : node.operands) collect_factors(operand, factors);
}

/// Throws `Overflow` for a domain that no device could walk. A sum of many factors is regrouped, so
/// there only the parts must be countable: a chain of six matrices of 1000 by 1000 has 10^21
/// points.
void require_countable(const Context& context, const Reduction& reduction) {
  std::vector<const Node*> factors;
  collect_factors(context.text.body, factors);
  const bool regroups = factors.size() > 2 && reduction.reducer == Reducer::Sum &&
                        !context.text.filter && !context.statement.filter &&
                        reduction.scatter == nullptr;
  count_points(context, regroups ? ~reduction.reduced : ~IndexMask{0});
  if (!has_points(context)) return;
  for (const Node* factor : factors) count_points(context, indices_in(context, *factor));
}

bool scatters(const Subscript& subscript) {
  return subscript.general || subscript.edge != Edge::None || subscript.affine.terms.size() > 1;
}

bool is_bare_or_constant(const Slot& slot) {
  return slot.bare >= 0 || (slot.edge == Edge::None && slot.affine && slot.affine->terms.empty());
}

class Lowering {
 public:
  Lowering(Context& context, const Reduction& reduction, Type result)
      : context_(context),
        statement_(context.statement),
        reduction_(reduction),
        result_(result),
        has_points_(has_points(context)) {}

  void run() {
    statement_.text = context_.scope.formula().text_at(context_.text.place);
    statement_.write = write_of(context_.text.assignment);
    statement_.reducer = reduction_.reducer;
    statement_.addresses_all = reduction_.reduced != 0 &&
                               std::ranges::all_of(context_.target().slots, is_bare_or_constant);
    if (draw_in_body(context_.text) != nullptr || draw_in_finalisers(context_.text) != nullptr) {
      return lower_with_draws();
    }
    lower_body();
    lower_target();
    if (reduction_.keeps_best) keep_best(context_, reduction_);
    lower_finaliser();
    require_value_fits();
  }

 private:
  /// The target comes first, since a draw needs its shape.
  void lower_with_draws() {
    lower_target();
    context_.position = position_in(context_.scope, statement_.target);
    lower_body();
    if (reduction_.keeps_best) keep_best(context_, reduction_);
    if (!finaliser_knows_element(context_)) context_.position = pending_position();
    lower_finaliser();
    if (has_pending_position(statement_.finaliser)) separate_finaliser(context_);
  }

  /// Of a number that is written as it stands, or as padding.
  void require_value_fits() const {
    ExprPtr value = statement_.body;
    if (value->op == Op::Read && !value->operands.empty()) value = value->operands[0];
    const bool is_stored = !statement_.finaliser && statement_.write <= Write::Replace &&
                           !reduction_.finds_position() && reduction_.reduced == 0;
    if (!is_stored || !is_integer(target().dtype) || (value == statement_.body && !result_.weak))
      return;
    if (value->op == Op::Cast) value = value->operands[0];
    if (value->op == Op::Scalar && value->type == DType::I64)
      return context_.scope.note_stored_integer(value->id, statement_.target.tensor);
    const bool is_number = value->op == Op::Constant || value->op == Op::Known;
    if (!is_number || can_hold(target().dtype, value->value)) return;
    context_.scope.refuse({fmt::format("{} is {}, which cannot hold {}", target().name,
                                       to_string(target().dtype), to_text(value->value)),
                           {context_.text.target.place}});
  }

  const TensorInfo& target() const { return context_.scope.tensors()[statement_.target.tensor]; }

  /// A weak float takes the type of the tensor that it is written to.
  DType stored_type(Type type) const {
    if (context_.defines() || !type.weak || !is_inexact(type.dtype))
      return compute_type(type.dtype);
    return compute_type(context_.scope.tensors()[context_.target().tensor].dtype);
  }

  void lower_body() {
    const notation::Statement& text = context_.text;
    const bool is_stored =
        text.finalisers.empty() && !reduction_.finds_position() && !reduction_.keeps_best;
    context_.is_evaluated = has_points_;
    statement_.body =
        lower(context_, text.body, is_stored ? stored_type(result_) : reduction_.body_type);
    if (reduction_.orders_u64) statement_.body = with_top_bit_flipped(statement_.body);
    if (text.filter)
      statement_.filter = both(statement_.filter, lower(context_, *text.filter, DType::Bool));
  }

  bool addresses_any() const {
    return has_points_ ||
           (statement_.addresses_all && count_points(context_, ~reduction_.reduced) > 0);
  }

  /// An intermediate of 16 bits keeps F32, unless its values have just 16 bits and stay as they
  /// are.
  DType kept_type() const {
    const notation::Statement& text = context_.text;
    const Scope& scope = context_.scope;
    if (scope.recurrence) return scope.tensors()[scope.recurrence->next_tensor].dtype;
    if (compute_type(result_.dtype) != DType::F32 || scope.returns(text)) return result_.dtype;
    const auto updates_it = [&](const notation::Statement& other) {
      return other.assignment != notation::Assignment::Define &&
             other.target.name == text.target.name;
    };
    const Node& last = text.finalisers.empty() ? text.body : text.finalisers.back();
    const bool is_copy =
        last.kind == Kind::Read && !text.padding &&
        scope.tensors()[context_.uses[context_.use_of.at(&last)].tensor].dtype == result_.dtype;
    const bool combines =
        text.finalisers.empty() && (reduction_.reduced != 0 || reduction_.scatter != nullptr);
    const bool is_exact = (last.is_call(to_string(result_.dtype)) || is_copy) && !combines;
    return is_exact && std::ranges::none_of(scope.formula().statements, updates_it) ? result_.dtype
                                                                                    : DType::F32;
  }

  void lower_target() {
    context_.is_evaluated = addresses_any();
    statement_.target = context_.defines() ? make_target(context_, kept_type())
                                           : lower_access(context_, context_.target());
    if (context_.defines()) context_.scope.set_type(statement_.target.tensor, result_.dtype);
    for (const Slot& slot : context_.target().slots) {
      Subscript& subscript = statement_.target.subscripts[slot.axis];
      if (!repeats_index_of_finaliser(context_, slot)) continue;
      subscript = {{}, as_expression(subscript), subscript.edge};
    }
    if (std::ranges::any_of(statement_.target.subscripts, scatters)) statement_.kind = Scatter{};
  }

  /// Whether some element that is written may have no point, and so hold the identity.
  bool may_hold_identity() const {
    return statement_.filter || statement_.scatters() || !has_points_ ||
           (context_.defines() &&
            count_points(context_, ~reduction_.reduced) != target().layout.size());
  }

  /// The value of `_`, from what the IR's reducer gives.
  ExprPtr reduced_value() {
    if (reduction_.keeps_best) return reduced(statement_.body->type);
    if (reduction_.finds_position()) {
      const Index& index = statement_.indices[std::countr_zero(reduction_.reduced)];
      context_.reduced_bounds = {0, index.extent - 1};
      const ExprPtr position = shifted(reduced(DType::I64), index.first);
      if (!statement_.filter) return position;
      context_.reduced_bounds = values_of(DType::I64);
      const auto [least, greatest] = context_.reduced_bounds;
      const ExprPtr has_none =
          apply(Op::Equal, {reduced(DType::I64), constant(greatest, DType::I64)});
      return apply(Op::Select, {has_none, constant(least, DType::I64), position});
    }
    ExprPtr value = reduced(statement_.body->type);
    const DType dtype = reduction_.type.dtype;
    const bool is_max = statement_.reducer == Reducer::Max;
    const bool is_narrow = is_integer(dtype) && size_of(dtype) < size_of(DType::I64);
    if (!is_narrow || (!is_max && statement_.reducer != Reducer::Min) || !may_hold_identity()) {
      return value;
    }
    // Values are computed wide, so the narrow type's end is no identity. It replaces I64's.
    const auto end_of = [&](DType type) {
      return constant(is_max ? values_of(type).low : values_of(type).high, DType::I64);
    };
    return apply(Op::Select, {apply(Op::Equal, {value, end_of(DType::I64)}), end_of(dtype), value});
  }

  void lower_finaliser() {
    context_.is_evaluated = context_.defines() ? target().layout.size() > 0 : addresses_any();
    ExprPtr value = reduced_value();
    if (reduction_.orders_u64 && !reduction_.finds_position()) value = with_top_bit_flipped(value);
    for (const Node& finaliser : context_.text.finalisers) {
      const Type type = type_of(context_, finaliser);
      const bool is_stored = &finaliser == &context_.text.finalisers.back();
      context_.blank = value;
      value = lower(context_, finaliser, is_stored ? stored_type(type) : compute_type(type.dtype));
    }
    if (result_.dtype == DType::U64 && is_inexact(target().dtype))
      value = from_unsigned(value, compute_type(target().dtype));
    if (statement_.write == Write::Add || statement_.write == Write::Subtract) {
      const bool is_whole = !is_inexact(target().dtype);
      const DType type =
          is_whole ? DType::I64 : compute_type(meet({target().dtype}, result_).dtype);
      const bool passes_through = value->op == Op::Reduced && statement_.reducer == Reducer::Sum &&
                                  reduction_.reduced == 0 && reduction_.scatter == nullptr;
      if (passes_through) {
        statement_.body = fold_cast(statement_.body, type);
      } else {
        value = fold_cast(value, type);
      }
    }
    if (value->op != Op::Reduced) statement_.finaliser = std::move(value);
  }

  Context& context_;
  Statement& statement_;
  const Reduction& reduction_;
  Type result_;
  bool has_points_;
};

/// A kernel takes a filtered point for the worst value, and gives position 0 if nothing is better.
/// So the true winner is the first point that passes from the kernel's on.
void keep_filtered_points_from_winning(Scope& scope, Statement& statement) {
  Statement search = statement;
  search.write = Write::Define;
  search.finaliser = nullptr;
  search.target.subscripts.clear();
  Dims shape;
  for (const int kept : members(kept_indices(statement))) {
    search.target.subscripts.push_back({Affine::of(kept)});
    shape.push_back(statement.indices[kept].extent);
  }
  search.target.tensor = scope.add_tensor(scope.tensors()[statement.target.tensor].name + "_best",
                                          DType::I64, dense_layout(shape));
  statement.reducer = Reducer::Min;
  statement.body = index(std::countr_zero(reduced_indices(search)));
  statement.filter = both(statement.filter,
                          apply(Op::LessEqual, {read(search.target, DType::I64), statement.body}));
  scope.add(std::move(search));
}

bool has_blank(const Node& node) {
  return node.kind == Kind::Blank || std::ranges::any_of(node.operands, has_blank);
}

void require_no_idle_part(const Context& context) {
  for (const Node& finaliser : context.text.finalisers) {
    if (has_blank(finaliser)) continue;
    context.scope.refuse({"the finaliser has no _, and so ignores all that comes before it",
                          {finaliser.place},
                          {"write _ for the reduced value, as in |> _ + b[i]"}});
  }
  const auto pads = [](const Use& use) {
    return std::ranges::count(use.slots, Edge::Pad, &Slot::edge) > 0;
  };
  if (!context.text.padding || std::ranges::any_of(std::span(context.uses).subspan(1), pads))
    return;
  context.scope.refuse(
      {"pad= has no effect, since nothing is read through pad(...)",
       {context.text.padding->place},
       {"to give the other elements of the target a value, fill it in an earlier statement"}});
}

/// The passes up to that for the ranges. Gives the type of the value that is stored too.
std::pair<Reduction, Type> analyse(Context& context) {
  resolve_names(context);
  require_modest_rank(context);
  require_integer_subscripts(context, context.target());
  analyse_subscripts(context, context.uses.front());

  const Reduction reduction = reduction_of(context);
  const Type result = result_type(context, reduction);
  if (context.text.filter) type_of(context, *context.text.filter);
  if (context.text.padding) type_of(context, *context.text.padding);
  if (!context.defines()) require_writable(context, result);

  for (Use& use : std::span(context.uses).subspan(1)) {
    if (!context.scope.is_unshaped(use.tensor)) analyse_subscripts(context, use);
  }
  infer_ranges(context);
  require_even_target(context);
  return {reduction, result};
}

void run_passes(Context& context) {
  const auto [reduction, result] = analyse(context);
  lower_ranges(context);
  require_sound(context, reduction);
  require_countable(context, reduction);
  require_no_idle_part(context);
  Lowering(context, reduction, result).run();
  Statement& statement = context.statement;
  if (reduction.keeps_best) {
    statement = with_indices(statement, kept_indices(statement));
  } else if (reduction.finds_position() && statement.filter) {
    keep_filtered_points_from_winning(context.scope, statement);
  }
}

/// Each element of a recurrence is computed once, at a step that its position tells.
void require_own_elements(const Context& context, const Reduction& reduction) {
  if (reduction.keeps_best) {
    context.scope.refuse(
        {fmt::format("{} cannot stand in a recurrence", context.text.reducer->name),
         {context.text.reducer->place},
         {"move the statement before the recurrence, or after it"}});
  }
  IndexMask seen = 0;
  for (const Slot& slot : context.target().slots) {
    if (slot.affine && slot.affine->terms.empty()) continue;
    const int index = slot.affine ? slot.affine->terms[0].index : 0;
    if (!slot.affine || slot.affine->terms != Affine::of(index).terms ||
        (seen & mask_of(index)) != 0) {
      context.scope.refuse({"in a recurrence, each subscript of a target has an index of its own",
                            {slot.text->place},
                            {"write t or t + 1 there, and shift or gather in the reads instead"}});
    }
    seen |= mask_of(index);
  }
}

template <typename Passes>
auto with_context(Scope& scope, const notation::Statement& text, const Passes& passes) {
  Context context{scope, text};
  try {
    return passes(context);
  } catch (const Overflow&) {
    scope.refuse({"a range, a subscript or the number of points overflows 64 bits",
                  {text.place},
                  {"use smaller ranges, coefficients and origins"}});
  }
}

}  // namespace

void bind_statement(Scope& scope, const notation::Statement& text) {
  with_context(scope, text, [&](Context& context) {
    run_passes(context);
    if (context.defines()) scope.define(text.target.name, context.statement.target.tensor);
    scope.add(std::move(context.statement));
  });
}

Type outline_statement(Scope& scope, const notation::Statement& text) {
  return with_context(scope, text, [&](Context& context) {
    const auto [reduction, result] = analyse(context);
    require_own_elements(context, reduction);
    make_target(context, is_float(result.dtype) ? compute_type(result.dtype) : result.dtype);
    return result;
  });
}

}  // namespace ricci::ir::binder
