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
  bool is_view = false;
};

/// Those of the tapes that record. Refuses, under `name`, a tensor whose elements have changed
/// behind its back, since a tape would take them for what they were.
std::vector<Variable> variables_of(const Tensor& tensor, std::string_view name);

/// The tensor's variable on one tape, or -1.
int number_on(const Tape& tape, const std::vector<Variable>& variables);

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
  bool is_view = false;
  std::optional<Selection> selection = {};
};

/// `output` is new, and on no tape yet.
void record(std::span<const Tensor> inputs, const Tensor& output, const Linear& operation);

}  // namespace ricci::tape
