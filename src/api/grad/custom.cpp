#include "api/grad/custom.hpp"

#include <algorithm>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"

namespace ricci {
namespace {

using tape::Cotangents;
using tape::Forward;
using tape::Rule;

/// The library's rules are trusted to follow their cotangents, and not to write to them.
enum class Author { User, Library };

/// A tensor of the same type, device and shape that keeps no memory alive.
Tensor stand_in(const Tensor& tensor) {
  return tape::zeros_as(tensor, {}).broadcast_to(tensor.shape());
}

bool is_zero(const Tensor& tensor) {
  static constinit OpFormula formula("custom_vjp", "(&) zero := x[...] == 0");
  return read_verdict(formula({{"x", hidden::with_all_axes(tensor)}}));
}

struct Backward {
  Rule rule;
  Author author;
  Tensors inputs = {};
  Tensors outputs = {};
  /// The inputs that the tape traces.
  std::vector<int> positions = {};
  std::vector<tape::Saved> residuals = {};
  /// By input: the examples of a `vmap` that all have it, and so add up their gradients.
  std::vector<std::vector<runtime::Examples>> shared_by = {};

  Cotangents operator()(const Cotangents& given) const {
    Tensors kept;
    for (const tape::Saved& residual : residuals) {
      kept.push_back(
          residual.get([&] { return fmt::format("custom_vjp: residual {}", kept.size()); }));
    }
    Tensors cotangents;
    for (std::size_t n = 0; n < given.size(); ++n) {
      Tensor cotangent = given[n].value_or(outputs[n]);
      // The rule may write to its cotangents, which other variables may share.
      if (author == Author::User) cotangent = cotangent.copy();
      cotangents.push_back(cotangent.with_origin(outputs[n].origin()));
    }
    const bool is_followed = author == Author::User && std::ranges::any_of(cotangents, is_traced);
    const Tensors gradients = rule(kept, cotangents);
    if (gradients.size() != inputs.size()) {
      fail("custom_vjp: the function has {} inputs, but its backward rule gave {} gradients",
           inputs.size(), gradients.size());
    }
    Cotangents parts;
    for (const int n : positions) {
      if (gradients[n].shape() != inputs[n].shape() ||
          gradients[n].device() != inputs[n].device()) {
        fail("custom_vjp: gradient {} has shape {} on {}, but its input has shape {} on {}", n,
             format_dims(gradients[n].shape()), gradients[n].device().name(),
             format_dims(inputs[n].shape()), inputs[n].device().name());
      }
      if (is_followed && !is_traced(gradients[n]) && !is_zero(gradients[n])) {
        fail(
            "custom_vjp: gradient {} does not come from the cotangent through Ricci, so the rule "
            "serves neither jvp nor a second derivative",
            n);
      }
      parts.emplace_back(hidden::sum_over(gradients[n], shared_by[n]).astype(inputs[n].dtype()));
    }
    return parts;
  }
};

/// The rule serves the innermost gradient. Those around it follow `forward` and the rule
/// themselves.
Tensors call(const Function& function, const Forward& forward, const Rule& rule, Author author,
             const Tensors& inputs) {
  std::vector<std::vector<tape::Variable>> variables;
  std::shared_ptr<tape::Tape> innermost;
  for (const Tensor& input : inputs) {
    const std::string name = fmt::format("custom_vjp: input {}", variables.size());
    for (const tape::Variable& each : variables.emplace_back(tape::variables_of(input, name))) {
      if (!innermost || each.tape->level() > innermost->level()) innermost = each.tape;
    }
  }
  if (!innermost) return function(inputs);

  tape::Node node;
  Backward backward = {rule, author};
  Tensors unseen;
  for (int n = 0; n < std::ssize(inputs); ++n) {
    unseen.push_back(tape::alias(inputs[n], innermost.get()));
    const Tensor unread = empty({}, inputs[n].dtype(), inputs[n].device());
    backward.inputs.push_back(unread.broadcast_to(inputs[n].shape()));
    if (const int number = number_on(*innermost, variables[n]); number >= 0) {
      node.inputs.push_back(number);
      backward.positions.push_back(n);
    }
  }
  auto [outputs, residuals] = forward(unseen);
  for (const Tensor& input : inputs) backward.shared_by.push_back(hidden::sharing(input, outputs));
  for (Tensor& residual : residuals) backward.residuals.emplace_back(std::move(residual));
  for (Tensor& output : outputs) {
    if (number_on(*innermost, tape::variables_of(output, "custom_vjp: an output")) >= 0) {
      fail(
          "custom_vjp: the function captures a tensor whose gradient is being taken\n"
          "  pass it as an input");
    }
    backward.outputs.push_back(stand_in(output).with_origin(output.origin()));
    node.outputs.push_back(innermost->new_variable());
    output = tape::alias(output);
    if (is_inexact(output.dtype())) tape::attach(output, {innermost, node.outputs.back()});
  }
  node.pull = std::move(backward);
  innermost->add(std::move(node));
  return outputs;
}

}  // namespace

Function custom_vjp(Function function, Forward forward, Rule backward) {
  return [function = std::move(function), forward = std::move(forward),
          backward = std::move(backward)](const Tensors& inputs) {
    return call(function, forward, backward, Author::User, inputs);
  };
}

Tensors tape::call_with_rule(const Function& function, const Forward& forward, const Rule& rule,
                             const Tensors& inputs) {
  return call(function, forward, rule, Author::Library, inputs);
}

}  // namespace ricci
