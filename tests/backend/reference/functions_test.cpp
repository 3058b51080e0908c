#include "backend/reference/functions.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace ricci::backend::reference {
namespace {

using ir::Op;

constexpr double kInf = std::numeric_limits<double>::infinity();

double f64(Op op, double a, double b = 0) { return evaluate_float(op, DType::F64, a, b); }

TEST(ReferenceFunctions, ThatTheCLibraryLacksAreAccurate) {
  struct Sample {
    Op op;
    double x;
    double expected;
  };
  // From mpmath, with 60 digits.
  const Sample samples[] = {
      {Op::Erfcx, -26, 7.657724931490568e+293},
      {Op::Erfcx, -1.5, 18.653886256262734},
      {Op::Erfcx, 0.3, 0.7345993345676551},
      {Op::Erfcx, 9, 0.06230772403777468},
      {Op::Erfcx, 24.9, 0.022639987776049506},
      {Op::Erfcx, 25.1, 0.02245987581758139},
      {Op::Erfcx, 10000.0, 5.641895807268084e-05},
      {Op::Erfinv, 1e-300, 8.86226925452758e-301},
      {Op::Erfinv, -0.1, -0.08885599049425769},
      {Op::Erfinv, 0.5, 0.4769362762044699},
      {Op::Erfinv, 0.51, 0.4881220505159588},
      {Op::Erfinv, 0.999, 2.3267537655135246},
      {Op::Erfinv, 0.9999999999999999, 5.8635847487551676},
      {Op::Gelu, -30, -1.472014178144456e-196},
      {Op::Gelu, -1, -0.15865525393145705},
      {Op::Gelu, 2, 1.9544997361036416},
      {Op::Silu, -700, -6.90177358063184e-302},
      {Op::Silu, 0.5, 0.3112296656009273},
      {Op::Sigmoid, -700, 9.85967654375977e-305},
      {Op::Sigmoid, 3, 0.9525741268224333},
      {Op::Softplus, -700, 9.85967654375977e-305},
      {Op::Softplus, 1, 1.3132616875182228},
      {Op::Softplus, 800, 800.0},
      {Op::Rsqrt, 3, 0.5773502691896257},
  };
  for (const auto& [op, x, expected] : samples) EXPECT_DOUBLE_EQ(f64(op, x), expected) << x;
}

TEST(ReferenceFunctions, HaveTheirLimitsAtTheEnds) {
  EXPECT_EQ(f64(Op::Erfcx, kInf), 0);
  EXPECT_EQ(f64(Op::Erfcx, -kInf), kInf);
  EXPECT_EQ(f64(Op::Erfinv, -1), -kInf);
  EXPECT_TRUE(std::isnan(f64(Op::Erfinv, 1.5)));
  for (const Op op : {Op::Gelu, Op::Silu, Op::Softplus}) {
    EXPECT_EQ(f64(op, -kInf), 0);
    EXPECT_EQ(f64(op, kInf), kInf);
  }
}

TEST(ReferenceFunctions, PassNanOn) {
  for (int op = static_cast<int>(Op::Neg); op <= static_cast<int>(Op::Silu); ++op) {
    if (op >= static_cast<int>(Op::BitAnd) && op <= static_cast<int>(Op::Shr)) continue;
    EXPECT_TRUE(std::isnan(f64(static_cast<Op>(op), std::nan(""), 2))) << op;
  }
}

TEST(ReferenceFunctions, OrderTheZeros) {
  EXPECT_FALSE(std::signbit(f64(Op::Max, -0.0, 0.0)));
  EXPECT_FALSE(std::signbit(f64(Op::Max, 0.0, -0.0)));
  EXPECT_TRUE(std::signbit(f64(Op::Min, 0.0, -0.0)));
  EXPECT_TRUE(std::signbit(f64(Op::Erfinv, -0.0)));
}

TEST(ReferenceFunctions, DivideDownAsPythonDoes) {
  EXPECT_EQ(f64(Op::FloorDiv, 1, 0.1), 9);
  EXPECT_EQ(f64(Op::FloorDiv, -7, 2), -4);
  EXPECT_EQ(f64(Op::FloorDiv, -1, kInf), -1);
  EXPECT_EQ(f64(Op::FloorDiv, 1, 0), kInf);
  EXPECT_EQ(f64(Op::Mod, 7, -2), -1);
  EXPECT_TRUE(std::isnan(f64(Op::Mod, 1, 0)));
}

TEST(ReferenceFunctions, RoundInTheirType) {
  EXPECT_EQ(evaluate_float(Op::Add, DType::F32, 1 << 24, 1), 1 << 24);
  EXPECT_EQ(evaluate_float(Op::Exp, DType::F32, 100), kInf);
}

}  // namespace
}  // namespace ricci::backend::reference
