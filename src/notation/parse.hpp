// Text to syntax tree.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ricci::notation {

struct Formula;

/// Refuses bad syntax, and a formula past the limits on length, nesting and indices.
std::shared_ptr<const Formula> parse(std::string_view text);

/// The name of each statement's target, in order.
std::vector<std::string> target_names(const Formula& formula);

/// The targets of `=`, `+=` and `-=` that no earlier statement defines: arguments written in place.
std::vector<std::string> written_arguments(const Formula& formula);

/// The names that stand as keys, and that the formula neither writes in place nor gives subscripts.
std::vector<std::string> key_arguments(const Formula& formula);

/// How the formula spells the name of an argument, which may be encoded another way: `i′` for `i'`,
/// or the `ε` into which Python turns the keyword `ϵ`. A name that it lacks comes back unchanged.
std::string spelling_in(const Formula& formula, std::string_view name);

}  // namespace ricci::notation
