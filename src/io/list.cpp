// Numbers and nested lists as people type them: `-1.5e3`, `[[1, 2], [3, 4]]`, `u8[1, 2]`, `f64(1)`.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "core/number.hpp"
#include "io/bytes.hpp"
#include "io/context.hpp"
#include "io/scanner.hpp"
#include "ricci/io.hpp"

namespace ricci::io {
namespace {

/// In lower case, with a plain minus and no leading plus.
std::string plain_spelling(std::string_view word) {
  constexpr std::string_view kMinus = "−";
  std::string plain;
  for (std::size_t at = 0; at < word.size(); ++at) {
    if (word.substr(at).starts_with(kMinus)) {
      plain += '-';
      at += kMinus.size() - 1;
    } else {
      plain += std::tolower(word[at], std::locale::classic());
    }
  }
  return plain.starts_with('+') && !plain.starts_with("+-") ? plain.substr(1) : plain;
}

Number number_named(std::string_view word) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::string plain = plain_spelling(word);
  if (plain == "true" || plain == "false") return plain == "true";
  if (plain == "inf" || plain == "infinity") return kInfinity;
  if (plain == "-inf" || plain == "-infinity") return -kInfinity;
  if (plain == "nan" || plain == "-nan") return std::numeric_limits<double>::quiet_NaN();

  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), integer);
  if (end == plain.data() + plain.size()) {
    if (error == std::errc()) return integer;
    if (error == std::errc::result_out_of_range) {
      fail("{} does not fit in 64 bits\n  for a float, write it with a point", in_quotes(word));
    }
  }
  // Not every standard library has from_chars for floats, and strtod follows the locale.
  std::istringstream stream(plain);
  stream.imbue(std::locale::classic());
  double real = 0;
  if (stream >> real && stream.eof()) return real;
  fail("{} is no number that f64 can hold", in_quotes(word));
}

Number take_number(Scanner& scanner) {
  const std::string_view word = scanner.take_word();
  if (word.empty()) scanner.refuse("a number");
  return number_named(word);
}

/// Gathers the numbers of a nested list, and checks that it is rectangular.
class Nest {
 public:
  explicit Nest(Scanner& scanner) : scanner_(scanner) { take_item(0); }

  const std::vector<Number>& values() const { return values_; }
  const Shape& shape() const { return shape_; }

 private:
  static constexpr std::int64_t kUnknown = -1;

  void take_item(std::size_t depth) {
    const bool is_list = scanner_.take("[");
    if (!is_list) values_.push_back(take_number(scanner_));
    if (is_list ? depth == shape_.size() && !values_.empty() : depth != shape_.size()) {
      fail("it has lists and numbers at the same depth");
    }
    if (is_list) take_list(depth);
  }

  void take_list(std::size_t depth) {
    if (depth == kMaxRank) fail("a tensor has at most {} axes", kMaxRank);
    if (depth == shape_.size()) shape_.push_back(kUnknown);
    std::int64_t length = 0;
    for (; !scanner_.take("]"); ++length) {
      take_item(depth + 1);
      if (!scanner_.take(",") && !scanner_.sees("]")) scanner_.refuse("',' or ']'");
    }
    if (shape_[depth] != kUnknown && shape_[depth] != length) {
      fail("its rows differ in length: {} and {}", shape_[depth], length);
    }
    shape_[depth] = length;
  }

  Scanner& scanner_;
  std::vector<Number> values_;
  Shape shape_;
};

double as_double(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

/// A float may be rounded, but nothing may be cut off or wrap around.
void require_fit(Number value, DType dtype) {
  const double given = as_double(value);
  const double held = as_double(cast_number(value, dtype));
  // The greatest i64 rounds up to this float, which it does not reach.
  const bool past_integers = (std::holds_alternative<double>(value) && given >= 0x1p63) ||
                             (is_unsigned(dtype) && given < 0);
  if (is_float(dtype) ? std::isinf(held) == std::isinf(given) : held == given && !past_integers) {
    return;
  }
  fail("{} cannot hold {}\n  write another type before the list, as in f64[...]", to_string(dtype),
       given);
}

Tensor take_tensor(Scanner& scanner) {
  std::optional<DType> dtype;
  if (!scanner.sees("[")) {
    const std::string_view word = scanner.take_word();
    if (word.empty() || !is_utf8(word)) scanner.refuse("'['");
    if (!scanner.sees("[") && !scanner.sees("(")) scanner.refuse("'['");
    dtype = parse_dtype(word);
  }
  const bool in_parentheses = scanner.take("(");
  const Nest nest(scanner);
  if (in_parentheses) scanner.expect(")");
  if (!scanner.at_end()) scanner.refuse("the end");

  Tensor tensor = from_numbers(nest.values(), nest.shape(), dtype);
  for (const Number& value : nest.values()) require_fit(value, tensor.dtype());
  return tensor;
}

}  // namespace

Tensor parse_list(std::string_view text) {
  Scanner scanner(text);
  return in_context("cannot read the list " + in_quotes(text),
                    [&] { return take_tensor(scanner); });
}

Number parse_number(std::string_view text) {
  Scanner scanner(text);
  const Number number = take_number(scanner);
  if (!scanner.at_end()) fail("{} is no number", in_quotes(text));
  return number;
}

}  // namespace ricci::io
