// A convolution, and its transpose, whose scatter the compiler splits by phase into gathers:
//
//   y[n,o,i] := x[n,c,pad(2i+a-1)] * w[o,c,a] |> _ + bias[o]
//
//   padded[n,o,2i+a] := x[n,c,i] * w[c,o,a];  y[n,o,u] := padded[n,o,pad(u+1)] |> _ + bias[o]
#include "ricci/nn/convolution.hpp"

#include <algorithm>
#include <array>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/spatial/windows.hpp"
#include "ops/checks.hpp"

namespace ricci::nn::functional {
namespace {

struct Operands {
  const Tensor& input;
  const Tensor& weight;
  const std::optional<Tensor>& bias;
  std::int64_t groups;
  bool is_transposed;
};

void check_channels(const Planes& planes, const Operands& operands) {
  const auto& [input, weight, bias, groups, is_transposed] = operands;
  const std::string_view op = planes.op;
  const auto require_whole_groups = [&, groups = groups](std::int64_t count, const char* whose) {
    if (count % groups == 0) return;
    fail("{}: groups is {}, which does not divide the {} {} channels", op, groups, count, whose);
  };
  require_at_least(op, "groups", groups, 1);
  require_whole_groups(planes.channels, "input");
  const std::int64_t wanted =
      is_transposed ? weight.size(0) : multiply_add(op, weight.size(1), groups);
  if (planes.channels != wanted) {
    fail("{}: input has {} channels, but weight is for {}\n  their shapes are {} and {}{}", op,
         planes.channels, wanted, format_dims(input.shape()), format_dims(weight.shape()),
         groups > 1 ? fmt::format(", and groups is {}", groups) : "");
  }
  const std::int64_t made =
      is_transposed ? multiply_add(op, weight.size(1), groups) : weight.size(0);
  require_whole_groups(made, "output");
  require_shape(op, {"bias", bias}, {made}, "one for each output channel");
}

/// Checks the tensors against each other, and gives the windows without padding.
Windows windows_of(std::string_view op, int dims, const Operands& operands, const Sizes& stride,
                   const Sizes& dilation) {
  const auto& [input, weight, bias, groups, is_transposed] = operands;
  const Planes planes(op, input, dims);
  constexpr std::array kKernelAxes = {"length", "height, width", "depth, height, width"};
  const char* channels =
      is_transposed ? "in_channels, out_channels / groups" : "out_channels, in_channels / groups";
  if (weight.ndim() != dims + 2) {
    require_rank(op, {"weight", weight}, dims + 2, dims + 2,
                 fmt::format("({}, {})", channels, kKernelAxes.at(dims - 1)));
  }
  require_same_device(op, {{"input", input}, {"weight", weight}, {"bias", bias}});
  require_float(op, {{"input", input}, {"weight", weight}, {"bias", bias}});
  check_channels(planes, operands);
  const Shape kernel(weight.shape().begin() + 2, weight.shape().end());
  if (std::ranges::count(kernel, 0) > 0) {
    fail("{}: weight has shape {}, so the kernel is empty", op, format_dims(weight.shape()));
  }
  return {planes, kernel, stride.values(), dilation.values()};
}

/// "same" is what leaves one window for each `stride` elements.
void apply_padding(Windows& windows, const Padding& padding) {
  const std::string_view op = windows.planes.op;
  if (!padding.widths().empty() || padding.name().empty()) return windows.pad(padding.widths());
  if (padding.name() == "valid") return;
  if (padding.name() != "same") {
    fail("{}: there is no padding '{}'\n  give numbers, 'same' or 'valid'", op, padding.name());
  }
  for (Window& window : windows.axes) {
    const std::int64_t total = std::max<std::int64_t>(window.span(op) - window.stride, 0);
    window.padding = {total / 2, total - total / 2};
  }
}

std::string_view checked_edge(const Windows& windows, std::string_view mode) {
  const std::string_view edge = edge_for(windows.planes.op, mode, "zeros");
  for (const Window& window : windows.axes) {
    require_edge_fits(windows.planes.op, edge, window.length, window.padding);
  }
  return edge;
}

/// The parts of the text that depend on the operands, which it binds.
struct Terms {
  Terms(Script& script, const Planes& planes, const Operands& operands, bool is_flipped) {
    const auto& [input, weights, bias, groups, is_transposed] = operands;
    const std::string group = groups > 1 ? "g," : "";
    from = group + "c";
    to = group + "o";
    weight = fmt::format("{}[{}{},{}]", script.bind("w", split_groups(weights, 0, groups)), group,
                         is_transposed ? "c,o" : "o,c",
                         joined(numbered_run(is_flipped ? "end-a" : "a", planes.dims), ","));
    script.bind("x", planes.enter(input, groups));
    if (bias) script.bind("bias", split_groups(*bias, 0, groups));
    finish = bias ? fmt::format("_ + bias[{}]", to) : "_";
  }

