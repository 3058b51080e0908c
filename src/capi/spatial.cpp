// Convolution, pooling and sampling.
#include <array>

#include "capi/support.hpp"
#include "ricci/nn/convolution.hpp"
#include "ricci/nn/pooling.hpp"
#include "ricci/nn/resizing.hpp"

using namespace ricci;
using namespace ricci::capi;
namespace functional = ricci::nn::functional;

namespace {

constexpr int kMostSpatialAxes = 3;
using PerAxis = std::span<const std::int64_t, kMostSpatialAxes>;

void require_spatial(int axes, std::string_view whose) {
  if (axes < 1 || axes > kMostSpatialAxes) {
    refuse("{} has {} spatial axes, but there may be 1 to 3", whose, axes);
  }
}

Shape first_of(PerAxis values, int axes) { return {values.begin(), values.begin() + axes}; }

/// Each zero becomes its default.
Shape or_else(PerAxis values, Shape defaults) {
  for (std::size_t axis = 0; axis < defaults.size(); ++axis) {
    if (values[axis] != 0) defaults[axis] = values[axis];
  }
  return defaults;
}

/// Calls the one of `functions` that suits the weight.
template <typename Options, typename Function>
Tensor convolve(const std::array<Function, kMostSpatialAxes>& functions, const ricci_tensor* x,
                const ricci_tensor* weight, const ricci_tensor* bias,
                const ricci_conv_options* options) {
  const int axes = tensor_from(weight, "weight").ndim() - 2;
  require_spatial(axes, "weight");
  const ricci_conv_options given = read_struct(options, "options");
  constexpr std::array kModes = {"zeros", "reflect", "replicate", "circular"};
  if (given.padding_mode < 0 || given.padding_mode >= std::ssize(kModes)) {
    refuse("{} is no padding mode", given.padding_mode);
  }
  std::vector<PadWidth> widths(axes);
  for (int axis = 0; axis < axes; ++axis) {
    widths[axis] = {given.padding_before[axis], given.padding_after[axis]};
  }
  Options chosen;
  chosen.stride = or_else(given.stride, Shape(axes, 1));
  chosen.padding = widths;
  chosen.dilation = or_else(given.dilation, Shape(axes, 1));
  chosen.groups = given.groups != 0 ? given.groups : 1;
  chosen.padding_mode = kModes.at(given.padding_mode);
  chosen.flip_kernel = given.flip_kernel != 0;
  if constexpr (requires { chosen.output_padding; }) {
    chosen.output_padding = first_of(given.output_padding, axes);
  } else if (first_of(given.output_padding, axes) != Shape(axes, 0)) {
    refuse("only a transposed convolution has output_padding");
  }
  return functions.at(axes - 1)(tensor_from(x, "x"), weight->value, optional_from(bias), chosen);
}

template <typename Options, typename Function>
Tensor pool(const std::array<Function, kMostSpatialAxes>& functions, const ricci_tensor* x,
            int axes, const std::int64_t* window, const ricci_pool_options* options) {
  require_spatial(axes, "window");
  const Shape sizes = shape_from(window, axes, "window");
  const ricci_pool_options given = read_struct(options, "options");
  const Shape dilation = or_else(given.dilation, Shape(axes, 1));
  Options chosen;
  chosen.stride = or_else(given.stride, sizes);
  chosen.padding = first_of(given.padding, axes);
  chosen.ceil_mode = given.ceil_mode != 0;
  if constexpr (requires { chosen.dilation; }) {
    chosen.dilation = dilation;
  } else {
    if (dilation != Shape(axes, 1)) refuse("a mean has no dilation");
    chosen.count_include_pad = given.exclude_padding == 0;
  }
  return functions.at(axes - 1)(tensor_from(x, "x"), sizes, chosen);
}

}  // namespace

ricci_status ricci_conv(const ricci_tensor* x, const ricci_tensor* weight, const ricci_tensor* bias,
                        const ricci_conv_options* options, ricci_tensor** y) {
  constexpr std::array kByAxes = {functional::conv1d, functional::conv2d, functional::conv3d};
  return produce(__func__, y, [&] {
    return convolve<functional::ConvOptions>(kByAxes, x, weight, bias, options);
  });
}

ricci_status ricci_conv_transpose(const ricci_tensor* x, const ricci_tensor* weight,
                                  const ricci_tensor* bias, const ricci_conv_options* options,
                                  ricci_tensor** y) {
  constexpr std::array kByAxes = {functional::conv_transpose1d, functional::conv_transpose2d,
                                  functional::conv_transpose3d};
  return produce(__func__, y, [&] {
    return convolve<functional::ConvTransposeOptions>(kByAxes, x, weight, bias, options);
  });
}

ricci_status ricci_max_pool(const ricci_tensor* x, int32_t spatial_axes, const int64_t* window,
                            const ricci_pool_options* options, ricci_tensor** y) {
  constexpr std::array kByAxes = {functional::max_pool1d, functional::max_pool2d,
                                  functional::max_pool3d};
  return produce(__func__, y, [&] {
    return pool<functional::MaxPoolOptions>(kByAxes, x, spatial_axes, window, options);
  });
}

ricci_status ricci_avg_pool(const ricci_tensor* x, int32_t spatial_axes, const int64_t* window,
                            const ricci_pool_options* options, ricci_tensor** y) {
  constexpr std::array kByAxes = {functional::avg_pool1d, functional::avg_pool2d,
                                  functional::avg_pool3d};
  return produce(__func__, y, [&] {
    return pool<functional::AvgPoolOptions>(kByAxes, x, spatial_axes, window, options);
  });
}

ricci_status ricci_grid_sample(const ricci_tensor* x, const ricci_tensor* grid, const char* mode,
                               const char* padding_mode, int32_t align_corners, ricci_tensor** y) {
  return produce(__func__, y, [&] {
    functional::GridSampleOptions options = {.align_corners = align_corners != 0};
    if (mode != nullptr) options.mode = mode;
    if (padding_mode != nullptr) options.padding_mode = padding_mode;
    return functional::grid_sample(tensor_from(x, "x"), tensor_from(grid, "grid"), options);
  });
}
