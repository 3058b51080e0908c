// A bound program with its kernels. A formula has one for each set of layouts that it has met, and
// a gradient is one too, which is why it can be differentiated again.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "diff/differentiate.hpp"
#include "ricci/formula.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/executable.hpp"

namespace ricci {

class Derivative;

/// It holds no device, so that a cache keeps none alive.
class Routine {
 public:
  Routine(ir::Program program, backend::Device& device, runtime::Label label);

  const ir::Program& program() const { return program_; }
  const runtime::Executable& executable() const { return executable_; }
  const std::string& label() const { return label_.brief; }
  /// The arguments that it writes, as tensors of the program.
  const std::vector<int>& written() const { return written_; }

  /// Runs a complete program that writes no argument, and records nothing.
  std::vector<Tensor> run(std::span<const Argument> arguments) const;
  /// One result of a run whose new tensors are in `frame`.
  Tensor result(int tensor, std::span<const Argument> arguments,
                const runtime::Executable::Frame& frame) const;

  std::shared_ptr<const Derivative> derivative(const diff::Request& request) const;

 private:
  ir::Program program_;
  runtime::Executable executable_;
  runtime::Label label_;
  std::vector<int> written_;
  mutable runtime::BoundedCache<Derivative> derivatives_{16};
};

/// A gradient, before the strides of its cotangents are known. It runs where they are.
class Derivative {
 public:
  Derivative(diff::Gradient gradient, runtime::Label label);

  const diff::Gradient& gradient() const { return gradient_; }
  /// The tensors of its program that are arguments, and that it reads.
  const std::vector<int>& needed() const { return needed_; }

  std::shared_ptr<const Routine> routine_for(std::span<const Argument> arguments) const;

 private:
  diff::Gradient gradient_;
  runtime::Label label_;
  std::vector<int> needed_;
  mutable runtime::BoundedCache<Routine> routines_{16};
};

/// What is planned for `program`.
ir::Program as_it_runs(const ir::Program& program);

/// Fills in the addresses and the float scalars of a call.
void collect_operands(const runtime::Executable& executable, std::span<const Argument> arguments,
                      std::vector<backend::Address>& addresses, std::vector<double>& scalars);

}  // namespace ricci
