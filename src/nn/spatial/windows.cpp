#include "nn/spatial/windows.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "ops/checks.hpp"

namespace ricci::nn {
namespace {

std::string padded_place(const Window& window, int axis) {
  return fmt::format("{1}*i{0} + {2}*a{0}", axis, window.stride, window.dilation);
}

std::string place(const Window& window, int axis) {
  return fmt::format("{} - {}", padded_place(window, axis), window.padding.before);
}

}  // namespace

std::int64_t Window::overhang() const {
  return (count - 1) * stride - padding.before - length + dilation * (size - 1) + 1;
}

Windows::Windows(const Planes& planes, const Shape& size, const Shape& stride,
                 const Shape& dilation)
    : planes(planes) {
  const Shape sizes = planes.spread("kernel_size", size, 1);
  const Shape strides = planes.spread("stride", stride, 1);
  const Shape dilations = planes.spread("dilation", dilation, 1);
  for (int axis = 0; axis < planes.dims; ++axis) {
    axes.push_back({planes.lengths[axis], sizes[axis], strides[axis], dilations[axis]});
  }
}

void Windows::pad(const std::vector<PadWidth>& padding) {
  const std::vector<PadWidth> widths = planes.spread("padding", padding);
  for (int axis = 0; axis < planes.dims; ++axis) {
    require_at_least(planes.op, "padding", std::min(widths[axis].before, widths[axis].after), 0);
    axes[axis].padding = widths[axis];
  }
}

void Windows::pad(const Shape& padding) {
  std::vector<PadWidth> widths;
  for (const std::int64_t width : padding) widths.push_back({width, width});
  pad(widths);
}

void Windows::count(bool ceil_mode) {
  const std::string_view op = planes.op;
  for (int axis = 0; axis < planes.dims; ++axis) {
    Window& window = axes[axis];
    const std::int64_t end = multiply_add(op, 1, window.length, window.padding.before);
    const std::int64_t padded = multiply_add(op, 1, end, window.padding.after);
    const std::int64_t room =
        multiply_add(op, 1, padded, ceil_mode ? window.stride - 1 : 0) - window.span(op);
    if (room < 0) {
      fail(
          "{}: the kernel is larger than the padded input\n"
          "  along the {} it spans {} elements, but the input has {}, and {} with padding",
          op, planes.axis_name(axis), window.span(op), window.length, padded);
    }
    window.count = room / window.stride + 1;
    if (ceil_mode && (window.count - 1) * window.stride >= end) --window.count;
  }
}

Shape Windows::each(std::int64_t Window::* member) const {
  Shape values;
  for (const Window& window : axes) values.push_back(window.*member);
  return values;
}

Words Windows::places(std::string_view edge) const {
  Words words;
  for (int axis = 0; axis < planes.dims; ++axis) {
    const bool is_inside = axes[axis].padding.before == 0 && axes[axis].overhang() <= 0;
    words.push_back(fmt::format("{}({})", is_inside ? "" : edge, place(axes[axis], axis)));
  }
  return words;
}

Words Windows::conditions(Script& script) const {
  Words words;
  for (int axis = 0; axis < planes.dims; ++axis) {
    const Window& window = axes[axis];
    if (window.padding.before > 0) words.push_back(place(window, axis) + " >= 0");
    if (window.overhang() > 0) {
      words.push_back(place(window, axis) + " < " +
                      script.bind(numbered("length", axis), window.length));
    }
  }
  return words;
}

std::string Windows::ranges(Script& script) const {
  Words words;
  for (int axis = 0; axis < planes.dims; ++axis) {
    words.push_back(fmt::format("i{0} in 0:{1}, a{0} in 0:{2}", axis,
                                script.bind(numbered("count", axis), axes[axis].count),
                                script.bind(numbered("width", axis), axes[axis].size)));
  }
  return fmt::format("({})", joined(words, ", "));
}

Words Windows::padded_places() const {
  Words words;
  for (int axis = 0; axis < planes.dims; ++axis) words.push_back(padded_place(axes[axis], axis));
  return words;
}

std::string Windows::crop(Script& script, std::string_view channels, std::string_view finish,
                          std::string_view edge) const {
  const Words indices = numbered_run("u", planes.dims);
  Words inner;
  Words folded;
  Words outside;
  Words ranges;
  for (int axis = 0; axis < planes.dims; ++axis) {
    const std::string& u = indices[axis];
    const std::string& length = script.bind(numbered("length", axis), axes[axis].length);
    const std::int64_t before = axes[axis].padding.before;
    inner.push_back(fmt::format("pad({} + {})", u, before));
    folded.push_back(fmt::format("{}({} - {})", edge, u, before));
    outside.push_back(fmt::format("{0} < {1} || {0} >= {2} + {1}", u, before, length));
    ranges.push_back(fmt::format("{} in 0:{}", u, length));
  }
  const std::string interior =
      fmt::format("{} := {} |> {} ({})", planes.access("y", indices, channels),
                  planes.access("padded", inner, channels), finish, joined(ranges, ", "));
  if (edge == "pad") return interior;
  return fmt::format("{}; {} += {} if {}", interior, planes.access("y", folded, channels),
                     planes.access("padded", indices, channels), joined(outside, " || "));
}

std::string_view edge_for(std::string_view op, std::string_view mode, std::string_view zeros) {
  if (mode == zeros) return "pad";
  if (mode == "reflect") return "reflect";
  if (mode == "replicate") return "clamp";
  if (mode == "circular") return "mod";
  fail("{}: there is no padding mode '{}'\n  the modes are {}, reflect, replicate and circular", op,
       mode, zeros);
}

void require_edge_fits(std::string_view op, std::string_view edge, std::int64_t length,
                       PadWidth padding) {
  const std::int64_t width = std::max(padding.before, padding.after);
  if (edge == "pad" || width <= 0) return;
  if (length == 0) fail("{}: an axis to pad is empty, so there is nothing to repeat", op);
  const std::int64_t most = edge == "reflect" ? length - 1 : length;
  if (edge == "clamp" || width <= most) return;
  fail("{}: {} padding of an axis of size {} must be at most {}, but is {}", op,
       edge == "mod" ? "circular" : edge, length, most, width);
}

}  // namespace ricci::nn
