#include "nn/spatial/planes.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "ops/checks.hpp"

namespace ricci::nn {
namespace {

/// Whether the channels are closer together in memory than the elements of any spatial axis.
bool has_channels_last(const Tensor& x, int channel_axis) {
  const std::int64_t step = std::abs(x.strides()[channel_axis]);
  bool is_closest = false;
  for (int axis = channel_axis + 1; axis < x.ndim(); ++axis) {
    if (x.size(axis) == 1) continue;
    if (std::abs(x.strides()[axis]) <= step) return false;
    is_closest = true;
  }
  return is_closest && step > 0 && x.size(channel_axis) > 1;
}

Tensor move_axis(const Tensor& x, int from, int to) {
  std::vector<int> order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return x.permute(order);
}

}  // namespace

Planes::Planes(std::string_view op, const Tensor& input, int dims) : Planes(op, dims) {
  constexpr std::array kAxes = {"([batch,] channels, length)", "([batch,] channels, height, width)",
                                "([batch,] channels, depth, height, width)"};
  require_rank(op, {"input", input}, dims + 1, dims + 2, kAxes.at(dims - 1));
  is_batched = input.ndim() == dims + 2;
  channels = input.size(channel_axis());
  is_channels_last = has_channels_last(input, channel_axis());
  lengths.assign(input.shape().end() - dims, input.shape().end());
  if (std::ranges::count(lengths, 0) > 0) {
    fail("{}: input has shape {}, but only its batch and its channels may be empty", op,
         format_dims(input.shape()));
  }
}

Tensor Planes::enter(const Tensor& x, std::int64_t groups) const {
  const int last = channel_axis();
  return split_groups(is_channels_last ? move_axis(x, last - dims, last) : x, last, groups);
}

Tensor Planes::leave(const Tensor& y, std::int64_t groups) const {
  const int axis = channel_axis();
  Tensor whole = y;
  if (groups > 1) {
    Shape shape = y.shape();
    shape.erase(shape.begin() + axis);
    shape[axis] *= groups;
    whole = y.reshape(shape);
  }
  return is_channels_last ? move_axis(whole, axis, axis - dims) : whole;
}

std::string Planes::access(std::string_view tensor, const Words& places,
                           std::string_view channels) const {
  Words all = places;
  all.emplace(is_channels_last ? all.end() : all.begin(), channels);
  if (is_batched) all.emplace(all.begin(), "n");
  return ops::access(tensor, all);
}

Shape Planes::spread(std::string_view name, const Shape& values, std::int64_t least) const {
  for (const std::int64_t value : values) require_at_least(op, name, value, least);
  return spread(name, values);
}

std::string_view Planes::axis_name(int axis) const {
  constexpr std::array kNames = {"depth", "height", "width"};
  return dims == 1 ? "length" : kNames.at(3 - dims + axis);
}

void Planes::refuse_count(std::string_view name, std::size_t count) const {
  fail("{}: {} has {} values, but the input has {} spatial {}\n  give one{}", op, name, count, dims,
       dims == 1 ? "axis" : "axes", dims == 1 ? "" : " for each, or one for all");
}

std::int64_t multiply_add(std::string_view op, std::int64_t a, std::int64_t b, std::int64_t c) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)) {
    fail("{}: the arguments are too large: a size that follows from them overflows 64 bits", op);
  }
  return result;
}

std::int64_t product(std::string_view op, const Shape& sizes) {
  std::int64_t result = 1;
  for (const std::int64_t size : sizes) result = multiply_add(op, result, size);
  return result;
}

Shape with_last(Shape shape, int count, const Shape& sizes) {
  shape.erase(shape.end() - count, shape.end());
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

Tensor split_groups(const Tensor& x, int axis, std::int64_t groups) {
  if (groups == 1) return x;
  Shape shape = x.shape();
  shape[axis] /= groups;
  shape.insert(shape.begin() + axis, groups);
  return x.reshape(shape);
}

}  // namespace ricci::nn
