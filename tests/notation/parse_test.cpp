#include "notation/parse.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "notation/syntax.hpp"
#include "ricci/error.hpp"

namespace ricci::notation {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// In prefix form: `(+ a x[i])`.
std::string show(const Node& node) {
  if (node.kind == Kind::Literal) {
    return std::visit([](auto value) { return fmt::format("{}", value); }, node.value);
  }
  if (node.operands.empty()) return (node.kind == Kind::Scalar ? "$" : "") + node.name;
  std::string operands;
  for (const Node& operand : node.operands) operands += " " + show(operand);
  return node.kind == Kind::Read ? fmt::format("{}[{}]", node.name, operands.substr(1))
                                 : fmt::format("({}{})", node.name, operands);
}

std::string show(std::string_view text) {
  std::string shown;
  const auto formula = parse(text);
  for (const Statement& statement : formula->statements) {
    shown += (shown.empty() ? "" : "; ") + show(statement.target) + " " + show(statement.body);
    if (statement.filter) shown += " if " + show(*statement.filter);
    for (const Node& finaliser : statement.finalisers) shown += " then " + show(finaliser);
    for (const StatedRange& range : statement.ranges) {
      shown += " for " + range.index.name;
      for (const Node& bound : range.bounds) shown += " " + show(bound);
    }
    if (statement.padding) shown += " pad " + show(*statement.padding);
  }
  return shown;
}

std::string tree_of(const std::string& expression) { return show("y := " + expression).substr(2); }

std::string refusal_of(std::string_view text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was not refused";
}

std::string repeated(std::string_view piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Parse, OperatorsBindFromLoosestToTightest) {
  EXPECT_EQ(tree_of("a || b && c < d + e * -f^g"), "(|| a (&& b (< c (+ d (* e (- (^ f g)))))))");
  EXPECT_EQ(tree_of("a ? b : c ? d : e || f"), "(? a b (? c d (|| e f)))");
  EXPECT_EQ(tree_of("a - b - c // d % e"), "(- (- a b) (% (// c d) e))");
  EXPECT_EQ(tree_of("a ** b ^ -c"), "(^ a (^ b (- c)))");
  EXPECT_EQ(tree_of("!a == b"), "(== (! a) b)");
}

TEST(Parse, ALiteralBeforeANameBindsLikeASign) {
  EXPECT_EQ(tree_of("2x[i]^2"), "(* 2 (^ x[i] 2))");
  EXPECT_EQ(tree_of("1 / 2(i+j)"), "(/ 1 (* 2 (+ i j)))");
  EXPECT_EQ(tree_of("2^3x"), "(^ 2 (* 3 x))");
  EXPECT_EQ(tree_of("2e - 2e-3 + 2e-x + .5$n"),
            "(+ (- (+ (- (* 2 e) 0.002) (* 2 e)) x) (* 0.5 $n))");
  EXPECT_THAT(refusal_of("y := 2 x"), HasSubstr("expected an operator"));
}

TEST(Parse, RangesAreNeitherOperandsNorFactors) {
  EXPECT_EQ(show("y[i] := 2(i in 0:n)"), "y[i] 2 for i 0 n");
  EXPECT_EQ(show("y[i] := a (i in axes(x, 0))"), "y[i] a for i (axes x 0)");
  EXPECT_EQ(show("y[i] := in[i] if m |> f (i in -1:2n) pad=-inf"),
            "y[i] in[i] if m then (f _) for i (- 1) (* 2 n) pad (- inf)");
}

TEST(Parse, FinalisersApplyFromTheValueOutwards) {
  EXPECT_EQ(show("y := f <| g <| x |> _ + 1"), "y x then (g _) then (f _) then (+ _ 1)");
}

TEST(Parse, ALineGoesOnInBracketsAfterAnOperatorAndBeforeAFinaliser) {
  EXPECT_EQ(show("y := f(a,\n b\n) + # more\n c\n\n # note\n |> g\nz :=\n y;; \n"),
            "y (+ (f a b) c) then (g _); z y");
  EXPECT_THAT(refusal_of("y := a\n + b"), HasSubstr("end it with its operator"));
}

TEST(Parse, PastedTextMeansWhatItShows) {
  EXPECT_EQ(show("\uFEFFy[i′]\t:=\u00A0−a × b[i’] (i′ ∈ 0:3)\r\nz −= 1e−2 ≤ y\rw := 1\r\n"),
            "y[i'] (* (- a) b[i']) for i' 0 3; z (<= 0.01 y); w 1");
  EXPECT_EQ(show("Σ[μ″] := e\u0301[x₁]"), "Σ[μ''] \u00E9[x₁]");
}

TEST(Parse, ArgumentsFindTheirNamesInOtherEncodings) {
  const auto formula = parse("y := a' + ϵ");
  EXPECT_EQ(spelling_in(*formula, "a′"), "a'");
  EXPECT_EQ(spelling_in(*formula, "ε"), "ϵ");
  EXPECT_EQ(spelling_in(*formula, "other"), "other");
}

TEST(Parse, KnowsWhichArgumentsAreWritten) {
  const auto formula = parse("a := 1; a += 1; b -= a; b = 2; c = 3");
  EXPECT_THAT(written_arguments(*formula), ElementsAre("b", "c"));
  EXPECT_THAT(target_names(*formula), ElementsAre("a", "a", "b", "b", "c"));
}

TEST(Parse, AnErrorShowsItsLineWithCaretsUnderThePlaces) {
  EXPECT_EQ(refusal_of("a := 1\r\n\tΣ[i] := 0 < 速[i] < 1"),
            "comparisons do not chain (line 2)\n"
            "   Σ[i] := 0 < 速[i] < 1\n"
            "             ^       ^\n"
            "  join them with &&: a < b && b < c");
  EXPECT_EQ(refusal_of("y[i] := x[i * 2\n"),
            "expected ']', but found the end of the formula\n"
            "  y[i] := x[i * 2\n"
            "           ^     ^");
}

TEST(Parse, BadSyntaxIsRefusedWithTheWayOut) {
  const std::pair<std::string, const char*> samples[] = {
      {" # nothing\n;", "empty"},
      {"x[i] * 2", "starts with its target"},
      {"y[i] := x[:]", "no slices"},
      {"y := a & b", "&&"},
      {"y := x if a = b", "=="},
      {"y := x |> f if m", "the order is"},
      {"y[i] := i (i in 0:2:8)", "no step"},
      {"y[i] := i, i in 0:8", "expected an operator"},
      {"y := a ? b", "':'"},
      {"y := $ a", "directly before"},
      {"y := x²", "U+00B2"},
      {std::string("y := \0", 6), "U+0000"},
      {"y := \xFF", "UTF-8"},
      {"y := 9223372036854775808", "64 bits"},
  };
  for (const auto& [text, part] : samples) EXPECT_THAT(refusal_of(text), HasSubstr(part)) << text;
}

TEST(Parse, NestingOfEveryKindHasALimit) {
  for (const char* opening : {"(", "-", "!", "f(", "x[", "2^", "2(", "a ? b : ", "a ? ", "a + ",
                              "a * ", "f <| ", "a |> ", "max(a, a, a, a, a, "}) {
    const std::string refusal = refusal_of("y := " + repeated(opening, 3000) + "a");
    EXPECT_THAT(refusal, HasSubstr("limit")) << opening;
    EXPECT_LT(refusal.size(), 600) << opening;
  }
  EXPECT_EQ(tree_of(repeated("(", kMaxNesting) + "a" + repeated(")", kMaxNesting)), "a");
  EXPECT_NO_THROW(parse("y := " + repeated("a + ", kMaxDepth - 1) + "a"));
}

TEST(Parse, LengthStatementsAndIndicesHaveLimits) {
  EXPECT_NO_THROW(parse("y := 1" + std::string(kMaxBytes - 6, ' ')));
  EXPECT_THAT(refusal_of("y := 1" + std::string(kMaxBytes - 5, ' ')), HasSubstr("65536"));
  EXPECT_NO_THROW(parse(repeated("y := 1;", kMaxStatements)));
  EXPECT_THAT(refusal_of(repeated("y := 1;", kMaxStatements + 1)), HasSubstr("256 statements"));
  std::string product = "y := 1";
  for (std::size_t n = 0; n < kMaxIndices; ++n) product += fmt::format(" * x[i{}]", n);
  EXPECT_NO_THROW(parse(product));
  EXPECT_THAT(refusal_of(product + " * x[j]"), HasSubstr("64 indices"));
}

}  // namespace
}  // namespace ricci::notation
