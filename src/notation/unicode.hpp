// The little that the notation needs to know of Unicode.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ricci::notation {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
  bool valid = false;
};

/// The character that starts at byte `at`. One that is not valid UTF-8 takes a single byte.
Character character_at(std::string_view text, std::size_t at);

bool is_line_break(char32_t code);
/// Blank or invisible, but no line break.
bool is_space(char32_t code);
bool starts_name(char32_t code);
bool continues_name(char32_t code);
/// How many primes the character stands for; usually 0.
int primes_in(char32_t code);
/// The columns that it takes in a terminal; -1 for one that should not be printed.
int width_of(char32_t code);

/// One spelling for names that are the same: accents composed, and primes as `'`.
std::string canonical_name(std::string_view name);
/// One spelling for names that Python takes as the same.
std::string compatible_name(std::string_view name);

}  // namespace ricci::notation
