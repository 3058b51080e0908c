#include "plan/cpu/emit/frame.hpp"

#include <algorithm>
#include <limits>

#include "core/check.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using loop::Element;

/// Rows start on a cache line, and not so many bytes apart that they compete for one cache set. A
/// few whole vectors need no padding, which would take up much of the cache.
std::int64_t padded_row(std::int64_t length, Element element, int vector_bytes) {
  constexpr std::int64_t kCriticalBytes = 1024;
  if (length <= kLargestConstant) return length;
  const std::int64_t bytes = bits_of(element) / 8;
  if (length * bytes % vector_bytes == 0 && length * bytes < 4 * kLineBytes) return length;
  const std::int64_t padded = round_up(length * bytes, kLineBytes);
  return (padded + (padded % kCriticalBytes == 0 ? kLineBytes : 0)) / bytes;
}

}  // namespace

const Place& Frame::place(int tensor) {
  if (const auto known = places_.find(tensor); known != places_.end()) return known->second;
  ensure(nest_.holder_of(tensor) < 0, "a held tensor is computed before it is read");
  const ir::TensorInfo& info = nest_.tensors[tensor];
  Place place{static_cast<int>(buffers_.size()), stored_element(info.dtype), builder().integer(0)};
  buffers_.push_back(info.buffer);
  for (const std::int64_t& stride : info.layout.strides) place.strides.push_back(number(stride));
  place.is_empty = info.layout.size() == 0;
  const Span span = span_of(info.layout);
  if (span.end - span.begin <= std::numeric_limits<std::int32_t>::max()) {
    place.offset_type = Element::I32;
  }
  return places_[tensor] = std::move(place);
}

void Frame::hold(const Stage& stage, const Box& box) {
  const ir::Access& target = stage.statement.target;
  Place place{.element = decoded_element(nest_.tensors[target.tensor].dtype), .is_decoded = true};
  place.strides.resize(target.subscripts.size(), builder().integer(0));
  Value origin = builder().integer(0);
  std::int64_t size = 1;
  // The width of a panel is that of a tile, whatever the size of the problem.
  std::int64_t largest_constant = kLargestConstant;
  for (auto axis = stage.axis_order.rbegin(); axis != stage.axis_order.rend(); ++axis) {
    const auto& terms = target.subscripts[*axis].affine.terms;
    if (terms.empty()) continue;
    const int index = terms[0].index;
    place.strides[*axis] =
        size <= largest_constant ? builder().integer(size) : builder().parameter(size);
    origin = origin + box[index].begin * place.strides[*axis];
    const bool is_innermost = axis == stage.axis_order.rbegin();
    size *= is_innermost
                ? padded_row(stage.extents[index], place.element, builder().target().vector_bytes)
                : stage.extents[index];
    if (is_innermost && stage.level == Level::Panel) largest_constant = size;
  }
  place.is_empty = size == 0;
  place.offset = reserve(size, place.element) - origin;
  places_[target.tensor] = std::move(place);
}

void Frame::find_panel(const Stage& pack, const Box& box) {
  const Place all = place(pack.panels);
  const std::vector<int>& order = pack.axis_order;
  const std::int64_t width = nest_.tensors[pack.panels].layout.shape.back();
  Place panel = all;
  panel.strides.resize(order.size());
  for (std::size_t n = 0; n < order.size(); ++n)
    panel.strides[order[n]] = n + 2 == order.size() ? builder().integer(width) : all.strides[n + 1];
  const Value first = box[order.back()].begin;
  panel.offset = (first + (width - 1)) / width * all.strides[0] - first;
  places_[pack.statement.target.tensor] = std::move(panel);
}

Value Frame::reserve(std::int64_t count, Element element) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 44;
  if (count > kMostElements) fail("the formula needs more scratch memory than any machine has");
  const std::int64_t bytes = std::max(bits_of(element) / 8, 1);
  const std::int64_t start = scratch_bytes_;
  scratch_bytes_ += round_up(count * bytes, kLineBytes);
  return start == 0 ? builder().integer(0) : builder().parameter(start / bytes);
}

}  // namespace ricci::plan
