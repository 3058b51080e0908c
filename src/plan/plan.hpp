// Formula IR to a list of launches. A plan is a pure function of the program and the target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.hpp"
#include "plan/loop/kernel.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// One launch.
struct Step {
  /// A statement only for a target that interprets.
  std::variant<loop::Kernel, ir::Statement> code;
  /// For each buffer of the launch, the plan's buffer, or -1 if the step does not use it.
  std::vector<int> buffers = {};
  /// The plan's buffer that the step writes.
  int written = -1;
  std::vector<std::int64_t> parameters = {};
  std::int64_t tasks = 1;
  /// For each task that runs at a time.
  std::int64_t scratch_bytes = 0;
  /// Applies to the one element of `written`, once the step has run.
  std::optional<ir::SubscriptCheck> check = {};
  /// For the profiler: the tensors that it computes, if not only `written`, and its arithmetic.
  std::string computed = {};
  double operations = 0;
};

struct Plan {
  /// The program's tensors, then those that planning added. Tensor n has buffer n.
  std::vector<ir::TensorInfo> tensors;
  std::vector<Step> steps = {};
  /// What becomes of each intermediate, and how each step loops. Only written on request.
  std::string description = {};
};

enum class Describe : bool { No, Yes };

Plan make_plan(const ir::Program& program, const Target& target, Describe describe = Describe::No);

}  // namespace ricci::plan
