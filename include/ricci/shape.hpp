// The vocabulary of shapes, axes and indexing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace ricci {

/// One number per axis: sizes, strides or origins.
using Shape = std::vector<std::int64_t>;

/// One axis, several, or by default all of them. A negative axis counts from the end.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : listed_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : listed_(axes) {}
  Axes(std::vector<int> axes) : listed_(std::move(axes)) {}

  /// Has no value where all axes are meant.
  const std::optional<std::vector<int>>& listed() const { return listed_; }

 private:
  std::optional<std::vector<int>> listed_;
};

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// Python's `None`: a new axis of size 1.
struct NewAxis {};

/// Python's `...`: all the axes that the other selectors leave over.
struct Ellipsis {};

/// What `Tensor::index` takes for an axis. An integer picks one position and drops the axis.
using Selector = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

}  // namespace ricci
