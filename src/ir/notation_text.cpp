#include "ir/notation_text.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "ir/print.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {
namespace {

using Names = std::set<std::string>;

enum class Binding : std::uint8_t { Or, And, Comparison, Sum, Product, Sign, Atom };

struct Text {
  std::string text;
  Binding binding = Binding::Atom;

  std::string at_least(Binding least) const { return binding < least ? "(" + text + ")" : text; }
};

Binding binding_of(Op op) {
  if (op == Op::Or || op == Op::And) return op == Op::Or ? Binding::Or : Binding::And;
  if (op >= Op::Equal && op <= Op::LessEqual) return Binding::Comparison;
  if (op == Op::Add || op == Op::Sub) return Binding::Sum;
  if (op == Op::Mul || op == Op::Div || op == Op::FloorDiv || op == Op::Mod)
    return Binding::Product;
  return op == Op::Neg || op == Op::Not ? Binding::Sign : Binding::Atom;
}

/// Takes `wanted` if it is free and a valid name, and else one like it.
std::string claim(Names& taken, const std::string& wanted) {
  std::string stem = wanted.starts_with('.') ? "k" : wanted;
  for (const std::string_view mark : {"'", "′", "."}) {
    for (std::size_t at = stem.find(mark); at != std::string::npos; at = stem.find(mark)) {
      stem.erase(at, mark.size());
    }
  }
  std::string name = wanted.starts_with(stem) && wanted.ends_with('\'') ? wanted : stem;
  for (int number = 2; !taken.insert(name).second; ++number)
    name = fmt::format("{}_{}", stem, number);
  return name;
}

/// Whether the notation gives the expression its type, whatever it meets.
bool is_strong(const Expr& expr) {
  if (expr.type == DType::Bool) return true;
  if (expr.op == Op::Read || expr.op == Op::Cast) return expr.dtype == expr.type;
  return std::ranges::any_of(expr.operands, [&](const ExprPtr& operand) {
    return operand->type == expr.type && is_strong(*operand);
  });
}

class Writer {
 public:
  Writer(const Program& program, int base, std::span<const std::string> names)
      : program_(program), base_(base), given_(names), taken_(names.begin(), names.end()) {
    taken_.insert({"pi", "inf", "nan", "true", "false", "begin", "end", "if", "in", "pad"});
    for (const int result : program.results) name_of(result);
    for (const Statement& statement : program.statements) {
      for (const ExprPtr& read : reads_of(statement)) {
        if (program.tensors[read->access.tensor].argument >= 0) name_of(read->access.tensor);
      }
    }
    for (const Statement& statement : program.statements) name_of(statement.target.tensor);
  }

  NotationText run() && {
    NotationText text;
    for (const Statement& statement : program_.statements) text.statements += line_of(statement);
    for (auto& [position, name] : arguments_) text.arguments.push_back(std::move(name));
    for (const int result : program_.results) text.results.push_back(name_of(result));
    text.names = std::move(names_);
    return text;
  }

 private:
  const std::string& name_of(int tensor) {
    std::string& name = names_[tensor];
    if (!name.empty()) return name;
    const int argument = program_.tensors[tensor].argument;
    const bool is_given = argument >= 0 && argument < std::ssize(given_);
    name = is_given ? given_[argument] : claim(taken_, program_.tensors[tensor].name);
    if (argument >= 0) arguments_[argument] = name;
    return name;
  }

  std::int64_t first_of(int tensor, std::size_t axis) const {
    return base_ + program_.tensors[tensor].layout.origin[axis];
  }

  /// An index that makes an axis of a new tensor starts where that does.
  void name_indices(const Statement& statement) {
    Names taken = taken_;
    indices_ = statement.indices;
    for (Index& index : indices_) index = {claim(taken, index.name), index.extent, base_};
    for (std::size_t axis = 0; axis < statement.target.subscripts.size(); ++axis) {
      const auto& terms = statement.target.subscripts[axis].affine.terms;
      if (statement.write != Write::Define || terms.empty()) continue;
      indices_[terms[0].index].first = first_of(statement.target.tensor, axis);
    }
  }

