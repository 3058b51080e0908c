#include "io/scanner.hpp"

#include "core/check.hpp"
#include "io/bytes.hpp"
#include "notation/unicode.hpp"

namespace ricci::io {

bool Scanner::take(std::string_view sign) {
  if (!sees(sign)) return false;
  advance(sign.size());
  return true;
}

void Scanner::expect(std::string_view sign) {
  if (!take(sign)) refuse(in_quotes(sign));
}

std::string_view Scanner::take_word() {
  constexpr std::string_view kSigns = "[](){},;:";
  std::size_t end = 0;
  while (end < rest_.size() && blank_bytes(end) == 0 && kSigns.find(rest_[end]) == kSigns.npos) {
    ++end;
  }
  return advance(end);
}

std::string_view Scanner::take_string() {
  const std::size_t end = sees("'") || sees("\"") ? rest_.find(rest_[0], 1) : rest_.npos;
  if (end == rest_.npos) refuse("a string");
  return advance(end + 1).substr(1, end - 1);
}

void Scanner::refuse(std::string_view expected) const {
  fail("expected {} at {}", expected, at_end() ? "the end" : in_quotes(rest_));
}

std::string_view Scanner::advance(std::size_t bytes) {
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  skip_blanks();
  return taken;
}

std::size_t Scanner::blank_bytes(std::size_t at) const {
  if (at == rest_.size()) return 0;
  const auto [code, bytes, valid] = notation::character_at(rest_, at);
  return valid && (notation::is_space(code) || notation::is_line_break(code)) ? bytes : 0;
}

void Scanner::skip_blanks() {
  while (const std::size_t bytes = blank_bytes(0)) rest_.remove_prefix(bytes);
}

}  // namespace ricci::io
