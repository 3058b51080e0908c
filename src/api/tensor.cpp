// A tensor's properties and views.
#include "ricci/tensor.hpp"

#include <utility>

#include "api/grad/tape.hpp"
#include "api/grad/views.hpp"
#include "core/axes.hpp"
#include "core/lazy.hpp"
#include "core/views.hpp"

namespace ricci {
namespace {

Tensor viewed(const Tensor& tensor, Layout layout) {
  // The other axes of an empty tensor may be longer than any buffer.
  if (layout.size() == 0) layout.offset = 0;
  return view_of(tensor, std::move(layout));
}

/// Takes the view, and tells the tapes of it.
template <typename Record, typename... Details>
Tensor recorded(Record record, const Tensor& tensor, Layout layout, const Details&... details) {
  Tensor view = viewed(tensor, std::move(layout));
  if (tape::any_records()) record(tensor, view, details...);
  return view;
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
  Tensor view = viewed(*this, views::index(impl().layout, selectors));
  if (!tape::any_records()) return view;
  const auto reverses = [](const Selector& selector) {
    return std::holds_alternative<Slice>(selector) && std::get<Slice>(selector).step < 0;
  };
  // Its gradient then needs no zeros to be added to.
  if (view.size() == size() && std::ranges::none_of(selectors, reverses)) {
    tape::record_reshape(*this, view);
    return view;
  }
  tape::record_selection(*this, view,
                         [kept = std::vector(selectors.begin(), selectors.end())](const Tensor& x) {
                           return x.index(kept);
                         });
  return view;
}

Tensor Tensor::slice(int axis, const Slice& slice) const {
  return recorded(tape::record_selection, *this, views::slice(impl().layout, axis, slice),
                  [=](const Tensor& x) { return x.slice(axis, slice); });
}

Tensor Tensor::flip(const Axes& axes) const {
  Tensor view = viewed(*this, views::flip(impl().layout, axes));
  if (!tape::any_records()) return view;
  const tape::TensorMap take = [=](const Tensor& x) { return x.flip(axes); };
  tape::record_rearrangement(*this, view, take, take);
  return view;
}

Tensor Tensor::permute(const std::vector<int>& axes) const {
  return recorded(
      tape::record_rearrangement, *this, views::permute(impl().layout, axes),
      [=](const Tensor& x) { return x.permute(axes); },
      [=](const Tensor& g) {
        std::vector<int> inverse(axes.size());
        for (int n = 0; n < g.ndim(); ++n) inverse[(axes[n] + g.ndim()) % g.ndim()] = n;
        return g.permute(inverse);
      });
}

Tensor Tensor::transpose() const {
  const auto take = [](const Tensor& x) { return x.transpose(); };
  return recorded(tape::record_rearrangement, *this, views::transpose(impl().layout), take, take);
}

Tensor Tensor::transpose(int first, int second) const {
  const auto take = [=](const Tensor& x) { return x.transpose(first, second); };
  return recorded(tape::record_rearrangement, *this, views::transpose(impl().layout, first, second),
                  take, take);
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  return recorded(tape::record_broadcast, *this, views::broadcast_to(impl().layout, shape));
}

Tensor Tensor::reshape(const Shape& shape) const {
  Shape resolved = views::resolve_reshape(impl().layout, shape);
  if (std::optional<Layout> layout = views::reshape(impl().layout, resolved)) {
    return recorded(tape::record_reshape, *this, *std::move(layout));
  }
  return recorded(tape::record_reshape, copy(), dense_layout(std::move(resolved)));
}

Tensor Tensor::squeeze(const Axes& axes) const {
  return recorded(tape::record_reshape, *this, views::squeeze(impl().layout, axes));
}

Tensor Tensor::unsqueeze(int axis) const {
  return recorded(tape::record_reshape, *this, views::unsqueeze(impl().layout, axis));
}

Tensor Tensor::diagonal(std::int64_t offset, int first, int second) const {
  return recorded(tape::record_selection, *this,
                  views::diagonal(impl().layout, offset, first, second),
                  [=](const Tensor& x) { return x.diagonal(offset, first, second); });
}

Tensor Tensor::windows(int axis, std::int64_t size, std::int64_t step) const {
  return recorded(tape::record_windows, *this, views::windows(impl().layout, axis, size, step),
                  axis < 0 ? axis + ndim() : axis, step);
}

Tensor Tensor::with_origin(const Shape& origin) const {
  if (origin == this->origin()) return *this;
  return recorded(tape::record_reshape, *this, views::with_origin(impl().layout, origin));
}

}  // namespace ricci