  /// The notation gives the places in a sort's target an index of their own.
  std::string line_of(Statement statement, const Sort sort) {
    for (std::size_t axis = 0; axis < statement.target.subscripts.size(); ++axis) {
      Subscript& subscript = statement.target.subscripts[axis];
      if (subscript.affine.coefficient(sort.index) == 0) continue;
      subscript = {Affine::of(static_cast<int>(statement.indices.size()))};
      statement.indices.push_back(
          {"r", program_.tensors[statement.target.tensor].layout.shape[axis]});
    }
    statement.kind = MapReduce{};
    statement.reducer = sort.descending ? Reducer::ArgMax : Reducer::ArgMin;
    return line_of(statement).insert(std::strlen("(arg"), "k");
  }

  std::string line_of(const Statement& statement) {
    ensure(!statement.finaliser && !statement.check(), "a statement to be written out is plain");
    if (statement.sort()) return line_of(statement, *statement.sort());
    name_indices(statement);
    statement_ = &statement;
    written_ = 0;
    const DType dtype = program_.tensors[statement.target.tensor].dtype;
    const bool is_position = finds_position(statement.reducer);
    const bool combines = statement.scatters() || reduced_indices(statement) != 0;
    Text body = write(statement.body);
    if (!is_position && (dtype != statement.body->type || !is_strong(*statement.body))) {
      body = {fmt::format("{}({})", to_string(dtype), body.text)};
    }

    std::string line;
    if (statement.reducer != Reducer::Sum)
      line = fmt::format("({}) ", to_string(statement.reducer));
    line += fmt::format("{} {} {}", write(statement.target), to_string(statement.write),
                        combines ? body.at_least(Binding::Product) : body.text);
    std::vector<std::string> conditions;
    if (statement.filter) conditions.push_back(write(statement.filter).at_least(Binding::And));
    // An index must be used to have a range, even if it only repeats the terms.
    for (const int idle : members(all_indices(statement) & ~written_)) {
      conditions.push_back(fmt::format("{0} == {0}", indices_[idle].name));
    }
    if (!conditions.empty()) line += fmt::format(" if {}", fmt::join(conditions, " && "));
    if (is_position && base_ != 0) line += " |> _ - 1";
    std::vector<std::string> ranges;
    for (const Index& index : indices_) {
      ranges.push_back(
          fmt::format("{} in {}:{}", index.name, index.first, index.first + index.extent - base_));
    }
    return ranges.empty() ? line + "\n" : fmt::format("{} ({})\n", line, fmt::join(ranges, ", "));
  }

  std::string write(const Subscript& subscript, std::int64_t first) {
    ++open_subscripts_;
    std::string sum = subscript.general ? write(subscript.general).at_least(Binding::Sum) : "";
    --open_subscripts_;
    const auto add = [&](std::int64_t factor, const std::string& name) {
      sum += sum.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
      const std::string digits = fmt::format("{}", factor).substr(factor < 0 ? 1 : 0);
      sum += name.empty() ? digits : digits == "1" ? name : digits + "*" + name;
    };
    Affine shift = {{}, first};
    for (const auto& [index, coefficient] : subscript.affine.terms) {
      written_ |= only(index);
      add(coefficient, indices_[index].name);
      shift = shift + Affine{{}, -indices_[index].first} * coefficient;
    }
    const std::int64_t constant = (subscript.affine + shift).constant;
    if (constant != 0 || sum.empty()) add(constant, "");
    return subscript.edge == Edge::None ? sum
                                        : fmt::format("{}({})", to_string(subscript.edge), sum);
  }

