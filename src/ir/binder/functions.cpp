#include "ir/binder/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace ricci::ir::binder {
namespace {

using enum Family;

constexpr Function kFunctions[] = {
    {"+", 2, Arithmetic, Op::Add},
    {"-", 2, Arithmetic, Op::Sub},
    {"*", 2, Arithmetic, Op::Mul},
    {"/", 2, Real, Op::Div},
    {"//", 2, Arithmetic, Op::FloorDiv},
    {"%", 2, Arithmetic, Op::Mod},
    {"^", 2, Power, Op::Pow},
    {"+", 1, Arithmetic, Op::Add},
    {"-", 1, Arithmetic, Op::Neg},
    {"==", 2, Comparison, Op::Equal},
    {"!=", 2, Comparison, Op::NotEqual},
    {"<", 2, Comparison, Op::Less},
    {"<=", 2, Comparison, Op::LessEqual},
    {">", 2, Comparison, Op::Less},
    {">=", 2, Comparison, Op::LessEqual},
    {"!", 1, Logic, Op::Not},
    {"&&", 2, Logic, Op::And},
    {"||", 2, Logic, Op::Or},
    {"?", 3, Choice, Op::Select},
    {"where", 3, Choice, Op::Select},
    {"ifelse", 3, Choice, Op::Select},
    {"abs", 1, Part, Op::Abs},
    {"abs2", 1, Part, Op::Mul},
    {"sign", 1, Arithmetic, Op::Sign},
    {"relu", 1, Arithmetic, Op::Relu},
    {"floor", 1, Rounding, Op::Floor},
    {"ceil", 1, Rounding, Op::Ceil},
    {"round", 1, Rounding, Op::Round},
    {"trunc", 1, Rounding, Op::Trunc},
    {"binade", 1, Real, Op::Binade},
    {"sqrt", 1, Real, Op::Sqrt},
    {"rsqrt", 1, Real, Op::Rsqrt},
    {"cbrt", 1, Real, Op::Cbrt},
    {"exp", 1, Real, Op::Exp},
    {"exp2", 1, Real, Op::Exp2},
    {"expm1", 1, Real, Op::Expm1},
    {"log", 1, Real, Op::Log},
    {"log2", 1, Real, Op::Log2},
    {"log10", 1, Real, Op::Log10},
    {"log1p", 1, Real, Op::Log1p},
    {"sin", 1, Real, Op::Sin},
    {"cos", 1, Real, Op::Cos},
    {"tan", 1, Real, Op::Tan},
    {"asin", 1, Real, Op::Asin},
    {"acos", 1, Real, Op::Acos},
    {"atan", 1, Real, Op::Atan},
    {"sinh", 1, Real, Op::Sinh},
    {"cosh", 1, Real, Op::Cosh},
    {"tanh", 1, Real, Op::Tanh},
    {"asinh", 1, Real, Op::Asinh},
    {"acosh", 1, Real, Op::Acosh},
    {"atanh", 1, Real, Op::Atanh},
    {"erf", 1, Real, Op::Erf},
    {"erfc", 1, Real, Op::Erfc},
    {"erfcx", 1, Real, Op::Erfcx},
    {"erfinv", 1, Real, Op::Erfinv},
    {"sigmoid", 1, Real, Op::Sigmoid},
    {"softplus", 1, Real, Op::Softplus},
    {"gelu", 1, Real, Op::Gelu},
    {"silu", 1, Real, Op::Silu},
    {"atan2", 2, Real, Op::Atan2},
    {"times", 2, Real, Op::Mul},
    {"hypot", 2, Real, Op::Hypot},
    {"copysign", 2, Real, Op::CopySign},
    {"pow", 2, Power, Op::Pow},
    {"min", Function::kTwoOrMore, Extremum, Op::Min},
    {"max", Function::kTwoOrMore, Extremum, Op::Max},
    {"clip", 3, Extremum, Op::Max},
    {"isnan", 1, Test, Op::IsNan},
    {"isinf", 1, Test, Op::IsInf},
    {"isfinite", 1, Test, Op::IsFinite},
    {"stop_gradient", 1, Keep, Op::StopGradient},
    {"conj", 1, Keep, Op::Neg},
    {"real", 1, Part, Op::Real},
    {"imag", 1, Part, Op::Imag},
    {"angle", 1, Part, Op::Imag},
    {"complex", 2, Pair, Op::Complex},
    {"bitand", 2, Bitwise, Op::BitAnd},
    {"bitor", 2, Bitwise, Op::BitOr},
    {"bitxor", 2, Bitwise, Op::BitXor},
    {"shl", 2, Shift, Op::Shl},
    {"shr", 2, Shift, Op::Shr},
    {"uniform", 1, Random, Op::Philox},
    {"normal", 1, Random, Op::Philox},
    {"philox", 2, Random, Op::Philox},
    {"size", 2, Size, Op::Known},
    {"bool", 1, Cast, Op::Cast, DType::Bool},
    {"u8", 1, Cast, Op::Cast, DType::U8},
    {"u16", 1, Cast, Op::Cast, DType::U16},
    {"u32", 1, Cast, Op::Cast, DType::U32},
    {"u64", 1, Cast, Op::Cast, DType::U64},
    {"i8", 1, Cast, Op::Cast, DType::I8},
    {"i16", 1, Cast, Op::Cast, DType::I16},
    {"i32", 1, Cast, Op::Cast, DType::I32},
    {"i64", 1, Cast, Op::Cast, DType::I64},
    {"f16", 1, Cast, Op::Cast, DType::F16},
    {"bf16", 1, Cast, Op::Cast, DType::BF16},
    {"f32", 1, Cast, Op::Cast, DType::F32},
    {"f64", 1, Cast, Op::Cast, DType::F64},
    {"c64", 1, Cast, Op::Cast, DType::C64},
    {"c128", 1, Cast, Op::Cast, DType::C128},
};

/// Words of the notation that are no functions, and what to write for the function of that name.
constexpr std::pair<std::string_view, std::string_view> kWrappers[] = {
    {"pad", ""},
    {"reflect", ""},
    {"clamp", "to limit a value, write clip(x, low, high)"},
    {"mod", "for a remainder, write a % b"},
};

[[noreturn]] void refuse_unknown(const Scope& scope, const Node& call) {
  for (const auto& [name, hint] : kWrappers) {
    if (call.name != name) continue;
    scope.refuse({fmt::format("{} stands only outermost in a subscript", name),
                  {call.place},
                  {fmt::format("for example x[{}(i - 1)]", name), std::string(hint)}});
  }
  if (call.name == "axes") {
    scope.refuse({"axes stands only as a whole range",
                  {call.place},
                  {"for example (i in axes(A, d)); the length of an axis is size(A, d)"}});
  }
  std::vector<std::string> names;
  for (const Function& function : kFunctions) names.emplace_back(function.name);
  std::string hint = notation::suggestion(call.name, names);
  if (scope.find(call.name) != nullptr) {
    hint = "subscripts go in square brackets, and a product needs its *";
  } else if (call.name == "sum" || call.name == "mean" || call.name == "prod") {
    hint = "an index that the target lacks is reduced: s := x[i], or (mean) m := x[i]";
  }
  scope.refuse({fmt::format("there is no function named {}", call.name), {call.place}, {hint}});
}

}  // namespace

const Function& function_of(const Scope& scope, const Node& node) {
  const int given = static_cast<int>(node.operands.size());
  const Function* namesake = nullptr;
  for (const Function& function : kFunctions) {
    if (function.name != node.name) continue;
    if (function.arity == Function::kTwoOrMore ? given >= 2 : given == function.arity) {
      return function;
    }
    namesake = &function;
  }
  if (namesake == nullptr) refuse_unknown(scope, node);
  const bool reduces = namesake->arity == Function::kTwoOrMore;
  const std::string wanted =
      reduces ? "2 or more operands" : notation::counted(namesake->arity, "operand", "operands");
  scope.refuse(
      {fmt::format("{} takes {}, but is given {}", node.name, wanted, given),
       {node.place},
       {reduces ? fmt::format("to reduce, start the statement with ({})", node.name) : ""}});
}

}  // namespace ricci::ir::binder
