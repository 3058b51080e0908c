#include "core/views.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <utility>

#include "core/axes.hpp"
#include "core/check.hpp"

namespace ricci::views {
namespace {

/// Leaves room to add sizes and small shifts to an origin.
constexpr std::int64_t kFarthestOrigin = std::int64_t{1} << 60;

struct Axis {
  std::int64_t size = 1;
  std::int64_t stride = 0;
  std::int64_t origin = 0;
};

Axis axis_of(const Layout& layout, int axis) {
  return {layout.shape[axis], layout.strides[axis], layout.origin[axis]};
}

void append(Layout& layout, Axis axis) {
  layout.shape.push_back(axis.size);
  layout.strides.push_back(axis.stride);
  layout.origin.push_back(axis.origin);
}

void replace(Layout& layout, int place, Axis axis) {
  layout.shape[place] = axis.size;
  layout.strides[place] = axis.stride;
  layout.origin[place] = axis.origin;
}

/// The start of a view of `layout`, to which axes are appended.
Layout without_axes(const Layout& layout) {
  Layout view{{}, {}, {}, layout.offset};
  for (Dims* dims : {&view.shape, &view.strides, &view.origin}) dims->reserve(layout.shape.size());
  return view;
}

Layout without_axes(const Layout& layout, AxisSet dropped) {
  Layout view = without_axes(layout);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (!dropped[axis]) append(view, axis_of(layout, axis));
  }
  return view;
}

/// `count` positions `step` apart. A step that is never taken may be too long to multiply.
Axis stepped(Axis axis, std::int64_t count, std::int64_t step) {
  return {count, count > 1 ? axis.stride * step : axis.stride};
}

/// Cuts `axis` down by Python's rules, and moves `offset` to its first position.
Axis cut(Axis axis, const Slice& slice, std::int64_t& offset) {
  if (slice.step == 0) fail("slice: the step must not be 0");
  if (!slice.start && !slice.stop && slice.step == 1) return axis;

  const bool forward = slice.step > 0;
  const std::int64_t lowest = forward ? 0 : -1;
  const std::int64_t highest = lowest + axis.size;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    if (!given) return otherwise;
    return std::clamp(*given < 0 ? *given + axis.size : *given, lowest, highest);
  };
  const std::int64_t start = bound(slice.start, forward ? lowest : highest);
  const std::int64_t stop = bound(slice.stop, forward ? highest : lowest);
  if (forward ? stop <= start : stop >= start) return {0, axis.stride};

  offset += start * axis.stride;
  const std::int64_t last = forward ? stop - 1 : stop + 1;
  return stepped(axis, (last - start) / slice.step + 1, slice.step);
}

std::int64_t offset_of_position(const Layout& layout, int axis, std::int64_t position) {
  const std::int64_t size = layout.shape[axis];
  if (position < -size || position >= size) {
    fail("index: position {} is out of range for axis {} of shape {}", position, axis,
         format_dims(layout.shape));
  }
  return (position < 0 ? position + size : position) * layout.strides[axis];
}

/// How many axes no selector addresses.
int axes_left_over(const Layout& layout, std::span<const Selector> selectors) {
  std::int64_t addressed = 0;
  std::int64_t ellipses = 0;
  for (const Selector& selector : selectors) {
    if (std::holds_alternative<Ellipsis>(selector)) {
      ++ellipses;
    } else if (!std::holds_alternative<NewAxis>(selector)) {
      ++addressed;
    }
  }
  if (ellipses > 1) fail("index: there may be one ellipsis, but there are {}", ellipses);
  if (addressed > layout.rank()) {
    fail("index: too many subscripts: {} for shape {}", addressed, format_dims(layout.shape));
  }
  return layout.rank() - static_cast<int>(addressed);
}

}  // namespace

