// Arguments that have a value for each spatial axis.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "ricci/ops.hpp"

namespace ricci::nn::functional {

/// One value for all spatial axes, as in `2`, or one for each, as in `{2, 1}`. With no value, the
/// argument counts as not given.
template <typename T>
class PerAxis {
 public:
  PerAxis() = default;
  template <std::convertible_to<T> Value>
  PerAxis(Value all) : values_(1, static_cast<T>(all)) {}
  PerAxis(std::initializer_list<T> each) : values_(each) {}
  PerAxis(std::vector<T> each) : values_(std::move(each)) {}

  const std::vector<T>& values() const { return values_; }

 private:
  std::vector<T> values_;
};

using Sizes = PerAxis<std::int64_t>;

/// A convolution's padding: `1`, `{1, 2}` for two axes, `{{1, 0}, {2, 3}}` for the two ends of
/// each, `"same"` or `"valid"`.
class Padding {
 public:
  Padding() = default;
  template <std::integral Width>
  Padding(Width all) : Padding(Shape(1, all)) {}
  Padding(std::initializer_list<std::int64_t> each) : Padding(Shape(each)) {}
  Padding(const Shape& each) : widths_() {
    for (const std::int64_t width : each) widths_.push_back({width, width});
  }
  Padding(std::initializer_list<PadWidth> each) : widths_(each) {}
  Padding(std::vector<PadWidth> each) : widths_(std::move(each)) {}
  Padding(const char* name) : Padding(std::string(name)) {}
  Padding(std::string name) : widths_(), name_(std::move(name)) {}

  /// Empty where it has a name.
  const std::vector<PadWidth>& widths() const { return widths_; }
  const std::string& name() const { return name_; }

 private:
  std::vector<PadWidth> widths_ = std::vector<PadWidth>(1);
  std::string name_;
};

}  // namespace ricci::nn::functional
