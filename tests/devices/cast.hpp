#pragma once

#include <ricci/ricci.hpp>

namespace ricci::test {

/// As `from_numbers`, but a number that the type cannot hold gets the cast of `reference`.
inline Tensor cast_numbers(std::span<const Number> values, const Shape& shape, DType dtype,
                           const Device& device = {}) {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::vector<Number> is_real;
  for (const Number& value : values) {
    is_real.emplace_back(std::holds_alternative<double>(value));
    const auto add = [&]<typename T>(T number) {
      integers.push_back(std::is_integral_v<T> ? static_cast<std::int64_t>(number) : 0);
      reals.push_back(static_cast<double>(number));
    };
    std::visit(add, value);
  }
  const Device host("reference");
  return where(from_numbers(is_real, shape, DType::Bool, host),
               from_vector(reals, shape, host).astype(dtype),
               from_vector(integers, shape, host).astype(dtype))
      .to(device);
}

}  // namespace ricci::test