Layout index(const Layout& layout, std::span<const Selector> selectors) {
  const int left_over = axes_left_over(layout, selectors);
  Layout view = without_axes(layout);
  int axis = 0;
  for (const Selector& selector : selectors) {
    if (const auto* position = std::get_if<std::int64_t>(&selector)) {
      view.offset += offset_of_position(layout, axis++, *position);
    } else if (const auto* range = std::get_if<Slice>(&selector)) {
      append(view, cut(axis_of(layout, axis++), *range, view.offset));
    } else if (std::holds_alternative<NewAxis>(selector)) {
      append(view, {});
    } else {
      for (int n = 0; n < left_over; ++n) append(view, axis_of(layout, axis++));
    }
  }
  while (axis < layout.rank()) append(view, axis_of(layout, axis++));
  require_valid_shape("index", view.shape);
  return view;
}

Layout slice(const Layout& layout, int axis, const Slice& slice) {
  const int place = resolve_axis("slice", axis, layout.shape);
  Layout view = layout;
  replace(view, place, cut(axis_of(layout, place), slice, view.offset));
  return view;
}

Layout flip(const Layout& layout, const Axes& axes) {
  const AxisSet flipped = resolve_axes("flip", axes, layout.shape);
  Layout view = layout;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (flipped[axis]) replace(view, axis, cut(axis_of(layout, axis), {.step = -1}, view.offset));
  }
  return view;
}

Layout permute(const Layout& layout, const std::vector<int>& axes) {
  if (resolve_axes("permute", axes, layout.shape).count() != layout.shape.size()) {
    fail("permute: the order ({}) must name every axis of shape {}", fmt::join(axes, ", "),
         format_dims(layout.shape));
  }
  Layout view = without_axes(layout);
  for (const int axis : axes) {
    append(view, axis_of(layout, resolve_axis("permute", axis, layout.shape)));
  }
  return view;
}

Layout transpose(const Layout& layout) {
  Layout view = without_axes(layout);
  for (int axis = layout.rank() - 1; axis >= 0; --axis) append(view, axis_of(layout, axis));
  return view;
}

Layout transpose(const Layout& layout, int first, int second) {
  first = resolve_axis("transpose", first, layout.shape);
  second = resolve_axis("transpose", second, layout.shape);
  Layout view = layout;
  replace(view, first, axis_of(layout, second));
  replace(view, second, axis_of(layout, first));
  return view;
}

Layout broadcast_to(const Layout& layout, const Dims& shape) {
  require_valid_shape("broadcast_to", shape);
  if (broadcast_shape(layout.shape, shape) != shape) {
    fail(
        "broadcast_to: shape {} does not broadcast to {}\n"
        "  counting from the last axis, each size must be the new one, or 1",
        format_dims(layout.shape), format_dims(shape));
  }
  Layout view = without_axes(layout);
  int axis = layout.rank() - static_cast<int>(shape.size());
  for (const std::int64_t size : shape) {
    const bool kept = axis >= 0 && layout.shape[axis] == size;
    append(view, kept ? axis_of(layout, axis) : Axis{size, 0});
    ++axis;
  }
  return view;
}

Layout squeeze(const Layout& layout, const Axes& axes) {
  AxisSet dropped = resolve_axes("squeeze", axes, layout.shape);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (!dropped[axis] || layout.shape[axis] == 1) continue;
    if (axes.listed()) {
      fail("squeeze: axis {} of shape {} does not have size 1", axis, format_dims(layout.shape));
    }
    dropped.reset(axis);
  }
  return without_axes(layout, dropped);
}

Layout without_axis(const Layout& layout, int axis) {
  return without_axes(layout, AxisSet().set(axis));
}

Layout unsqueeze(const Layout& layout, int axis) {
  const int place = resolve_new_axis("unsqueeze", axis, layout.shape);
  Layout view = without_axes(layout);
  for (int n = 0; n <= layout.rank(); ++n) {
    append(view, n == place ? Axis{} : axis_of(layout, n < place ? n : n - 1));
  }
  require_valid_shape("unsqueeze", view.shape);
  return view;
}

