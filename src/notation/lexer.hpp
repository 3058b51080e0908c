// Text to tokens. Spelling ends here: `×` comes out as `*`, and `**` as `^`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "notation/syntax.hpp"

namespace ricci::notation {

struct Token {
  enum class Type : std::uint8_t {
    Number,
    Name,
    Scalar,  // `$name`
    Symbol,  // an operator, a bracket or `if`
    Break,   // a `;`, or a line break that ends a statement
    End,
  };
  Type type = Type::End;
  Place place = {};
  std::string text = {};
  Number value = {};

  bool is(std::string_view symbol) const { return type == Type::Symbol && text == symbol; }
};

/// The last token is `End`. Line breaks within a statement leave no token.
std::vector<Token> tokenise(std::string_view text);

}  // namespace ricci::notation
