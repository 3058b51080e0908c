// Bools and integers. They are exact, so every device gives the same.
#include "core/check.hpp"
#include "ir/interval.hpp"
#include "random/sampler.hpp"
#include "ricci/random.hpp"

namespace ricci::random {
namespace {

Sampler integer_sampler(const Request& request) {
  if (!is_integer(request.dtype)) {
    fail("{}: dtype must be an integer type, but is {}", request.op, to_string(request.dtype));
  }
  return Sampler(request);
}

// The notation has no u64, so these treat an i64 as one.

std::string low_half(const std::string& x) { return fmt::format("bitand({}, 4294967295)", x); }
std::string high_half(const std::string& x) { return low_half(fmt::format("shr({}, 32)", x)); }

std::string is_below(const std::string& a, const std::string& b) {
  return fmt::format("(bitxor({}, shl(1, 63)) < bitxor({}, shl(1, 63)))", a, b);
}

/// Bits 32 to 95 of `x` times `word`, which is at most 2^32.
std::string times_word(const std::string& x, const std::string& word) {
  return fmt::format("({} * {} + {})", high_half(x), word, high_half(low_half(x) + " * " + word));
}

/// The high 64 bits of the product.
std::string high_product(const std::string& x, const std::string& y) {
  const std::string lower = times_word(x, low_half(y));
  return fmt::format(
      "({} * {} + {} + {})", high_half(x), high_half(y), high_half(lower),
      high_half(fmt::format("{} * {} + {}", low_half(x), high_half(y), low_half(lower))));
}

/// `span` times a random fraction, rounded down. 64 bits would leave a bias in a span of over 32,
/// so there the fraction goes on with 64 more.
std::string below_any_span(Sampler& sampler, const std::string& span) {
  const std::string first = sampler.define(sampler.bits());
  const std::string second =
      sampler.define(fmt::format("philox(key, {} + shl(1, 62))", sampler.position()));
  const std::string rest = fmt::format("{} * {}", first, span);
  return fmt::format("{} + ({} != 0 && {})", high_product(first, span), high_half(span),
                     is_below(rest + " + " + high_product(second, span), rest));
}

void require_integer(std::string_view name, const Operand& bound) {
  const auto* tensor = std::get_if<Tensor>(&bound);
  if (tensor != nullptr ? is_integer(tensor->dtype()) : std::holds_alternative<std::int64_t>(bound))
    return;
  fail("randint: {} must be an integer, or a tensor of integers\n  for floats, use uniform", name);
}

}  // namespace

Tensor bernoulli(const Tensor& key, const Operand& p, const std::optional<Shape>& shape,
                 const std::optional<Device>& device) {
  const auto* tensor = std::get_if<Tensor>(&p);
  if (const std::optional<double> number = number_in(p);
      number && !(*number >= 0 && *number <= 1)) {
    fail("bernoulli: p must be from 0 to 1, but is {}", *number);
  }
  Sampler sampler({"bernoulli", key, shape, DType::Bool, device, {{"p", p}}});
  return sampler.run("uniform(key) < " + (tensor != nullptr
                                              ? sampler.parameter("p", p)
                                              : sampler.parameter("p", p, DType::F32)));
}

Tensor bits(const Tensor& key, const Shape& shape, DType dtype,
            const std::optional<Device>& device) {
  Sampler sampler = integer_sampler({"bits", key, shape, dtype, device});
  return sampler.run(fmt::format("shr({}, {})", sampler.bits(), 64 - 8 * size_of(dtype)));
}

Tensor randint(const Tensor& key, const Shape& shape, const Operand& minval, const Operand& maxval,
               DType dtype, const std::optional<Device>& device) {
  require_integer("minval", minval);
  require_integer("maxval", maxval);
  Sampler sampler = integer_sampler(
      {"randint", key, shape, dtype, device, {{"minval", minval}, {"maxval", maxval}}});
  ir::Interval values = ir::values_of(dtype);
  if (dtype == DType::U64) values = {0, values.high - 1};
  const auto* low = std::get_if<std::int64_t>(&minval);
  const auto* high = std::get_if<std::int64_t>(&maxval);
  bool is_narrow = size_of(dtype) < size_of(DType::I64);
  if (low != nullptr && high != nullptr) {
    if (*low >= *high)
      fail("randint: minval must be below maxval, but they are {} and {}", *low, *high);
    if (!values.contains({*low, *high - 1})) {
      fail("randint: {} cannot hold the values from {} to {}\n  choose a wider dtype",
           to_string(dtype), *low, *high - 1);
    }
    is_narrow = (static_cast<std::uint64_t>(*high) - static_cast<std::uint64_t>(*low)) >> 32 == 0;
  }

  std::string start = fmt::format("i64({})", sampler.parameter("minval", minval));
  std::string stop = fmt::format("i64({})", sampler.parameter("maxval", maxval));
  if (dtype != DType::I64) {
    start = fmt::format("clip({}, {}, {})", start, values.low, values.high);
    stop = fmt::format("min({}, {})", stop, values.high + 1);
  }
  const std::string span = fmt::format("(max({0}, {1}) - {0})", start, stop);
  return sampler.run(
      start + " + " +
      (is_narrow ? high_half(times_word(sampler.bits(), span)) : below_any_span(sampler, span)));
}

}  // namespace ricci::random
