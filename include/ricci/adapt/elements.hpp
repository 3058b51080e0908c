// The checks that the adapters share, for a view of a tensor in another library's type.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "ricci/tensor.hpp"

namespace ricci::detail {

[[noreturn]] inline void refuse_view(std::string_view op, const Tensor& tensor,
                                     const std::string& reason) {
  const auto listed = [](const Shape& numbers) {
    std::string text;
    for (const std::int64_t n : numbers) text += (text.empty() ? "" : ", ") + std::to_string(n);
    return "(" + text + (numbers.size() == 1 ? ",)" : ")");
  };
  throw Error(std::string(op) + ": the tensor is " + std::string(to_string(tensor.dtype())) +
              " of shape " + listed(tensor.shape()) + " with strides " + listed(tensor.strides()) +
              ", but " + reason);
}

template <typename T>
T* elements_as(std::string_view op, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() != dtype) {
    refuse_view(op, tensor,
                "the view holds " + std::string(to_string(dtype)) + "\n  convert it with astype");
  }
  if (tensor.read_only() && !std::is_const_v<T>) {
    refuse_view(op, tensor, "it is read-only\n  ask for const elements, or view a copy()");
  }
  return static_cast<T*>(tensor.data());
}

inline void require_rank(std::string_view op, const Tensor& tensor, int rank) {
  if (tensor.ndim() != rank) refuse_view(op, tensor, "the view has rank " + std::to_string(rank));
}

inline void require_size(std::string_view op, const Tensor& tensor, int axis, std::int64_t size) {
  if (tensor.size(axis) == size) return;
  refuse_view(op, tensor,
              "axis " + std::to_string(axis) + " of the view has size " + std::to_string(size));
}

/// Whether the stride of `axis` ever leads from one element to another.
inline bool is_stepped(const Tensor& tensor, int axis) {
  return tensor.size() > 0 && tensor.size(axis) > 1;
}

}  // namespace ricci::detail
