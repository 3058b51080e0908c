#include "api/grad/trace.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"

namespace ricci::tape {
namespace {

std::shared_ptr<Tape> recording_tape(const Trace& trace) {
  std::shared_ptr<Tape> tape = trace.tape.lock();
  return tape && tape->records() ? tape : nullptr;
}

}  // namespace

std::vector<Variable> variables_of(const Tensor& tensor, std::string_view name) {
  const Tensor::Impl& impl = tensor.impl();
  std::vector<Variable> variables;
  for (const Trace& trace : impl.traces) {
    std::shared_ptr<Tape> tape = recording_tape(trace);
    if (!tape) continue;
    if (trace.version != impl.storage->version()) {
      fail(
          "{} has been overwritten through another tensor, while its gradient is being taken\n"
          "  write to a copy, or take the view after the write",
          name);
    }
    variables.push_back({std::move(tape), trace.variable, trace.is_view});
  }
  if (impl.settled_at == impl.storage->version()) return variables;
  for (const std::shared_ptr<Tape>& tape : Tape::writers()) {
    if (number_on(*tape, variables) >= 0 || !tape->has_written(*impl.storage)) continue;
    fail(
        "the tensor passed as {} got traced values through a view or another tensor, which a "
        "gradient cannot follow\n"
        "  write to the whole tensor, or build it with concatenate, stack or where",
        name);
  }
  return variables;
}

int number_on(const Tape& tape, const std::vector<Variable>& variables) {
  const auto found =
      std::ranges::find(variables, &tape, [](auto& each) { return each.tape.get(); });
  return found != variables.end() ? found->number : -1;
}

void attach(const Tensor& tensor, const Variable& variable) {
  const Tensor::Impl& impl = tensor.impl();
  impl.traces.push_back({variable.tape, variable.number, impl.storage->watch(), variable.is_view});
}

Tensor alias(const Tensor& tensor, const Tape* without) {
  Tensor other = detached(tensor);
  for (const Trace& trace : tensor.impl().traces) {
    const std::shared_ptr<Tape> tape = recording_tape(trace);
    if (tape && tape.get() != without) other.impl().traces.push_back(trace);
  }
  return other;
}

Tensor detached(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  Tensor other = view_of(tensor, impl.layout);
  other.impl().settled_at = impl.storage->version();
  return other;
}

void record(std::span<const Tensor> inputs, const Tensor& output, const Linear& operation) {
  if (!is_inexact(output.dtype())) return;
  struct Traced {
    std::vector<int> variables;
    std::vector<int> positions;
    std::vector<std::vector<runtime::Examples>> shared_by;
  };
  std::map<std::shared_ptr<Tape>, Traced> by_tape;
  for (int n = 0; n < std::ssize(inputs); ++n) {
    for (const Variable& variable : variables_of(inputs[n], operation.name)) {
      by_tape[variable.tape].variables.push_back(variable.number);
      by_tape[variable.tape].positions.push_back(n);
      by_tape[variable.tape].shared_by.push_back(inputs.size() > 1
                                                     ? hidden::sharing(inputs[n], {&output, 1})
                                                     : std::vector<runtime::Examples>());
    }
  }
  for (auto& [tape, traced] : by_tape) {
    const int number = tape->new_variable();
    attach(output, {tape, number, operation.is_view});
    const auto pull = [transpose = operation.transpose, positions = std::move(traced.positions),
                       shared_by = std::move(traced.shared_by)](const Cotangents& given) {
      Cotangents parts;
      for (std::size_t n = 0; n < positions.size(); ++n)
        parts.emplace_back(hidden::sum_over(transpose(*given[0], positions[n]), shared_by[n]));
      return parts;
    };
    tape->add({std::move(traced.variables), {number}, pull, operation.selection});
  }
}

}  // namespace ricci::tape

namespace ricci {

bool is_traced(const Tensor& tensor) {
  return std::ranges::any_of(tensor.impl().traces, [](const auto& trace) {
    return tape::recording_tape(trace) != nullptr;
  });
}

void require_untraced(const Tensor& tensor, std::string_view taker) {
  if (!is_traced(tensor)) return;
  fail(
      "a gradient cannot pass through {}\n"
      "  use Ricci's functions, or stop_gradient to take the tensor as a constant",
      taker);
}

}  // namespace ricci
