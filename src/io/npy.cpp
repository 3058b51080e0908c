// NumPy's .npy: a magic string, a version, the length of a header, the header, and the elements.
// The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include <algorithm>
#include <array>
#include <charconv>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "io/context.hpp"
#include "io/formats.hpp"
#include "io/scanner.hpp"

namespace ricci::io {
namespace {

constexpr std::uint64_t kLongestHeader = 1 << 20;
constexpr std::size_t kAlignment = 64;

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", DType::Bool},
    {"u1", DType::U8},
    {"u2", DType::U16},
    {"u4", DType::U32},
    {"u8", DType::U64},
    {"i1", DType::I8},
    {"i2", DType::I16},
    {"i4", DType::I32},
    {"i8", DType::I64},
    {"f2", DType::F16},
    {"f4", DType::F32},
    {"f8", DType::F64},
    {"c8", DType::C64},
    {"c16", DType::C128},
});

struct Header {
  std::optional<std::string> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

std::int64_t take_size(Scanner& scanner) {
  std::string_view word = scanner.take_word();
  // Python 2 marked its long integers.
  if (word.ends_with('L')) word.remove_suffix(1);
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), size);
  if (error == std::errc::result_out_of_range) fail("size {} overflows 64 bits", in_quotes(word));
  if (error != std::errc() || end != word.data() + word.size()) {
    fail("{} in the shape is no size", in_quotes(word));
  }
  return size;
}

Shape take_shape(Scanner& scanner) {
  Shape shape;
  scanner.expect("(");
  while (!scanner.take(")")) {
    shape.push_back(take_size(scanner));
    if (!scanner.sees(")")) scanner.expect(",");
  }
  return shape;
}

bool take_bool(Scanner& scanner) {
  if (scanner.take("True")) return true;
  if (!scanner.take("False")) scanner.refuse("True or False");
  return false;
}

void take_entry(Scanner& scanner, Header& header) {
  const std::string_view key = scanner.take_string();
  scanner.expect(":");
  if (key == "descr" && !header.descr) {
    if (scanner.sees("[")) fail("the elements are records; save each field as its own array");
    header.descr = scanner.take_string();
  } else if (key == "fortran_order" && !header.fortran_order) {
    header.fortran_order = take_bool(scanner);
  } else if (key == "shape" && !header.shape) {
    header.shape = take_shape(scanner);
  } else {
    fail("the key {} is unknown or repeated", in_quotes(key));
  }
}

Header parse_header(std::string_view text) {
  Scanner scanner(text);
  Header header;
  scanner.expect("{");
  while (!scanner.take("}")) {
    take_entry(scanner, header);
    if (!scanner.sees("}")) scanner.expect(",");
  }
  if (!scanner.at_end()) scanner.refuse("the end");
  if (!header.descr || !header.fortran_order || !header.shape) {
    fail("it needs the keys 'descr', 'fortran_order' and 'shape'");
  }
  return header;
}

Header read_header(Stream& stream) {
  if (stream.text(kNpyMagic.size(), "the magic string") != kNpyMagic) fail("it is no .npy file");
  const std::string version = stream.text(2, "the version");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    fail("it has version {}.{} of the .npy format, but Ricci reads 1.0, 2.0 and 3.0",
         integer_at(version, 0, 1), integer_at(version, 1, 1));
  }
  const std::size_t width = version[0] == 1 ? 2 : 4;
  const std::uint64_t length = integer_at(stream.text(width, "the header's length"), 0, width);
  if (length > kLongestHeader) {
    fail("the header claims {} bytes, but the limit is {}", length, kLongestHeader);
  }
  const std::string text = stream.text(length, "the header");
  return in_context("the header", [&] { return parse_header(text); });
}

DType dtype_named(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (found != kTypeCodes.end()) return found->dtype;
  if (code.starts_with('O')) {
    fail("it holds pickled Python objects, which Ricci never loads\n  save an array of numbers");
  }
  fail("Ricci has no element type for NumPy's {}\n  convert it with astype before saving",
       in_quotes(descr));
}

}  // namespace

Tensor read_npy(Stream& stream) {
  const Header header = read_header(stream);
  const DType dtype = dtype_named(*header.descr);
  const std::endian order = header.descr->starts_with('>') ? std::endian::big : std::endian::little;
  const Shape& shape = *header.shape;
  const Tensor elements = stream.elements(dtype, shape, order);
  if (!*header.fortran_order) return elements;
  return elements.reshape(Shape(shape.rbegin(), shape.rend())).transpose();
}

std::string npy_header(const Tensor& tensor) {
  const auto found = std::ranges::find(kTypeCodes, tensor.dtype(), &TypeCode::dtype);
  if (found == kTypeCodes.end()) {
    fail("NumPy's formats have no {}\n  cast it to f32, or write a .safetensors file",
         to_string(tensor.dtype()));
  }
  std::string literal = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                    size_of(tensor.dtype()) == 1 ? '|' : '<', found->code,
                                    format_dims(tensor.shape()));
  std::string header(kNpyMagic);
  append_integer(header, 1, 1);
  append_integer(header, 0, 1);
  const std::size_t unpadded = header.size() + 2 + literal.size() + 1;
  literal.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');
  append_integer(header, literal.size(), 2);
  return header + literal;
}

}  // namespace ricci::io
