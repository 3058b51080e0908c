#include "plan/gpu/emit/group_frame.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "plan/loop/fold.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::gpu {
namespace {

using loop::Element;

/// Leaves room for a tile that hangs over the end, and for twice the size of a reflected axis.
constexpr double kShort = 0x1p30 - 0x1p20;

double magnitude(std::int64_t value) { return std::abs(static_cast<double>(value)); }

bool is_short(const Nest& nest, const ir::Statement& statement, const ir::Access& access) {
  const Layout& layout = nest.tensors[access.tensor].layout;
  const int holder = nest.holder_of(access.tensor);
  const bool is_stored = holder < 0 || nest.stages[holder].is_stored;
  double furthest = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const ir::Affine& affine = access.subscripts[axis].affine;
    double position = magnitude(affine.constant);
    for (const auto& [index, coefficient] : affine.terms) {
      position += magnitude(coefficient) * magnitude(statement.indices[index].extent - 1);
    }
    if (std::max(position, magnitude(layout.shape[axis])) >= kShort) return false;
    if (is_stored)
      furthest +=
          magnitude(layout.strides[axis]) * std::max(position, magnitude(layout.shape[axis] - 1));
  }
  return furthest < kShort;
}

bool is_short(const Nest& nest, const ir::Statement& statement) {
  const auto is_short_index = [](const ir::Index& index) {
    return magnitude(index.extent) < kShort;
  };
  const auto is_short_read = [&](const ir::ExprPtr& read) {
    return is_short(nest, statement, read->access);
  };
  return std::ranges::all_of(statement.indices, is_short_index) &&
         is_short(nest, statement, statement.target) &&
         std::ranges::all_of(reads_of(statement), is_short_read);
}

bool is_short(const Nest& nest) {
  const ir::Statement& root = nest.stages[0].statement;
  return count_points(root, kept_indices(root)) < 2 * kShort &&
         std::ranges::all_of(
             nest.stages, [&](const Stage& each) { return is_short(nest, each.statement); }) &&
         std::ranges::all_of(
             nest.riders, [&](const auto& each) { return is_short(nest, each); }) &&
         (!nest.running || is_short(nest, nest.running->weighting));
}

}  // namespace

Frame::Frame(const Nest& nest, const Target& target)
    : Arguments(target), nest_(nest), index_type_(is_short(nest) ? Element::I32 : Element::I64) {}

Value Frame::constant(std::int64_t value) { return builder().integer(value, {index_type_}); }

Value Frame::size(const std::int64_t& source, int unit) {
  return magnitude(source) <= kLargestConstant ? constant(source) : variable_size(source, unit);
}

Value Frame::variable_size(const std::int64_t& source, int unit) {
  if (source % unit != 0) unit = 1;
  Value& count = multiples_[{&source, unit}];
  if (!count) count = builder().parameter(source / unit);
  return convert(count, index_type_) * unit;
}

Value Frame::thread() { return convert(builder().thread(), index_type_); }

Value Frame::extent(const Stage& stage, int index) {
  const std::int64_t& extent = stage.statement.indices[index].extent;
  const Spread& spread = stage.schedule.spreads[index];
  const bool is_kept = ir::contains(kept_indices(stage.statement), index);
  int unit = even_part(spread.run);
  if (!is_kept && extent % spread.span() == 0) unit = even_part(static_cast<int>(spread.span()));
  return !is_kept && extent <= spread.span() ? size(extent, unit) : variable_size(extent, unit);
}

int Frame::buffer_of(int tensor) {
  auto known = std::ranges::find(tensors_, tensor);
  if (known == tensors_.end()) known = tensors_.insert(known, tensor);
  return static_cast<int>(known - tensors_.begin());
}

Value Frame::stride(int tensor, int axis, int unit) {
  const std::int64_t& stride = nest_.tensors[tensor].layout.strides[axis];
  // Kernels are slow to compile here, and a constant stride saves little.
  return magnitude(stride) <= 1 ? constant(stride) : variable_size(stride, unit);
}

const Held& Frame::hold(int stage, std::vector<Value> begins, Value slot) {
  const auto [held, is_new] = held_.try_emplace(stage);
  if (is_new) {
    const Stage& own = nest_.stages[stage];
    const auto elements = static_cast<int>(own.elements) * (is_prefetched(nest_, stage) ? 2 : 1);
    held->second.buffer = builder().shared_array(held_element(nest_, own), elements);
  }
  held->second.begins = std::move(begins);
  held->second.slot = slot ? slot * nest_.stages[stage].elements : constant(0);
  return held->second;
}

void Frame::store_held(int stage, Value offset, Value value, Value mask) {
  const Stage& own = nest_.stages[stage];
  const DType dtype = nest_.tensors[own.statement.target.tensor].dtype;
  value = own.is_packed ? encode(value, dtype)
                        : convert(emit_cast(value, dtype), decoded_element(dtype));
  builder().store(held(stage).buffer, offset, value, mask);
}

Value lies_below(Value position, Value size) {
  const auto [base, shift] = loop::split(position);
  if (!base) return less_unsigned(position, size);
  const int bits = std::min(base.builder->zero_bits(base), base.builder->zero_bits(size));
  return less_unsigned(base + (shift >> bits << bits), size);
}

Value take_digit(Value& number, std::int64_t base) {
  const auto bits = static_cast<std::uint64_t>(base);
  // A compiler cannot always tell that it is not negative.
  if (!std::has_single_bit(bits)) return std::exchange(number, number / base) % base;
  return std::exchange(number, number >> std::countr_zero(bits)) & (base - 1);
}

}  // namespace ricci::plan::gpu
