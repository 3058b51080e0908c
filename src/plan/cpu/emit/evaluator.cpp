#include "plan/cpu/emit/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "plan/cpu/skipping.hpp"
#include "plan/cpu/tile_cost.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using ir::Edge;
using ir::Op;
using loop::Element;

/// Whether a subscript's positions, and twice the size of its axis, surely fit I32.
bool is_short(const StageFacts& facts, const ir::Subscript& subscript, std::int64_t size) {
  if (subscript.general &&
      (subscript.affine != ir::Affine{} || facts.widths.of(*subscript.general) != Element::I32)) {
    return false;
  }
  double bound =
      static_cast<double>(size) + std::abs(static_cast<double>(subscript.affine.constant));
  for (const auto& [index, coefficient] : subscript.affine.terms) {
    const auto extent = static_cast<double>(facts.stage.statement.indices[index].extent);
    bound += std::abs(static_cast<double>(coefficient)) * extent;
  }
  return bound < 0x1p29;
}

/// Whether `mod` or `reflect` never leads further out than the axis is long, as in any stencil.
bool turns_once(const ir::Subscript& subscript, const ir::Statement& statement, std::int64_t size) {
  if (subscript.general || (subscript.edge != Edge::Mod && subscript.edge != Edge::Reflect))
    return false;
  const auto [low, high] = bounds_in(statement, subscript.affine);
  return low > -size && high - (size - 1) < size;
}

/// A kernel holds the coefficients anyway, so such a constant ties it to no further size.
bool is_within_step(const ir::Affine& affine) {
  return affine.constant >= 0 && std::ranges::any_of(affine.terms, [&](ir::Affine::Term term) {
           return affine.constant < term.coefficient;
         });
}

/// It needs no division, which a vector would do lane by lane.
Value after_one_turn(Value position, Value size, Edge edge) {
  if (edge == Edge::Mod) {
    return select(position < 0, position + size,
                  select(position < size, position, position - size));
  }
  const Value distance = max(position, -position);
  return min(distance, size * 2 - 2 - distance);
}

/// The start of a run that holds all that an edge makes of the positions from `low` on.
Value start_of_run(Value low, int lanes, Value size, Edge edge) {
  if (edge == Edge::Reflect)
    low = min(max(low, -(low + (lanes - 1))), size * 2 - (lanes + 1) - low);
  return max(min(low, size - lanes), 0);
}

/// Whether a padded subscript may lead well beyond the ends of its tensor.
bool strays_far(const StageFacts& facts, const ir::Access& access, int axis) {
  constexpr double kNearElements = 256;
  const Layout& layout = facts.frame.nest().tensors[access.tensor].layout;
  const auto [low, high] = bounds_in(facts.stage.statement, access.subscripts[axis].affine);
  const double beyond =
      std::max(-static_cast<double>(low),
               static_cast<double>(high) - static_cast<double>(layout.shape[axis] - 1));
  return beyond * std::abs(static_cast<double>(layout.strides[axis])) > kNearElements;
}

/// The constraint of a comparison such as `i + 1 < n`, which an inlined read of padding leaves.
std::optional<ir::Affine> border_constraint(const ir::Statement& statement,
                                            const ir::ExprPtr& node) {
  constexpr std::int64_t kThin = 8;
  if (node->op != Op::Less && node->op != Op::LessEqual) return {};
  const std::vector<ir::Affine> constraints = conditions_of(node).constraints;
  if (constraints.size() != 1 || constraints[0].terms.size() != 1) return {};
  const auto [low, high] = bounds_in(statement, constraints[0]);
  return low >= -kThin && high >= 4 * std::max(-low, kThin) ? std::optional(constraints[0])
                                                            : std::nullopt;
}

}  // namespace

StageFacts::StageFacts(Frame& frame, const Stage& stage)
    : frame(frame),
      stage(stage),
      widths(stage.statement),
      indices(indices_by_node(stage.statement)),
      branches(find_branches(stage, indices)),
      hasty(hasty_nodes(stage.statement)),
      constraints(stage.unpadded),
      guard(guard_of(stage.statement)),
      guard_constraints(conditions_of(guard).constraints) {
  std::vector<int> loops = stage.kept;
  loops.insert(loops.end(), stage.reduced.begin(), stage.reduced.end());
  for (const RaggedRange& range : stage.ragged) {
    const auto is_owner = [&](int index) { return ir::contains(range.owners, index); };
    if (std::none_of(std::ranges::find(loops, range.index), loops.end(), is_owner))
      ragged.push_back(range);
  }
  if (stage.reduced.empty()) {
    if (std::ranges::all_of(accesses_of(stage.statement), ir::is_affine)) return;
    for (const ir::ExprPtr& node : ir::nodes_of({stage.statement.body})) {
      if (const std::optional<ir::Affine> constraint = border_constraint(stage.statement, node)) {
        border_tests.insert(node.get());
        border_constraints.push_back(*constraint);
      }
    }
    return;
  }
  if (has_costly_terms(stage.statement)) guard_conditions = conditions_of(guard).others;
  Conditions filter = conditions_of(stage.statement.filter);
  conditions = std::move(filter.others);
  for (const RaggedRange& range : ragged) {
    if (varies_in(stage.tile, range)) continue;
    std::erase(conditions, range.begin.condition);
    std::erase(conditions, range.end.condition);
  }
  for (const ir::Affine& constraint : filter.constraints) {
    if (std::ranges::count(constraints, constraint) == 0) constraints.push_back(constraint);
    if (!is_exact(constraint, stage.tile, reduced_indices(stage.statement)))
      inexact.push_back(constraint);
  }
}

