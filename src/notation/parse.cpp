#include "notation/parse.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "notation/diagnostic.hpp"
#include "notation/expression_parser.hpp"
#include "notation/lexer.hpp"
#include "notation/syntax.hpp"
#include "notation/unicode.hpp"

namespace ricci::notation {
namespace {

/// A finaliser that is only a name, `f`, means `f(_)`.
Node as_finaliser(Node node) {
  if (node.kind != Kind::Name || node.bracketed) return node;
  node.kind = Kind::Call;
  node.operands.push_back({Kind::Blank, node.place, "_"});
  node.depth = 2;
  return node;
}

class StatementParser : private ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  /// Nothing at the end of the formula.
  std::optional<Statement> next_statement() {
    while (peek().type == Token::Type::Break) next();
    if (peek().type == Token::Type::End) return std::nullopt;

    const std::size_t begin = peek().place.begin;
    Statement statement;
    if (peek().is("(")) statement.reducer = reducer();
    statement.target = target();
    statement.assignment = assignment();
    parse_value(statement);
    parse_options(statement);
    statement.place = since(begin);
    return statement;
  }

 private:
  Node reducer() {
    const Token& opening = next();
    const Token& name = peek();
    const bool symbol = name.is("+") || name.is("*") || name.is("&") || name.is("|");
    if (at_in(1))
      refuse_unexpected("a reducer", "ranges go on the line where their statement ends");
    if (!symbol && name.type != Token::Type::Name) refuse_unexpected("a reducer, such as + or max");
    next();
    expect_closing(opening);
    return {Kind::Name, name.place, name.text};
  }

  Node target() {
    if (peek().type != Token::Type::Name || peek().text == "_" || peek(1).is("(")) {
      refuse_unexpected("a target, such as y[i]",
                        peek().type == Token::Type::Symbol
                            ? "to continue a line, end it with its operator"
                            : "a statement starts with its target: y[i] := ...");
    }
    Node node = named();
    node.kind = Kind::Read;
    return node;
  }

  Assignment assignment() {
    if (accept(":=")) return Assignment::Define;
    if (accept("=")) return Assignment::Replace;
    if (accept("+=")) return Assignment::Add;
    if (accept("-=")) return Assignment::Subtract;
    refuse_unexpected("':=', '=', '+=' or '-='", "a statement starts with its target: y[i] := ...");
  }

  void parse_value(Statement& statement) {
    int depth = 0;
    const auto add_finaliser = [&](Node node) {
      statement.finalisers.push_back(as_finaliser(std::move(node)));
      // Each stands inside the next.
      depth += statement.finalisers.back().depth;
      require_depth(depth, statement.finalisers.back().place);
    };
    statement.body = expression();
    while (accept("<|")) add_finaliser(std::exchange(statement.body, expression()));
    std::ranges::reverse(statement.finalisers);
    if (accept("if")) statement.filter = expression();
    while (accept("|>")) add_finaliser(expression());
  }

  void parse_options(Statement& statement) {
    while (peek().type != Token::Type::Break && peek().type != Token::Type::End) {
      if (at_ranges()) {
        parse_ranges(statement);
      } else if (peek().text == "pad" && peek(1).is("=") && !statement.padding) {
        next();
        next();
        statement.padding = expression();
      } else {
        refuse_unexpected("an operator or the end of the statement", hint_on_order());
      }
    }
  }

  std::string hint_on_order() const {
    if (!peek().is("if") && !peek().is("|>")) return at_in(1) ? "put ranges in brackets" : "";
    return "the order is: expression, if filter, |> finaliser, (ranges), pad=value";
  }

  void parse_ranges(Statement& statement) {
    const Token& opening = next();
    do {
      statement.ranges.push_back(range());
    } while (accept(",") && !peek().is(")"));
    expect_closing(opening);
  }

  StatedRange range() {
    if (peek().type != Token::Type::Name || !at_in(1)) refuse_unexpected("a range: i in a:b");
    const Token& index = next();
    next();
    StatedRange range{{Kind::Name, index.place, index.text}, {}};
    range.bounds.push_back(expression());
    if (range.bounds.front().is_call("axes")) return range;
    if (!accept(":")) refuse_unexpected("':'", "a range is a:b or axes(A, d)");
    range.bounds.push_back(expression());
    if (peek().is(":")) {
      refuse_unexpected("',' or ')'", "a range has no step: scale the index, as in x[2i]");
    }
    return range;
  }

