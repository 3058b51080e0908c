// dx[i,0] += e[i,j] * y[j,0];  dx[i,1] += e[i,j] * y[j,1]
//
// become
//
// dx[i,d] += e[i,j] * y[j,d]
//
// so that the gradient of a formula written out by components computes what they share only once.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

/// The statements all have the same indices, and their targets are the tensors that were read.
std::vector<ir::Statement> merge_siblings(std::vector<ir::Statement> statements);

}  // namespace ricci::diff
