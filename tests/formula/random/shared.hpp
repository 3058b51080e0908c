// What the families of formulas have in common.
#pragma once

#include "formula/random/statement.hpp"

namespace ricci::test {

/// Domains large enough for threads and for several blocks, which `reference` still runs quickly.
constexpr double kManyElements = 1.5e5;
constexpr double kManyPoints = 2e6;

void keep_values_exact(Draft& draft);
std::vector<std::string> names_of(const Indices& indices);
/// "tensor[i,j]".
std::string at(const std::string& tensor, const std::vector<std::string>& subscripts);

int count_between(Draft& draft, int low, int high);

/// Reads a new input over `indices`, in any order.
Term operand(Draft& draft, const Indices& indices, int percent_odd = 0);

/// What a pair of elements adds to a product or to a distance.
Term pairing(Draft& draft, const Term& a, const Term& b);

/// Adds any further parts, for a statement whose target nothing relies on.
void emit_last(Draft& draft, Statement statement);

}  // namespace ricci::test
