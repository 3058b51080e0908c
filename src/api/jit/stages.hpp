// From a recording to programs. There is one, unless the function loops, uses several devices or
// has the host work on its tensors.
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
  std::vector<ir::Segment::Argument> arguments = {};
  std::vector<int> results = {};
  /// How often it runs, if it is the step of a loop.
  std::int64_t rounds = 1;
  bool is_reversed = false;
  /// By position of a scalar.
  std::vector<Value> scalars = {};
};

/// Inputs that may share memory have the same one of `groups`, by slot, and others -1. The first
/// stage is the host's, and takes no tensor. It adds slots for what a loop leaves to the next
/// stage.
std::vector<Stage> link_stages(Recording& recording, std::span<const int> groups);

}  // namespace ricci::capture
