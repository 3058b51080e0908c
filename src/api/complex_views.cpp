// Complex numbers as pairs of real ones, and such pairs as complex numbers.
#include <algorithm>
#include <utility>

#include "api/grad/tape.hpp"
#include "api/grad/views.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"
#include "core/pairs.hpp"
#include "core/views.hpp"
#include "ricci/arrange.hpp"
#include "ricci/elementwise.hpp"

namespace ricci {
namespace {

Tensor retyped(const Tensor& tensor, DType dtype, Layout layout) {
  std::vector<HiddenAxis> axes = hidden::axes_of(tensor);
  for (HiddenAxis& axis : axes) axis.stride = is_complex(dtype) ? axis.stride / 2 : axis.stride * 2;
  return Tensor(std::make_shared<const Tensor::Impl>(
      Tensor::Impl{tensor.impl().storage, dtype, std::move(layout), std::move(axes)}));
}

std::optional<Layout> complex_layout(const Tensor& pairs) {
  const DType dtype = complex_type(pairs.dtype());
  const auto splits_pairs = [](const HiddenAxis& axis) { return axis.stride % 2 != 0; };
  if (pairs.dtype() != real_type(dtype) || pairs.strides().back() != 1 ||
      std::ranges::any_of(hidden::axes_of(pairs), splits_pairs) ||
      pairs.impl().layout.offset % 2 != 0 || pairs.impl().storage->bytes() % size_of(dtype) != 0) {
    return {};
  }
  return pairs_around(views::without_axis(pairs.impl().layout, pairs.ndim() - 1));
}

}  // namespace

Tensor view_as_real(const Tensor& z) {
  if (!is_complex(z.dtype()))
    fail("view_as_real: the tensor must be complex, but it is {}", to_string(z.dtype()));
  Layout layout = parts_of_pairs(z.impl().layout);
  require_valid_shape("view_as_real", layout.shape);
  Tensor view = retyped(z, real_type(z.dtype()), std::move(layout));
  if (tape::any_records()) tape::record_rearrangement(z, view, view_as_real, view_as_complex);
  return view;
}

Tensor view_as_complex(const Tensor& pairs) {
  if (pairs.ndim() == 0 || pairs.size(-1) != 2) {
    fail("view_as_complex: the last axis must have size 2, but the shape is {}",
         format_dims(pairs.shape()));
  }
  std::optional<Layout> layout = complex_layout(pairs);
  if (!layout) {
    const Tensors parts = unbind(pairs, -1);
    return complex(parts[0], parts[1]);
  }
  Tensor view = retyped(pairs, complex_type(pairs.dtype()), *std::move(layout));
  if (tape::any_records()) tape::record_rearrangement(pairs, view, view_as_complex, view_as_real);
  return view;
}

}  // namespace ricci
