// Arithmetic on I64: exact for sizes and subscripts, and wrapping for values.
#pragma once

#include <cstdint>

#include "ir/expr.hpp"
#include "ricci/error.hpp"

namespace ricci::ir {

/// Thrown by exact arithmetic. The binder adds the place.
class Overflow : public Error {
 public:
  Overflow() : Error("a size or a subscript overflows 64 bits") {}
};

std::int64_t exact_add(std::int64_t a, std::int64_t b);
std::int64_t exact_subtract(std::int64_t a, std::int64_t b);
std::int64_t exact_multiply(std::int64_t a, std::int64_t b);
std::int64_t divide_down(std::int64_t a, std::int64_t b);

struct IntegerResult {
  std::int64_t value = 0;
  bool wrapped = false;
};

/// Any operation from Neg to Shr; a unary one ignores `b`. A negative power rounds towards 0.
IntegerResult evaluate_integer(Op op, std::int64_t a, std::int64_t b = 0);

}  // namespace ricci::ir
