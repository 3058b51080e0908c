#include "ir/print.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/integer.hpp"

namespace ricci::ir {
namespace {

// clang-format off
constexpr std::string_view kOperations[] = {
    "where", "!", "&&", "||", "==", "!=", "<", "<=", "isnan", "isinf", "isfinite",
    "-", "abs", "sign", "relu", "+", "-", "*", "//", "%", "pow", "min", "max", "stop_gradient",
    "bitand", "bitor", "bitxor", "philox", "shl", "shr",
    "/", "fma", "floor", "ceil", "round", "binade", "trunc", "sqrt", "rsqrt", "cbrt",
    "exp", "exp2", "expm1",
    "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan", "atan2",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "erfcx", "erfinv", "hypot",
    "copysign", "sigmoid", "softplus", "gelu", "silu", "complex", "real", "imag", "dot",
};
// clang-format on
static_assert(std::size(kOperations) ==
              static_cast<int>(Op::Dot) - static_cast<int>(Op::Select) + 1);

constexpr std::string_view kReducers[] = {"+", "*",    "max",       "min",    "&",
                                          "|", "mean", "logsumexp", "argmax", "argmin"};
constexpr std::string_view kWrites[] = {":=", "=", "+=", "-="};
constexpr std::string_view kEdges[] = {"", "pad", "clamp", "mod", "reflect"};

bool is_symbolic(Op op) { return op >= Op::Select && (to_string(op)[0] < 'a' || op == Op::Or); }

std::string value_text(const Expr& expr) {
  const double* real = std::get_if<double>(&expr.value);
  if (real == nullptr) return std::visit([](auto x) { return fmt::format("{}", x); }, expr.value);
  std::string text = expr.type == DType::F32 ? fmt::format("{}", static_cast<float>(*real))
                                             : fmt::format("{}", *real);
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

class Printer {
 public:
  Printer(const Statement& statement, const std::vector<TensorInfo>& tensors)
      : indices_(statement.indices), tensors_(tensors) {}

  /// Everything to be printed is counted first, to find what is shared.
  void count(const Expr* expr) {
    if (expr == nullptr || ++uses_[expr] > 1) return;
    if (expr->op == Op::Index) seen_indices_.insert(expr->id);
    for (const ExprPtr& operand : expr->operands) count(operand.get());
    count(expr->access);
  }
  void count(const Access& access) {
    for (const Subscript& subscript : access.subscripts) {
      for (const Affine::Term& term : subscript.affine.terms) seen_indices_.insert(term.index);
      count(subscript.general.get());
    }
  }
  bool has_seen(int index) const { return seen_indices_.contains(index); }

  std::string print(const Expr& expr) {
    if (!is_shared(expr)) return spell(expr);
    if (!names_.contains(&expr)) {
      const std::string text = spell(expr);
      const std::string name = fmt::format("%{}", names_.size() + 1);
      names_.emplace(&expr, name);
      append(definitions_, ", ", name + " = " + text);
    }
    return names_.at(&expr);
  }

  std::string print(const Access& access) {
    std::string subscripts;
    for (const Subscript& subscript : access.subscripts) append(subscripts, ", ", print(subscript));
    const std::string& name = tensors_[access.tensor].name;
    return subscripts.empty() ? name : name + "[" + subscripts + "]";
  }

  std::string definitions() const { return definitions_.empty() ? "" : " where " + definitions_; }

 private:
  bool is_shared(const Expr& expr) const {
    const bool is_leaf = expr.operands.empty() &&
                         std::ranges::all_of(expr.access.subscripts,
                                             [](const Subscript& part) { return !part.general; });
    return !is_leaf && uses_.at(&expr) > 1;
  }

  std::string print(const Subscript& subscript) {
    std::string sum = subscript.general ? print(*subscript.general) : "";
    const auto add = [&](std::int64_t factor, const std::string& name) {
      std::string digits = fmt::format("{}", factor);
      if (factor < 0) digits.erase(0, 1);
      if (digits == "1" && !name.empty()) digits.clear();
      const char* sign = sum.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
      sum += sign + digits + name;
    };
    for (const auto& [id, coefficient] : subscript.affine.terms)
      add(coefficient, indices_[id].name);
    if (subscript.affine.constant != 0 || sum.empty()) add(subscript.affine.constant, "");
    if (subscript.edge == Edge::None) return sum;
    return fmt::format("{}({})", to_string(subscript.edge), sum);
  }

  std::string operand(const Expr& expr) {
    return is_symbolic(expr.op) && !is_shared(expr) ? "(" + print(expr) + ")" : print(expr);
  }

  std::string spell(const Expr& expr) {
    if (expr.op >= Op::Cast) return spell_operation(expr);
    if (expr.op == Op::Scalar) return fmt::format("${}", expr.id);
    if (expr.op == Op::Index) return indices_[expr.id].name;
    if (expr.op == Op::Reduced) return "_";
    if (expr.op != Op::Read) return value_text(expr);
    std::string text = print(expr.access);
    const std::string padding = expr.operands.empty() ? "0" : print(*expr.operands[0]);
    if (padding != "0" && padding != "0.0") text += "{pad=" + padding + "}";
    return text;
  }

  std::string spell_operation(const Expr& expr) {
    const std::string name(expr.op == Op::Cast ? to_string(expr.dtype) : to_string(expr.op));
    const bool symbolic = is_symbolic(expr.op);
    const std::string separator = symbolic ? " " + name + " " : ", ";
    std::string operands;
    for (const ExprPtr& part : expr.operands) {
      append(operands, separator, symbolic ? operand(*part) : print(*part));
    }
    if (!symbolic) return name + "(" + operands + ")";
    return expr.operands.size() == 1 ? name + operands : operands;
  }

  const std::vector<Index>& indices_;
  const std::vector<TensorInfo>& tensors_;
  std::unordered_map<const Expr*, int> uses_;
  std::unordered_map<const Expr*, std::string> names_;
  std::unordered_set<int> seen_indices_;
  std::string definitions_;
};

std::string describe_range(const Index& index) {
  if (index.extent == 0) return fmt::format("{} is empty", index.name);
  return fmt::format("{} from {} to {}", index.name, index.first, index.first + (index.extent - 1));
}

std::string describe_target(const TensorInfo& tensor) {
  std::string shape;
  std::string origin;
  for (const std::int64_t size : tensor.layout.shape) append(shape, ", ", std::to_string(size));
  for (const std::int64_t at : tensor.layout.origin) append(origin, ", ", std::to_string(at));
  const bool moved = std::ranges::any_of(tensor.layout.origin, [](auto at) { return at != 0; });
  return fmt::format("{} is {}[{}]{}", tensor.name, to_string(tensor.dtype), shape,
                     moved ? fmt::format(" at origin [{}]", origin) : "");
}

std::string describe(const Statement& statement, const std::vector<TensorInfo>& tensors) {
  if (statement.check()) {
    return fmt::format("{} {}\n", statement.check()->size ? "check the subscript" : "measure",
                       statement.text);
  }
  std::string ranges;
  std::string reduced;
  Printer target(statement, tensors);
  target.count(statement.target);
  for (int n = 0; n < std::ssize(statement.indices); ++n) {
    append(ranges, ", ", describe_range(statement.indices[n]));
    if (!target.has_seen(n)) append(reduced, ", ", statement.indices[n].name);
  }
  std::string text = statement.text + "\n";
  if (!ranges.empty()) text += fmt::format("  ranges: {}\n", ranges);
  if (!reduced.empty()) {
    text += fmt::format("  reduced: {}, by {}\n", reduced, to_string(statement.reducer));
  }
  if (statement.scatters()) {
    text +=
        fmt::format("  scattered: points that collide meet in {}\n", to_string(statement.reducer));
  }
  return text + fmt::format("  target: {}\n", describe_target(tensors[statement.target.tensor]));
}

}  // namespace

std::string_view to_string(Reducer reducer) { return kReducers[static_cast<int>(reducer)]; }
std::string_view to_string(Write write) { return kWrites[static_cast<int>(write)]; }
std::string_view to_string(Edge edge) { return kEdges[static_cast<int>(edge)]; }

std::string_view to_string(Op op) {
  return kOperations[static_cast<int>(op) - static_cast<int>(Op::Select)];
}

std::string to_string(const Expr& expr, const Statement& statement,
                      const std::vector<TensorInfo>& tensors) {
  Printer printer(statement, tensors);
  printer.count(&expr);
  const std::string text = printer.print(expr);
  return text + printer.definitions();
}

std::string to_string(const Statement& statement, const std::vector<TensorInfo>& tensors) {
  Printer printer(statement, tensors);
  printer.count(statement.target);
  for (const ExprPtr& part : {statement.body, statement.filter, statement.finaliser}) {
    printer.count(part.get());
  }
  std::string text;
  if (statement.reducer != Reducer::Sum) text = fmt::format("({})", to_string(statement.reducer));
  if (const Sort* sort = statement.sort())
    text =
        fmt::format("({}k{})", sort->gives_values ? "" : "arg", sort->descending ? "max" : "min");
  append(text, " ", printer.print(statement.target));
  append(text, " ", to_string(statement.write));
  append(text, " ", printer.print(*statement.body));
  if (statement.filter) append(text, " if ", printer.print(*statement.filter));
  if (statement.finaliser) append(text, " |> ", printer.print(*statement.finaliser));

  std::string ranges;
  for (const Index& index : statement.indices) {
    append(ranges, ", ", fmt::format("{} in 0:{}", index.name, index.extent));
  }
  if (!ranges.empty()) text += " (" + ranges + ")";
  return text + printer.definitions();
}

std::string describe(const Program& program) {
  std::string text;
  for (const Statement& statement : program.statements)
    text += describe(statement, program.tensors);
  return text;
}

}  // namespace ricci::ir
