// y[2i] += x[i,j] |> f(_)
//
// becomes
//
// R[2i] := x[i,j];  hits[2i] := 1;  y'[u] := hits[u] != 0 ? y[u] + f(R[u]) : y[u]
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

/// A program in which each statement is a definition (see definitions.hpp), and nothing is
/// written twice. It has no checks: the forward pass has made them.
struct NormalForm {
  ir::Program program;
  /// For each tensor of the original, the one with its values at the end.
  std::vector<int> latest;
};

NormalForm normal_form(const ir::Program& program);

}  // namespace ricci::diff