  /// The subscripts of the input's channels and of the result's.
  std::string from;
  std::string to;
  std::string weight;
  std::string finish;
};

Tensor convolve(std::string_view op, int dims, const Tensor& input, const Tensor& weight,
                const std::optional<Tensor>& bias, const ConvOptions& options) {
  const Operands operands = {input, weight, bias, options.groups, false};
  Windows windows = windows_of(op, dims, operands, options.stride, options.dilation);
  const std::int64_t stride = std::ranges::max(windows.each(&Window::stride));
  if (options.padding.name() == "same" && stride > 1) {
    fail("{}: padding 'same' needs stride 1, but a stride is {}\n  give the padding in numbers", op,
         stride);
  }
  apply_padding(windows, options.padding);
  windows.count();
  const std::string_view edge = checked_edge(windows, options.padding_mode);

  const Planes& planes = windows.planes;
  Script script(op);
  const Terms terms(script, planes, operands, options.flip_kernel);
  const std::string text =
      fmt::format("{} := {} * {}{} {}", planes.access("y", numbered_run("i", dims), terms.to),
                  planes.access("x", windows.places(edge), terms.from), terms.weight,
                  bias ? " |> " + terms.finish : "", windows.ranges(script));
  return planes.leave(script.run(text), options.groups);
}

/// Turns the input's lengths into counts of windows, and finds the axes that hold so many.
void lay_out_result(Windows& windows, const ConvTransposeOptions& options) {
  const Planes& planes = windows.planes;
  const std::string_view op = planes.op;
  const Shape extra = planes.spread("output_padding", options.output_padding.values(), 0);
  for (int axis = 0; axis < planes.dims; ++axis) {
    Window& window = windows.axes[axis];
    if (extra[axis] >= std::max(window.stride, window.dilation)) {
      fail("{}: output_padding is {}, but must be less than the stride {} or the dilation {}", op,
           extra[axis], window.stride, window.dilation);
    }
    window.count = window.length;
    const std::int64_t last = options.padding.name() == "same"
                                  ? std::max(window.span(op), window.stride)
                                  : window.span(op);
    const std::int64_t padded =
        multiply_add(op, window.count - 1, window.stride, multiply_add(op, 1, last, extra[axis]));
    window.length = padded - multiply_add(op, 1, window.padding.before, window.padding.after);
    if (window.length < 1) {
      fail("{}: padding of {} and {} leaves nothing of the result, whose {} is {} without it", op,
           window.padding.before, window.padding.after, planes.axis_name(axis), padded);
    }
  }
}

Tensor convolve_transposed(std::string_view op, int dims, const Tensor& input, const Tensor& weight,
                           const std::optional<Tensor>& bias, const ConvTransposeOptions& options) {
  const Operands operands = {input, weight, bias, options.groups, true};
  Windows windows = windows_of(op, dims, operands, options.stride, options.dilation);
  apply_padding(windows, options.padding);
  lay_out_result(windows, options);
  const std::string_view edge = checked_edge(windows, options.padding_mode);

  const Planes& planes = windows.planes;
  Script script(op);
  const Terms terms(script, planes, operands, options.flip_kernel);
  const std::string text =
      fmt::format("{} := {} * {}; {}", planes.access("padded", windows.padded_places(), terms.to),
                  planes.access("x", numbered_run("i", dims), terms.from), terms.weight,
                  windows.crop(script, terms.to, terms.finish, edge));
  return planes.leave(script.run(text), options.groups);
}

}  // namespace

#define RICCI_DEFINE(dims)                                                                      \
  Tensor conv##dims##d(const Tensor& input, const Tensor& weight,                               \
                       const std::optional<Tensor>& bias, const ConvOptions& options) {         \
    return convolve("conv" #dims "d", dims, input, weight, bias, options);                      \
  }                                                                                             \
  Tensor conv_transpose##dims##d(const Tensor& input, const Tensor& weight,                     \
                                 const std::optional<Tensor>& bias,                             \
                                 const ConvTransposeOptions& options) {                         \
    return convolve_transposed("conv_transpose" #dims "d", dims, input, weight, bias, options); \
  }
RICCI_DEFINE(1)
RICCI_DEFINE(2)
RICCI_DEFINE(3)
#undef RICCI_DEFINE

}  // namespace ricci::nn::functional
