#include "fft/butterfly.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace ricci::fft {
namespace {

using Texts = std::vector<std::string>;

double angle_of(int numerator, int denominator) {
  return 2 * std::numbers::pi * (numerator % denominator) / denominator;
}

/// `z` times a root of unity.
std::string turned(const std::string& z, int numerator, int denominator, Way way) {
  if (numerator == 0) return z;
  if (way == Way::Forwards) numerator = denominator - numerator;
  if (4 * numerator == denominator) return fmt::format("({}*im)", z);
  if (4 * numerator == 3 * denominator) return fmt::format("(-({}*im))", z);
  const double angle = angle_of(numerator, denominator);
  return fmt::format("({}*complex({:.17e},{:.17e}))", z, std::cos(angle), std::sin(angle));
}

/// Inputs at mirrored places share a cosine and a sine, and so do mirrored frequencies.
Texts of_odd_prime(const Texts& x, Way way) {
  const int n = static_cast<int>(x.size());
  Texts y(n, x[0]);
  for (int k = 1; 2 * k < n; ++k) {
    y[0] = fmt::format("({}+({}+{}))", y[0], x[k], x[n - k]);
    std::string even = x[0];
    std::string odd;
    for (int q = 1; 2 * q < n; ++q) {
      const double angle = angle_of(q * k, n);
      even += fmt::format("{:+.17e}*({}+{})", std::cos(angle), x[q], x[n - q]);
      odd += fmt::format("{:+.17e}*({}-{})", std::sin(angle), x[q], x[n - q]);
    }
    y[way == Way::Forwards ? k : n - k] = fmt::format("({}-({})*im)", even, odd.substr(1));
    y[way == Way::Forwards ? n - k : k] = fmt::format("({}+({})*im)", even, odd.substr(1));
  }
  return y;
}

}  // namespace

Texts butterfly(const Texts& inputs, Way way) {
  const int n = static_cast<int>(inputs.size());
  if (n == 1) return inputs;
  if (n == 2) {
    return {fmt::format("({}+{})", inputs[0], inputs[1]),
            fmt::format("({}-{})", inputs[0], inputs[1])};
  }
  int first = n > 4 && n % 4 == 0 ? 4 : 2;
  while (n % first != 0) ++first;
  if (first == n) return of_odd_prime(inputs, way);

  const int second = n / first;
  std::vector<Texts> columns(first);
  for (int j = 0; j < second; ++j) {
    Texts row;
    for (int q = 0; q < first; ++q) row.push_back(inputs[q * second + j]);
    row = butterfly(row, way);
    for (int k = 0; k < first; ++k) columns[k].push_back(turned(row[k], j * k, n, way));
  }
  Texts outputs(n);
  for (int k = 0; k < first; ++k) {
    const Texts column = butterfly(columns[k], way);
    for (int j = 0; j < second; ++j) outputs[j * first + k] = column[j];
  }
  return outputs;
}

}  // namespace ricci::fft
