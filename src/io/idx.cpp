// IDX, the format of MNIST: two zero bytes, a type, a rank, 32-bit sizes, and the elements.
// Everything is big-endian.
#include <algorithm>

#include "core/check.hpp"
#include "io/formats.hpp"

namespace ricci::io {
namespace {

std::optional<DType> dtype_of_code(char code) {
  switch (code) {
    case 0x08:
      return DType::U8;
    case 0x09:
      return DType::I8;
    case 0x0B:
      return DType::I16;
    case 0x0C:
      return DType::I32;
    case 0x0D:
      return DType::F32;
    case 0x0E:
      return DType::F64;
    default:
      return {};
  }
}

}  // namespace

bool starts_idx(std::string_view start) {
  return start.size() >= 3 && start[0] == 0 && start[1] == 0 && dtype_of_code(start[2]);
}

Tensor read_idx(Stream& stream) {
  const std::string magic = stream.text(4, "the magic number");
  if (!starts_idx(magic)) fail("it is no IDX file");
  Shape shape(integer_at(magic, 3, 1));
  for (std::int64_t& size : shape) {
    std::string field = stream.text(4, "the size of an axis");
    std::ranges::reverse(field);
    size = static_cast<std::int64_t>(integer_at(field, 0, 4));
  }
  return stream.elements(*dtype_of_code(magic[2]), shape, std::endian::big);
}

}  // namespace ricci::io
