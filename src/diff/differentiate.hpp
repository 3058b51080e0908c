// The gradient of a program is a program. It computes again whatever intermediates it needs, and
// the planner fuses those as it does any others.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

struct Request {
  /// Arguments, and then targets at their last values, as tensors of the program.
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// How many arguments the program's call has.
  int arguments = 0;
  /// Whether new outputs may be passed back in, to save computing them again.
  bool keeps_outputs = true;
  /// Positions in `outputs` whose cotangent is zero, and is not passed.
  std::vector<int> unseeded = {};
};

/// Its arguments are those of the program with their old values, then a cotangent for each output,
/// then the outputs. It reads only some. Those that it adds are dense.
struct Gradient {
  /// It has a result for each input that an output varies with. A result may be an argument.
  ir::Program program;
  std::vector<bool> has_result;
  /// For each output, whether it varies with an input.
  std::vector<bool> varies;
};

Gradient differentiate(const ir::Program& program, const Request& request);

}  // namespace ricci::diff
