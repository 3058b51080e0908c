// Makes a program of its own of each part of a long one.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// It sees what it shares with other parts as arguments and results. Nothing in it tells where in
/// those it lies, so the same step of every layer gives the same program.
struct ProgramPart {
  ir::Program program;
  /// By tensor of `program`: the buffer of the whole that holds it, and the offset there.
  struct Place {
    int buffer = -1;
    std::int64_t offset = 0;
  };
  std::vector<Place> places = {};
  /// For each of its scalars, the position among the whole call's arguments.
  std::vector<int> scalars = {};
};

/// `positions` is what `partition` gave.
std::vector<ProgramPart> cut_out(const ir::Program& program,
                                 const std::vector<std::vector<int>>& positions);

}  // namespace ricci::plan
