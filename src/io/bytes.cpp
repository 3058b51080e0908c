#include "io/bytes.hpp"

#include <cstring>

#include "core/check.hpp"
#include "notation/unicode.hpp"

namespace ricci::io {

std::uint64_t integer_at(std::string_view record, std::size_t offset, std::size_t width) {
  if (offset + width > record.size()) fail("a record ends before its last field");
  std::uint64_t value = 0;
  std::memcpy(&value, record.data() + offset, width);
  return value;
}

void append_integer(std::string& record, std::uint64_t value, std::size_t width) {
  record.append(reinterpret_cast<const char*>(&value), width);
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const notation::Character character = notation::character_at(text, at);
    if (!character.valid) return false;
    at += character.bytes;
  }
  return true;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown = "'";
  std::size_t at = 0;
  while (at < text.size() && at < kLongest) {
    const notation::Character character = notation::character_at(text, at);
    if (character.valid && character.code >= ' ' && notation::width_of(character.code) >= 0) {
      shown += text.substr(at, character.bytes);
      at += character.bytes;
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at++]));
    }
  }
  return shown + (at < text.size() ? "...'" : "'");
}

}  // namespace ricci::io
