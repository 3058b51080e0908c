#include "io/elements.hpp"

#include "core/check.hpp"
#include "core/layout.hpp"

namespace ricci::io {

std::uint64_t byte_count(DType dtype, const Shape& shape) {
  require_valid_shape("the header", shape);
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(dense_layout(shape).size(), size_of(dtype), &bytes)) {
    fail("shape {} of {} is too large: its size in bytes overflows 64 bits", format_dims(shape),
         to_string(dtype));
  }
  return bytes;
}

}  // namespace ricci::io
