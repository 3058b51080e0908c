#include "ricci/elementwise.hpp"

#include <fmt/format.h>

#include <array>
#include <span>
#include <string>

#include "api/grad/tape.hpp"
#include "api/jit/numbers.hpp"
#include "api/jit/recording.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "core/number.hpp"
#include "ops/pointwise.hpp"

namespace ricci {
namespace {

using namespace ops;

/// A definition, and its formulas for each choice of the up to three operands that have axes.
class Function {
 public:
  constexpr Function(std::string_view name, std::string_view definition)
      : name_(name), definition_(definition) {}

  /// Makes a new tensor.
  Tensor apply(std::span<Argument> arguments) const {
    broadcast_together(name_, arguments);
    const std::size_t form = form_of(arguments);
    const Formula& formula = defining_.at(form).get([&] {
      return formula_by_position(fmt::format("{} := {}", form == 0 ? "result" : "result[...]",
                                             with_subscripts(definition_, arguments)));
    });
    return run_op(name_, formula, arguments);
  }

  /// Overwrites the first operand, which is the tensor `a`.
  void update(std::span<Argument> arguments) const {
    const Shape& shape = std::get<Tensor>(arguments.front().value).shape();
    if (shapes_differ(arguments) || shape.empty()) require_fit(shape, arguments);
    broadcast_together(name_, arguments);
    const Formula& formula = updating_.at(form_of(arguments)).get([&] {
      return formula_by_position(with_subscripts(fmt::format("a = {}", definition_), arguments));
    });
    run_op(name_, formula, arguments);
  }

 private:
  static std::size_t form_of(std::span<const Argument> arguments) {
    std::size_t form = 0;
    for (const Argument& argument : arguments) form = 2 * form + (has_axes(argument.value) ? 1 : 0);
    return form;
  }

  void require_fit(const Shape& target, std::span<const Argument> arguments) const {
    const Shape shape = common_shape(name_, arguments);
    if (shape == target) return;
    fail("{} in place: shapes {} give {}, which does not fit the first of them", name_,
         list_shapes(arguments), format_dims(shape));
  }

  std::string_view name_;
  std::string_view definition_;
  std::array<Lazy<const Formula>, 8> defining_ = {};
  std::array<Lazy<const Formula>, 4> updating_ = {};
};

namespace functions {

#define RICCI_DEFINE(name, definition) constinit const Function name(#name, definition);
RICCI_UNARY_FUNCTIONS(RICCI_DEFINE)
RICCI_BINARY_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

/// As a literal, a small exponent that is a whole number of halves compiles to products, a quotient
/// and a square root.
constexpr int kMostHalves = 32;

const Function& fixed_power(int halves) {
  struct Power {
    explicit Power(double exponent) : definition(fmt::format("a ^ {}", exponent)) {}
    std::string definition;
    Function function{"pow", definition};
  };
  static constinit const std::array<Lazy<const Power>, 2 * kMostHalves + 1> kPowers = {};
  return kPowers.at(halves + kMostHalves).get([&] { return halves / 2.0; }).function;
}

constinit const Function where("where", "where(bool(condition), a, b)");
constinit const Function clip("clip", "clip(x, low, high)");

}  // namespace functions

bool is_bool(const Operand& operand) {
  const Tensor* tensor = tensor_in(operand);
  return tensor != nullptr ? tensor->dtype() == DType::Bool : std::holds_alternative<bool>(operand);
}

bool is_float_tensor(const Operand& operand) {
  const Tensor* tensor = tensor_in(operand);
  return tensor != nullptr && is_inexact(tensor->dtype());
}

/// A formula is bound anew for each integer, but not for each float.
Operand as_float(const Operand& operand) {
  const auto* integer = std::get_if<std::int64_t>(&operand);
  return integer != nullptr ? Operand(static_cast<double>(*integer)) : operand;
}

/// What `function` means for bools.
const Function& on_bools(const Function& function) {
  if (&function == &functions::bitwise_and) return functions::logical_and;
  if (&function == &functions::bitwise_or) return functions::logical_or;
  if (&function == &functions::bitwise_xor) return functions::logical_xor;
  if (&function == &functions::bitwise_not) return functions::logical_not;
  return function;
}

Tensor apply_unary(const Function& function, const Tensor& a) {
  std::array<Argument, 1> arguments = {{{"a", a}}};
  return (a.dtype() == DType::Bool ? on_bools(function) : function).apply(arguments);
}

/// For a number that may become an element of the result as it stands. Arithmetic wraps, as it does
/// between tensors. A bound of no effect is on the `harmless` side of 0, if that is not 0.
void require_choosable(std::string_view op, const Operand& other, const Operand& choice,
                       int harmless) {
  if (is_weak(other) || !is_weak(choice)) return;
  const DType dtype = tensor_in(other)->dtype();
  const auto require = [=](Number number) {
    const bool is_negative = std::visit([](auto value) { return 0.0 + value < 0; }, number);
    const bool widens = std::holds_alternative<double>(number) && !is_float(dtype);
    if (!widens && (is_negative ? -1 : 1) != harmless) require_holds(op, dtype, number);
  };
  if (const Tensor* traced = tensor_in(choice))
    return capture::check_in_each_call(*traced, require);
  require(capture::number_of(choice));
}

/// A negative power of an integer is a float, but a trace has one type for all calls.
void require_whole_power(const Operand& base, const Operand& exponent) {
  const Tensor* traced = tensor_in(exponent);
  if (traced == nullptr || !is_weak(exponent) || is_inexact(common_type(base, exponent))) return;
  capture::check_in_each_call(*traced, [](Number value) {
    if (std::get<std::int64_t>(value) >= 0) return;
    fail("jit: integers to the power {} are floats, but were traced as integers\n  pass a float",
         to_text(value));
  });
}

/// A function of two operands, in the form that suits them.
class BinaryCall {
 public:
  BinaryCall(const Function& function, const Operand& a, const Operand& b)
      : function_(is_bool(a) && is_bool(b) ? &on_bools(function) : &function),
        arguments_{{{"a", is_float_tensor(b) ? as_float(a) : a},
                    {"b", is_float_tensor(a) ? as_float(b) : b}}} {
    if (function_ == &functions::pow) inline_exponent();
    if (function_ != &functions::maximum && function_ != &functions::minimum) return;
    const bool is_floor = function_ == &functions::maximum;
    require_choosable(is_floor ? "maximum" : "minimum", a, b, is_floor ? -1 : 1);
    require_choosable(is_floor ? "maximum" : "minimum", b, a, is_floor ? -1 : 1);
  }

