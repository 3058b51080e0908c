#include "api/grad/explain.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <sstream>
#include <utility>

#include "core/check.hpp"
#include "diff/differentiate.hpp"
#include "ir/notation_text.hpp"
#include "ir/rewrite/edit.hpp"
#include "runtime/execute/executable.hpp"

namespace ricci {
namespace {

int tensor_at(const ir::Program& program, const Argument& argument, int position) {
  const auto info = std::ranges::find(program.tensors, position, &ir::TensorInfo::argument);
  if (info == program.tensors.end() || !is_inexact(info->dtype)) {
    fail("{} is {}, and only a float tensor has a gradient", argument.name,
         info == program.tensors.end() ? "a number" : to_string(info->dtype));
  }
  return static_cast<int>(info - program.tensors.begin());
}

/// Gives each input a result that is named for it and that a statement makes.
ir::Program with_own_results(diff::Gradient gradient, const std::vector<int>& inputs) {
  ir::Program program = std::move(gradient.program);
  const std::vector<int> found = std::exchange(program.results, {});
  auto next = found.begin();
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    const ir::TensorInfo input = program.tensors[inputs[n]];
    const int source = gradient.has_result[n] ? *next++ : -1;
    if (source >= 0 && program.tensors[source].argument < 0 &&
        std::ranges::count(found, source) == 1) {
      program.results.push_back(source);
    } else {
      program.results.push_back(add_tensor(program.tensors, "", input.dtype, input.layout.shape));
      ir::Statement copy = over_whole(program.tensors, program.results.back());
      copy.body = source >= 0 ? element_at(program.tensors, {source, copy.target.subscripts})
                              : ir::constant(0.0, ir::compute_type(input.dtype));
      program.statements.push_back(std::move(copy));
    }
    program.tensors[program.results.back()].name = "d" + input.name;
    program.tensors[program.results.back()].layout.origin = input.layout.origin;
  }
  return program;
}

std::string as_comments(const std::string& text) {
  std::istringstream lines(text);
  std::string comments;
  for (std::string line; std::getline(lines, line);) comments += "# " + line + "\n";
  return comments;
}

}  // namespace

std::string explain_gradient(const ir::Program& program, std::span<const Argument> arguments,
                             std::span<const int> positions, int base, backend::Device& device) {
  diff::Request request = {.inputs = {},
                           .outputs = program.results,
                           .arguments = static_cast<int>(arguments.size()),
                           .keeps_outputs = false};
  for (const int position : positions) {
    request.inputs.push_back(tensor_at(program, arguments[position], position));
  }
  ir::Program gradient = with_own_results(diff::differentiate(program, request), request.inputs);
  std::vector<std::string> names;
  for (const Argument& argument : arguments) names.emplace_back(argument.name);
  const ir::NotationText text = to_notation(gradient, base, names);
  for (const auto& [tensor, name] : text.names) gradient.tensors[tensor].name = name;
  return fmt::format("# arguments: {}\n# results: {}\n{}{}", fmt::join(text.arguments, ", "),
                     fmt::join(text.results, ", "), text.statements,
                     as_comments(runtime::describe_plan(gradient, device)));
}

}  // namespace ricci
