// Kernels leave out the points that a filter, a guard or padding makes idle. All sums here are
// exact, so one term too few or too many shows.
#include <fmt/core.h>

#include "devices/samples.hpp"

namespace ricci::test {
namespace {

class WithReference : public OnDevice {
 protected:
  using Inputs = std::vector<std::pair<std::string, Tensor>>;

  void expect_exact(const std::string& text, const Inputs& inputs,
                    const std::vector<std::string>& outputs = {}) const {
    const auto run = [&](const Device& place) {
      std::vector<Argument> arguments;
      for (const auto& [name, tensor] : inputs) arguments.push_back({name, tensor.to(place)});
      return Formula(text, {.outputs = outputs}).run(arguments);
    };
    const Tensors actual = run(device);
    const Tensors expected = run("reference");
    for (std::size_t n = 0; n < expected.size(); ++n) {
      EXPECT_TRUE(agree(actual[n], expected[n])) << "result " << n << " of " << text;
    }
  }

  static Tensor small(const Shape& shape) { return whole_numbers(shape, -3, 4); }
};

SUITE_ON(planned_devices(), Skipping, WithReference);

constexpr std::array kBands = {
    "j <= i",     "j > i + 9",   "j <= i && j > i - 21",       "2j < 3i - 40",
    "i + j < 50", "j == i + 30", "j <= i && (i + j) % 3 != 0", "j < i - 1000"};

TEST_P(Skipping, AFilterKeepsEveryTermOfItsBand) {
  for (const char* band : kBands) {
    expect_exact(fmt::format("y[i,e] := p[i,j] * v[j,e] if {}", band),
                 {{"p", small({45, 70})}, {"v", small({70, 19})}});
    expect_exact(fmt::format("y[e,j] := p[i,j] * v[i,e] if {}", band),
                 {{"p", small({70, 45})}, {"v", small({70, 7})}});
  }
}

TEST_P(Skipping, TheFirstOfEqualTermsWinsAcrossTheEdgeOfABand) {
  for (const char* band : {"j <= i + 5 && j >= i", "j + i > 20"}) {
    expect_exact(fmt::format("(argmax) y[i] := p[j,i] if {}", band), {{"p", small({60, 41})}});
  }
}

TEST_P(Skipping, WhatAFilterHidesNeverReachesTheResult) {
  const Tensor p = Formula("p[i,j] := where(j <= i, x[i,j], nan)")({{"x", small({50, 50})}});
  const Tensor y = Formula("y[i,e] := p[i,j] * v[j,e] if j <= i")(
      {{"p", p.to(device)}, {"v", small({50, 24}).to(device)}});
  EXPECT_TRUE(all(y == y).item<bool>());
}

TEST_P(Skipping, AGuardLeavesTheOtherBranchWhereItFails) {
  const Inputs inputs = {{"q", small({45, 20})}, {"k", small({70, 20})}};
  for (const char* band : kBands) {
    expect_exact(fmt::format("s[i,j] := q[i,d] * k[j,d] |> 2 * where({}, _, i) + j", band), inputs);
  }
  expect_exact("s[i,j] := q[i,d] * k[j,d] |> where(j <= i, 7, _)", inputs);
  expect_exact("s[i,j] := q[i,d] * k[j,d] |> where(j <= i, _, 7) + _", inputs);
  expect_exact("s[i,j] := where(j < i, round(exp(q[i,0] + k[j,0])), k[j,1])", inputs);
}

TEST_P(Skipping, AHeldTableIsRightInsideItsBand) {
  for (const char* band : {kBands[0], kBands[1], kBands[2], kBands[7]}) {
    expect_exact(
        fmt::format("s[i,j] := q[i,d] * k[j,d] if {0}; y[j,e] := s[i,j] * q[i,e] if {0}", band),
        {{"q", small({90, 14})}, {"k", small({53, 14})}});
  }
}

TEST_P(Skipping, PaddingAddsNothingHoweverMuchOfItThereIs) {
  const std::string ranges = " (i in 0:9, j in 0:8)";
  const Tensor x = small({8, 4, 3, 17});
  expect_exact("y[n,i,j,o] := x[n,pad(i-a),pad(j-b-1),c] * w[a,b,c,o]" + ranges,
               {{"x", x}, {"w", small({4, 3, 17, 16})}});
  expect_exact("y[n,2i+a,3j+b,o] := x[n,i,j,c] * w[a,b,c,o]",
               {{"x", x}, {"w", small({4, 3, 17, 16})}});
  for (const char* padding : {"-inf", "1"}) {
    expect_exact(fmt::format("(max) y[n,i,j,c] := x[n,pad(i-a),pad(j-b),c] "
                             "(i in 0:9, j in 0:8, a in 0:3, b in 0:4) pad={}",
                             padding),
                 {{"x", x}});
  }
}

TEST_P(Skipping, RowStatisticsAreWholeThoughAnotherKernelComputesThem) {
  const std::string rows = "s[b,i,j] := q[b,i,d] * k[b,j,d]; (max) m[b,i] := s[b,i,j];";
  const Inputs inputs = {{"q", small({2, 45, 14})}, {"k", small({2, 70, 14})}};
  for (const char* last :
       {"y[b,i,e] := (s[b,i,j] - m[b,i]) * k[b,j,e] if j <= i", "y[b,j] := s[b,i,j] * m[b,i]",
        "y[b,i,j] := s[b,i,j] - m[b,end-i]", "y[b,i,j] := s[b,i+1,j] - m[b,i+1] (i in 0:40)",
        "y[b,i,j] := s[b,i,j] - m[0,i]"}) {
    expect_exact(rows + last, inputs, {"y", "m"});
  }
}

}  // namespace
}  // namespace ricci::test
