// The gradient of a scan is a sum that runs the other way, and is multiplied by a factor between
// every two positions. That is a scan too, so there are gradients of every order.
#pragma once

#include <vector>

#include "diff/adjoints.hpp"

namespace ricci::diff {

/// The adjoint of the scan's body, and of its factor if it has one, given the tensor with that of
/// its target. Appends the scans that these read.
std::vector<ReadAdjoint> adjoints_of_scan(ir::Program& program, const ir::Statement& scan,
                                          int cotangent);

}  // namespace ricci::diff
