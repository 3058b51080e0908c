// Makes a `std::span` of numbers an argument of rank 1, and a tensor a span.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "ricci/adapt/elements.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

template <typename T, std::size_t Extent>
  requires std::is_arithmetic_v<T>
struct ArrayTraits<std::span<T, Extent>> {
  static Tensor borrow(std::span<T, Extent> values) {
    return ricci::borrow(values.data(), {static_cast<std::int64_t>(values.size())});
  }
};

/// The elements of a contiguous tensor of any rank, in row-major order. It must outlive the span.
template <typename T>
std::span<T> as_span(const Tensor& tensor) {
  T* data = detail::elements_as<T>("as_span", tensor, dtype_of<T>());
  if (!tensor.is_contiguous()) {
    detail::refuse_view("as_span", tensor, "a span is row-major with no gaps\n  use contiguous()");
  }
  return {data, static_cast<std::size_t>(tensor.size())};
}

template <typename T>
void as_span(const Tensor&& temporary) = delete;

}  // namespace ricci
