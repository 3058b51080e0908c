// A program as its sizes and all the rest, so that programs which differ only in a length are
// known.
#pragma once

#include <string>

#include "ir/program.hpp"

namespace ricci::ir {

/// The shapes and strides of its tensors, and the extents of its indices.
Dims sizes_of(const Program& program);
Program with_sizes(Program program, const Dims& sizes);

/// Bytes that are the same only for programs that differ in nothing but sizes, names and the
/// wording of checks.
std::string form_of(const Program& program);

/// Whether it does the same for every length at which the sizes that have `slopes` may stand: each
/// such axis is gone through whole, by an index of its own, and no value depends on its length.
bool is_uniform(const Program& program, const Dims& slopes);

}  // namespace ricci::ir
