// Many small images as one.
#pragma once

#include <ricci/tensor.hpp>

namespace ricci::cli {

/// Whether a layer of this shape is an image: grey, or with 3 colours last.
bool is_image(const Shape& shape);

/// A square grid of `images`, whose first axis counts them. Black is `low`, and white is `high`.
Tensor sheet_of(const Tensor& images, double low, double high);

}  // namespace ricci::cli
