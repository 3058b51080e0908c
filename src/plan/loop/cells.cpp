#include "plan/loop/cells.hpp"

#include <bit>
#include <vector>

namespace ricci::loop {
namespace {

/// With more, taking vectors apart and joining them costs more than their stores and loads.
constexpr std::size_t kMostCells = 8;

/// One lane, worked out from lanes of the operands so that it may fold to a constant.
Value lane_of(Value vector, int lane, int depth = 0) {
  constexpr int kDeepest = 6;
  if (!vector || vector.lanes() == 1) return vector;
  Builder& builder = *vector.builder;
  const Instruction source = builder.instruction(vector);
  const auto operand = [&](int n) {
    return lane_of({&builder, source.operands[n]}, lane, depth + 1);
  };
  if (is_float(source.type.element) || depth == kDeepest) return builder.extract(vector, lane);
  if (source.op == Op::Iota) return builder.integer(lane, {source.type.element});
  if (source.op == Op::Convert) return builder.convert(source.op, operand(0), source.type.element);
  if (source.op >= Op::Add && source.op <= Op::Select)
    return builder.apply(source.op, operand(0), operand(1), operand(2));
  return builder.extract(vector, lane);
}

/// The offset of each lane that is not masked off. Absent unless all that is constant.
std::optional<std::map<int, std::int64_t>> places_of(const Transfer& transfer) {
  std::map<int, std::int64_t> places;
  for (int lane = 0; lane < transfer.type.lanes; ++lane) {
    const auto is_on = transfer.mask ? lane_of(transfer.mask, lane).as_integer() : 1;
    if (is_on == 0) continue;
    const auto offset = lane_of(transfer.offset, lane).as_integer();
    if (!is_on || !offset) return {};
    places[lane] = *offset + (transfer.offset.lanes() == 1 ? lane : 0);
  }
  return places;
}

Value zero_of(Builder& builder, Element element) {
  return is_float(element) ? builder.real(0, {element}) : builder.integer(0, {element});
}

}  // namespace

void Cells::survey(const Transfer& transfer) {
  if (!is_possible_ || transfer.op == Op::Prefetch) return;
  const auto [element, lanes] = transfer.type;
  const auto places = places_of(transfer);
  is_possible_ = places && (cells_.empty() || element == element_) && element != Element::F16 &&
                 element != Element::Bool && std::has_single_bit<unsigned>(lanes);
  if (!is_possible_) return;
  element_ = element;
  for (const auto& [lane, offset] : *places) {
    cells_[offset].is_written |= transfer.op != Op::Load;
    // Code that never runs may name an element that is not there.
    is_possible_ = is_possible_ && offset >= 0 && offset < bytes_ / (bits_of(element) / 8);
  }
  is_possible_ = is_possible_ && cells_.size() <= kMostCells;
}

void Cells::open(Builder& builder, std::optional<int> buffer) {
  for (auto& [offset, cell] : cells_) {
    cell.variable =
        builder.variable(buffer ? builder.load(*buffer, {element_}, builder.integer(offset))
                                : zero_of(builder, element_));
  }
}

Value Cells::write(const Transfer& transfer) const {
  if (transfer.op == Op::Prefetch) return {};
  Builder& builder = *transfer.offset.builder;
  std::vector<Value> lanes(transfer.type.lanes, zero_of(builder, element_));
  const std::map<int, std::int64_t> places = places_of(transfer).value();
  for (const auto& [lane, offset] : places) {
    const Value variable = cells_.at(offset).variable;
    if (transfer.op == Op::Load) {
      lanes[lane] = builder.get(variable);
    } else {
      builder.set(variable, builder.extract(transfer.value, lane));
    }
  }
  return transfer.op == Op::Load ? builder.join(lanes) : Value{};
}

void Cells::close(Builder& builder, int buffer) const {
  for (const auto& [offset, cell] : cells_) {
    if (cell.is_written) builder.store(buffer, builder.integer(offset), builder.get(cell.variable));
  }
}

}  // namespace ricci::loop
