// The gradient of a tensor is the sum of one part for each read of it.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

class Parts {
 public:
  explicit Parts(int primal) : primal_(primal) {}

  bool empty() const { return tensors_.empty(); }
  /// A tensor that holds a part already.
  void add(int tensor) { tensors_.push_back(tensor); }
  /// Appends what computes a part, from a definition whose target is the read's access.
  void add(ir::Program& program, ir::Statement definition);

  /// A tensor with their sum, of any float type; and one of the primal's.
  int sum(ir::Program& program) const;
  int gradient(ir::Program& program) const;

  /// A tensor with the primal's shape and origins, which is named for its gradient.
  int add_adjoint(ir::Program& program, DType dtype) const;

 private:
  int add_up(ir::Program& program, DType dtype) const;

  int primal_;
  std::vector<int> tensors_;
  /// The tensor of zeros that all parts go into which cover only some elements, or -1.
  int patchwork_ = -1;
  std::vector<ir::Statement> patches_;
};

}  // namespace ricci::diff
