#pragma once

#include <cstdint>

#include "core/number.hpp"
#include "ir/expr.hpp"

namespace ricci::backend::reference {

/// A value of a compute type, which tells the field that holds it. A Bool is the integer 0 or 1.
struct Value {
  std::int64_t integer = 0;
  double real = 0;
};

inline Value value_of(Number number) {
  if (const auto* real = std::get_if<double>(&number)) return {.real = *real};
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return {.integer = *integer};
  return {.integer = std::get<bool>(number) ? 1 : 0};
}

inline Number number_of(Value value, DType type) {
  return is_float(type) ? Number(value.real) : Number(value.integer);
}

}  // namespace ricci::backend::reference
