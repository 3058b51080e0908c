#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ricci/device.hpp"
#include "ricci/export.hpp"
#include "ricci/number.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// A tensor or a number.
using Operand = std::variant<Tensor, bool, std::int64_t, double>;

/// What a name in a formula stands for. The name must outlive the call.
struct Argument {
  std::string_view name;
  Operand value;
};

struct FormulaOptions {
  /// The first index of an axis at origin 0: 0, or 1 as in Julia, Fortran and MATLAB.
  int base = 0;
  /// The targets to return. The default is the last one.
  std::vector<std::string> outputs = {};
  /// Goes by position: every argument counts as having origin 0, and new results have origin 0.
  bool ignore_origins = false;
  /// Where a call without tensors runs. Tensors, if there are any, must be there already.
  std::optional<Device> device = {};
  /// New results and their gradients have the first axis innermost, as Julia's and Eigen's arrays
  /// do.
  bool column_major = false;
  /// The default float is `f64`, as in Julia, unless an argument is a tensor of a narrower float
  /// or the device has no `f64`.
  bool prefers_f64 = false;
};

/// Index notation, parsed once and compiled for the arguments that it meets.
/// Copies share their caches, and any number of threads may call one formula at once.
class RICCI_API Formula {
 public:
  explicit Formula(std::string_view text, FormulaOptions options = {});

  /// Runs a formula that has one result.
  Tensor operator()(std::initializer_list<Argument> arguments = {}) const;
  Tensor operator()(std::span<const Argument> arguments) const;

  /// Runs the formula, and returns its results in the order of `outputs`.
  std::vector<Tensor> run(std::initializer_list<Argument> arguments) const;
  std::vector<Tensor> run(std::span<const Argument> arguments) const;

  /// Describes the ranges, what is reduced, the plan and the kernels. It changes no argument.
  /// With names in `grad`, it gives the gradients for those arguments instead, as a formula that
  /// takes the cotangent of a result `y` as `dy`. Its plan follows in comments.
  std::string explain(std::initializer_list<Argument> arguments = {},
                      const std::vector<std::string>& grad = {}) const;
  std::string explain(std::span<const Argument> arguments,
                      const std::vector<std::string>& grad = {}) const;

  /// The statements after each pass of the compiler.
  std::string explain_passes(std::span<const Argument> arguments) const;

  const std::string& text() const;
  const FormulaOptions& options() const;
  /// Whether it writes into the argument of this name.
  bool writes(std::string_view name) const;
  /// Whether a statement sums a product of tensors over an index that they share, as a matrix
  /// product or a convolution does. Mixed precision gives such work narrow inputs.
  bool contracts() const;
  /// The names of the results.
  const std::vector<std::string>& outputs() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace ricci
