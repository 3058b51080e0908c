#include "diff/norms.hpp"

#include <set>
#include <unordered_set>

#include "diff/algebra.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

double exponent_of(const ir::Expr& node) {
  if (node.op == Op::Sqrt || node.op == Op::Cbrt) return node.op == Op::Sqrt ? 0.5 : 1.0 / 3;
  const bool is_fixed =
      node.op == Op::Pow && is_float(node.type) && node.operands[1]->op == Op::Constant;
  return is_fixed ? std::get<double>(node.operands[1]->value) : 0;
}

/// Finds the values whose slope is 0 wherever they are 0: squares, and sums and multiples of them.
class Squares {
 public:
  /// Its operands must have been seen.
  void see(const ExprPtr& node) {
    if (is_square(*node)) nodes_.insert(node);
  }

  void see(const ir::Statement& definition) {
    const ir::Reducer reducer = definition.reducer;
    if (holds(definition.body) && (reducer == ir::Reducer::Sum || reducer == ir::Reducer::Mean ||
                                   reducer == ir::Reducer::Max || reducer == ir::Reducer::Min))
      tensors_.insert(definition.target.tensor);
  }

  bool holds(const ExprPtr& node) const { return nodes_.contains(node); }

 private:
  bool is_square(const ir::Expr& node) const {
    const std::vector<ExprPtr>& x = node.operands;
    const auto is_fixed = [](const ExprPtr& operand) {
      return (operand->op == Op::Cast ? operand->operands[0] : operand)->op <= Op::Scalar;
    };
    switch (node.op) {
      case Op::Read:
        return tensors_.contains(node.access.tensor);
      case Op::Cast:
      case Op::Div:
        return holds(x[0]);
      case Op::Add:
        return holds(x[0]) && holds(x[1]);
      case Op::Mul:
        return x[0] == x[1] || holds(x[0]) || holds(x[1]);
      case Op::Select:
        return (holds(x[1]) || is_fixed(x[1])) && (holds(x[2]) || is_fixed(x[2]));
      default:
        return exponent_of(node) > 1;
    }
  }

  std::unordered_set<ExprPtr> nodes_;
  std::set<int> tensors_;
};

}  // namespace

std::vector<ir::Statement> with_flat_norms(std::vector<ir::Statement> definitions) {
  Squares squares;
  for (ir::Statement& definition : definitions) {
    definition = rewrite(definition, [&](const ExprPtr&, const ExprPtr& node) {
      squares.see(node);
      const double exponent = exponent_of(*node);
      const bool is_norm = exponent > 0 && exponent < 1 && squares.holds(node->operands[0]);
      return is_norm ? where(differs(node->operands[0], 0), node, 0) : node;
    });
    squares.see(definition);
  }
  return definitions;
}

}  // namespace ricci::diff
