// Padding as a read through an edge:
//
//   y[i0,i1] := x[i0,reflect(i1-before1)] (i1 in 0:size1)
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <deque>
#include <string>

#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "core/number.hpp"
#include "ops/subscripts.hpp"
#include "ricci/arrange.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

/// The notation's name for one of NumPy's modes.
std::string_view wrapper_for(std::string_view mode) {
  if (mode == "constant") return "pad";
  if (mode == "edge" || mode == "symmetric") return "clamp";
  if (mode == "wrap") return "mod";
  if (mode == "reflect") return "reflect";
  fail("pad: there is no mode '{}'\n  the modes are constant, edge, wrap, reflect and symmetric",
       mode);
}

std::int64_t padded_size(const Tensor& x, int axis, PadWidth width, std::string_view mode) {
  if (width.before < 0 || width.after < 0) {
    fail("pad: the widths ({}, {}) of axis {} must not be negative\n  to crop, take a slice",
         width.before, width.after, axis);
  }
  std::int64_t size = x.size(axis);
  if (__builtin_add_overflow(size, width.before, &size) ||
      __builtin_add_overflow(size, width.after, &size)) {
    fail("pad: the result is too large: the size of axis {} overflows 64 bits", axis);
  }
  if (x.size(axis) == 0 && size > 0 && mode != "constant") {
    fail("pad: axis {} of shape {} is empty, so mode '{}' has nothing to repeat", axis,
         format_dims(x.shape()), mode);
  }
  return size;
}

/// Whether the last axis is unpadded and too short for a vector, as an image's colours are, and
/// so should be padded as one with the axis before. That form would fuse with nothing.
bool has_short_pixels(const Tensor& x, const std::vector<PadWidth>& widths) {
  constexpr std::int64_t kShort = 16;
  return !capture::is_tracing() && widths.size() > 1 && widths.back().before == 0 &&
         widths.back().after == 0 && x.size(-1) < kShort && x.size() > 0 && x.is_contiguous();
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, std::string_view mode,
           Number value) {
  const std::string_view wrapper = wrapper_for(mode);
  if (widths.size() != 1 && widths.size() != x.shape().size()) {
    fail("pad: {} pairs of widths were given for shape {}\n  give one per axis, or one for all",
         widths.size(), format_dims(x.shape()));
  }
  if (mode == "constant" && has_short_pixels(x, widths)) {
    const std::int64_t channels = x.size(-1);
    Shape shape = x.shape();
    for (int axis = 0; axis < x.ndim(); ++axis)
      shape[axis] = padded_size(x, axis, widths[axis], mode);
    require_valid_shape("pad", shape);
    std::vector<PadWidth> merged(widths.begin(), widths.end() - 1);
    merged.back() = {merged.back().before * channels, merged.back().after * channels};
    return pad(flatten(x, -2, -1), merged, mode, value).reshape(shape);
  }
  ops::Subscripts target;
  ops::Subscripts source;
  std::vector<std::string> ranges;
  std::deque<std::string> names;
  std::vector<Argument> arguments = {{"x", x}};
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const PadWidth width = widths[widths.size() == 1 ? 0 : axis];
    const std::int64_t size = padded_size(x, axis, width, mode);
    const std::string& index = target.emplace_back(ops::index_name(axis));
    if (size == x.size(axis)) {
      source.push_back(index);
      continue;
    }
    std::string position = fmt::format("{}-before{}", index, axis);
    if (mode == "symmetric") {
      position = fmt::format("min(({0}) % {1}, (-1 - ({0})) % {1})", position,
                             fmt::format("(2 * size(x, {}))", axis));
    }
    source.push_back(fmt::format("{}({})", wrapper, position));
    ranges.push_back(fmt::format("{} in 0:size{}", index, axis));
    arguments.push_back({names.emplace_back(fmt::format("before{}", axis)), width.before});
    arguments.push_back({names.emplace_back(fmt::format("size{}", axis)), size});
  }

  std::string text = fmt::format("{} := {}", ops::access("y", target), ops::access("x", source));
  if (!ranges.empty()) text += fmt::format(" ({})", fmt::join(ranges, ", "));
  if (!ranges.empty() && mode == "constant") {
    require_holds("pad", x.dtype(), value);
    text += " pad=value";
    arguments.push_back({"value", to_operand(cast_number(value, x.dtype()))});
  }
  return run_op("pad", text, arguments);
}

}  // namespace ricci
