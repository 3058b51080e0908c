// Writes a statement into a draft, and beside it the statements that bound its error.
#pragma once

#include <optional>
#include <string>

#include "formula/random/subscripts.hpp"

namespace ricci::test {

struct Statement {
  /// All that it may use.
  Indices indices;
  Subscripts target;
  Term body;
  /// One that does not suit the rest gives way to one that does.
  std::string reducer = "+";
  std::optional<Term> filter = {};
  /// Gives the finaliser `mask ? _ * 0.25 : -inf`.
  std::optional<Term> mask = {};
  /// The chance of a random finaliser.
  int percent_finalised = 0;
  /// The chance that the target is a new input, written in place, rather than made by `:=`.
  int percent_in_place = 0;
  /// A tensor to write in place, which `target` fits.
  Variable* existing = nullptr;
  bool is_last = false;
  /// Negative, if there is one.
  std::string padding = {};
};

/// Returns the target.
Variable& emit(Draft& draft, Statement statement);

std::string random_reducer(Draft& draft);

}  // namespace ricci::test
