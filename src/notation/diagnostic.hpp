// Errors that point into a formula:
//
//   index k has two ranges
//     C[i,j] := A[i,k] * B[k,j]
//                   ^      ^
//     axis 1 of A is 0:4, and axis 0 of B is 0:5
//     to use their overlap, write B[k+0,j]
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "notation/syntax.hpp"

namespace ricci::notation {

struct Diagnostic {
  std::string headline;
  std::vector<Place> places = {};
  /// The facts, then the way out. Empty notes are left out.
  std::vector<std::string> notes = {};
};

/// The headline, the lines of `text` that hold the places with a caret under each, and the notes.
std::string render(std::string_view text, const Diagnostic& diagnostic);

/// What `render` gave, without the lines of the text and their carets.
std::string without_echo(std::string_view message);

[[noreturn]] void refuse(std::string_view text, const Diagnostic& diagnostic);

/// "did you mean tanh?" if one of `candidates` is a slip away from `name`; else empty.
std::string suggestion(std::string_view name, std::span<const std::string> candidates);

/// "a", "a and b", "a, b and c".
std::string listed(std::span<const std::string> items);

/// "1 index", "2 indices".
std::string counted(std::size_t count, std::string_view one, std::string_view many);

}  // namespace ricci::notation