  std::string write(const Access& access) {
    std::vector<std::string> subscripts;
    for (const Subscript& subscript : access.subscripts) {
      subscripts.push_back(write(subscript, first_of(access.tensor, subscripts.size())));
    }
    const std::string& name = name_of(access.tensor);
    if (subscripts.empty()) return open_subscripts_ > 0 ? "$" + name : name;
    return fmt::format("{}[{}]", name, fmt::join(subscripts, ", "));
  }

  Text write_leaf(const Expr& expr) {
    if (expr.op == Op::Scalar) {
      const int position = program_.scalars[expr.id];
      const std::string& name = arguments_[position] = given_[position];
      return {is_float(expr.type) ? fmt::format("f64({})", name) : "$" + name};
    }
    if (expr.op == Op::Index) {
      const auto& [name, extent, first, partitions] = indices_[expr.id];
      written_ |= only(expr.id);
      if (first == 0) return {name};
      return {fmt::format("{} {} {}", name, first < 0 ? '+' : '-', std::abs(first)), Binding::Sum};
    }
    if (expr.value == Number(std::numeric_limits<std::int64_t>::min())) {
      return {"-9223372036854775807 - 1", Binding::Sum};
    }
    const std::string text = to_string(expr, *statement_, program_.tensors);
    return {text, text.starts_with('-') ? Binding::Sign : Binding::Atom};
  }

  /// A statement has one value for all its padding, and here that stays 0.
  Text write_read(const Expr& read) {
    const std::string element = write(read.access);
    if (read.operands.empty() || is_constant(read.operands[0], 0)) return {element};
    const ExprPtr inside = is_inside(program_.tensors, *statement_, read.access);
    if (!inside) return {element};
    return {fmt::format("where({}, {}, {})", write(inside).text, element,
                        write(read.operands[0]).text)};
  }

  Text write(const ExprPtr& node) {
    constexpr std::int64_t kMostNodes = 1 << 20;
    if (++nodes_ > kMostNodes) fail("the gradient is too long to be written out");
    const Expr& expr = *node;
    if (expr.op == Op::Read) return write_read(expr);
    if (expr.op < Op::Cast) return write_leaf(expr);
    std::vector<Text> operands;
    for (const ExprPtr& operand : expr.operands) operands.push_back(write(operand));
    const std::string name(expr.op == Op::Cast ? to_string(expr.dtype) : to_string(expr.op));
    if (expr.op == Op::Cast && expr.operands[0]->op == Op::Scalar &&
        is_float(expr.operands[0]->type)) {
      return {name + operands[0].text.substr(operands[0].text.find('('))};
    }
    // A slope that is only read is finite if the arguments are, and a plain product reads better.
    if (expr.zero_wins && (expr.op == Op::Div || expr.operands[1]->op > Op::Cast)) {
      const std::string slope =
          expr.op == Op::Div ? "1 / " + operands[1].at_least(Binding::Sign) : operands[1].text;
      return {fmt::format("times({}, {})", operands[0].text, slope)};
    }
    const Binding binding = binding_of(expr.op);
    if (binding == Binding::Sign) return {name + operands[0].at_least(Binding::Atom), binding};
    if (binding == Binding::Atom) {
      std::string list;
      for (const Text& operand : operands) list += (list.empty() ? "" : ", ") + operand.text;
      return {fmt::format("{}({})", name, list)};
    }
    const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
    return {fmt::format("{} {} {}",
                        operands[0].at_least(binding == Binding::Comparison ? tighter : binding),
                        name, operands[1].at_least(tighter)),
            binding};
  }

  const Program& program_;
  int base_;
  std::span<const std::string> given_;
  Names taken_;
  std::map<int, std::string> names_;
  /// By position in the call.
  std::map<int, std::string> arguments_;
  const Statement* statement_ = nullptr;
  std::vector<Index> indices_;
  IndexSet written_ = 0;
  int open_subscripts_ = 0;
  std::int64_t nodes_ = 0;
};

}  // namespace

NotationText to_notation(const Program& program, int base, std::span<const std::string> names) {
  return Writer(program, base, names).run();
}

}  // namespace ricci::ir
