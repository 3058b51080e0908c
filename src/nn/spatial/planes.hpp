// The axes (batch, channels, spatial...) of an op's input, and their order in its formula.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nn/spatial/script.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn {

/// A formula's results and gradients are row-major. So it gets a channels-last input with the
/// channels as the last axis, and they stay there.
struct Planes {
  /// Refuses an input of another rank, or with an empty spatial axis.
  Planes(std::string_view op, const Tensor& input, int dims);
  /// For an op that has no such tensor yet. It fills in the rest.
  Planes(std::string_view op, int dims) : op(op), dims(dims) {}

  /// A view in the formula's order. With several groups, the channels become two axes.
  Tensor enter(const Tensor& x, std::int64_t groups = 1) const;
  /// Undoes `enter`.
  Tensor leave(const Tensor& y, std::int64_t groups = 1) const;

  /// "x[n,c,i0,i1]" or "x[n,i0,i1,c]".
  std::string access(std::string_view tensor, const Words& places,
                     std::string_view channels = "c") const;

  /// One value for each spatial axis, from one for all or one for each.
  template <typename T>
  std::vector<T> spread(std::string_view name, const std::vector<T>& values) const {
    if (values.size() == 1) return std::vector<T>(dims, values[0]);
    if (std::ssize(values) != dims) refuse_count(name, values.size());
    return values;
  }
  /// The same, where each must be at least `least`.
  Shape spread(std::string_view name, const Shape& values, std::int64_t least) const;

  /// "the height", for a message.
  std::string_view axis_name(int axis) const;

  /// A literal, since gradients keep copies of it.
  std::string_view op;
  int dims = 0;
  bool is_batched = true;
  bool is_channels_last = false;
  std::int64_t channels = 0;
  /// The sizes of the spatial axes.
  Shape lengths;

 private:
  [[noreturn]] void refuse_count(std::string_view name, std::size_t count) const;
  int channel_axis() const { return (is_batched ? 1 : 0) + (is_channels_last ? dims : 0); }
};

/// `a * b + c`. Refuses what overflows.
std::int64_t multiply_add(std::string_view op, std::int64_t a, std::int64_t b, std::int64_t c = 0);
std::int64_t product(std::string_view op, const Shape& sizes);

/// `shape` with `sizes` in place of its last `count`.
Shape with_last(Shape shape, int count, const Shape& sizes);

/// A view in which `axis` is (groups, rest), if there are several groups.
Tensor split_groups(const Tensor& x, int axis, std::int64_t groups);

}  // namespace ricci::nn