bool StageFacts::keeps_inside(const ir::Affine& position, std::int64_t size) const {
  const auto is_kept = [&](const ir::Affine& constraint) {
    return std::ranges::count(constraints, constraint) > std::ranges::count(inexact, constraint);
  };
  return is_kept(position) && is_kept(within(position, size)[1]);
}

Evaluator::Evaluator(const StageFacts& facts, Site site, const Evaluator* outer)
    : facts_(facts),
      builder_(facts.frame.builder()),
      tile_(facts.stage.tile),
      site_(std::move(site)),
      outer_(outer),
      reduced_(outer != nullptr ? outer->reduced_ : Value{}),
      ruled_out_(outer != nullptr ? outer->ruled_out_ : nullptr) {}

Value Evaluator::at(const ir::ExprPtr& expr, Point point) {
  const ir::IndexSet indices = facts_.indices.at(expr.get());
  int choice = 0;
  int weight = 1;
  for (const auto& [index, copies, spacing] : tile_.choices) {
    if (ir::contains(indices, index)) choice += point.choice / weight % copies * weight;
    weight *= copies;
  }
  const Key key = {expr.get(),
                   {ir::contains(indices, tile_.column.index) ? point.column : 0,
                    ir::contains(indices, tile_.row.index) ? point.row : 0,
                    ir::contains(indices, tile_.inner.index) ? point.inner : 0, choice}};
  for (const Evaluator* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto known = scope->values_.find(key); known != scope->values_.end())
      return known->second;
  }
  const Value value = convert(compute(*expr, point), facts_.widths.of(*expr));
  return values_[key] = value;
}

Value Evaluator::finalise(const ir::ExprPtr& finaliser, Point point, Value reduced) {
  reduced_ = reduced;
  return finaliser ? at(finaliser, point) : reduced;
}

Value Evaluator::finalise_together(const ir::ExprPtr& finaliser, std::span<const Point> points,
                                   Value reduced) {
  std::map<const ir::Expr*, Value> known;
  const std::function<Value(const ir::ExprPtr&)> together = [&](const ir::ExprPtr& node) {
    if (const auto found = known.find(node.get()); found != known.end()) return found->second;
    Value value = reduced;
    if (node->op == Op::Read || node->op == Op::Index) {
      std::vector<Value> lanes;
      for (const Point point : points) lanes.push_back(at(node, point));
      value = builder_.join(lanes);
    } else if (node->op != Op::Reduced) {
      value = emit_node(facts_.frame, facts_.widths, *node, site_.hasty, together);
    }
    return known[node.get()] = convert(value, facts_.widths.of(*node));
  };
  return builder_.broadcast(together(finaliser), reduced.lanes());
}

std::int64_t Evaluator::shift_of(int index, Point point) const {
  if (index == tile_.column.index) return std::int64_t{point.column} * tile_.column.spacing;
  if (index == tile_.row.index) return point.row;
  for (const Unroll& choice : tile_.choices) {
    if (index == choice.index) return point.choice % choice.copies;
    point.choice /= choice.copies;
  }
  return index == tile_.inner.index ? std::int64_t{point.inner} * tile_.inner.spacing : 0;
}

Value Evaluator::index_at(int index, Point point, Element type) {
  const Value first = convert(site_.positions[index] + shift_of(index, point), type);
  return index == tile_.vector_index() ? first + builder_.iota({type, tile_.lanes}) : first;
}

