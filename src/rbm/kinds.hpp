// What each kind of layer computes, as parts of formulas.
//
// Every tensor has the axes (batch, sites, classes), where only a Potts site has several classes.
// In these texts `{T}` is theta plus the input and `{G}` is |gamma|, both times the inverse
// temperature. dReLU has `{U}` and `{H}` for its negative side. pReLU and xReLU compute as a dReLU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/dtype.hpp"

namespace ricci::rbm {

enum class Quantity : std::uint8_t { Cgf, Mean, Variance, Mode, Sample };

struct Recipe {
  std::string value;
  /// Statements that come first, each with its end of line.
  std::string steps = {};
};

/// Inputs add to a theta. Where units are divided by a factor, a theta and a delta grow by it, a
/// gamma by its square, and a skew stays.
enum class Role : std::uint8_t { Theta, Gamma, Delta, Skew };

struct Slot {
  std::string_view name;
  Role role = Role::Theta;
  /// Whether `x@` is a value for it; and that in words.
  std::string_view domain = "isfinite(x@)";
  std::string_view domain_in_words = "finite";
};

struct Kind {
  std::string_view name;
  std::vector<Slot> parameters;
  /// The value of a unit that is off, if the layer is discrete.
  int off = 0;
  /// Whether `x@` is a state, after `domain_steps`; and that in words.
  std::string_view domain;
  std::string_view domain_in_words;
  /// Of `{X}`, with no input.
  std::string_view energy;
  Recipe (*recipe)(Quantity, DType);
  std::string_view domain_steps = {};
  /// For a kind with a skew: statements for `up` and `down`, which are 1 / (1 ± eta), from `skew`;
  /// and the skew for the `plus` and `minus` of a dReLU's gammas.
  std::string_view sides = {};
  std::string_view skew = {};

  bool is_discrete() const { return parameters.size() == 1; }
  bool has_classes() const { return name == "potts"; }
  /// How many there are in the form that the formulas take.
  std::size_t thetas() const { return (parameters.size() + 1) / 2; }
};

/// Refuses a name that it does not know.
const Kind& kind_named(std::string_view name);
const std::vector<Kind>& all_kinds();

}  // namespace ricci::rbm
