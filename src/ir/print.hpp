#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

using ricci::to_string;

/// As it stands between the brackets of a formula: "+", "max".
std::string_view to_string(Reducer reducer);
std::string_view to_string(Write write);
std::string_view to_string(Edge edge);
/// The sign or the function's name, for an operation from Select on.
std::string_view to_string(Op op);

/// An expression over the indices of `statement`. An operation that it uses twice is written once,
/// after `where`, so the text is no longer than the expression.
std::string to_string(const Expr& expr, const Statement& statement,
                      const std::vector<TensorInfo>& tensors);

/// The statement as notation over positions, with its ranges stated.
std::string to_string(const Statement& statement, const std::vector<TensorInfo>& tensors);

/// For each statement: its text, the range of each index, what is reduced, and the target's type.
std::string describe(const Program& program);

}  // namespace ricci::ir