  Tensor apply() {
    const bool is_absent = keeps_absence();
    Tensor result = function_->apply(std::span(arguments_).first(count_));
    if (is_absent) tape::mark_absent(result);
    return result;
  }

  void update() {
    const bool is_absent = keeps_absence();
    function_->update(std::span(arguments_).first(count_));
    if (is_absent) tape::mark_absent(*tensor_in(arguments_[0].value));
  }

 private:
  /// Gradients are added up and scaled on their way to an optimiser.
  bool keeps_absence() const {
    const auto is_absent = [&](int n) {
      const Tensor* tensor = tensor_in(arguments_.at(n).value);
      return tensor != nullptr && tape::is_absent(*tensor);
    };
    if (function_ == &functions::multiply) return is_absent(0) || is_absent(1);
    if (function_ == &functions::divide) return is_absent(0);
    return function_ == &functions::add && is_absent(0) && is_absent(1);
  }

  void inline_exponent() {
    Operand& exponent = arguments_[1].value;
    require_whole_power(arguments_[0].value, exponent);
    const auto* integer = std::get_if<std::int64_t>(&exponent);
    // As with a literal, an integer to a negative power is a float.
    if (integer != nullptr && *integer < 0) exponent = as_float(exponent);
    const auto* real = std::get_if<double>(&exponent);
    if (real == nullptr || !is_float_tensor(arguments_[0].value)) return;
    const double halves = 2 * *real;
    if (halves != std::trunc(halves) || std::abs(halves) > functions::kMostHalves) return;
    function_ = &functions::fixed_power(static_cast<int>(halves));
    count_ = 1;
  }

  const Function* function_;
  std::array<Argument, 2> arguments_;
  std::size_t count_ = 2;
};

}  // namespace

#define RICCI_DEFINE(name, definition) \
  Tensor name(const Tensor& a) { return apply_unary(functions::name, a); }
RICCI_UNARY_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

#define RICCI_DEFINE(name, definition)                \
  Tensor name(const Operand& a, const Operand& b) {   \
    return BinaryCall(functions::name, a, b).apply(); \
  }
RICCI_BINARY_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

#define RICCI_DEFINE(name, definition)                      \
  void name##_in_place(const Tensor& a, const Operand& b) { \
    BinaryCall(functions::name, a, b).update();             \
  }
RICCI_ARITHMETIC_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

Tensor where(const Operand& condition, const Operand& a, const Operand& b) {
  require_choosable("where", a, b, 0);
  require_choosable("where", b, a, 0);
  std::array<Argument, 3> arguments = {{{"condition", condition}, {"a", a}, {"b", b}}};
  return functions::where.apply(arguments);
}

Tensor clip(const Tensor& x, const std::optional<Operand>& low,
            const std::optional<Operand>& high) {
  if (!low) return high ? minimum(x, *high) : x.copy().with_origin(Shape(x.shape().size(), 0));
  if (!high) return maximum(x, *low);
  require_choosable("clip", x, *low, -1);
  require_choosable("clip", x, *high, 1);
  std::array<Argument, 3> arguments = {{{"x", x}, {"low", *low}, {"high", *high}}};
  return functions::clip.apply(arguments);
}

}  // namespace ricci
