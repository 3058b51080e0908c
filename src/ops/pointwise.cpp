#include "ops/pointwise.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cctype>

#include "api/jit/recording.hpp"
#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"

namespace ricci::ops {
namespace {

DType type_of(const Operand& operand) {
  constexpr std::array kByAlternative = {DType::Bool, DType::I64, DType::F32};
  const Tensor* tensor = tensor_in(operand);
  if (tensor == nullptr) return kByAlternative.at(operand.index() - 1);
  return is_weak(operand) && is_float(tensor->dtype()) ? DType::F32 : tensor->dtype();
}

}  // namespace

bool is_weak(const Operand& operand) {
  return tensor_in(operand) == nullptr || tensor_in(operand)->impl().is_number;
}

bool has_axes(const Operand& operand) {
  const Tensor* tensor = tensor_in(operand);
  return tensor != nullptr && tensor->ndim() > 0;
}

std::string list_shapes(std::span<const Argument> arguments) {
  std::vector<std::string> shapes;
  for (const Argument& argument : arguments) {
    if (const Tensor* tensor = tensor_in(argument.value)) {
      shapes.push_back(format_dims(tensor->shape()));
    }
  }
  return fmt::format("{}", fmt::join(shapes, " and "));
}

Shape common_shape(std::string_view op, std::span<const Argument> arguments) {
  Shape shape;
  for (const Argument& argument : arguments) {
    if (!has_axes(argument.value)) continue;
    std::optional<Shape> met = broadcast_shape(shape, tensor_in(argument.value)->shape());
    if (!met) {
      fail(
          "{}: shapes {} do not broadcast\n"
          "  counting from the last axis, sizes must be equal, or 1",
          op, list_shapes(arguments));
    }
    shape = *std::move(met);
  }
  require_valid_shape(op, shape);
  return shape;
}

bool shapes_differ(std::span<const Argument> arguments) {
  const Shape* first = nullptr;
  for (const Argument& argument : arguments) {
    if (!has_axes(argument.value)) continue;
    const Shape& shape = tensor_in(argument.value)->shape();
    if (first != nullptr && shape != *first) return true;
    first = &shape;
  }
  return false;
}

void broadcast_together(std::string_view op, std::span<Argument> arguments) {
  if (!shapes_differ(arguments)) return;
  const Shape shape = common_shape(op, arguments);
  for (Argument& argument : arguments) {
    if (has_axes(argument.value)) argument.value = tensor_in(argument.value)->broadcast_to(shape);
  }
}

std::string with_subscripts(std::string_view definition, std::span<const Argument> arguments) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool any_has_axes = std::ranges::any_of(arguments, has_axes, &Argument::value);
  std::vector<std::string_view> made;
  std::string text;
  while (!definition.empty()) {
    const auto length =
        std::find_if_not(definition.begin(), definition.end(), in_name) - definition.begin();
    const std::string_view token = definition.substr(0, std::max<std::size_t>(length, 1));
    definition.remove_prefix(token.size());
    text += token;
    if (definition.starts_with(" :=")) made.push_back(token);
    if (any_has_axes && std::ranges::count(made, token) > 0) text += "[...]";
    for (const Argument& argument : arguments) {
      if (argument.name == token && has_axes(argument.value)) text += "[...]";
    }
  }
  return text;
}

Tensor for_each_element(std::string_view op, std::string_view definition,
                        std::vector<Argument> arguments) {
  broadcast_together(op, arguments);
  std::string text(definition);
  text.insert(text.rfind(';') + 1, " result := ");
  return BuiltFormula(op, with_subscripts(text, arguments)).run(arguments).front();
}

DType common_type(const Operand& a, const Operand& b) {
  if (is_weak(a) == is_weak(b)) return promote(type_of(a), type_of(b));
  const DType strong = type_of(is_weak(a) ? b : a);
  const DType weak = type_of(is_weak(a) ? a : b);
  return strong == DType::Bool || (is_float(weak) && !is_inexact(strong)) ? weak : strong;
}

Tensor as_tensor(const Operand& operand, DType dtype, const Operand& neighbour) {
  const Device device = is_weak(neighbour) ? Device() : tensor_in(neighbour)->device();
  if (const Tensor* tensor = tensor_in(operand)) return in_memory(*tensor, dtype, device);
  return full({}, capture::number_of(operand), dtype, device);
}

}  // namespace ricci::ops
