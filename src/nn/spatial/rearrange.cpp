// Ops that only move elements: pad and the pixel shuffles.
#include <algorithm>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/spatial/windows.hpp"
#include "ricci/nn/resizing.hpp"

namespace ricci::nn::functional {
namespace {

/// A view without what the negative widths take away.
Tensor crop(Tensor x, const std::vector<PadWidth>& widths) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before >= 0 && after >= 0) continue;
    x = x.slice(axis, {-std::min<std::int64_t>(before, 0),
                       x.size(axis) + std::min<std::int64_t>(after, 0)});
  }
  return x;
}

void check_widths(std::string_view edge, std::int64_t length, PadWidth width, bool crops_first) {
  const std::int64_t cropped = multiply_add("pad", 1, std::min<std::int64_t>(width.before, 0),
                                            std::min<std::int64_t>(width.after, 0));
  const std::int64_t change = multiply_add("pad", 1, width.before, width.after);
  if ((crops_first ? cropped : change) < -length) {
    fail("pad: the widths {} and {} crop more than the {} elements of their axis", width.before,
         width.after, length);
  }
  require_edge_fits("pad", edge, crops_first ? length + cropped : length, width);
}

/// Splits the last three axes into `parts`, reorders those, and joins them into `sizes`.
Tensor shuffle(std::string_view op, const Tensor& x, const Shape& parts, const std::string& text,
               const Shape& sizes) {
  Script script(op);
  script.bind("x", x.reshape(with_last(x.shape(), 3, parts)));
  return script.run(text).reshape(with_last(x.shape(), 3, sizes));
}

void check_shuffle(std::string_view op, const Tensor& input, std::string_view name,
                   std::int64_t factor) {
  require_rank(op, {"input", input}, 3, kMaxRank - 2, "(..., channels, height, width)");
  require_at_least(op, name, factor, 1);
}

}  // namespace

Tensor pad(const Tensor& input, const Shape& pad, std::string_view mode,
           std::optional<Number> value) {
  const std::string_view edge = mode == "symmetric" ? mode : edge_for("pad", mode, "constant");
  if (pad.size() % 2 != 0 || std::ssize(pad) / 2 > input.ndim()) {
    fail(
        "pad: {} widths were given for shape {}\n  give two for each axis, from the last backwards",
        pad.size(), format_dims(input.shape()));
  }
  if (edge != "pad" && value && std::visit([](auto number) { return number != 0; }, *value)) {
    fail("pad: a value is only for the mode 'constant', but the mode is '{}'", mode);
  }
  // As in PyTorch, a circle closes over what is left, while an edge repeats what was there.
  const bool crops_first = edge == "pad" || edge == "mod";
  std::vector<PadWidth> widths(input.ndim());
  std::vector<PadWidth> added(input.ndim());
  for (std::size_t n = 0; n < pad.size(); n += 2) {
    const std::size_t axis = widths.size() - 1 - n / 2;
    widths[axis] = {pad[n], pad[n + 1]};
    added[axis] = {std::max<std::int64_t>(pad[n], 0), std::max<std::int64_t>(pad[n + 1], 0)};
    check_widths(edge, input.shape()[axis], widths[axis], crops_first);
  }
  const std::string_view numpy_mode = edge == "clamp" ? "edge" : edge == "mod" ? "wrap" : mode;
  const Number fill = value.value_or(std::int64_t{0});
  require_fits("pad", "value", fill, input.dtype());
  const auto apply = [&](const Tensor& x) {
    if (crops_first) return ricci::pad(crop(x, widths), added, numpy_mode, fill);
    return crop(ricci::pad(x, added, numpy_mode), widths).contiguous();
  };
  if (input.ndim() < 4 || input.ndim() > 5 || input.size() == 0) return apply(input);
  const Planes planes("pad", input, input.ndim() - 2);
  if (planes.is_channels_last) {
    for (auto* each : {&widths, &added})
      std::rotate(each->begin() + 1, each->begin() + 2, each->end());
  }
  return planes.leave(apply(planes.enter(input)));
}

Tensor pixel_shuffle(const Tensor& input, std::int64_t upscale_factor) {
  constexpr std::string_view kOp = "pixel_shuffle";
  const std::int64_t r = upscale_factor;
  check_shuffle(kOp, input, "upscale_factor", r);
  if (input.size(-3) % multiply_add(kOp, r, r) != 0) {
    fail("{}: input has {} channels, which is no multiple of {}, the square of upscale_factor", kOp,
         input.size(-3), r * r);
  }
  const std::int64_t channels = input.size(-3) / (r * r);
  return shuffle(
      kOp, input, {channels, r, r, input.size(-2), input.size(-1)},
      "y[...,c,i,a,j,b] := x[...,c,a,b,i,j]",
      {channels, multiply_add(kOp, input.size(-2), r), multiply_add(kOp, input.size(-1), r)});
}

Tensor pixel_unshuffle(const Tensor& input, std::int64_t downscale_factor) {
  constexpr std::string_view kOp = "pixel_unshuffle";
  const std::int64_t r = downscale_factor;
  check_shuffle(kOp, input, "downscale_factor", r);
  if (input.size(-2) % r != 0 || input.size(-1) % r != 0) {
    fail("{}: downscale_factor is {}, but must divide the height {} and the width {}", kOp, r,
         input.size(-2), input.size(-1));
  }
  const std::int64_t height = input.size(-2) / r;
  const std::int64_t width = input.size(-1) / r;
  return shuffle(kOp, input, {input.size(-3), height, r, width, r},
                 "y[...,c,a,b,i,j] := x[...,c,i,a,j,b]",
                 {product(kOp, {input.size(-3), r, r}), height, width});
}

}  // namespace ricci::nn::functional
