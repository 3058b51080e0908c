// A bound program with its kernels. A formula has one for each set of layouts that it has met, and
// a gradient is one too, which is why it can be differentiated again.
#pragma once

#include <atomic>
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
  Routine(ir::Program program, runtime::Label label);
  ~Routine() { delete executable_.load(); }
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  const ir::Program& program() const { return program_; }
  const runtime::Label& label() const { return label_; }
  /// The arguments that it writes, as tensors of the program.
  const std::vector<int>& written() const { return written_; }

  /// It is built when first asked for, which a call that `jit` only notes never does.
  const runtime::Executable& executable(backend::Device& device) const;
  std::shared_ptr<const Derivative> derivative(const diff::Request& request) const;
  /// The same for all the examples of a `vmap`, by a key of the caller's.
  runtime::BoundedCache<Routine>& for_examples() const { return for_examples_; }

 private:
  ir::Program program_;
  runtime::Label label_;
  std::vector<int> written_;
  mutable std::atomic<const runtime::Executable*> executable_ = nullptr;
  mutable runtime::BoundedCache<Derivative> derivatives_{16};
  mutable runtime::BoundedCache<Routine> for_examples_{16};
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

}  // namespace ricci