Value Evaluator::compute(const ir::Expr& node, Point point) {
  if (&node == multiplied_.node) {
    const Value left = at(node.operands[0], point);
    const Value sign = node.op == Op::Sub ? -multiplied_.one : multiplied_.one;
    return fma(at(node.operands[1], point), sign, left);
  }
  if (site_.is_interior && facts_.border_tests.contains(&node)) return builder_.boolean(true);
  if (node.op == Op::Select && node.operands[0].get() == ruled_out_)
    return at(node.operands[2], point);
  if (node.op == Op::Select && !tile_.choices.empty()) {
    if (const auto holds = at(node.operands[0], point).as_integer())
      return at(node.operands[*holds != 0 ? 1 : 2], point);
  }
  if (facts_.branches.contains(&node)) return branch(node, point);
  if (node.op == Op::Read) return read(node, point);
  if (node.op == Op::Index) return index_at(node.id, point, facts_.widths.of(node));
  if (node.op == Op::Reduced) return reduced_;
  return emit_node(facts_.frame, facts_.widths, node, site_.hasty,
                   [&](const ir::ExprPtr& operand) { return at(operand, point); });
}

Value Evaluator::branch(const ir::Expr& choice, Point point) {
  for (const ir::ExprPtr& shared : facts_.branches.at(&choice)) at(shared, point);
  const bool has_lanes = ir::contains(facts_.indices.at(&choice), tile_.vector_index());
  const Value result =
      builder_.variable(builder_.real(0, {facts_.widths.of(choice), has_lanes ? tile_.lanes : 1}));
  const auto take = [&](int side) {
    return [&, side] {
      Evaluator inside(facts_, site_, this);
      builder_.set(result, inside.at(choice.operands[side], point));
    };
  };
  builder_.branch(at(choice.operands[0], point), take(1), take(2));
  return builder_.get(result);
}

void Evaluator::add_axis(Address& address, const ir::Access& access, int axis, Point point) {
  Frame& frame = facts_.frame;
  const ir::Subscript& subscript = access.subscripts[axis];
  const auto& [affine, general, edge] = subscript;
  const Value stride = address.place->strides[axis];
  const std::int64_t per_lane = affine.coefficient(tile_.vector_index());
  // The tile's own shift stays apart, so that its points share the rest of the arithmetic.
  Value start = frame.nest().tensors[access.tensor].has_varying_shift
                    ? frame.argument(&affine.constant, affine.constant)
                : is_within_step(affine) ? builder_.integer(affine.constant)
                                         : frame.number(affine.constant);
  Value shift = builder_.integer(0);
  for (const auto& [index, coefficient] : affine.terms) {
    start = start + site_.positions[index] * coefficient;
    shift = shift + builder_.integer(shift_of(index, point)) * coefficient;
  }

  const std::int64_t& size = frame.nest().tensors[access.tensor].layout.shape[axis];
  if (general || (edge != Edge::None && !site_.is_interior && !facts_.keeps_inside(affine, size))) {
    const Element type = is_short(facts_, subscript, size) ? Element::I32 : Element::I64;
    const Value limit = convert(frame.number(size), type);
    Value position = convert(start + shift, type);
    const auto bounded = [&] {
      return turns_once(subscript, facts_.stage.statement, size)
                 ? inside_axis(after_one_turn(position, limit, edge), limit, Edge::None)
                 : inside_axis(position, limit, edge);
    };
    if (goes_round(subscript, size, tile_) && !address.lap) {
      const Value first = convert(bounded(), Element::I64);
      address.offset = address.offset + first * stride;
      address.stride = address.stride + stride;
      address.lap_lane = frame.number(size) - first;
      address.lap = frame.number(size) * stride;
      return;
    }
    Value near;
    if (stays_near(subscript, size, tile_) && stride.as_integer() == 1 && type == Element::I32 &&
        (edge == Edge::Clamp || turns_once(subscript, facts_.stage.statement, size))) {
      near =
          start_of_run(position - (per_lane < 0 ? tile_.lanes - 1 : 0), tile_.lanes, limit, edge);
    }
    if (per_lane != 0) position = position + builder_.iota({type, tile_.lanes}) * per_lane;
    if (general) position = position + convert(at(general, point), type);
    if (edge == Edge::Pad) {
      // To spread one Bool over the lanes takes more instructions than to spread a limit of 0.
      const bool folds = address.mask && address.mask.lanes() < position.lanes();
      address.mask = folds ? less_unsigned(position, select(address.mask, limit, 0))
                           : both(address.mask, less_unsigned(position, limit));
      address.may_stray = address.may_stray || strays_far(facts_, access, axis);
    }
    if (edge != Edge::Pad || general) {
      // A checked subscript is bounded too: its data may have changed since, or be another lane's.
      position = bounded();
      if (position.lanes() == 1) {
        address.offset = address.offset + convert(position, Element::I64) * stride;
        return;
      }
      const Element offset_type = address.place->offset_type;
      const Value offsets = convert(position, offset_type) * convert(stride, offset_type);
      address.near = address.scattered ? Value{} : near;
      address.scattered = address.scattered ? address.scattered + offsets : offsets;
      return;
    }
  }
  address.offset = address.offset + start * stride;
  address.shift = address.shift + shift * stride;
  address.stride = address.stride + stride * per_lane;
}

