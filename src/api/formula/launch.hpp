// The one road by which programs run: formulas, their gradients, scans and sorts.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "api/formula/routine.hpp"
#include "ricci/grad.hpp"

namespace ricci {

struct Call {
  const std::shared_ptr<const Routine>& routine;
  std::span<const Argument> arguments;
  const std::shared_ptr<backend::Device>& device;

  /// The argument that is this tensor of the program.
  const Tensor& tensor(int number) const {
    return std::get<Tensor>(arguments[routine->program().tensors[number].argument].value);
  }
};

/// Brings out the axes that `vmap` hides, puts the call on the tapes, and launches it.
Tensors run(const Call& call);

/// Runs the kernels, or while `jit` traces notes that they are to run.
Tensors launch(const Call& call);

/// Runs a program that is not complete, and gives the size that it measures.
std::int64_t measure(const Call& call);

}  // namespace ricci
