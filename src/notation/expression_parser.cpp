#include "notation/expression_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "notation/diagnostic.hpp"

namespace ricci::notation {
namespace {

constexpr int kLoosest = 1;
constexpr int kComparison = 3;

/// 0 for what is not a left-associative binary operator.
int precedence_of(const Token& token) {
  constexpr std::pair<std::string_view, int> kPrecedence[] = {
      {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 3}, {"<=", 3}, {">", 3},
      {">=", 3}, {"+", 4},  {"-", 4},  {"*", 5},  {"/", 5}, {"//", 5}, {"%", 5},
  };
  for (const auto& [symbol, precedence] : kPrecedence) {
    if (token.is(symbol)) return precedence;
  }
  return 0;
}

std::string describe(std::string_view text, const Token& token) {
  if (token.type == Token::Type::End) return "the end of the formula";
  if (token.type == Token::Type::Break && token.text.empty()) return "the end of the line";
  if (token.type == Token::Type::Number) return "a number";
  return fmt::format("'{}'", text.substr(token.place.begin, token.place.end - token.place.begin));
}

/// The way out for tokens that other notations would take here.
std::string hint_for(const Token& token) {
  if (token.is("&")) return "write && for logic, or bitand(a, b) for bits";
  if (token.is("|")) return "write || for logic, or bitor(a, b) for bits";
  if (token.is("=")) return "to compare, write ==";
  if (token.is(":")) return "there are no slices: write an index, and state its range (i in a:b)";
  if (is_in(token)) return "put ranges in brackets at the end: (i in a:b)";
  return {};
}

[[noreturn]] void refuse_chain(std::string_view text, Place first, Place second) {
  refuse(text,
         {"comparisons do not chain", {first, second}, {"join them with &&: a < b && b < c"}});
}

}  // namespace

bool is_in(const Token& token) {
  return token.is("∈") || (token.type == Token::Type::Name && token.text == "in");
}

/// Counts one level of recursion for as long as it lives.
class ExpressionParser::Nesting {
 public:
  explicit Nesting(ExpressionParser& parser) : parser_(parser) {
    if (++parser.nesting_ <= kMaxNesting) return;
    refuse(parser.text_, {fmt::format("the nesting goes past the limit of {} levels", kMaxNesting),
                          {parser.peek().place},
                          {"split the expression into several statements"}});
  }
  ~Nesting() { --parser_.nesting_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  ExpressionParser& parser_;
};

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::next() {
  const Token& token = peek();
  if (token.type != Token::Type::End) ++position_;
  return token;
}

bool ExpressionParser::accept(std::string_view symbol) {
  if (!peek().is(symbol)) return false;
  next();
  return true;
}

void ExpressionParser::expect_closing(const Token& opening) {
  const std::string_view closing = opening.is("[") ? "]" : ")";
  if (accept(closing)) return;
  refuse(text_, {fmt::format("expected '{}', but found {}", closing, describe(text_, peek())),
                 {opening.place, peek().place},
                 {hint_for(peek())}});
}

Place ExpressionParser::since(std::size_t begin) const {
  return {begin, tokens_[position_ - 1].place.end};
}

bool ExpressionParser::at_ranges() const {
  return peek().is("(") && peek(1).type == Token::Type::Name && is_in(peek(2));
}

void ExpressionParser::require_depth(int depth, Place place) const {
  if (depth <= kMaxDepth) return;
  refuse(text_, {fmt::format("the nesting goes past the limit of {} operations", kMaxDepth),
                 {place},
                 {"a chain such as a + b + c is as deep as it is long",
                  "group its terms in brackets, or split it into several statements"}});
}

void ExpressionParser::refuse_unexpected(std::string_view wanted, std::string hint) const {
  std::string usual = hint_for(peek());
  refuse(text_, {fmt::format("expected {}, but found {}", wanted, describe(text_, peek())),
                 {peek().place},
                 {hint.empty() ? std::move(usual) : std::move(hint)}});
}

/// Turns `first` into an operator that has it as its first operand.
void ExpressionParser::make_operator(Node& first, std::string_view spelling, std::size_t begin) {
  Node node{Kind::Operator, {begin, begin}, std::string(spelling)};
  add_operand(node, std::move(first));
  first = std::move(node);
}

void ExpressionParser::add_operand(Node& node, Node&& operand) {
  // `max(a, b, c)` is a chain, so each further operand of a call deepens it.
  const bool chains = node.kind == Kind::Call && node.operands.size() >= 2;
  node.depth = std::max(node.depth + (chains ? 1 : 0), operand.depth + 1);
  require_depth(node.depth, operand.place);
  node.place = since(node.place.begin);
  node.operands.push_back(std::move(operand));
}

Node ExpressionParser::expression() {
  const std::size_t begin = peek().place.begin;
  Node node = binary(kLoosest);
  if (!peek().is("?")) return node;
  const Nesting nesting(*this);
  make_operator(node, next().text, begin);
  add_operand(node, expression());
  if (!accept(":")) refuse_unexpected("the ':' of c ? a : b");
  add_operand(node, expression());
  return node;
}

Node ExpressionParser::binary(int least_precedence) {
  const std::size_t begin = peek().place.begin;
  Node node = unary();
  while (precedence_of(peek()) >= least_precedence) {
    const Token& symbol = next();
    const int precedence = precedence_of(symbol);
    make_operator(node, symbol.text, begin);
    add_operand(node, binary(precedence + 1));
    if (precedence == kComparison && precedence_of(peek()) == kComparison) {
      refuse_chain(text_, symbol.place, peek().place);
    }
  }
  return node;
}

bool ExpressionParser::at_factor_of_literal() const {
  const Token& factor = peek(1);
  if (peek().type != Token::Type::Number || peek().place.end != factor.place.begin) return false;
  if (factor.is("(")) return !is_in(peek(3));
  return factor.type == Token::Type::Name || factor.type == Token::Type::Scalar;
}

Node ExpressionParser::unary() {
  const Token& first = peek();
  const bool prefix = first.is("-") || first.is("+") || first.is("!");
  if (!prefix && !at_factor_of_literal()) return power();
  const Nesting nesting(*this);
  if (prefix) next();
  Node node = prefix ? unary() : primary();
  make_operator(node, prefix ? std::string_view(first.text) : "*", first.place.begin);
  if (!prefix) add_operand(node, power());
  return node;
}

Node ExpressionParser::power() {
  const std::size_t begin = peek().place.begin;
  Node node = primary();
  if (peek().is("^")) {
    const Nesting nesting(*this);
    make_operator(node, next().text, begin);
    add_operand(node, unary());
  }
  return node;
}

Node ExpressionParser::primary() {
  const Token& token = peek();
  if (token.type == Token::Type::Name) return named();
  if (token.is("(")) return bracketed();
  const bool scalar = token.type == Token::Type::Scalar;
  if (!scalar && token.type != Token::Type::Number) refuse_unexpected("a value");
  next();
  return {scalar ? Kind::Scalar : Kind::Literal, token.place, token.text, token.value};
}

Node ExpressionParser::bracketed() {
  const Nesting nesting(*this);
  const Token& opening = next();
  Node node = expression();
  expect_closing(opening);
  node.bracketed = true;
  node.place = since(opening.place.begin);
  return node;
}

Node ExpressionParser::named() {
  const Token& name = next();
  Node node{name.text == "_" ? Kind::Blank : Kind::Name, name.place, name.text};
  if (node.kind == Kind::Name && (peek().is("[") || peek().is("(")) && !at_ranges()) {
    node.kind = peek().is("[") ? Kind::Read : Kind::Call;
    parse_operands(node);
  }
  return node;
}

void ExpressionParser::parse_operands(Node& node) {
  const Nesting nesting(*this);
  const Token& opening = next();
  while (!peek().is(node.kind == Kind::Read ? "]" : ")")) {
    const bool ellipsis = node.kind == Kind::Read && peek().is("...");
    add_operand(node, ellipsis ? Node{Kind::Ellipsis, next().place, "..."} : expression());
    if (!accept(",")) break;
  }
  expect_closing(opening);
  node.place = since(node.place.begin);
}

}  // namespace ricci::notation
