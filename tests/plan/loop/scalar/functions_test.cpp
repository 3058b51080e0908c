// Sweeps every function beside long double. RICCI_TEST_CASES makes the sweeps denser.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>

#include "backend/cpu/harness.hpp"
#include "backend/reference/functions.hpp"
#include "core/number.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::harness {
namespace {

using ir::Op;
using Wide = long double;

struct Function {
  const char* name;
  Op op;
  /// Where it is null, the reference device works the value out in long double.
  Wide (*exact)(Wide) = nullptr;
};

const std::array<Function, 29> kFunctions = {{
    {"rsqrt", Op::Rsqrt},         {"cbrt", Op::Cbrt, cbrtl},    {"exp", Op::Exp, expl},
    {"exp2", Op::Exp2, exp2l},    {"expm1", Op::Expm1, expm1l}, {"log", Op::Log, logl},
    {"log2", Op::Log2, log2l},    {"log10", Op::Log10, log10l}, {"log1p", Op::Log1p, log1pl},
    {"sin", Op::Sin, sinl},       {"cos", Op::Cos, cosl},       {"tan", Op::Tan, tanl},
    {"asin", Op::Asin, asinl},    {"acos", Op::Acos, acosl},    {"atan", Op::Atan, atanl},
    {"sinh", Op::Sinh, sinhl},    {"cosh", Op::Cosh, coshl},    {"tanh", Op::Tanh, tanhl},
    {"asinh", Op::Asinh, asinhl}, {"acosh", Op::Acosh, acoshl}, {"atanh", Op::Atanh, atanhl},
    {"erf", Op::Erf, erfl},       {"erfc", Op::Erfc, erfcl},    {"erfcx", Op::Erfcx},
    {"erfinv", Op::Erfinv},       {"sigmoid", Op::Sigmoid},     {"softplus", Op::Softplus},
    {"gelu", Op::Gelu},           {"silu", Op::Silu},
}};

int rounds() {
  const char* cases = std::getenv("RICCI_TEST_CASES");
  return 1000 + (cases != nullptr ? 5 * std::atoi(cases) : 0);
}

/// Draws numbers of either sign.
class Sampler {
 public:
  explicit Sampler(DType dtype) : dtype_(dtype) {}

  double uniform(double size) { return std::uniform_real_distribution(-size, size)(random_); }
  /// Of any size that the type has.
  double anywhere() {
    return std::ldexp(uniform(1), std::lround(uniform(is_single() ? 150 : 1075)));
  }
  /// Of any size from 1 down to the type's precision.
  double small() {
    return std::ldexp(uniform(1), -std::abs(std::lround(uniform(is_single() ? 24 : 53))));
  }
  /// The largest argument of exp whose result is not 0.
  double exp_range() const { return is_single() ? 105 : 746; }

  void add(Column& column, double value) const {
    column.values.push_back(cast_number(value, dtype_));
  }

 private:
  bool is_single() const { return dtype_ == DType::F32; }

  DType dtype_;
  std::mt19937_64 random_{7};
};

Column arguments(DType dtype) {
  Column column = special_values(dtype);
  Sampler draw(dtype);
  for (int i = rounds(); i > 0; --i) {
    const Wide quarter_turns = std::round(std::ldexp(draw.uniform(1), i % 44));
    for (const double value :
         {draw.anywhere(), draw.small(), 1 + draw.small(), -1 + draw.small(), draw.uniform(1),
          draw.uniform(4), draw.uniform(30), draw.uniform(1.5 * draw.exp_range()),
          std::copysign(draw.exp_range() - std::abs(draw.uniform(42)), draw.uniform(1)),
          static_cast<double>(quarter_turns * std::numbers::pi_v<Wide> / 2)}) {
      draw.add(column, value);
    }
  }
  return column;
}

/// The error in units of the last place of `size`. Zeros, infinities and NaN must be exact.
double ulps(double value, Wide exact, Wide size, DType dtype) {
  const bool is_single = dtype == DType::F32;
  const double rounded = is_single ? static_cast<float>(exact) : static_cast<double>(exact);
  if ((exact == 0 && size == 0) || !std::isfinite(rounded) || !std::isfinite(value)) {
    return is_identical(value, rounded) ? 0 : HUGE_VAL;
  }
  const int exponent = std::max(std::ilogb(size), is_single ? -126 : -1022);
  return static_cast<double>(std::ldexp(std::abs(value - exact), (is_single ? 23 : 52) - exponent));
}

using Exact = std::function<Wide(double, double)>;

void expect_within_4_ulp(Op op, const std::vector<Column>& columns, const Exact& exact,
                         const Map& map) {
  const DType dtype = columns[0].dtype;
  const auto results = map_rows(columns, dtype, host_target().vector_bytes / size_of(dtype), map);
  double worst = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double a = get<double>(columns.front().values[i]);
    const double b = get<double>(columns.back().values[i]);
    const Wide wanted = exact(a, b);
    const Wide size = op == Op::Gelu ? std::max(1.0, std::abs(a)) : wanted;
    worst = std::max(worst, ulps(get<double>(results[i]), wanted, size, dtype));
    ASSERT_LE(worst, 4) << to_string(dtype) << std::setprecision(17) << " at " << a << ", " << b
                        << ": " << get<double>(results[i]) << " for " << wanted;
  }
  testing::Test::RecordProperty(std::string(to_string(dtype)), std::to_string(worst));
}

