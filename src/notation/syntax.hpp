// The syntax tree. It knows what was written and where, and nothing of the arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/number.hpp"

namespace ricci::notation {

constexpr std::size_t kMaxBytes = 65536;
constexpr std::size_t kMaxStatements = 256;
/// Per statement, so that a set of indices fits in 64 bits.
constexpr std::size_t kMaxIndices = 64;
/// Of brackets and prefix operators. With `kMaxDepth` it bounds the stack of every recursive pass.
constexpr int kMaxNesting = 64;
/// Of the tree, in which a chain `a + b + ...` is as deep as it is long.
constexpr int kMaxDepth = 256;

/// A run of bytes in the formula's text.
struct Place {
  std::size_t begin = 0;
  std::size_t end = 0;
};

enum class Kind : std::uint8_t {
  Literal,   // `value`
  Name,      // an index, a scalar or a constant
  Scalar,    // `$name`
  Blank,     // `_`
  Ellipsis,  // `...`
  Read,      // `name[operands]`
  Call,      // `name(operands)`
  Operator,  // `name` is its ASCII spelling, and "?" for the conditional
};

struct Node {
  Kind kind = Kind::Literal;
  Place place = {};
  std::string name = {};
  Number value = {};
  std::vector<Node> operands = {};
  bool bracketed = false;
  int depth = 1;

  bool is_call(std::string_view function) const { return kind == Kind::Call && name == function; }
  bool is_operator(std::string_view spelling, std::size_t arity = 2) const {
    return kind == Kind::Operator && name == spelling && operands.size() == arity;
  }
};

/// Calls `visit` on `node` and on all below it, parents first.
template <typename Visit>
void for_each_node(const Node& node, const Visit& visit) {
  visit(node);
  for (const Node& operand : node.operands) for_each_node(operand, visit);
}

/// The name that a call of `uniform`, `normal` or `philox` takes as its key; else null.
inline const Node* key_in(const Node& node) {
  const bool takes_key =
      node.is_call("uniform") || node.is_call("normal") || node.is_call("philox");
  if (!takes_key || node.operands.empty()) return nullptr;
  const Node& key = node.operands.front();
  return key.kind == Kind::Name || key.kind == Kind::Scalar ? &key : nullptr;
}

/// `index in first:last`, or `index in axes(A, d)`.
struct StatedRange {
  Node index;
  /// The two bounds, or the call of `axes` alone.
  std::vector<Node> bounds;
};

enum class Assignment : std::uint8_t { Define, Replace, Add, Subtract };

struct Statement {
  Place place;
  /// A `Name` spelled as it stands between the brackets.
  std::optional<Node> reducer;
  /// A `Read`, with no operands at rank 0.
  Node target;
  Assignment assignment = Assignment::Define;
  Node body;
  std::optional<Node> filter;
  /// In the order that they apply.
  std::vector<Node> finalisers;
  std::vector<StatedRange> ranges;
  std::optional<Node> padding;
};

struct Formula {
  std::string text;
  std::vector<Statement> statements;
  /// Every name in the text, sorted, once each.
  std::vector<std::string> names;

  std::string_view text_at(Place place) const {
    return std::string_view(text).substr(place.begin, place.end - place.begin);
  }
};

}  // namespace ricci::notation