std::optional<int> Evaluator::field_of(const ir::Access& access, const Address& address) const {
  const ir::TensorInfo& tensor = facts_.frame.nest().tensors[access.tensor];
  const ir::Affine& last = access.subscripts.back().affine;
  const std::optional<std::int64_t> stride = address.stride.as_integer();
  if (!stride || !last.terms.empty() || !is_affine(access) || tensor.has_varying_shift ||
      address.place->is_decoded || address.place->strides.back().as_integer() != 1 ||
      facts_.frame.number(tensor.layout.shape.back()).as_integer() != stride) {
    return {};
  }
  return static_cast<int>(last.constant);
}

Address Evaluator::address(const ir::Access& access, Point point) {
  const Place& place = facts_.frame.place(access.tensor);
  const Value zero = builder_.integer(0);
  Address address{.place = &place, .offset = place.offset, .shift = zero, .stride = zero};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis)
    add_axis(address, access, axis, point);
  // A subscript that has `_` differs from lane to lane without naming an index.
  if (address.scattered || ir::contains(indices_of(access), tile_.vector_index()))
    address.lanes = tile_.lanes;
  if (address.lanes > 1) address.field = field_of(access, address);
  return address;
}

Value Evaluator::fetch(const ir::Access& access, const Address& address, Point point) {
  const auto cached = [&](const Address& at, int count, int step) -> const std::vector<Value>& {
    std::vector<Value>& loaded = loads_[{access.tensor, count, step, at.offset.id, at.shift.id,
                                         at.stride.id, at.scattered.id, at.mask.id}];
    if (loaded.empty()) {
      loaded = count == 1 ? std::vector{load(at)} : load_transposed(at, count, step);
    }
    return loaded;
  };
  const bool is_regular =
      !address.scattered && !address.mask && (site_.is_interior || is_affine(access));
  if (address.needs_gather() && is_regular && site_.has_all_rows && can_transpose(tile_)) {
    const int last = tile_.row.copies - 1;
    const Address top = this->address(access, {point.column, 0, point.inner, point.choice});
    const Address bottom = this->address(access, {point.column, last, point.inner, point.choice});
    const std::int64_t step = (bottom.shift - top.shift).as_integer().value_or(0) / last;
    if (top.offset.id == bottom.offset.id && is_shuffled(static_cast<double>(step))) {
      const auto& rows =
          cached(step > 0 ? top : bottom, last + 1, static_cast<int>(std::abs(step)));
      return rows[step > 0 ? point.row : last - point.row];
    }
  }
  return cached(address, 1, 0)[0];
}

Value Evaluator::read(const ir::Expr& node, Point point) {
  Address from = address(node.access, point);
  const Value inside = from.mask;
  const bool is_uniform = !from.scattered && from.stride.as_integer() == 0 && !inside;
  if (from.lanes > 1 && !is_uniform) from.mask = both(inside, site_.mask);
  const Value stored = fetch(node.access, from, point);
  const bool is_ready = from.place->is_decoded && node.dtype != DType::Bool;
  const Value value =
      convert(is_ready ? stored : decode(stored, node.dtype), facts_.widths.of(node));
  if (!inside) return value;
  return padded(value, inside, at(node.operands[0], point));
}

Value is_interior(const StageFacts& facts, const Box& box) {
  Frame& frame = facts.frame;
  const ir::Statement& statement = facts.stage.statement;
  Value inside;
  const auto require_inside = [&](const ir::Access& access) {
    const Dims& shape = frame.nest().tensors[access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      const auto& [affine, general, edge] = access.subscripts[axis];
      if (general || edge == ir::Edge::None || facts.keeps_inside(affine, shape[axis])) continue;
      const Range range = range_over(frame.builder(), affine.terms, box);
      const Value shift = frame.number(affine.constant);
      inside = both(
          inside, (range.begin + shift >= 0) & (range.end - 1 + shift < frame.number(shape[axis])));
    }
  };
  require_inside(statement.target);
  std::vector<ir::ExprPtr> roots = {statement.body, statement.filter};
  for (const ir::Subscript& subscript : statement.target.subscripts)
    roots.push_back(subscript.general);
  for (const ir::ExprPtr& node : ir::nodes_of(roots)) {
    if (node->op == Op::Read) require_inside(node->access);
  }
  if (!inside) return inside;
  return inside & holds(frame.builder(), facts.inexact, box, Where::Throughout) &
         holds(frame.builder(), facts.border_constraints, box, Where::Throughout);
}

}  // namespace ricci::plan
