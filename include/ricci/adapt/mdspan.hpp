// Makes anything shaped like `std::mdspan` an argument, and a tensor such a view. It includes no
// implementation, and so serves the standard's, CUDA's and others alike.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ricci/adapt/elements.hpp"
#include "ricci/tensor.hpp"

namespace ricci {
namespace detail {

template <typename View>
using HandleOf = std::remove_cvref_t<decltype(std::declval<const View&>().data_handle())>;

template <typename View>
using ElementOf = std::remove_pointer_t<HandleOf<View>>;

/// An accessor that scales or decodes may have a pointer too, but gives no plain reference.
template <typename View>
concept ReadsInPlace =
    std::is_pointer_v<HandleOf<View>> && std::is_arithmetic_v<ElementOf<View>> && (!requires {
      typename View::reference;
    } || std::same_as<typename View::reference, ElementOf<View>&>);

/// Whether the strides are positive and lead to no element twice, as `layout_stride` demands.
inline bool has_nested_strides(const Tensor& tensor) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (is_stepped(tensor, axis)) axes.emplace_back(tensor.strides()[axis], tensor.size(axis));
  }
  std::ranges::sort(axes);
  std::int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

/// Each implementation takes strides in its own type of array.
template <typename View>
auto blank_strides() {
  if constexpr (requires(const View& view) { view.mapping().strides(); }) {
    return std::remove_cvref_t<decltype(std::declval<View>().mapping().strides())>{};
  } else {
    return std::array<typename View::index_type, View::rank()>{};
  }
}

template <typename View>
auto mapping_for(const Tensor& tensor) {
  using Index = typename View::index_type;
  using Extents = typename View::extents_type;
  using Mapping = typename View::mapping_type;
  std::array<Index, View::rank()> sizes = {};
  auto strides = blank_strides<View>();
  std::int64_t length = 1;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const std::int64_t stride = is_stepped(tensor, axis) ? tensor.strides()[axis] : 1;
    length += stride * std::max<std::int64_t>(tensor.size(axis) - 1, 0);
    if (!std::in_range<Index>(length)) {
      refuse_view("as_mdspan", tensor, "the view's index_type is too narrow");
    }
    sizes[axis] = static_cast<Index>(tensor.size(axis));
    strides[axis] = static_cast<Index>(stride);
  }
  const auto extents = std::apply([](auto... size) { return Extents(size...); }, sizes);
  if constexpr (std::constructible_from<Mapping, Extents, decltype(strides)>) {
    return Mapping(extents, strides);
  } else {
    return Mapping(extents);
  }
}

}  // namespace detail

template <typename View>
concept MdspanLike = requires(const View& view) {
  typename std::integral_constant<std::size_t, View::rank()>;
  { view.extent(0) } -> std::convertible_to<std::int64_t>;
  { view.stride(0) } -> std::convertible_to<std::int64_t>;
  view.data_handle();
} && detail::ReadsInPlace<View>;

template <MdspanLike View>
struct ArrayTraits<View> {
  template <typename MaybeConst>
  static Tensor borrow(MaybeConst& view) {
    if constexpr (requires { view.is_strided(); }) {
      if (!view.is_strided())
        throw Error("the mdspan's layout has no strides\n  copy its elements");
    }
    Shape shape, strides;
    // The standard's mappings of rank 0 have no `stride`.
    if constexpr (View::rank() > 0) {
      for (std::size_t axis = 0; axis < View::rank(); ++axis) {
        shape.push_back(static_cast<std::int64_t>(view.extent(axis)));
        strides.push_back(static_cast<std::int64_t>(view.stride(axis)));
      }
    }
    auto* first = view.data_handle();
    if constexpr (requires { view.mapping(); }) {
      // A strided layout may start anywhere.
      if (std::ranges::count(shape, 0) == 0) {
        first += std::apply(view.mapping(), std::array<int, View::rank()>{});
      }
    }
    return ricci::borrow(first, shape, {.strides = std::move(strides)});
  }
};

/// The elements as a `View`, such as `std::mdspan<float, std::dextents<int, 2>,
/// std::layout_stride>`. The tensor must outlive it.
template <MdspanLike View>
View as_mdspan(const Tensor& tensor) {
  using Element = detail::ElementOf<View>;
  constexpr int kRank = View::rank();
  Element* data = detail::elements_as<Element>("as_mdspan", tensor, dtype_of<Element>());
  detail::require_rank("as_mdspan", tensor, kRank);
  for (int axis = 0; axis < kRank; ++axis) {
    const std::size_t size = View::static_extent(axis);
    if (size != std::dynamic_extent) {
      detail::require_size("as_mdspan", tensor, axis, static_cast<std::int64_t>(size));
    }
  }
  if (!detail::has_nested_strides(tensor)) {
    detail::refuse_view("as_mdspan", tensor,
                        "an mdspan cannot step back or overlap itself\n  use contiguous()");
  }
  const View view(data, detail::mapping_for<View>(tensor));
  if constexpr (kRank > 0) {
    for (int axis = 0; axis < kRank; ++axis) {
      if (!detail::is_stepped(tensor, axis)) continue;
      if (view.is_strided() && std::cmp_equal(view.stride(axis), tensor.strides()[axis])) continue;
      detail::refuse_view("as_mdspan", tensor, "the view's layout differs\n  use layout_stride");
    }
  }
  return view;
}

template <MdspanLike View>
void as_mdspan(const Tensor&& temporary) = delete;

}  // namespace ricci
