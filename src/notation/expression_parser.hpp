// Tokens to expressions, by precedence climbing.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "notation/lexer.hpp"
#include "notation/syntax.hpp"

namespace ricci::notation {

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, std::span<const Token> tokens)
      : text_(text), tokens_(tokens) {}

  Node expression();
  /// A name, with its subscripts or operands if it has any.
  Node named();

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  bool accept(std::string_view symbol);
  void expect_closing(const Token& opening);
  /// From `begin` to the end of the last token taken.
  Place since(std::size_t begin) const;
  /// Whether `(name in` comes next, which opens ranges and not the operands of a call.
  bool at_ranges() const;
  void require_depth(int depth, Place place) const;
  [[noreturn]] void refuse_unexpected(std::string_view wanted, std::string hint = {}) const;

 private:
  class Nesting;

  Node binary(int least_precedence);
  Node unary();
  Node power();
  Node primary();
  Node bracketed();
  bool at_factor_of_literal() const;
  void parse_operands(Node& node);
  void make_operator(Node& first, std::string_view spelling, std::size_t begin);
  void add_operand(Node& node, Node&& operand);

  std::string_view text_;
  std::span<const Token> tokens_;
  std::size_t position_ = 0;
  int nesting_ = 0;
};

/// `in` is a word only within ranges, so it may still name a tensor.
bool is_in(const Token& token);

}  // namespace ricci::notation
