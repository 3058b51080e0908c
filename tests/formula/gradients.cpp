#include "formula/gradients.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

namespace ricci::test {
namespace {

bool is_float_tensor(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&argument.value);
  return tensor != nullptr && is_float(tensor->dtype());
}

/// The names in a line such as "# results: dx, dw".
std::vector<std::string> names_in_next_line(std::istream& text) {
  std::string line;
  std::getline(text, line);
  std::ranges::replace(line, ',', ' ');
  std::istringstream words(line.substr(line.find(':') + 1));
  std::vector<std::string> names;
  for (std::string name; words >> name;) names.push_back(name);
  return names;
}

}  // namespace

FloatCall::FloatCall(Formula formula, std::vector<Argument> arguments)
    : formula_(std::move(formula)), arguments_(std::move(arguments)) {
  for (const Argument& argument : arguments_) {
    if (!is_float_tensor(argument)) continue;
    names_.emplace_back(argument.name);
    inputs_.push_back(std::get<Tensor>(argument.value));
  }
}

Tensors FloatCall::operator()(const Tensors& inputs) const {
  std::vector<Argument> arguments = arguments_;
  auto next = inputs.begin();
  for (Argument& argument : arguments) {
    if (auto* tensor = std::get_if<Tensor>(&argument.value)) {
      *tensor = is_float(tensor->dtype()) ? *next++ : tensor->copy();
    }
  }
  return formula_.run(arguments);
}

std::string FloatCall::gradient_text() const { return formula_.explain(arguments_, names_); }

Tensors FloatCall::gradients_from_text(const Tensors& cotangents) const {
  const std::string text = gradient_text();
  std::istringstream lines(text);
  const std::vector<std::string> wanted = names_in_next_line(lines);
  FormulaOptions options = formula_.options();
  options.outputs = names_in_next_line(lines);

  std::vector<Argument> arguments;
  for (const std::string& name : wanted) {
    const auto given = std::ranges::find(arguments_, name, &Argument::name);
    const auto result = std::ranges::find_if(formula_.outputs(), [&](const std::string& output) {
      return name == "d" + output || name == "d" + output + "_2";
    });
    arguments.push_back({name, given != arguments_.end()
                                   ? given->value
                                   : cotangents.at(result - formula_.outputs().begin())});
  }
  return Formula(text, options).run(arguments);
}

}  // namespace ricci::test
