#include "ir/rewrite/rewrite.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>

#include "ir/rewrite/walk.hpp"

namespace ricci::ir {
namespace {

class Rewriter {
 public:
  explicit Rewriter(const Rule& rule) : rule_(rule) {}

  ExprPtr operator()(const ExprPtr& expr) {
    if (!expr) return nullptr;
    if (const auto seen = results_.find(expr); seen != results_.end()) return seen->second;
    ExprPtr result = rule_(expr, over_new_children(expr));
    return results_[expr] = std::move(result);
  }

 private:
  ExprPtr over_new_children(const ExprPtr& expr) {
    bool changed = false;
    for (const ExprPtr& operand : expr->operands) changed |= (*this)(operand) != operand;
    for (const Subscript& subscript : expr->access.subscripts) {
      changed |= (*this)(subscript.general) != subscript.general;
    }
    if (!changed) return expr;
    Expr node = *expr;
    for (ExprPtr& operand : node.operands) operand = (*this)(operand);
    for (Subscript& subscript : node.access.subscripts) {
      subscript.general = (*this)(subscript.general);
    }
    return std::make_shared<const Expr>(std::move(node));
  }

  const Rule& rule_;
  std::unordered_map<ExprPtr, ExprPtr> results_;
};

ExprPtr value_of(const Affine& affine) {
  ExprPtr sum;
  for (const auto& [id, coefficient] : affine.terms) {
    ExprPtr term = index(id);
    if (coefficient != 1) term = apply(Op::Mul, {term, constant(coefficient, DType::I64)});
    sum = sum ? apply(Op::Add, {sum, term}) : term;
  }
  if (sum && affine.constant == 0) return sum;
  const ExprPtr shift = known(affine.constant, DType::I64);
  return sum ? apply(Op::Add, {sum, shift}) : shift;
}

Rule substituting(const Substitution& substitution) {
  return [&](const ExprPtr&, const ExprPtr& node) -> ExprPtr {
    if (node->op == Op::Index) return value_of(substitution[node->id]);
    if (node->op != Op::Read) return node;
    Expr read = *node;
    for (Subscript& subscript : read.access.subscripts) {
      subscript.affine = substitute(subscript.affine, substitution);
    }
    return std::make_shared<const Expr>(std::move(read));
  };
}

std::vector<std::int64_t> signature_of(const Expr& expr) {
  const auto word = [](const ExprPtr& child) { return std::bit_cast<std::intptr_t>(child.get()); };
  const auto* real = std::get_if<double>(&expr.value);
  const auto as_integer = [](auto value) { return static_cast<std::int64_t>(value); };
  std::vector<std::int64_t> words = {
      as_integer(expr.op),
      as_integer(expr.type),
      as_integer(expr.dtype),
      expr.id,
      as_integer(expr.zero_wins),
      expr.access.tensor,
      real != nullptr ? std::bit_cast<std::int64_t>(*real) : std::visit(as_integer, expr.value),
      std::ssize(expr.operands)};
  for (const ExprPtr& operand : expr.operands) words.push_back(word(operand));
  for (const auto& [affine, general, edge] : expr.access.subscripts) {
    words.insert(words.end(),
                 {word(general), as_integer(edge), affine.constant, std::ssize(affine.terms)});
    for (const Affine::Term& term : affine.terms) {
      words.insert(words.end(), {term.index, term.coefficient});
    }
  }
  return words;
}

}  // namespace

ExprPtr rewrite(const ExprPtr& expr, const Rule& rule) { return Rewriter(rule)(expr); }

Statement rewrite(Statement statement, const Rule& rule) {
  Rewriter rewriter(rule);
  for (ExprPtr* root : {&statement.body, &statement.filter, &statement.finaliser}) {
    *root = rewriter(*root);
  }
  for (Subscript& subscript : statement.target.subscripts) {
    subscript.general = rewriter(subscript.general);
  }
  return statement;
}

Statement rewrite_accesses(Statement statement, const std::function<Access(const Access&)>& rule) {
  statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) -> ExprPtr {
    return node->op == Op::Read ? with_access(*node, rule(node->access)) : node;
  });
  statement.target = rule(statement.target);
  return statement;
}

ExprPtr with_access(Expr read, Access access) {
  read.access = std::move(access);
  return std::make_shared<const Expr>(std::move(read));
}

Substitution keep_indices(std::size_t count) {
  Substitution substitution;
  for (std::size_t n = 0; n < count; ++n) substitution.push_back(Affine::of(static_cast<int>(n)));
  return substitution;
}

Affine substitute(const Affine& affine, const Substitution& substitution) {
  Affine sum{{}, affine.constant};
  for (const auto& [id, coefficient] : affine.terms) sum = sum + substitution[id] * coefficient;
  return sum;
}

ExprPtr substitute(const ExprPtr& expr, const Substitution& substitution) {
  return rewrite(expr, substituting(substitution));
}

Statement substitute(Statement statement, const Substitution& substitution) {
  for (Subscript& subscript : statement.target.subscripts) {
    subscript.affine = substitute(subscript.affine, substitution);
  }
  return rewrite(std::move(statement), substituting(substitution));
}

bool uses_reduced(const ExprPtr& expr) {
  return std::ranges::any_of(nodes_of({expr}),
                             [](const ExprPtr& node) { return node->op == Op::Reduced; });
}

ExprPtr finalise(const ExprPtr& finaliser, const ExprPtr& value) {
  if (!finaliser) return value;
  return rewrite(finaliser, [&](const ExprPtr&, const ExprPtr& node) {
    return node->op == Op::Reduced ? value : node;
  });
}

Statement share_common(Statement statement) {
  std::map<std::vector<std::int64_t>, ExprPtr> known_nodes;
  return rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) {
    return known_nodes.try_emplace(signature_of(*node), node).first->second;
  });
}

bool are_alike(const ExprPtr& a, const ExprPtr& b) {
  Statement both;
  both.body = a;
  both.finaliser = b;
  both = share_common(std::move(both));
  return both.body == both.finaliser;
}

}  // namespace ricci::ir
