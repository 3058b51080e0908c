// unfold and fold: a convolution and its transpose, without the weights.
#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/spatial/windows.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/convolution.hpp"

namespace ricci::nn::functional {
namespace {

Windows patches_of(const Planes& planes, const Sizes& kernel_size, const PatchOptions& options) {
  Windows windows(planes, kernel_size.values(), options.stride.values(), options.dilation.values());
  windows.pad(options.padding.values());
  windows.count();
  return windows;
}

std::string columns(const Planes& planes) { return planes.access("z", {"a0", "a1", "i0", "i1"}); }

}  // namespace

Tensor unfold(const Tensor& input, const Sizes& kernel_size, const PatchOptions& options) {
  constexpr std::string_view kOp = "unfold";
  Planes planes(kOp, input, 2);
  // Columns have no such layout to keep.
  planes.is_channels_last = false;
  const Windows windows = patches_of(planes, kernel_size, options);
  const Shape sizes = {
      multiply_add(kOp, planes.channels, product(kOp, windows.each(&Window::size))),
      product(kOp, windows.each(&Window::count))};
  Script script(kOp);
  script.bind("x", input);
  const std::string text = fmt::format(
      "{} := {} {}", columns(planes), planes.access("x", windows.places()), windows.ranges(script));
  return script.run(text).reshape(with_last(input.shape(), 3, sizes));
}

Tensor fold(const Tensor& input, const Sizes& output_size, const Sizes& kernel_size,
            const PatchOptions& options) {
  constexpr std::string_view kOp = "fold";
  require_rank(kOp, {"input", input}, 2, 3, "([batch,] channels * kernel elements, patches)");
  Planes planes(kOp, 2);
  planes.is_batched = input.ndim() == 3;
  planes.lengths = planes.spread("output_size", output_size.values(), 1);
  const Windows windows = patches_of(planes, kernel_size, options);
  const Window& down = windows.axes[0];
  const Window& across = windows.axes[1];
  const std::int64_t elements = multiply_add(kOp, down.size, across.size);
  if (input.size(-2) % elements != 0) {
    fail("fold: input has {} rows, which is no multiple of the {} elements of a {} by {} kernel",
         input.size(-2), elements, down.size, across.size);
  }
  if (input.size(-1) != multiply_add(kOp, down.count, across.count)) {
    fail("fold: input has {} patches, but output_size {} has room for {} by {}", input.size(-1),
         format_dims(planes.lengths), down.count, across.count);
  }
  const Shape sizes = {input.size(-2) / elements, down.size, across.size, down.count, across.count};
  Script script(kOp);
  script.bind("z", input.reshape(with_last(input.shape(), 2, sizes)));
  const std::string cast = fmt::format("{}(_)", to_string(input.dtype()));
  return script.run(fmt::format("{} := {}; {}", planes.access("padded", windows.padded_places()),
                                columns(planes), windows.crop(script, "c", cast)));
}

}  // namespace ricci::nn::functional
