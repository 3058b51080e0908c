#include "plan/gpu/emit/thread_values.hpp"

#include <utility>

#include "plan/codegen/bounds.hpp"
#include "plan/gpu/link.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::gpu {

using ir::Edge;
using ir::Op;
using loop::Element;

StageFacts::StageFacts(Frame& frame, int number)
    : StageFacts(frame, number, frame.nest().stages[number].statement) {}

StageFacts::StageFacts(Frame& frame, int number, const ir::Statement& statement)
    : frame(frame),
      number(number),
      stage(frame.nest().stages[number]),
      kept(kept_indices(stage.statement)),
      widths(statement, frame.builder().target().has_f64 ? Element::F64 : Element::F32),
      indices(indices_by_node(statement)),
      hasty(hasty_nodes(statement)) {}

Evaluator::Evaluator(const StageFacts& facts, Site site, const Evaluator* outer)
    : facts_(facts), frame_(facts.frame), site_(std::move(site)), outer_(outer) {}

Value Evaluator::at(const ir::ExprPtr& expr, const Point& point) {
  const ir::IndexSet indices = facts_.indices.at(expr.get());
  std::pair key(expr.get(), point);
  for (int index = 0; index < std::ssize(point); ++index) {
    if (!ir::contains(indices, index)) key.second[index] = 0;
  }
  for (const Evaluator* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto known = scope->values_.find(key);
    if (known != scope->values_.end()) return known->second;
  }
  const Value value = convert(compute(*expr, point), facts_.widths.of(*expr));
  return values_[std::move(key)] = value;
}

Value Evaluator::finalise(const ir::ExprPtr& finaliser, const Point& point, Value reduced) {
  reduced_ = reduced;
  return finaliser ? at(finaliser, point) : reduced;
}

Value Evaluator::position(int index, const Point& point) const {
  return site_.origins[index] + site_.offsets[index] + point[index];
}

Value Evaluator::compute(const ir::Expr& node, const Point& point) {
  switch (node.op) {
    case Op::Read:
      return read(node, point);
    case Op::Index:
      return position(node.id, point);
    case Op::Reduced:
      return reduced_;
    default:
      return emit_node(frame_, facts_.widths, node, site_.hasty,
                       [&](const ir::ExprPtr& operand) { return at(operand, point); });
  }
}

Value Evaluator::in_range(ir::IndexSet indices, const Point& point) const {
  Value exists = site_.mask;
  for (const int index : ir::members(indices & site_.hanging)) {
    exists = both(exists, lies_below(position(index, point), frame_.extent(facts_.stage, index)));
  }
  return exists;
}

std::array<Value, 2> Evaluator::on_axis(const ir::Access& access, int axis, int unit,
                                        const Point& point, Address& address) {
  const auto& [affine, general, edge] = access.subscripts[axis];
  Value start = frame_.nest().tensors[access.tensor].has_varying_shift
                    ? frame_.variable_size(affine.constant, unit)
                    : frame_.size(affine.constant, unit);
  Value shift = frame_.constant(0);
  for (const auto& [index, coefficient] : affine.terms) {
    start = start + (site_.origins[index] + site_.offsets[index]) * coefficient;
    shift = shift + frame_.constant(point[index]) * coefficient;
  }
  if (!general && edge == Edge::None) return {start, shift};

  Value size = frame_.size(frame_.nest().tensors[access.tensor].layout.shape[axis], unit);
  Value position = start + shift;
  if (general) {
    const Value rest = at(general, point);
    const bool is_narrow = rest.element() == Element::I32 && affine == ir::Affine{};
    const Element type = is_narrow ? size.element() : Element::I64;
    position = convert(position, type) + convert(rest, type);
    size = convert(size, type);
  }
  if (edge == Edge::Pad) address.inside = both(address.inside, lies_below(position, size));
  if (edge == Edge::Pad && !general) return {start, shift};
  // A checked subscript is bounded too: its data may have changed since.
  return {convert(inside_axis(position, size, edge), frame_.index_type()), frame_.constant(0)};
}

