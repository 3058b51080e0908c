#include "notation/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "notation/diagnostic.hpp"
#include "notation/unicode.hpp"

namespace ricci::notation {
namespace {

/// Longer symbols come before those that start them.
constexpr std::string_view kSymbols[] = {
    "...", ":=", "+=", "-=", "|>", "<|", "==", "!=", "<=", ">=", "&&", "||", "//", "+", "-", "*",
    "/",   "%",  "^",  "!",  "<",  ">",  "=",  "?",  ":",  ",",  "(",  ")",  "[",  "]", "&", "|",
};

constexpr std::pair<std::string_view, std::string_view> kOtherSpellings[] = {
    {"**", "^"}, {"−=", "-="}, {"−", "-"},  {"–", "-"},  {"×", "*"},  {"⋅", "*"},   {"∗", "*"},
    {"·", "*"},  {"≤", "<="},  {"≥", ">="}, {"≠", "!="}, {"≔", ":="}, {"…", "..."}, {"∈", "∈"},
};

bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> run() && {
    require_utf8();
    while (at_ < text_.size()) step();
    // The end is shown after the last token, not after trailing blank lines.
    while (!tokens_.empty() && tokens_.back().type == Token::Type::Break) tokens_.pop_back();
    at_ = tokens_.empty() ? 0 : tokens_.back().place.end;
    emit(Token::Type::End, at_);
    return std::move(tokens_);
  }

 private:
  void require_utf8() const {
    for (std::size_t at = 0; at < text_.size();) {
      const Character character = character_at(text_, at);
      if (!character.valid) {
        const auto byte = static_cast<unsigned char>(text_[at]);
        refuse(text_, {"the formula is not valid UTF-8",
                       {{at, at + 1}},
                       {fmt::format("byte {} is 0x{:02X}", at, byte), "save the text as UTF-8"}});
      }
      at += character.bytes;
    }
  }

  char32_t code(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? character_at(text_, at_ + ahead).code : 0;
  }
  void advance() { at_ += character_at(text_, at_).bytes; }

  template <typename Predicate>
  std::string_view take_while(Predicate holds) {
    const std::size_t begin = at_;
    while (at_ < text_.size() && holds(code())) advance();
    return text_.substr(begin, at_ - begin);
  }

  bool take(std::string_view spelling) {
    if (!text_.substr(at_).starts_with(spelling)) return false;
    at_ += spelling.size();
    return true;
  }

  void emit(Token::Type type, std::size_t begin, std::string text = {}, Number value = {}) {
    tokens_.push_back({type, {begin, at_}, std::move(text), value});
  }

  void step() {
    const char32_t first = code();
    if (is_space(first)) return advance();
    if (is_line_break(first) || first == ';') return separator();
    if (is_digit(first) || (first == '.' && is_digit(code(1)))) return number();
    if (starts_name(first) || (first == '$' && starts_name(code(1)))) return name();
    if (first != '#') return symbol();
    take_while([](char32_t next) { return !is_line_break(next); });
  }

  bool line_goes_on() const {
    if (open_brackets_ > 0 || tokens_.empty()) return true;
    const Token& last = tokens_.back();
    if (last.type == Token::Type::Symbol) return !last.is(")") && !last.is("]");
    return last.type == Token::Type::Break;
  }

  void separator() {
    const std::size_t begin = at_;
    const bool semicolon = code() == ';';
    advance();
    if (semicolon || !line_goes_on()) emit(Token::Type::Break, begin, semicolon ? ";" : "");
  }

  void name() {
    const std::size_t begin = at_;
    const bool scalar = take("$");
    std::string spelling(take_while(continues_name));
    spelling += take_while([](char32_t next) { return primes_in(next) > 0; });
    const auto type = spelling == "if" ? Token::Type::Symbol : Token::Type::Name;
    emit(scalar ? Token::Type::Scalar : type, begin, canonical_name(spelling));
  }

  void number() {
    const std::size_t begin = at_;
    const std::string_view whole = take_while(is_digit);
    const bool point = code(1) != '.' && take(".");
    const std::string_view fraction = point ? take_while(is_digit) : "";
    const std::optional<long> exponent = take_exponent();
    if (!point && !exponent) return emit(Token::Type::Number, begin, {}, integer(whole, begin));
    // Without its point, the number reads the same in every locale.
    const long scale = exponent.value_or(0) - static_cast<long>(fraction.size());
    const std::string digits = fmt::format("{}{}e{}", whole, fraction, scale);
    emit(Token::Type::Number, begin, {}, std::strtod(digits.c_str(), nullptr));
  }

  std::optional<long> take_exponent() {
    constexpr long kFarPastInfinity = 1'000'000;
    const std::size_t begin = at_;
    if (take("e") || take("E")) {
      const bool negative = !take("+") && (take("-") || take("−"));
      const std::string_view digits = take_while(is_digit);
      long exponent = 0;
      for (const char digit : digits) {
        exponent = std::min(exponent * 10 + (digit - '0'), kFarPastInfinity);
      }
      if (!digits.empty()) return negative ? -exponent : exponent;
    }
    at_ = begin;
    return std::nullopt;
  }

  std::int64_t integer(std::string_view digits, std::size_t begin) const {
    std::int64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      refuse(text_, {"this integer does not fit in 64 bits",
                     {{begin, at_}},
                     {"for a float, write it with a point or an exponent"}});
    }
    return value;
  }

  std::string_view take_symbol() {
    for (const auto& [spelling, symbol] : kOtherSpellings) {
      if (take(spelling)) return symbol;
    }
    for (const std::string_view symbol : kSymbols) {
      if (take(symbol)) return symbol;
    }
    const auto unknown = static_cast<std::uint32_t>(code());
    refuse(text_, {fmt::format("the character U+{:04X} has no meaning here", unknown),
                   {{at_, at_}},
                   {unknown == '$' ? "write $ directly before the name of a scalar" : ""}});
  }

  void symbol() {
    const std::size_t begin = at_;
    const std::string_view symbol = take_symbol();
    if (symbol == "(" || symbol == "[") ++open_brackets_;
    if (symbol == ")" || symbol == "]") --open_brackets_;
    const bool after_line_break = !tokens_.empty() && tokens_.back().type == Token::Type::Break &&
                                  tokens_.back().text.empty();
    if (symbol == "|>" && after_line_break) tokens_.pop_back();
    emit(Token::Type::Symbol, begin, std::string(symbol));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int open_brackets_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenise(std::string_view text) { return Lexer(text).run(); }

}  // namespace ricci::notation
