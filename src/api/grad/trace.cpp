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

/// Absent if the tensor has been overwritten since it became one of them.
std::optional<std::vector<Variable>> present_variables(const Tensor::Impl& impl) {
  std::vector<Variable> variables;
  for (const Trace& trace : impl.traces) {
    std::shared_ptr<Tape> tape = recording_tape(trace);
    if (!tape) continue;
    if (trace.version != impl.storage->version()) return std::nullopt;
    variables.push_back({std::move(tape), trace.variable});
  }
  return variables;
}

bool misses_a_write(const Tensor::Impl& impl, const std::vector<Variable>& variables) {
  return impl.settled_at != impl.storage->version() &&
         std::ranges::any_of(Tape::writers(), [&](const std::shared_ptr<Tape>& tape) {
           return number_on(*tape, variables) < 0 && tape->has_written(*impl.storage);
         });
}

}  // namespace

std::vector<Variable> variables_of(const Tensor& tensor, std::string_view name) {
  const Tensor::Impl& impl = tensor.impl();
  std::optional<std::vector<Variable>> variables = present_variables(impl);
  if (variables && !misses_a_write(impl, *variables)) return *std::move(variables);
  if (impl.derivation) {
    const auto& [base, take, depth] = *impl.derivation;
    variables_of(base, name);
    impl.traces = take(base).impl().traces;
    impl.settled_at = impl.storage->version();
    return present_variables(impl).value();
  }
  if (!variables) {
    fail(
        "{} has been overwritten through another tensor, while its gradient is being taken\n"
        "  write to a copy, or to a view of this tensor",
        name);
  }
  fail(
      "the tensor passed as {} got traced values through another tensor, which a gradient cannot "
      "follow\n"
      "  write to this one, or to a view that the function itself takes of it",
      name);
}

int number_on(const Tape& tape, const std::vector<Variable>& variables) {
  const auto found =
      std::ranges::find(variables, &tape, [](auto& each) { return each.tape.get(); });
  return found != variables.end() ? found->number : -1;
}

void settle(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  impl.traces.clear();
  impl.settled_at = impl.storage->version();
}

void attach(const Tensor& tensor, const Variable& variable) {
  const Tensor::Impl& impl = tensor.impl();
  impl.traces.push_back({variable.tape, variable.number, impl.storage->watch()});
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
    attach(output, {tape, number});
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
  // Traced values may have gone into the tensor of a view since it was taken.
  const std::shared_ptr<const tape::Derivation>& derivation = tensor.impl().derivation;
  if (derivation && is_traced(derivation->base)) return true;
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
