// h[t,k] := state[k];  u[t,k] := x[t,j] * W[j,k];  g[t,k] := tanh(h[t,k] + u[t,k]);  state[k] =
// g[t,k]
//
// as a loop over t becomes
//
// u[t,k] := x[t,j] * W[j,k]
// for each t:  h[k] := state[k];  g[k] := tanh(h[k] + u[t,k]);  state[k] = g[k]
//
// A loop is written for all steps at once, as `vmap` would. Only what goes from step to step stays
// inside. Products that do not are done once, before or after, and what no later statement reads
// is kept for one step alone.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// Some calls of a linked program.
struct Loop {
  int first_call = 0;
  /// Those from here on write what the next step starts with.
  int first_closing_call = 0;
  int end_call = 0;
  std::int64_t steps = 0;
  bool is_reversed = false;
  /// The memories that hold what each step starts with, and the bytes between their steps.
  std::vector<std::pair<int, std::int64_t>> carried = {};
};

/// A program that runs once, or once for each step. Memories are those of the whole.
struct Segment {
  Program program = {};
  struct Argument {
    int memory = -1;
    /// How many bytes further it lies at each step.
    std::int64_t advance = 0;
  };
  std::vector<Argument> arguments = {};
  std::vector<int> results = {};
  std::int64_t steps = 1;
  bool is_reversed = false;
};

/// `loops` are in order, and do not overlap.
std::vector<Segment> split_at_loops(Program program, std::span<const Loop> loops);

}  // namespace ricci::ir
