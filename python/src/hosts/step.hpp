// A formula, or a transform of one, as another library's compiler keeps it: in one string.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ricci/formula.hpp"
#include "ricci/transforms.hpp"

namespace ricci::python {

/// Its recipe is some lines of words, an empty line, and the formula's text:
///
///     base 1             an option of the formula; so is `outputs a b`
///     number n 3         an argument whose value is fixed
///     floats s t         the names of the first inputs, which are numbers
///     tensors x w        the names of the others
///     vjp 0 1 : 0        takes cotangents of outputs 0 too, and gives gradients of tensors 0 and 1
///     jvp 1 : 0          takes a tangent of tensor 1 too, and gives that of output 0
///     vmap 0 -1          maps over these axes of the tensors; -1 is none
///
/// Each transform applies to all that is above it. Programs that users have exported hold recipes,
/// so every line keeps its meaning.
class Step {
 public:
  /// Recent ones stay parsed and compiled.
  static std::shared_ptr<const Step> of(std::string_view recipe);
  explicit Step(std::string_view recipe);

  /// The results are new, and row-major.
  Tensors run(std::span<const Operand> inputs) const;
  /// The last `count` operands take the results.
  void run_into(std::span<const Operand> operands, std::size_t count) const;
  /// Runs nothing.
  std::vector<std::pair<DType, Shape>> result_types(std::span<const Operand> inputs) const;

 private:
  struct Transform {
    std::string kind;
    std::vector<int> inputs = {};
    std::vector<int> outputs = {};
  };

  Tensors evaluate(std::span<const Operand> inputs) const;
  Tensors evaluate(std::size_t depth, std::span<const Operand> floats,
                   const Tensors& tensors) const;

  std::optional<Formula> formula_;
  std::vector<std::pair<std::string, Number>> numbers_;
  std::vector<std::string> floats_;
  std::vector<std::string> tensors_;
  std::vector<Transform> transforms_;
  Programs returning_;
  Programs writing_;
};

}  // namespace ricci::python
