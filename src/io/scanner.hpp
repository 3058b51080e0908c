#pragma once

#include <string_view>

namespace ricci::io {

/// Takes words and signs off the front of a text, and skips the blanks between them.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) { skip_blanks(); }

  bool at_end() const { return rest_.empty(); }
  bool sees(std::string_view sign) const { return rest_.starts_with(sign); }
  bool take(std::string_view sign);
  void expect(std::string_view sign);
  /// All up to the next blank, bracket or separator.
  std::string_view take_word();
  /// What stands between single or double quotes.
  std::string_view take_string();

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  std::string_view advance(std::size_t bytes);
  std::size_t blank_bytes(std::size_t at) const;
  void skip_blanks();

  std::string_view rest_;
};

}  // namespace ricci::io