Map operation(Op op) {
  return [op](auto operands) { return plan::emit_operation(op, operands); };
}

class UnaryFunction : public testing::TestWithParam<Function> {};

TEST_P(UnaryFunction, IsWithin4Ulp) {
  const Function function = GetParam();
  const auto exact = [&](double x, double) -> Wide {
    if (function.exact != nullptr) return function.exact(x);
    return backend::reference::evaluate_float(function.op, DType::F64, x);
  };
  static const std::array kColumns = {arguments(DType::F32), arguments(DType::F64)};
  for (const Column& column : kColumns) {
    expect_within_4_ulp(function.op, {column}, exact, operation(function.op));
  }
}

TEST_P(UnaryFunction, GivesTheSameBitsInAnyLane) {
  const Column values = special_values(DType::F32);
  const auto alone = map_rows({values}, DType::F32, 1, operation(GetParam().op));
  const auto together = map_rows({values}, DType::F32, 5, operation(GetParam().op));
  EXPECT_TRUE(std::ranges::equal(alone, together, is_identical));
}

INSTANTIATE_TEST_SUITE_P(, UnaryFunction, testing::ValuesIn(kFunctions),
                         [](const auto& each) { return each.param.name; });

TEST(Exponential, TakesMoreLanesThanARegisterHolds) {
  const Column values = special_values(DType::F64);
  const auto alone = map_rows({values}, DType::F64, 1, operation(Op::Exp));
  const auto together = map_rows({values}, DType::F64, 19, operation(Op::Exp));
  EXPECT_TRUE(std::ranges::equal(alone, together, is_identical));
}

void expect_binary(Op op, Wide (*exact)(Wide, Wide)) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    std::vector<Column> columns = all_pairs(special_values(dtype));
    Sampler draw(dtype);
    const auto add = [&](double a, double b) {
      draw.add(columns[0], a);
      draw.add(columns[1], b);
    };
    for (int i = rounds(); i > 0; --i) {
      const double far = draw.anywhere();
      add(far, draw.anywhere());
      add(far, far * draw.uniform(2));
      add(draw.uniform(4), draw.uniform(4));
      add(draw.uniform(4), std::round(draw.uniform(100)));
      // Powers all over the range, where the logarithm's error counts most.
      for (const double base : {std::abs(far), 1 + draw.small(), 1 + draw.uniform(0.5)}) {
        add(base, draw.uniform(draw.exp_range()) / std::log(base));
      }
    }
    expect_within_4_ulp(op, columns, exact, operation(op));
  }
}

/// On x86, glibc's powl(-inf, -2^63) is inf where IEEE says 0.
Wide exact_power(Wide x, Wide y) {
  return std::isinf(x) ? std::pow(static_cast<double>(x), static_cast<double>(y)) : powl(x, y);
}

TEST(BinaryFunction, PowIsWithin4Ulp) { expect_binary(Op::Pow, exact_power); }
TEST(BinaryFunction, Atan2IsWithin4Ulp) { expect_binary(Op::Atan2, atan2l); }
TEST(BinaryFunction, HypotIsWithin4Ulp) { expect_binary(Op::Hypot, hypotl); }

TEST(BinaryFunction, AConstantPowerIsWithin4Ulp) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Column bases = arguments(dtype);
    for (const double y :
         {-7.0, -2.5, -2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 4.0, 21.0}) {
      SCOPED_TRACE(y);
      expect_within_4_ulp(
          Op::Pow, {bases}, [y](double x, double) { return powl(x, y); },
          [y](auto x) { return plan::emit_operation(Op::Pow, std::array{x[0], like(x[0], y)}); });
    }
  }
}

}  // namespace
}  // namespace ricci::harness
