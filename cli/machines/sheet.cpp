#include "machines/sheet.hpp"

#include <cmath>
#include <ricci/formula.hpp>

namespace ricci::cli {

bool is_image(const Shape& shape) {
  return shape.size() == 2 || (shape.size() == 3 && shape[2] == 3);
}

Tensor sheet_of(const Tensor& images, double low, double high) {
  // A line of grey runs between the images.
  static const Formula formula(R"(
    shade[n,i,j,c] := clip(round((images[n,i,j,c] - low) * gain), 0, 255)
    sheet[y,x,c] := u8(shade[pad(y // h * columns + x // w), pad(y % h - 1), pad(x % w - 1), c]) (y in 0:rows*h+1, x in 0:columns*w+1) pad=128)");
  const std::int64_t count = images.size(0);
  const auto columns = static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(count))));
  const bool is_grey = images.ndim() == 3;
  const Tensor sheet = formula({{"images", is_grey ? images.unsqueeze(3) : images},
                                {"low", low},
                                {"gain", high > low ? 255 / (high - low) : 0.0},
                                {"h", images.size(1) + 1},
                                {"w", images.size(2) + 1},
                                {"rows", (count + columns - 1) / columns},
                                {"columns", columns}});
  return is_grey ? sheet.squeeze(2) : sheet;
}

}  // namespace ricci::cli
