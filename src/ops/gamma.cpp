// The gamma function's logarithm and derivatives, as formulas. Each mirrors an argument below a
// half, and uses the asymptotic series for a large one.
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/floats.hpp"
#include "ops/pointwise.hpp"
#include "ricci/math.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

using Coefficients = std::vector<double>;

/// Bernoulli's numbers 2, 4, 6 and so on.
constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,       1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730.0, 7.0 / 6,  -3617.0 / 510};

/// From `start` on, so many terms of an asymptotic series are enough.
struct Accuracy {
  int start;
  int far_terms;
  int near_terms;

  explicit Accuracy(DType dtype)
      : start(dtype == DType::F64 ? 10 : 5),
        far_terms(dtype == DType::F64 ? 8 : 4),
        near_terms(dtype == DType::F64 ? 27 : 13) {}
};

/// The constant term comes first.
std::string polynomial(const Coefficients& coefficients, std::string_view x) {
  std::string text = fmt::format("{:.17e}", coefficients.back());
  for (std::size_t n = coefficients.size() - 1; n-- > 0;)
    text = fmt::format("{:.17e} + {} * ({})", coefficients[n], x, text);
  return "(" + text + ")";
}

double factorial(int n) { return std::tgamma(n + 1.0); }

/// Those of the powers of 1 / x² in the series for derivative `n` of digamma, which for -1 is
/// lgamma.
Coefficients far_series(int n, int terms) {
  Coefficients all;
  for (int k = 1; k <= terms; ++k)
    all.push_back(kBernoulli.at(k - 1) * factorial(2 * k + n - 1) / factorial(2 * k));
  return all;
}

/// The sum of 1 / j^s over j from 2 on.
double zeta_less_one(int s) {
  constexpr int kFar = 20;
  double sum = std::pow(kFar, 1 - s) / (s - 1) + std::pow(kFar, -s) / 2;
  int power = s - 1;
  for (const double term : far_series(s - 1, kBernoulli.size()))
    sum += term / factorial(s - 1) * std::pow(kFar, -(power += 2));
  for (int j = kFar - 1; j >= 2; --j) sum += std::pow(j, -s);
  return sum;
}

std::string lgamma_text(const Accuracy& accuracy) {
  // Taylor's series around 2 keeps the digits near the zeros at 1 and 2.
  Coefficients near = {1 - std::numbers::egamma};
  for (int k = 2; k <= accuracy.near_terms; ++k)
    near.push_back((k % 2 == 0 ? 1 : -1) * zeta_less_one(k) / k);
  std::string product = "1";
  for (int k = 2; k < accuracy.start; ++k)
    product += fmt::format(" * (whole > {0} ? d + {0} : 1)", k);
  return fmt::format(
      "z := x <= -0.5 ? 1 - x : x; whole := round(z); d := z - whole;"
      "near := d * {} + (whole < 2 ? -log1p(d) : 0) + log(whole == 0 ? 1 / abs(d) : {});"
      "w := 1 / (z * z); far := (z - 0.5) * (log(z) - 1) + {:.17e} + {} / z;"
      "right := z < {} ? near : far;"
      "isinf(x) ? inf : (x <= -0.5 ? log(pi / abs(sin(pi * (x - round(x))))) - right : right)",
      polynomial(near, "d"), product, std::log(2 * std::numbers::pi) / 2 - 0.5,
      polynomial(far_series(-1, accuracy.far_terms), "w"), accuracy.start);
}

/// Derivative `n` of cot, as a polynomial in cot.
Coefficients cotangent_derivative(int n) {
  Coefficients now = {0, 1};
  for (int step = 0; step < n; ++step) {
    Coefficients next(now.size() + 1);
    for (std::size_t k = 1; k < now.size(); ++k) {
      next[k - 1] -= static_cast<double>(k) * now[k];
      next[k + 1] -= static_cast<double>(k) * now[k];
    }
    now = std::move(next);
  }
  return now;
}

std::string polygamma_text(int n, const Accuracy& accuracy) {
  const int shift = accuracy.start + n;
  const auto power = [&](const std::string& base, int exponent) {
    std::string text = exponent > 0 ? base : "1";
    while (--exponent > 0) text += " * " + base;
    return text;
  };
  std::string steps = "0";
  for (int k = shift - 1; k >= 0; --k)
    steps += " + " + power(fmt::format("(1 / (z + {}))", k), n + 1);
  const int sign = n % 2 == 0 ? -1 : 1;
  const std::string lead =
      n == 0 ? "log(r)" : fmt::format("{:.17e} * {}", factorial(n - 1), power("r", n));
  return fmt::format(
      "z := x < 0 ? 1 - x : x; r := 1 / (z + {0});"
      "right := {1} * ({2} + {3:.17e} * ({4}) + {5} * ({3:.17e} / 2 + r * {6}));"
      "c := 1 / tan(pi * (x - round(x)));"
      "x < 0 ? (x == round(x) ? {7} : {8} * right - {9:.17e} * {10}) : right",
      shift, sign, lead, factorial(n), steps, power("r", n + 1),
      polynomial(far_series(n, accuracy.far_terms), "r * r"),
      n == 0     ? "nan"
      : sign > 0 ? "inf"
                 : "-inf",
      -sign, std::pow(std::numbers::pi, n + 1), polynomial(cotangent_derivative(n), "c"));
}

Tensor evaluate(std::string_view op, int order, const Tensor& x) {
  const DType dtype = ops::inexact_type(x.dtype());
  if (is_complex(dtype)) fail("{}: it takes no complex number", op);
  const Accuracy accuracy(dtype);
  return ops::for_each_element(op,
                               order < 0 ? lgamma_text(accuracy) : polygamma_text(order, accuracy),
                               {{"x", x.astype(dtype)}});
}

}  // namespace

Tensor lgamma(const Tensor& x) { return evaluate("lgamma", -1, x); }
Tensor digamma(const Tensor& x) { return evaluate("digamma", 0, x); }

Tensor polygamma(int n, const Tensor& x) {
  constexpr int kHighestOrder = 20;
  if (n < 0 || n > kHighestOrder)
    fail("polygamma: n must be from 0 to {}, but is {}", kHighestOrder, n);
  return evaluate("polygamma", n, x);
}

Tensor mvlgamma(const Tensor& x, int p) {
  if (p < 1) fail("mvlgamma: p must be at least 1, but is {}", p);
  const Tensor halves = arange(std::int64_t{p}, ops::inexact_type(x.dtype()), x.device()) / 2.0;
  return sum(lgamma(x.unsqueeze(-1) - halves), -1) + p * (p - 1.0) / 4 * std::log(std::numbers::pi);
}

}  // namespace ricci