  bool at_in(std::size_t ahead) const { return is_in(peek(ahead)); }
};

/// Counts the names that can only be indices. The binder counts again, once it knows them all.
void require_few_indices(std::string_view text, const Statement& statement) {
  std::set<std::string_view> indices;
  const auto count = [&](const Node& index) {
    if (index.kind != Kind::Name || index.name == "begin" || index.name == "end") return;
    indices.insert(index.name);
    if (indices.size() <= kMaxIndices) return;
    refuse(text, {fmt::format("the statement goes past the limit of {} indices", kMaxIndices),
                  {index.place},
                  {"split it into several statements"}});
  };
  const auto count_subscripts = [&](const Node& node) {
    if (node.kind == Kind::Read) std::ranges::for_each(node.operands, count);
  };
  for_each_node(statement.target, count_subscripts);
  for_each_node(statement.body, count_subscripts);
  if (statement.filter) for_each_node(*statement.filter, count_subscripts);
  for (const StatedRange& range : statement.ranges) count(range.index);
}

std::vector<std::string> names_among(std::span<const Token> tokens) {
  std::set<std::string> names;
  for (const Token& token : tokens) {
    if (token.type == Token::Type::Name || token.type == Token::Type::Scalar) {
      names.insert(token.text);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::shared_ptr<const Formula> parse(std::string_view text) {
  if (text.size() > kMaxBytes) {
    fail("the formula's length, {} bytes, goes past the limit of {}\n  split it into several",
         text.size(), kMaxBytes);
  }
  const std::vector<Token> tokens = tokenise(text);
  Formula formula{std::string(text), {}, names_among(tokens)};
  StatementParser parser(text, tokens);
  while (std::optional<Statement> statement = parser.next_statement()) {
    if (formula.statements.size() == kMaxStatements) {
      refuse(text, {fmt::format("the formula goes past the limit of {} statements", kMaxStatements),
                    {statement->place},
                    {"split it into several formulas"}});
    }
    require_few_indices(text, *statement);
    formula.statements.push_back(std::move(*statement));
  }
  if (formula.statements.empty()) {
    fail("the formula is empty\n  write a statement, such as y[i] := 2 * x[i]");
  }
  return std::make_shared<const Formula>(std::move(formula));
}

std::vector<std::string> target_names(const Formula& formula) {
  std::vector<std::string> names;
  names.reserve(formula.statements.size());
  for (const Statement& statement : formula.statements) names.push_back(statement.target.name);
  return names;
}

std::vector<std::string> written_arguments(const Formula& formula) {
  std::set<std::string_view> seen;
  std::vector<std::string> names;
  for (const Statement& statement : formula.statements) {
    const bool first_write = seen.insert(statement.target.name).second;
    if (first_write && statement.assignment != Assignment::Define) {
      names.push_back(statement.target.name);
    }
  }
  return names;
}

std::vector<std::string> key_arguments(const Formula& formula) {
  std::set<std::string> names;
  const std::vector<std::string> written = written_arguments(formula);
  std::set<std::string> tensors(written.begin(), written.end());
  const auto note = [&](const Node& node) {
    if (const Node* key = key_in(node)) names.insert(key->name);
    if (node.kind == Kind::Read) tensors.insert(node.name);
  };
  for (const Statement& statement : formula.statements) {
    for (const Node& subscript : statement.target.operands) for_each_node(subscript, note);
    for_each_node(statement.body, note);
    if (statement.filter) for_each_node(*statement.filter, note);
    for (const Node& finaliser : statement.finalisers) for_each_node(finaliser, note);
    // A draw is refused in these, but not for the device of its key.
    if (statement.padding) for_each_node(*statement.padding, note);
    for (const StatedRange& range : statement.ranges) {
      for (const Node& bound : range.bounds) for_each_node(bound, note);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return tensors.contains(name); });
  return {names.begin(), names.end()};
}

std::string spelling_in(const Formula& formula, std::string_view name) {
  std::string canonical = canonical_name(name);
  if (std::ranges::binary_search(formula.names, canonical)) return canonical;
  const auto compatible = std::ranges::find(formula.names, canonical, compatible_name);
  return compatible != formula.names.end() ? *compatible : std::string(name);
}

}  // namespace ricci::notation
