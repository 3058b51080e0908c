#include "gradients.hpp"

#include <algorithm>
#include <cctype>

#include "ricci/grad.hpp"
#include "ricci/ops.hpp"

namespace ricci::cli {
namespace {

bool mentions(const std::string& text, const std::string& name) {
  const auto is_in_name = [&](std::size_t at) {
    if (at >= text.size()) return false;
    const auto letter = static_cast<unsigned char>(text[at]);
    return std::isalnum(letter) != 0 || letter == '_' || letter == '\'' || letter >= 0x80;
  };
  for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const bool in_comment = text.find('#', text.rfind('\n', at) + 1) < at;
    if (!in_comment && !is_in_name(at - 1) && !is_in_name(at + name.size())) return true;
  }
  return false;
}

Argument& float_tensor_called(const std::string& name, std::vector<Argument>& arguments) {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  if (found == arguments.end()) throw Error("--grad: there is no argument " + name);
  const auto* tensor = std::get_if<Tensor>(&found->value);
  if (tensor == nullptr || !is_float(tensor->dtype())) {
    throw Error(name + " is " +
                (tensor != nullptr ? std::string(to_string(tensor->dtype())) : "a number") +
                ", and only a float tensor has a gradient\n  write a list as f32[1,2], and one "
                "number as f32(2)");
  }
  return *found;
}

Tensor cotangent_for(const Tensor& result, const Operand& given) {
  if (const auto* tensor = std::get_if<Tensor>(&given)) return *tensor;
  return ones_like(result) * given;
}

}  // namespace

std::vector<std::string> gradient_names(const std::vector<std::string>& names) {
  std::vector<std::string> gradients;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) throw Error("--grad names " + name + " twice");
    gradients.push_back("d" + name);
  }
  return gradients;
}

std::vector<std::optional<Operand>> take_cotangents(const Formula& formula,
                                                    std::vector<Argument>& arguments) {
  std::vector<std::optional<Operand>> cotangents;
  for (const std::string& result : formula.outputs()) {
    const std::string name = "d" + result;
    const auto found = std::ranges::find(arguments, name, &Argument::name);
    cotangents.emplace_back();
    if (found == arguments.end() || mentions(formula.text(), name)) continue;
    cotangents.back() = found->value;
    arguments.erase(found);
  }
  return cotangents;
}

std::vector<Tensor> gradients_of(const Formula& formula, std::vector<Argument> arguments,
                                 const std::vector<std::string>& names,
                                 const std::vector<std::optional<Operand>>& cotangents) {
  Tensors inputs;
  for (const std::string& name : names) {
    inputs.push_back(std::get<Tensor>(float_tensor_called(name, arguments).value));
  }
  const auto call = [&](const Tensors& traced) {
    for (std::size_t n = 0; n < names.size(); ++n)
      float_tensor_called(names[n], arguments).value = traced[n];
    return formula.run(arguments);
  };
  const auto [results, pullback] = vjp(call, inputs);
  Tensors seeds;
  for (const Tensor& result : results) {
    if (!is_float(result.dtype())) {
      throw Error("the result " + formula.outputs()[seeds.size()] + " is " +
                  std::string(to_string(result.dtype())) + ", and only a float has a gradient");
    }
    seeds.push_back(cotangent_for(result, cotangents[seeds.size()].value_or(1.0)));
  }
  return pullback(seeds);
}

}  // namespace ricci::cli
