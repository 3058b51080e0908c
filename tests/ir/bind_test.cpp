// The form of the IR that the planner relies on. What formulas mean is tested in tests/formula.
#include "ir/bind.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/print.hpp"
#include "notation/parse.hpp"
#include "ricci/error.hpp"

namespace ricci::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

ArgumentInfo tensor(std::string_view name, Dims shape, DType dtype = DType::F32) {
  return {.name = name, .dtype = dtype, .layout = dense_layout(std::move(shape))};
}

Program bound(std::string_view text, const std::vector<ArgumentInfo>& arguments, int base = 0,
              const Dims& measured = {}) {
  const auto formula = notation::parse(text);
  const std::vector<std::string> outputs = {notation::target_names(*formula).back()};
  return ir::bind(*formula, arguments, {.base = base, .outputs = outputs, .measured = measured});
}

std::vector<std::string> lines_of(const Program& program) {
  std::vector<std::string> lines;
  for (const Statement& line : program.statements)
    lines.push_back(to_string(line, program.tensors));
  return lines;
}

TEST(Bind, FoldsBaseAndScalarsIntoPositions) {
  EXPECT_THAT(lines_of(bound("y[i] := x[s*i + a] * w[a]",
                             {tensor("x", {9}), tensor("w", {3}), {"s", std::int64_t{2}}}, 1)),
              ElementsAre("y[i] := x[2i + a] * w[a] (i in 0:4, a in 0:3)"));
}

TEST(Bind, KeepsAnEdgeOnlyWhereItCanBePassed) {
  EXPECT_THAT(lines_of(bound("y[i] := x[pad(i+1)] + x[mod(i-1)] (i in 0:3)", {tensor("x", {4})})),
              ElementsAre("y[i] := x[i + 1] + x[mod(i - 1)] (i in 0:3)"));
}

TEST(Bind, MakesEveryConversionExplicit) {
  EXPECT_THAT(
      lines_of(bound("y[i] := (a[i] - 1) * h[i]^2 * s",
                     {tensor("a", {2}, DType::U8), tensor("h", {2}, DType::F16), {"s", 0.5}})),
      ElementsAre("y[i] := (f32(a[i] - 1) * (h[i] * h[i])) * f32($0) (i in 0:2)"));
}

TEST(Bind, ChecksASubscriptOnceAndOnlyIfItsTypeDoesNotBoundIt) {
  const char* text = "y[i,d] := E[k[i], d] * E[k[i], d]";
  const Program checked = bound(text, {tensor("E", {255, 2}), tensor("k", {3}, DType::U8)});
  ASSERT_THAT(checked.statements, SizeIs(2));
  EXPECT_EQ(checked.statements[0].check()->size, 255);
  EXPECT_THAT(checked.statements[0].indices, SizeIs(1));
  EXPECT_THAT(bound(text, {tensor("E", {256, 2}), tensor("k", {3}, DType::U8)}).statements,
              SizeIs(1));
}

TEST(Bind, StopsAtASizeThatDependsOnDataUntilItIsMeasured) {
  const std::vector<ArgumentInfo> arguments = {tensor("k", {3}, DType::I64)};
  const Program first = bound("h[k[i]] := 1", arguments);
  EXPECT_FALSE(first.complete);
  const Program second = bound("h[k[i]] := 1", arguments, 0, {7});
  EXPECT_TRUE(second.complete);
  EXPECT_EQ(lines_of(second).front(), lines_of(first).front());
  EXPECT_THAT(second.tensors[second.results[0]].layout.shape, ElementsAre(7));
}

TEST(Bind, AcceptsAChainOfMatricesWhoseDomainCannotBeCounted) {
  const std::string chain =
      "P[a,h] := M[a,b] * M[b,c] * M[c,d] * M[d,e] * M[e,f] * M[f,g] * M[g,h]";
  EXPECT_THAT(bound(chain, {tensor("M", {1000, 1000})}).statements, SizeIs(1));
  EXPECT_THROW(bound("(max) " + chain, {tensor("M", {1000, 1000})}), Error);
}

TEST(Bind, WalksSharedValuesOnce) {
  std::string text = "y[i] := k[i]";
  for (int n = 0; n < 100; ++n) text += " |> _ + _";
  const Program program = bound(text + " |> k[_]", {tensor("k", {3}, DType::I64)});
  EXPECT_LT(lines_of(program).back().size(), 4000);
}

TEST(Describe, GivesRangesWhatIsReducedAndTheTarget) {
  const std::string text =
      describe(bound("(max) y[i] := x[i+a] (a in -1:2)", {tensor("x", {6}, DType::I16)}));
  EXPECT_THAT(text, HasSubstr("ranges: i from 1 to 4, a from -1 to 1"));
  EXPECT_THAT(text, HasSubstr("reduced: a, by max"));
  EXPECT_THAT(text, HasSubstr("y is i16[4] at origin [1]"));
}

}  // namespace
}  // namespace ricci::ir
