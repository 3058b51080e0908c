#include "notation/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace ricci::notation {
namespace {

utf8proc_category_t category_of(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string with_plain_primes(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; at < name.size();) {
    const Character character = character_at(name, at);
    const int primes = primes_in(character.code);
    plain += primes > 0 ? std::string(primes, '\'') : std::string(name.substr(at, character.bytes));
    at += character.bytes;
  }
  return plain;
}

std::string normalised(std::string name, int options) {
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })) return name;
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(bytes_of(name), static_cast<utf8proc_ssize_t>(name.size()),
                                   &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (length < 0) return name;
  return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(length)};
}

}  // namespace

Character character_at(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  utf8proc_int32_t code = 0;
  const auto bytes =
      utf8proc_iterate(bytes_of(rest), static_cast<utf8proc_ssize_t>(rest.size()), &code);
  if (bytes <= 0) return {};
  return {static_cast<char32_t>(code), static_cast<std::size_t>(bytes), true};
}

bool is_line_break(char32_t code) {
  return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029;
}

bool is_space(char32_t code) {
  // The format characters include the byte-order mark and the zero-width space.
  return code == '\t' || code == '\v' || code == '\f' ||
         category_of(code) == UTF8PROC_CATEGORY_ZS || category_of(code) == UTF8PROC_CATEGORY_CF;
}

bool starts_name(char32_t code) {
  const auto category = category_of(code);
  const bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
  return letter || category == UTF8PROC_CATEGORY_NL || code == '_';
}

bool continues_name(char32_t code) {
  const auto category = category_of(code);
  const bool subscript_digit = code >= U'₀' && code <= U'₉';
  return starts_name(code) || subscript_digit || category == UTF8PROC_CATEGORY_ND ||
         category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
         category == UTF8PROC_CATEGORY_PC;
}

int primes_in(char32_t code) {
  if (code == '\'' || code == U'′' || code == U'’') return 1;
  if (code == U'″') return 2;
  return code == U'‴' ? 3 : 0;
}

int width_of(char32_t code) {
  const auto category = category_of(code);
  if (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF) return -1;
  return utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
}

std::string canonical_name(std::string_view name) {
  return normalised(with_plain_primes(name), UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string compatible_name(std::string_view name) {
  return normalised(with_plain_primes(name), UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
}

}  // namespace ricci::notation
