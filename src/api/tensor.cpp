// A tensor's properties and views.
#include "ricci/tensor.hpp"

#include <utility>

#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/lazy.hpp"
#include "core/views.hpp"

namespace ricci {
namespace {

Tensor view_of(const Tensor& tensor, Layout layout) {
  // The other axes of an empty tensor may be longer than any buffer.
  if (layout.size() == 0) layout.offset = 0;
  return make_tensor(tensor.impl().storage, tensor.dtype(), std::move(layout));
}

}  // namespace

const Tensor::Impl& Tensor::impl() const {
  if (impl_) return *impl_;
  static constinit Lazy<const Tensor> no_elements;
  return *no_elements.get([] { return empty({0}); }).impl_;
}

DType Tensor::dtype() const { return impl().dtype; }

Device Tensor::device() const { return Device(impl().storage->device()); }

int Tensor::ndim() const { return impl().layout.rank(); }

const Shape& Tensor::shape() const { return impl().layout.shape; }

const Shape& Tensor::strides() const { return impl().layout.strides; }

const Shape& Tensor::origin() const { return impl().layout.origin; }

std::int64_t Tensor::size() const { return impl().layout.size(); }

std::int64_t Tensor::size(int axis) const { return shape()[resolve_axis("size", axis, shape())]; }

bool Tensor::is_contiguous() const { return is_dense(impl().layout); }

bool Tensor::read_only() const { return impl().storage->read_only(); }

Tensor Tensor::index(std::initializer_list<Selector> selectors) const {
  return index(std::span<const Selector>(selectors));
}

Tensor Tensor::index(std::span<const Selector> selectors) const {
  return view_of(*this, views::index(impl().layout, selectors));
}

Tensor Tensor::slice(int axis, const Slice& slice) const {
  return view_of(*this, views::slice(impl().layout, axis, slice));
}

Tensor Tensor::flip(const Axes& axes) const {
  return view_of(*this, views::flip(impl().layout, axes));
}

Tensor Tensor::permute(const std::vector<int>& axes) const {
  return view_of(*this, views::permute(impl().layout, axes));
}

Tensor Tensor::transpose() const { return view_of(*this, views::transpose(impl().layout)); }

Tensor Tensor::transpose(int first, int second) const {
  return view_of(*this, views::transpose(impl().layout, first, second));
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  return view_of(*this, views::broadcast_to(impl().layout, shape));
}

Tensor Tensor::reshape(const Shape& shape) const {
  Shape resolved = views::resolve_reshape(impl().layout, shape);
  if (std::optional<Layout> layout = views::reshape(impl().layout, resolved)) {
    return view_of(*this, *std::move(layout));
  }
  return view_of(copy(), dense_layout(std::move(resolved)));
}

Tensor Tensor::squeeze(const Axes& axes) const {
  return view_of(*this, views::squeeze(impl().layout, axes));
}

Tensor Tensor::unsqueeze(int axis) const {
  return view_of(*this, views::unsqueeze(impl().layout, axis));
}

Tensor Tensor::diagonal(std::int64_t offset, int first, int second) const {
  return view_of(*this, views::diagonal(impl().layout, offset, first, second));
}

Tensor Tensor::windows(int axis, std::int64_t size, std::int64_t step) const {
  return view_of(*this, views::windows(impl().layout, axis, size, step));
}

Tensor Tensor::with_origin(const Shape& origin) const {
  if (origin == this->origin()) return *this;
  return view_of(*this, views::with_origin(impl().layout, origin));
}

}  // namespace ricci
