#include "io/stream.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "io/elements.hpp"

namespace ricci::io {
namespace {

template <std::size_t kWidth>
void reverse_each(std::span<std::byte> bytes) {
  for (auto element = bytes.begin(); element != bytes.end(); element += kWidth) {
    std::reverse(element, element + kWidth);
  }
}

void make_native(std::span<std::byte> bytes, DType dtype, std::endian order) {
  if (dtype == DType::Bool) {
    for (std::byte& element : bytes) element = std::byte{element != std::byte{0}};
  }
  if (order == std::endian::native) return;
  const int size = size_of(real_type(dtype));
  if (size == 2) reverse_each<2>(bytes);
  if (size == 4) reverse_each<4>(bytes);
  if (size == 8) reverse_each<8>(bytes);
}

}  // namespace

Stream::Stream(const Input& input, Extent extent, Packing packing, std::optional<Promise> promise)
    : input_(input), extent_(extent), promise_(promise), limit_(extent.length) {
  input.require(extent.offset, extent.length, "the data");
  if (packing != Packing::Stored) {
    inflater_.emplace(input, extent, packing);
    limit_ *= kGreatestInflation;
  }
  if (promise) limit_ = std::min(limit_, promise->length);
}

void Stream::require(std::uint64_t length, std::string_view what) const {
  if (length <= limit_ - position_) return;
  fail("the file is truncated: {} needs {} bytes, but {} {} are left", what, length,
       inflater_ ? "at most" : "only", limit_ - position_);
}

std::size_t Stream::read_some(std::span<std::byte> out) {
  if (inflater_) {
    out = out.first(inflater_->read(out));
  } else {
    out = out.first(std::min<std::uint64_t>(out.size(), extent_.length - position_));
    input_.read(extent_.offset + position_, out, "the data");
  }
  position_ += out.size();
  if (promise_) checksum_ = checksum(checksum_, out);
  return out.size();
}

void Stream::read(std::span<std::byte> out, std::string_view what) {
  require(out.size(), what);
  const std::size_t count = read_some(out);
  if (count < out.size()) {
    fail("the file is truncated: {} needs {} bytes, but only {} are left", what, out.size(), count);
  }
}

std::string Stream::text(std::uint64_t length, std::string_view what) {
  require(length, what);
  std::string text(length, '\0');
  read(std::as_writable_bytes(std::span(text)), what);
  return text;
}

std::string Stream::text_up_to(std::uint64_t length) {
  std::string text(std::min(length, limit_ - position_), '\0');
  text.resize(read_some(std::as_writable_bytes(std::span(text))));
  return text;
}

void Stream::finish(std::string_view what) {
  std::byte extra = {};
  if (read_some({&extra, 1}) > 0) fail("the header describes {}, but more data follow it", what);
  if (!promise_) return;
  if (position_ != promise_->length) {
    fail("the archive lists {} bytes, but there are {}", promise_->length, position_);
  }
  if (checksum_ != promise_->checksum) fail("the data are damaged: their checksum is wrong");
}

Tensor Stream::elements(DType dtype, const Shape& shape, std::endian order) {
  const std::string what = fmt::format("shape {} of {}", format_dims(shape), to_string(dtype));
  require(byte_count(dtype, shape), what);
  Tensor tensor = empty(shape, dtype);
  read(bytes_of(tensor), what);
  finish(what);
  make_native(bytes_of(tensor), dtype, order);
  return tensor;
}

}  // namespace ricci::io
