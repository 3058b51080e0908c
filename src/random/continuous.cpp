// The distributions of floats. Each inverts its distribution function at one draw.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/check.hpp"
#include "core/number.hpp"
#include "random/sampler.hpp"
#include "ricci/random.hpp"

namespace ricci::random {
namespace {

using std::numbers::sqrt2;

Sampler float_sampler(const Request& request) {
  if (!is_float(request.dtype)) {
    fail("{}: dtype must be a float type, but is {}\n  for integers, use randint", request.op,
         to_string(request.dtype));
  }
  return Sampler(request);
}

/// The bits of a float type's significand, and its least and greatest normal numbers.
struct Format {
  int digits = 0;
  double least = 0;
  double greatest = 0;
};

Format format_of(DType dtype) {
  using Single = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  if (dtype == DType::F16) return {11, 0x1p-14, 65504};
  if (dtype == DType::BF16) return {8, Single::min(), 0x1.fep127};
  if (dtype == DType::F32) return {Single::digits, Single::min(), Single::max()};
  return {Double::digits, Double::min(), Double::max()};
}

/// Beyond this, `erf` is too near 1 to be inverted well.
constexpr double kTail = 1;
/// No draw lands this far beyond the start of its interval.
constexpr double kFar = 10;

/// Inverts `erf` between its values at the bounds.
std::string truncated_in_middle(const std::string& lower, const std::string& upper, DType type) {
  const double step = std::ldexp(1.0, -format_of(type).digits);
  const auto erf_at = [&](const std::string& bound) {
    return fmt::format("erf({}({}) * {})", to_string(type), bound, 1 / sqrt2);
  };
  return fmt::format(
      "{0} * erfinv(clip(({2} + {1}) * 0.5 + ({2} - {1}) * 0.5 * (2 * uniform(key) - {3}), -{3}, "
      "{3}))",
      sqrt2, erf_at(lower), erf_at(upper), 1 - step);
}

/// The size of a draw whose interval lies in one tail. With Q for the mass beyond a point, Newton's
/// method finds the distance d from the near bound at which log Q has fallen by the drawn amount.
std::string truncated_in_tail(Sampler& sampler, const std::string& lower, const std::string& upper,
                              DType type) {
  const auto erfcx_at = [](const std::string& x) {
    return fmt::format("erfcx(({}) * {})", x, 1 / sqrt2);
  };
  const std::string near =
      sampler.define(fmt::format("{}(max({}, -{}, {}))", to_string(type), lower, upper, kTail));
  const std::string width =
      sampler.define(fmt::format("clip(max({}, -{}) - {}, 0, {})", upper, lower, near, kFar));
  const std::string at_near = sampler.define(erfcx_at(near));
  const auto fall_at = [&](const std::string& d) {
    return fmt::format("({0} * ({1} + 0.5 * {0}) + log({2} / {3}))", d, near, at_near,
                       erfcx_at(near + " + " + d));
  };
  const std::string fall =
      sampler.define(fmt::format("-log1p(uniform(key) * expm1(-{}))", fall_at(width)));
  // The slope of the fall is this over erfcx, and its curvature is from 0.8 to 1.
  constexpr double kSlope = sqrt2 * std::numbers::inv_sqrtpi;
  std::string distance = sampler.define(
      fmt::format("2 * {0} / ({1} / {2} + sqrt(({1} / {2})^2 + 2 * {0}))", fall, kSlope, at_near));
  for (int step = 0; step < (type == DType::F64 ? 4 : 3); ++step) {
    distance =
        sampler.define(fmt::format("{0} - ({1} - {2}) * {3} * {4}", distance, fall_at(distance),
                                   fall, erfcx_at(near + " + " + distance), 1 / kSlope));
  }
  return fmt::format("({} + {})", near, distance);
}

/// `value`, kept one step of `dtype` inside each bound.
std::string strictly_between(const std::string& value, const std::string& lower,
                             const std::string& upper, DType dtype) {
  const auto [digits, least, greatest] = format_of(dtype);
  const auto inside = [&, digits = digits, least = least, greatest = greatest](
                          const std::string& bound, char sign) {
    const std::string finite =
        fmt::format("clip({0}({1}), -{2}, {2})", to_string(draw_type(dtype)), bound, greatest);
    return fmt::format("{0}({1} {2} max(abs({1}) * {3}, {4}))", to_string(dtype), finite, sign,
                       std::ldexp(1.25, -digits), least);
  };
  return fmt::format("max(min(max({}, {}), {}), {})", value, inside(lower, '+'), inside(upper, '-'),
                     lower);
}

}  // namespace

Tensor uniform(const Tensor& key, const Shape& shape, DType dtype, const Operand& minval,
               const Operand& maxval, const std::optional<Device>& device) {
  Sampler sampler = float_sampler(
      {"uniform", key, shape, dtype, device, {{"minval", minval}, {"maxval", maxval}}});
  const std::optional<double> low = number_in(minval);
  const std::optional<double> high = number_in(maxval);
  for (const std::optional<double>& bound : {low, high}) {
    if (!bound || std::isfinite(std::get<double>(cast_number(*bound, dtype)))) continue;
    fail("uniform: minval and maxval must be finite in {}, but one is {}", to_string(dtype),
         *bound);
  }
  if (low && high && *low > *high)
    fail("uniform: minval is {}, which is above maxval, {}", *low, *high);
  if (low == 0 && high == 1 && dtype == draw_type(dtype)) return sampler.run("uniform(key)");

  const std::string a = sampler.parameter("minval", minval, dtype);
  const std::string b = sampler.parameter("maxval", maxval, dtype);
  // Halves cannot overflow. Rounding gives each end half a share, and minval takes both.
  const std::string value = fmt::format(
      "{0}(2 * (0.5 * {1} + uniform(key) * (0.5 * {2} - 0.5 * {1})))", to_string(dtype), a, b);
  return sampler.run(fmt::format("where({0} >= {2}, {1}, {0})", value, a, b));
}

Tensor normal(const Tensor& key, const Shape& shape, DType dtype,
              const std::optional<Device>& device) {
  return float_sampler({"normal", key, shape, dtype, device}).run("normal(key)");
}

Tensor truncated_normal(const Tensor& key, const Operand& lower, const Operand& upper,
                        const std::optional<Shape>& shape, DType dtype,
                        const std::optional<Device>& device) {
  Sampler sampler = float_sampler(
      {"truncated_normal", key, shape, dtype, device, {{"lower", lower}, {"upper", upper}}});
  const std::optional<double> low = number_in(lower);
  const std::optional<double> high = number_in(upper);
  if (low && high && !(*low < *high)) {
    fail("truncated_normal: lower must be below upper, but they are {} and {}", *low, *high);
  }
  const auto rounded = [&](double bound) { return std::get<double>(cast_number(bound, dtype)); };
  if (low && high && rounded(*low) == rounded(*high)) {
    fail("truncated_normal: in {} there is no value between {} and {}", to_string(dtype), *low,
         *high);
  }
  const std::string a = sampler.parameter("lower", lower, dtype);
  const std::string b = sampler.parameter("upper", upper, dtype);
  const DType type = draw_type(dtype);
  std::string value = truncated_in_middle(a, b, type);
  if (!low || !high || rounded(std::max(*low, -*high)) >= kTail) {
    value = fmt::format("where(max({0}, -{1}) < {2}, {3}, where({0} > 0, 1, -1) * {4})", a, b,
                        kTail, value, truncated_in_tail(sampler, a, b, type));
  }
  return sampler.run(strictly_between(value, a, b, dtype));
}

Tensor exponential(const Tensor& key, const Shape& shape, DType dtype,
                   const std::optional<Device>& device) {
  Sampler sampler = float_sampler({"exponential", key, shape, dtype, device});
  return sampler.run(exponential_of(sampler.bits(), draw_type(dtype)));
}

Tensor gumbel(const Tensor& key, const Shape& shape, DType dtype,
              const std::optional<Device>& device) {
  Sampler sampler = float_sampler({"gumbel", key, shape, dtype, device});
  return sampler.run("-log" + exponential_of(sampler.bits(), draw_type(dtype)));
}

}  // namespace ricci::random
