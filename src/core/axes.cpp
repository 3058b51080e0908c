#include "core/axes.hpp"

#include "core/check.hpp"

namespace ricci {
namespace {

int resolve_among(std::string_view op, int axis, int count, const Dims& shape) {
  if (count == 0) fail("{}: axis {} is out of range for shape (), which has no axes", op, axis);
  if (axis < -count || axis >= count) {
    fail("{}: axis {} is out of range for shape {}\n  it must be from {} to {}", op, axis,
         format_dims(shape), -count, count - 1);
  }
  return axis < 0 ? axis + count : axis;
}

}  // namespace

int resolve_axis(std::string_view op, int axis, const Dims& shape) {
  return resolve_among(op, axis, static_cast<int>(shape.size()), shape);
}

int resolve_new_axis(std::string_view op, int axis, const Dims& shape) {
  return resolve_among(op, axis, static_cast<int>(shape.size()) + 1, shape);
}

AxisSet resolve_axes(std::string_view op, const Axes& axes, const Dims& shape) {
  const auto& listed = axes.listed();
  if (!listed) return {(1U << shape.size()) - 1};
  AxisSet chosen;
  for (const int given : *listed) {
    const int axis = resolve_axis(op, given, shape);
    if (chosen[axis]) fail("{}: axis {} of shape {} is given twice", op, axis, format_dims(shape));
    chosen.set(axis);
  }
  return chosen;
}

std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  auto met = shape.rbegin();
  for (auto extent = shorter.rbegin(); extent != shorter.rend(); ++extent, ++met) {
    if (*met == 1) *met = *extent;
    if (*extent != 1 && *extent != *met) return std::nullopt;
  }
  return shape;
}

}  // namespace ricci
