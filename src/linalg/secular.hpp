// The spectrum of a diagonal matrix after a change of rank one, by the method of Gu and Eisenstat.
#pragma once

#include "linalg/eigen.hpp"

namespace ricci::linalg {

/// Values in no order, with a vector in each column. Only singular values have `left` ones.
struct Spectrum {
  Eigen::VectorXd values;
  Work<double> right;
  Work<double> left;
};

/// The eigenvalues of `diag(d) + z z'`.
Spectrum with_outer_product(Eigen::VectorXd d, Eigen::VectorXd z);
/// The singular values of `diag(d)` with `z` for one `row`, where `d` is 0. Elsewhere `d` is not
/// negative, and each other 0 keeps its position and its left vector.
Spectrum with_row(Eigen::VectorXd d, Eigen::VectorXd z, Index row, bool needs_left);

}  // namespace ricci::linalg
