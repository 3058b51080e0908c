#include "plan/codegen/rows/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {

int Draft::group_threads() const {
  const int most = std::min(target.is_tiny ? 8 : 256, target.group.threads);
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(most)));
}

std::int64_t ceil_to_power_of_two(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

Value Writer::lanes_from(Value first, int lanes) {
  return first + builder_.iota({first.element(), lanes});
}

Value Writer::task_among(std::int64_t count) {
  tasks_ = count;
  return convert(builder_.task(), draft_.index);
}

void Writer::for_each_item(std::int64_t count, std::int64_t elements,
                           const std::function<void(Value)>& body) {
  if (draft_.target.is_gpu()) {
    const int threads = draft_.group_threads();
    const Value item = task_among(divide_up(count, threads)) * threads + thread();
    return builder_.branch(item < size(count), [&] { body(item); });
  }
  const std::int64_t share = divide_up(draft_.target.l1_bytes / 2, elements);
  const Value each = size(share);
  const Value first = task_among(divide_up(count, share)) * each;
  repeat(first, min(first + each, size(count)), 1, body);
}

void Writer::repeat(Value begin, Value end, std::int64_t step,
                    const std::function<void(Value)>& body) {
  builder_.loop(begin, end, constant(step), body);
}

Value Writer::split_off(Value& number, std::int64_t base) {
  if (base == 1) return constant(0);
  const Value divisor = size(base);
  return std::exchange(number, number / divisor) % divisor;
}

Row Writer::find_row(const Dims& shape, Value number) {
  Row row(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    row[axis] = split_off(number, shape[axis]);
  }
  row.front() = number;
  return row;
}

Value Writer::times(Value position, std::int64_t stride) {
  return position * (stride >= -1 && stride <= 1 ? constant(stride) : size(stride));
}

Value Writer::offset_of(const Operand& operand, const Row& row, Value position) {
  Value offset = operand.offset == 0 ? constant(0) : size(operand.offset);
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    offset = offset + times(row[axis], operand.strides[axis]);
  }
  return offset + times(position, operand.step);
}

int Writer::buffer_of(int tensor) {
  auto known = std::ranges::find(buffers_, tensor);
  if (known == buffers_.end()) known = buffers_.insert(known, tensor);
  return static_cast<int>(known - buffers_.begin());
}

Value Writer::reversed(Value value) {
  if (!value || value.lanes() == 1) return value;
  std::vector<int> pattern(value.lanes());
  std::iota(pattern.rbegin(), pattern.rend(), 0);
  return builder_.shuffle(value, {}, pattern);
}

Value Writer::load(const Stretch& stretch, Value mask) {
  const auto& [tensor, offset, stride, lanes] = stretch;
  const int buffer = buffer_of(tensor);
  const loop::Type type = {stored_element(draft_.plan.tensors[tensor].dtype), lanes};
  if (lanes == 1 || stride == 1) return builder_.load(buffer, type, offset, mask);
  if (stride == -1) {
    return reversed(builder_.load(buffer, type, offset - (lanes - 1), reversed(mask)));
  }
  if (stride == 0) {
    const Value any = mask ? builder_.apply(loop::Op::Any, mask) : mask;
    return builder_.broadcast(builder_.load(buffer, {type.element}, offset, any), lanes);
  }
  return builder_.load(buffer, type, offset + times(lanes_from(constant(0), lanes), stride), mask);
}

void Writer::store(const Stretch& stretch, Value value, Value mask) {
  const auto& [tensor, offset, stride, lanes] = stretch;
  const int buffer = buffer_of(tensor);
  if (lanes == 1 || stride == 1) return builder_.store(buffer, offset, value, mask);
  if (stride == -1) {
    return builder_.store(buffer, offset - (lanes - 1), reversed(value), reversed(mask));
  }
  builder_.store(buffer, offset + times(lanes_from(constant(0), lanes), stride), value, mask);
}

std::int64_t Writer::reserve(Element element, std::int64_t count) {
  constexpr std::int64_t kLine = 64;
  const int bytes = bits_of(element) / 8;
  const std::int64_t offset = scratch_bytes_ / bytes;
  scratch_bytes_ += divide_up(count * bytes, kLine) * kLine;
  return offset;
}

void Writer::finish(int written, const std::string& job) {
  auto [kernel, parameters] = builder_.finish();
  if (draft_.target.is_gpu()) kernel.threads = draft_.group_threads();
  Plan& plan = draft_.plan;
  plan.steps.push_back({.code = std::move(kernel),
                        .buffers = buffers_,
                        .written = written,
                        .parameters = std::move(parameters),
                        .tasks = tasks_,
                        .scratch_bytes = scratch_bytes_});
  plan.description += fmt::format("kernel {}: {} task{}\n  {}\n", plan.steps.size(), tasks_,
                                  tasks_ == 1 ? "" : "s", job);
}

}  // namespace ricci::plan::rows