Layout diagonal(const Layout& layout, std::int64_t offset, int first, int second) {
  Layout view = without_axes(layout, resolve_axes("diagonal", {first, second}, layout.shape));
  Axis rows = axis_of(layout, resolve_axis("diagonal", first, layout.shape));
  Axis columns = axis_of(layout, resolve_axis("diagonal", second, layout.shape));
  rows = cut(rows, {.start = -std::clamp<std::int64_t>(offset, -rows.size, 0)}, view.offset);
  columns = cut(columns, {.start = std::max<std::int64_t>(offset, 0)}, view.offset);
  const std::int64_t count = std::min(rows.size, columns.size);
  if (count == 0) view.offset = layout.offset;
  append(view, {count, count > 1 ? rows.stride + columns.stride : 1});
  return view;
}

Layout windows(const Layout& layout, int axis, std::int64_t size, std::int64_t step) {
  const int place = resolve_axis("windows", axis, layout.shape);
  const Axis whole = axis_of(layout, place);
  if (step < 1) fail("windows: the step must be at least 1, but it is {}", step);
  if (size < 0 || size > whole.size) {
    fail("windows: a window of size {} does not fit axis {} of shape {}", size, place,
         format_dims(layout.shape));
  }
  std::int64_t count = 0;
  if (__builtin_add_overflow((whole.size - size) / step, 1, &count)) {
    fail("windows: the number of windows in shape {} overflows 64 bits", format_dims(layout.shape));
  }
  Layout view = layout;
  replace(view, place, stepped(whole, count, step));
  append(view, {size, whole.stride});
  require_valid_shape("windows", view.shape);
  return view;
}

Layout with_origin(const Layout& layout, const Dims& origin) {
  if (origin.size() != layout.shape.size()) {
    fail("with_origin: origin {} must have one number for each axis of shape {}",
         format_dims(origin), format_dims(layout.shape));
  }
  for (const std::int64_t first : origin) {
    if (first < -kFarthestOrigin || first > kFarthestOrigin) {
      fail("with_origin: origin {} is too far out: it must be within 2^60 of 0", first);
    }
  }
  return {layout.shape, layout.strides, origin, layout.offset};
}

Dims resolve_reshape(const Layout& layout, const Dims& shape) {
  if (std::count(shape.begin(), shape.end(), -1) > 1) {
    fail("reshape: only one size may be -1, but the new shape is {}", format_dims(shape));
  }
  Layout resolved{shape, {}, {}};
  const auto unknown = std::find(resolved.shape.begin(), resolved.shape.end(), -1);
  if (unknown != resolved.shape.end()) *unknown = 1;
  require_valid_shape("reshape", resolved.shape);
  if (unknown != resolved.shape.end()) {
    if (resolved.size() == 0) {
      fail("reshape: beside a size of 0, the -1 in {} could be anything", format_dims(shape));
    }
    *unknown = layout.size() / resolved.size();
  }
  if (resolved.size() != layout.size()) {
    fail("reshape: shape {} has {} elements, which do not fill shape {}", format_dims(layout.shape),
         layout.size(), format_dims(shape));
  }
  return std::move(resolved.shape);
}

std::optional<Layout> reshape(const Layout& layout, const Dims& shape) {
  Layout view = dense_layout(shape);
  view.offset = layout.offset;
  if (is_dense(layout)) return view;

  // From the back, new axes are split off a run of evenly spaced elements. Where the run does not
  // divide by the next new size, the next old axis has to continue it.
  Axis run;
  int next = layout.rank() - 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    while (run.size % shape[axis] != 0) {
      const Axis old = axis_of(layout, next--);
      if (old.size == 1) continue;
      if (run.size == 1) run.stride = old.stride;
      if (old.stride != run.stride * run.size) return std::nullopt;
      run.size *= old.size;
    }
    view.strides[axis] = run.stride;
    run = {run.size / shape[axis], run.stride * shape[axis]};
  }
  return view;
}

}  // namespace ricci::views
