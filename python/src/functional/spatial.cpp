// Convolutions, pooling and resizing.

#include "define.hpp"
#include "operands.hpp"
#include "per_axis.hpp"

namespace ricci::python {
namespace {

namespace ops = nn::functional;

/// A number, or a tensor that holds one.
Number to_element(nb::handle value) {
  const Tensor* tensor = tensor_in(value);
  return tensor != nullptr && !is_traced(*tensor) ? to_number(value.attr("item")())
                                                  : to_number(value);
}

nb::object to_pair(const ops::Maxima& maxima) {
  return nb::make_tuple(to_python(maxima.values), to_python(maxima.indices));
}

void bind_convolution(nb::module_& module, const char* name, auto* convolve) {
  module.def(
      name,
      [=](nb::handle input, nb::handle weight, nb::handle bias, const Sizes& stride,
          const Padding& padding, const Sizes& dilation, Int64 groups, std::string_view mode,
          Flag flip_kernel) {
        const Operands in = {input, weight, bias};
        const WithoutGil released;
        return convolve(
            in[0], in[1], in.optional(2),
            {stride.value, padding.value, dilation.value, groups, std::string(mode), flip_kernel});
      },
      "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1, nb::kw_only(), "padding_mode"_a = "zeros",
      "flip_kernel"_a = false,
      "Convolves with `weight`, which is (out_channels, in_channels / groups, kernel...).\n"
      "`padding` may also be 'same', 'valid', or a pair (before, after) for each axis.");
}

void bind_transposed(nb::module_& module, const char* name, auto* convolve) {
  module.def(
      name,
      [=](nb::handle input, nb::handle weight, nb::handle bias, const Sizes& stride,
          const Padding& padding, const Sizes& output_padding, Int64 groups, const Sizes& dilation,
          std::string_view mode, Flag flip_kernel) {
        const Operands in = {input, weight, bias};
        const WithoutGil released;
        return convolve(in[0], in[1], in.optional(2),
                        {stride.value, padding.value, output_padding.value, groups, dilation.value,
                         std::string(mode), flip_kernel});
      },
      "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "output_padding"_a = 0, "groups"_a = 1, "dilation"_a = 1, nb::kw_only(),
      "padding_mode"_a = "zeros", "flip_kernel"_a = false,
      "The transpose of a convolution. `weight` is (in_channels, out_channels / groups, "
      "kernel...).");
}

void bind_max_pool(nb::module_& module, const std::string& name, auto* pool, auto* with_indices) {
  for (const bool has_indices : {false, true}) {
    const auto call = [=](const TensorLike& input, const Sizes& kernel_size,
                          const SizesOrNone& stride, const Sizes& padding, const Sizes& dilation,
                          Flag ceil_mode, Flag return_indices) {
      const ops::MaxPoolOptions options = {stride.value, padding.value, dilation.value, ceil_mode};
      if (has_indices || return_indices.value) {
        return to_pair(
            without_gil([&] { return with_indices(input, kernel_size.value, options); }));
      }
      return to_python(without_gil([&] { return pool(input, kernel_size.value, options); }));
    };
    module.def(
        (has_indices ? name + "_with_indices" : name).c_str(), call, "input"_a, "kernel_size"_a,
        "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1, "ceil_mode"_a = false,
        "return_indices"_a = false,
        "The maximum of each window. Its index is its row-major place in the input's plane.");
  }
}

void bind_adaptive_max_pool(nb::module_& module, const std::string& name, auto* pool,
                            auto* with_indices) {
  for (const bool has_indices : {false, true}) {
    const auto call = [=](const TensorLike& input, const OutputSize& size, Flag return_indices) {
      if (has_indices || return_indices.value) {
        return to_pair(without_gil([&] { return with_indices(input, size.value); }));
      }
      return to_python(without_gil([&] { return pool(input, size.value); }));
    };
    module.def((has_indices ? name + "_with_indices" : name).c_str(), call, "input"_a,
               "output_size"_a, "return_indices"_a = false,
               "The maxima of as many windows as `output_size` says.");
  }
}

void bind_avg_pool(nb::module_& module, const char* name, auto* pool) {
  module.def(
      name,
      [=](const TensorLike& input, const Sizes& kernel_size, const SizesOrNone& stride,
          const Sizes& padding, Flag ceil_mode, Flag count_include_pad,
          Optional<std::int64_t, to_int64> divisor) {
        return pool(input, kernel_size.value,
                    {stride.value, padding.value, ceil_mode, count_include_pad, divisor.value});
      },
      "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false,
      "count_include_pad"_a = true, "divisor_override"_a = nb::none(), ReleasesGil(),
      "The mean of each window.");
}

void bind_lp_pool(nb::module_& module, const char* name, auto* pool) {
  module.def(
      name,
      [=](const TensorLike& input, Real norm_type, const Sizes& kernel_size,
          const SizesOrNone& stride, Flag ceil_mode) {
        return pool(input, norm_type, kernel_size.value, {stride.value, ceil_mode});
      },
      "input"_a, "norm_type"_a, "kernel_size"_a, "stride"_a = nb::none(), "ceil_mode"_a = false,
      ReleasesGil(), "`sum(x^p)^(1/p)` of each window, where p is `norm_type`.");
}

void bind_adaptive_avg_pool(nb::module_& module, const char* name, auto* pool) {
  module.def(
      name,
      [=](const TensorLike& input, const OutputSize& size) { return pool(input, size.value); },
      "input"_a, "output_size"_a, ReleasesGil(),
      "The means of as many windows as `output_size` says.");
}

void bind_patches(nb::module_& module) {
  module.def(
      "unfold",
      [](const TensorLike& input, const Sizes& kernel_size, const Sizes& dilation,
         const Sizes& padding, const Sizes& stride) {
        return ops::unfold(input, kernel_size.value, {dilation.value, padding.value, stride.value});
      },
      "input"_a, "kernel_size"_a, "dilation"_a = 1, "padding"_a = 0, "stride"_a = 1, ReleasesGil(),
      "The patches of an image as columns: (batch, channels * kernel elements, patches).");
  module.def(
      "fold",
      [](const TensorLike& input, const Sizes& output_size, const Sizes& kernel_size,
         const Sizes& dilation, const Sizes& padding, const Sizes& stride) {
        return ops::fold(input, output_size.value, kernel_size.value,
                         {dilation.value, padding.value, stride.value});
      },
      "input"_a, "output_size"_a, "kernel_size"_a, "dilation"_a = 1, "padding"_a = 0,
      "stride"_a = 1, ReleasesGil(),
      "Puts columns of patches back into an image, and sums where they overlap.");
}

void bind_resizing(nb::module_& module) {
  module.def(
      "pad",
      [](const TensorLike& input, const Shape& pad, std::string_view mode,
         const Optional<Number, to_element>& value) {
        return ops::pad(input, pad, mode, value.value);
      },
      "input"_a, "pad"_a, "mode"_a = "constant", "value"_a = nb::none(), ReleasesGil(),
      "Pads by two widths for each axis, from the last backwards. A negative width crops.");
  module.def(
      "interpolate",
      [](const TensorLike& input, const SizesOrNone& size,
         const PerAxisOrNone<double, to_double>& factor, std::string_view mode,
         Optional<bool, to_bool> align_corners, Flag recompute, Flag antialias) {
        return ops::interpolate(input, {size.value, factor.value, std::string(mode),
                                        align_corners.value, recompute, antialias});
      },
      "input"_a, "size"_a = nb::none(), "scale_factor"_a = nb::none(), "mode"_a = "nearest",
      "align_corners"_a = nb::none(), "recompute_scale_factor"_a = nb::none(),
      "antialias"_a = false, ReleasesGil(),
      "Resizes the spatial axes of (batch, channels, spatial...).");
  define(
      module, "grid_sample",
      +[](const Tensor& input, const Tensor& grid, const std::string& mode,
          const std::string& padding, bool align_corners) {
        return ops::grid_sample(input, grid, {mode, padding, align_corners});
      },
      "input"_a, "grid"_a, "mode"_a = "bilinear", "padding_mode"_a = "zeros",
      "align_corners"_a = false,
      "Reads an image at the points of `grid`, whose coordinates run from -1 to 1.");
  define(module, "affine_grid", ops::affine_grid, "theta"_a, "size"_a, "align_corners"_a = false,
         "The grid of an affine map, for `grid_sample`.");
  module.def(
      "pixel_shuffle",
      [](const TensorLike& input, Int64 factor) { return ops::pixel_shuffle(input, factor); },
      "input"_a, "upscale_factor"_a, ReleasesGil(), "Exchanges channels for height and width.");
  module.def(
      "pixel_unshuffle",
      [](const TensorLike& input, Int64 factor) { return ops::pixel_unshuffle(input, factor); },
      "input"_a, "downscale_factor"_a, ReleasesGil(), "Exchanges height and width for channels.");
}

}  // namespace

void bind_spatial(nb::module_& module) {
#define RICCI_BIND(n)                                                                              \
  bind_convolution(module, "conv" #n "d", ops::conv##n##d);                                        \
  bind_transposed(module, "conv_transpose" #n "d", ops::conv_transpose##n##d);                     \
  bind_max_pool(module, "max_pool" #n "d", ops::max_pool##n##d, ops::max_pool##n##d_with_indices); \
  bind_avg_pool(module, "avg_pool" #n "d", ops::avg_pool##n##d);                                   \
  bind_lp_pool(module, "lp_pool" #n "d", ops::lp_pool##n##d);                                      \
  bind_adaptive_avg_pool(module, "adaptive_avg_pool" #n "d", ops::adaptive_avg_pool##n##d);        \
  bind_adaptive_max_pool(module, "adaptive_max_pool" #n "d", ops::adaptive_max_pool##n##d,         \
                         ops::adaptive_max_pool##n##d_with_indices);
  RICCI_BIND(1)
  RICCI_BIND(2)
  RICCI_BIND(3)
#undef RICCI_BIND
  bind_patches(module);
  bind_resizing(module);
}

}  // namespace ricci::python
