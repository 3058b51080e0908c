// The gradient of one call of a formula, by the tape and by the text that `explain` gives.
#pragma once

#include <string>
#include <vector>

#include "ricci/formula.hpp"
#include "ricci/grad.hpp"

namespace ricci::test {

/// A formula as a function of its float tensors.
class FloatCall {
 public:
  FloatCall(Formula formula, std::vector<Argument> arguments);

  const std::vector<std::string>& names() const { return names_; }
  const Tensors& inputs() const { return inputs_; }

  /// It runs on copies of the other tensors, so that it may be called again.
  Tensors operator()(const Tensors& inputs) const;

  std::string gradient_text() const;
  /// Parses and runs that text. Each cotangent has the origins of its result.
  Tensors gradients_from_text(const Tensors& cotangents) const;

 private:
  Formula formula_;
  std::vector<Argument> arguments_;
  std::vector<std::string> names_;
  Tensors inputs_;
};

}  // namespace ricci::test
