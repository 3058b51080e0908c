// Makes a `std::vector` of numbers an argument of rank 1.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "ricci/tensor.hpp"

namespace ricci {

template <typename T, typename Allocator>
  requires std::is_arithmetic_v<T>
struct ArrayTraits<std::vector<T, Allocator>> {
  template <typename Vector>
  static Tensor borrow(Vector& values) {
    const Shape shape = {static_cast<std::int64_t>(values.size())};
    if constexpr (std::is_same_v<T, bool>) {
      // Packed bits cannot be shared. The copy is read-only, so that no write is lost in silence.
      const Tensor copy = from_vector(std::vector<bool>(values.begin(), values.end()));
      return ricci::borrow(static_cast<const bool*>(copy.data()), shape, {.release = [copy] {}});
    } else {
      return ricci::borrow(values.data(), shape);
    }
  }
};

}  // namespace ricci
