// Which variable of which tape a tensor is, and how operations without a formula get on a tape.
#pragma once

#include <span>
#include <string_view>

#include "api/grad/tape.hpp"
#include "ricci/grad.hpp"

namespace ricci::tape {

struct Variable {
  std::shared_ptr<Tape> tape;
  int number = -1;
};

/// Those of the tapes that record. A view whose elements have changed is taken anew. Any other such
/// tensor is refused under `name`, since a tape would take its elements for what they were.
std::vector<Variable> variables_of(const Tensor& tensor, std::string_view name);

/// The tensor's variable on one tape, or -1.
int number_on(const Tape& tape, const std::vector<Variable>& variables);

/// Takes a tensor that has just been written off every tape.
void settle(const Tensor& tensor);

/// Makes the tensor, with its present values, a variable.
void attach(const Tensor& tensor, const Variable& variable);

/// Another handle to the same elements, which is on the same tapes apart from `without`.
Tensor alias(const Tensor& tensor, const Tape* without = nullptr);
/// One that is on no tape.
Tensor detached(const Tensor& tensor);

/// An operation that is linear in its inputs.
struct Linear {
  std::string_view name;
  /// From the cotangent of the output to that of one input.
  std::function<Tensor(const Tensor& cotangent, int input)> transpose;
  std::optional<Selection> selection = {};
};

/// `output` is new, and on no tape yet.
void record(std::span<const Tensor> inputs, const Tensor& output, const Linear& operation);

}  // namespace ricci::tape
