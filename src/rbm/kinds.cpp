#include "rbm/kinds.hpp"

#include <algorithm>
#include <cmath>

#include "rbm/text.hpp"

namespace ricci::rbm {
namespace {

/// `recipes` are in the order of the quantities.
Recipe pick(Quantity quantity, std::initializer_list<Recipe> recipes) {
  return recipes.begin()[static_cast<int>(quantity)];
}

Recipe binary(Quantity quantity, DType) {
  return pick(quantity, {{"softplus({T})"},
                         {"sigmoid({T})"},
                         {"sigmoid({T}) * sigmoid(-{T})"},
                         {"{T} > 0"},
                         {"uniform(key) < sigmoid({T})"}});
}

Recipe spin(Quantity quantity, DType) {
  return pick(quantity, {{"{T} + softplus(-2 * {T})"},
                         {"tanh({T})"},
                         {"4 * sigmoid(2 * {T}) * sigmoid(-2 * {T})"},
                         {"where({T} > 0, 1, -1)"},
                         {"where(uniform(key) < sigmoid(2 * {T}), 1, -1)"}});
}

Recipe potts(Quantity quantity, DType) {
  const std::string levelled = "(max) top[b,s] := stop_gradient({T})\nlow@ := {T} - top[b,s]\n";
  const std::string shares = levelled + "all[b,s] := exp(low@)\nshare@ := exp(low@) / all[b,s]\n";
  return pick(
      quantity,
      {{"site@", levelled + "site[b,s,_] := exp(low@) |> top[b,s] + log(_)\n"},
       {"share@", shares},
       {"share@ * (1 - share@)", shares},
       {"is_best@", "(argmax) best[b,s] := {T}\nis_best@ := best[b,s] == c (c in axes(f, 2))\n"},
       {"is_best@", levelled +
                        "noisy@ := low@ - log(-log(uniform(key)))\n(argmax) best[b,s] := noisy@\n"
                        "is_best@ := best[b,s] == c (c in axes(f, 2))\n"}});
}

Recipe gaussian(Quantity quantity, DType) {
  return pick(quantity, {{"(abs2({T}) / {G} + log(2 * pi / {G})) / 2"},
                         {"{T} / {G}"},
                         {"1 / {G}"},
                         {"{T} / {G}"},
                         {"{T} / {G} + normal(key) * rsqrt({G})"}});
}

// A rectified unit is `d / sqrt(gamma)`, where `a + d` is a standard normal value beyond `a`. All
// below work on the distance d itself, since `a` may be far greater.

constexpr std::string_view kRootOfHalf = "0.7071067811865476";
/// sqrt(2 / pi), which over `erfcx` is the mean beyond a point.
constexpr std::string_view kHazard = "0.7978845608028654";

std::string scaled_tail(std::string_view at) {
  return fmt::format("erfcx(({}) * {})", at, kRootOfHalf);
}

/// The logarithm of the weight of one side.
std::string log_weight(std::string_view a, std::string_view gamma) {
  return fmt::format(
      "(where({0} < 0, abs2({0}) / 2 + log(erfc({0} * {1})), log({2})) + log(pi / (2 * {3})) / 2)",
      a, kRootOfHalf, scaled_tail(a), gamma);
}

/// Defines `excess` and `spread`, the mean and the variance of d, with the side's letter after
/// each. In the tail, their differences would cancel, and Laplace's continued fraction takes over.
std::string moments(char side) {
  constexpr int kTerms = 32;
  std::string fraction = "0";
  for (int n = kTerms; n > 1; --n) fraction = fmt::format("{} / (far{}@ + {})", n, side, fraction);
  return fmt::format(
      "far{0}@ := max(a{0}@, 3)\nrest{0}@ := {1}\n"
      "excess{0}@ := where(a{0}@ < 3, {2} / {3} - a{0}@, 1 / (a{0}@ + rest{0}@))\n"
      "spread{0}@ := where(a{0}@ < 3, 1 - (excess{0}@ + a{0}@) * excess{0}@, excess{0}@ * "
      "(rest{0}@ - excess{0}@))\n",
      side, fraction, kHazard, scaled_tail(fmt::format("a{}@", side)));
}

/// Defines a draw `d` for `a`. Up to 1 it inverts `erf`. Beyond, Newton's method finds where the
/// logarithm of the mass that is left has fallen by an exponential draw.
std::string distance(DType dtype) {
  const int rounds = dtype == DType::F64 ? 4 : 3;
  std::string text = fmt::format(
      "u@ := uniform(key) (b in axes(a, 0), s in axes(a, 1), c in axes(a, 2))\nfall@ := "
      "-log1p(-u@)\nnear@ := max(a@, 1)\nmass@ := {0}\n"
      "d0@ := 2 * fall@ / ({1} / mass@ + hypot({1} / mass@, sqrt(2 * fall@)))\n",
      scaled_tail("near@"), kHazard);
  for (int n = 0; n < rounds; ++n) {
    text += fmt::format(
        "d{1}@ := d{0}@ - (d{0}@ * (near@ + d{0}@ / 2) + log(mass@ / {2}) - fall@) * {2} / {3}\n",
        n, n + 1, scaled_tail(fmt::format("near@ + d{}@", n)), kHazard);
  }
  return text + fmt::format(
                    "d@ := max(where(a@ < 1, erfinv(clip(1 - (1 - u@) * erfc(a@ * {0}), -{1}, "
                    "{1})) / {0} - a@, d{2}@), 0)\n",
                    kRootOfHalf, 1 - std::ldexp(1.0, dtype == DType::F64 ? -53 : -24), rounds);
}

constexpr std::string_view kPositiveSide = "ap@ := -{T} * rsqrt({G})\n";

Recipe rectified(Quantity quantity, DType dtype) {
  const std::string start(kPositiveSide);
  return pick(quantity, {{log_weight("ap@", "{G}"), start},
                         {"excessp@ * rsqrt({G})", start + moments('p')},
                         {"spreadp@ / {G}", start + moments('p')},
                         {"relu({T}) / {G}"},
                         {"d@ * rsqrt({G})", start + "a@ := ap@\n" + distance(dtype)}});
}

Recipe two_sided(Quantity quantity, DType dtype) {
  const std::string start =
      fmt::format("{}an@ := {{U}} * rsqrt({{H}})\nabove@ := {}\nbelow@ := {}\n", kPositiveSide,
                  log_weight("ap@", "{G}"), log_weight("an@", "{H}"));
  const std::string sides = start + moments('p') + moments('n') +
                            "up@ := sigmoid(above@ - below@)\ndown@ := sigmoid(below@ - above@)\n"
                            "meanp@ := excessp@ * rsqrt({G})\nmeann@ := excessn@ * rsqrt({H})\n";
  return pick(
      quantity,
      {{"max(above@, below@) + log1p(exp(min(above@, below@) - max(above@, below@)))", start},
       {"up@ * meanp@ - down@ * meann@", sides},
       {"up@ * spreadp@ / {G} + down@ * spreadn@ / {H} + up@ * down@ * abs2(meanp@ + meann@)",
        sides},
       {"where(relu({T}) * rsqrt({G}) >= relu(-{U}) * rsqrt({H}), relu({T}) / {G}, min({U}, 0) / "
        "{H})"},
       {"where(rises@, d@ * rsqrt({G}), -d@ * rsqrt({H}))",
        start +
            "rises@ := uniform(other) < sigmoid(above@ - below@)\na@ := where(rises@, ap@, an@)\n" +
            distance(dtype)}});
}

}  // namespace

const std::vector<Kind>& all_kinds() {
  constexpr std::string_view kBit = "x@ == 0 || x@ == 1";
  constexpr std::string_view kLinear = "-{T} * {X}";
  constexpr std::string_view kQuadratic = "({G} * {X} / 2 - {T}) * {X}";
  constexpr std::string_view kTwoSided =
      "where({X} > 0, {G} * {X} / 2 - {T}, {H} * {X} / 2 - {U}) * {X}";
  constexpr auto stiffness = [](std::string_view name) {
    return Slot{name, Role::Gamma, "isfinite(x@) && x@ != 0", "finite, and not 0"};
  };
  constexpr Slot theta = {"theta"};
  constexpr Slot gamma = stiffness("gamma");
  constexpr Slot delta = {"delta", Role::Delta};
  static const std::vector<Kind> kinds = {
      {"binary", {theta}, 0, kBit, "0 or 1", kLinear, binary},
      {"spin", {theta}, -1, "x@ == -1 || x@ == 1", "-1 or 1", kLinear, spin},
      {"potts",
       {theta},
       0,
       "(x@ == 0 || x@ == 1) && hot[b,s] == 1",
       "one-hot along the last axis",
       kLinear,
       potts,
       "hot[b,s] := x@ != 0\n"},
      {"gaussian", {theta, gamma}, 0, "isfinite(x@)", "finite", kQuadratic, gaussian},
      {"relu",
       {theta, gamma},
       0,
       "isfinite(x@) && x@ >= 0",
       "finite and at least 0",
       kQuadratic,
       rectified},
      {"drelu",
       {{"theta_p"}, {"theta_n"}, stiffness("gamma_p"), stiffness("gamma_n")},
       0,
       "isfinite(x@)",
       "finite",
       kTwoSided,
       two_sided},
      {"prelu",
       {theta, gamma, delta, {"eta", Role::Skew, "abs(x@) < 1", "between -1 and 1"}},
       0,
       "isfinite(x@)",
       "finite",
       kTwoSided,
       two_sided,
       "",
       // Out of range there is no distribution, and the size of a negative gamma would hide that.
       "up[s,c] := where(abs(skew[s,c]) < 1, 1 / (1 + skew[s,c]), nan)\n"
       "down[s,c] := 1 / (1 - skew[s,c])\n",
       "(minus[s,c] - plus[s,c]) / (minus[s,c] + plus[s,c])"},
      {"xrelu",
       {theta, gamma, delta, {"xi", Role::Skew}},
       0,
       "isfinite(x@)",
       "finite",
       kTwoSided,
       two_sided,
       "",
       "up[s,c] := (1 + abs(skew[s,c])) / (1 + (abs(skew[s,c]) + skew[s,c]))\n"
       "down[s,c] := (1 + abs(skew[s,c])) / (1 + (abs(skew[s,c]) - skew[s,c]))\n",
       "(minus[s,c] - plus[s,c]) / (2 * min(minus[s,c], plus[s,c]))"}};
  return kinds;
}

const Kind& kind_named(std::string_view name) {
  const auto found = std::ranges::find(all_kinds(), name, &Kind::name);
  if (found != all_kinds().end()) return *found;
  refuse(
      "there is no kind of layer '{}'\n  the kinds are binary, spin, potts, gaussian, relu, "
      "drelu, prelu and xrelu",
      name);
}

}  // namespace ricci::rbm
