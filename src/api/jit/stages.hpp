// From a recording to programs. There is one, unless the function uses several devices or has the
// host work on its tensors.
#pragma once

#include <span>
#include <vector>

#include "api/jit/recording.hpp"
#include "ir/program.hpp"

namespace ricci::capture {

/// Steps that all run on one device, as one program, or else all on the host.
struct Stage {
  std::shared_ptr<backend::Device> device = nullptr;
  std::vector<int> steps = {};

  ir::Program program = {};
  /// The slots of the program's tensor arguments, and those of its results.
  std::vector<int> arguments = {};
  std::vector<int> results = {};
  /// By position of a scalar.
  std::vector<Value> scalars = {};
};

/// Inputs that may share memory have the same one of `groups`, by slot, and others -1. The first
/// stage is the host's, and takes no tensor.
std::vector<Stage> link_stages(const Recording& recording, std::span<const int> groups);

}  // namespace ricci::capture