Evaluator::Address Evaluator::stored_address(const ir::Access& access, const Point& point) {
  Address address{frame_.buffer_of(access.tensor)};
  std::array sums = {frame_.constant(0), frame_.constant(0)};
  const Vector vector = vector_of(frame_.nest().tensors[access.tensor], access);
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    const std::array parts =
        on_axis(access, axis, axis == vector.axis ? vector.lanes : 1, point, address);
    const Value stride = frame_.stride(access.tensor, axis, vector.lanes);
    for (const int n : {0, 1}) sums[n] = sums[n] + parts[n] * stride;
  }
  address.offset = sums[0] + sums[1];
  address.exists = in_range(ir::indices_of(access), point);
  return address;
}

/// The origins cancel, which leaves the compiler offsets whose alignment it can see.
Value Evaluator::in_own_child(const ir::Affine& position, const Reach& reach,
                              const Point& point) const {
  Value local = frame_.constant(position.constant - reach.low);
  for (const auto& [index, coefficient] : position.terms) {
    const std::int64_t last = coefficient < 0 ? facts_.stage.schedule.spreads[index].span() - 1 : 0;
    local = local + (site_.offsets[index] + (point[index] - last)) * coefficient;
  }
  return local;
}

Evaluator::Address Evaluator::held_address(const ir::Access& access, int holder,
                                           const Point& point) {
  const Stage& source = frame_.nest().stages[holder];
  const Held& held = frame_.held(holder);
  Address address{held.buffer, held.slot};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    const std::array parts = on_axis(access, axis, 1, point, address);
    const auto& terms = source.statement.target.subscripts[axis].affine.terms;
    if (terms.empty()) continue;
    const int index = terms[0].index;
    const ir::Subscript& subscript = access.subscripts[axis];
    const bool moves_with_tile = source.role != Role::Row && is_followed(subscript);
    const Value local = moves_with_tile ? in_own_child(subscript.affine, source.reach[index], point)
                                        : parts[0] + parts[1] - held.begins[index];
    // The tiles of a child may hang over the box that the root has, and any tile over a whole axis.
    const bool may_hang = source.reach[index].terms.empty()
                              ? (ir::indices_of(subscript.affine) & site_.hanging) != 0
                              : facts_.stage.role != Role::Root;
    if (source.role == Role::Row && may_hang) {
      address.exists = both(address.exists, lies_below(local, like(local, source.box[index])));
    }
    address.offset = address.offset + local * source.pitches[index];
  }
  return address;
}

Evaluator::Address Evaluator::address(const ir::Access& access, const Point& point) {
  const int holder = frame_.nest().holder_of(access.tensor);
  return holder < 0 ? stored_address(access, point) : held_address(access, holder, point);
}

Value Evaluator::read(const ir::Expr& node, const Point& point) {
  const Nest& nest = frame_.nest();
  if (nest.is_in_registers(node.access.tensor))
    return frame_.registers.at(node.access.tensor)(point);
  const int holder = nest.holder_of(node.access.tensor);
  const bool is_decoded = holder >= 0 && !nest.stages[holder].is_packed;
  const Address from = address(node.access, point);
  const Value mask = both(from.inside, from.exists);
  Value& loaded = loads_[{from.buffer, from.offset.id, mask.id}];
  if (!loaded) {
    const Element element = is_decoded ? decoded_element(node.dtype) : stored_element(node.dtype);
    loaded = frame_.builder().load(from.buffer, {element}, from.offset, mask);
  }
  const bool is_ready = is_decoded && node.dtype != DType::Bool;
  const Value value =
      convert(is_ready ? loaded : decode(loaded, node.dtype), facts_.widths.of(node));
  return from.inside ? padded(value, from.inside, at(node.operands[0], point)) : value;
}

void Evaluator::store(const ir::Access& access, const Point& point, Value value, Value mask) {
  const Address to = stored_address(access, point);
  frame_.builder().store(to.buffer, to.offset,
                         encode(value, frame_.nest().tensors[access.tensor].dtype),
                         both(both(to.inside, to.exists), both(frame_.may_write, mask)));
}

}  // namespace ricci::plan::gpu
