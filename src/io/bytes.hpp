// Raw bytes, and the integers and text in them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ricci::io {

static_assert(std::endian::native == std::endian::little, "the formats assume this byte order");

using Bytes = std::span<const std::byte>;

/// Takes a file's contents, piece by piece.
using Sink = std::function<void(Bytes)>;

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

/// The little-endian integer of `width` bytes at `offset`. Refuses a record that ends before it.
std::uint64_t integer_at(std::string_view record, std::size_t offset, std::size_t width);

/// Appends the lowest `width` bytes of `value`, lowest first.
void append_integer(std::string& record, std::uint64_t value, std::size_t width);

bool is_utf8(std::string_view text);

/// Text from a file, fit for a message: in quotes, shortened, with control characters escaped.
std::string in_quotes(std::string_view text);

}  // namespace ricci::io
