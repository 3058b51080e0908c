// D[i,l] := A[i,j] * B[j,k] * C[k,l]
//
// becomes
//
// T[i,k] := A[i,j] * B[j,k]; D[i,l] := T[i,k] * C[k,l]
#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::IndexSet;
using ir::Op;
using ir::Statement;

constexpr std::size_t kMostFactors = 64;
/// The search takes 3^n steps. Longer products are first shortened greedily.
constexpr std::size_t kMostSearched = 9;
/// What one more statement costs, and each element that it writes, in multiplications.
constexpr double kStatementCost = 4096;
constexpr double kElementCost = 2;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Factor {
  ExprPtr value;
  IndexSet indices = 0;
  /// Above 0 if the product is 0 wherever this is. The greatest goes first.
  int rank = 0;
};

Factor times(const Factor& a, const Factor& b) {
  if (b.rank > a.rank) return times(b, a);
  return {ir::apply(Op::Mul, {a.value, b.value}, a.rank > 0 && b.value->op != Op::Constant),
          a.indices | b.indices, a.rank};
}

bool is_product(const ExprPtr& expr) {
  if (expr->op == Op::Neg || expr->op == Op::Div) return is_product(expr->operands[0]);
  return expr->op == Op::Mul && expr->operands[0] != expr->operands[1];
}

void collect_factors(const ExprPtr& expr, std::vector<Factor>& factors, int rank = 0) {
  if (factors.size() > kMostFactors) return;
  if (is_product(expr)) {
    collect_factors(expr->operands[0], factors, rank + (expr->zero_wins ? 1 : 0));
    const ExprPtr one = ir::constant(std::int64_t{expr->op == Op::Neg ? -1 : 1}, expr->type);
    return collect_factors(expr->op == Op::Mul   ? expr->operands[1]
                           : expr->op == Op::Neg ? one
                                                 : ir::apply(Op::Div, {one, expr->operands[1]}),
                           factors, rank);
  }
  const Factor factor = {expr, ir::indices_of(expr), expr->op <= Op::Known ? 0 : rank};
  const auto alike = std::ranges::find(factors, factor.indices, &Factor::indices);
  if (alike == factors.end()) return factors.push_back(factor);
  *alike = times(*alike, factor);
}

/// Finds the cheapest tree of pairwise products. A set of factors is a bit mask.
class Product {
 public:
  Product(std::vector<ir::TensorInfo>& tensors, const Statement& statement,
          std::vector<Factor> factors)
      : tensors_(tensors),
        statement_(statement),
        kept_(kept_indices(statement)),
        factors_(std::move(factors)) {}

  /// Gives the cost. It may add tensors, which stay unused if `build` is not called.
  double search() {
    while (factors_.size() > kMostSearched) {
      if (!join_cheapest_pair()) return kNever;
    }
    const unsigned all = (1U << factors_.size()) - 1;
    indices_.assign(all + 1, 0);
    for (unsigned set = 1; set <= all; ++set) {
      indices_[set] = indices_[set & (set - 1)] | factors_[std::countr_zero(set)].indices;
    }
    costs_.assign(all + 1, kNever);
    halves_.assign(all + 1, 0);
    for (unsigned set = 1; set <= all; ++set) solve(set, set == all);
    return greedy_cost_ + costs_[all];
  }

  /// The statements that compute the parts, then the last product.
  std::pair<std::vector<Statement>, Factor> build() {
    Factor last = product_of(indices_.size() - 1);
    return {std::move(parts_), std::move(last)};
  }

 private:
  double points(IndexSet indices) const { return count_points(statement_, indices); }

  /// The indices that outlast the product of `set`.
  IndexSet open_indices(unsigned set) const {
    return indices_[set] & (kept_ | indices_[(indices_.size() - 1) & ~set]);
  }

  double cost_to_store(IndexSet indices) const {
    if (std::popcount(indices) > kMaxRank) return kNever;
    return kStatementCost + kElementCost * points(indices);
  }

  void solve(unsigned set, bool is_last) {
    const IndexSet open = open_indices(set);
    if (std::has_single_bit(set)) {
      costs_[set] = open == indices_[set] ? 0 : points(indices_[set]) + cost_to_store(open);
      return;
    }
    for (unsigned half = (set - 1) & set; half > (set ^ half); half = (half - 1) & set) {
      const IndexSet looped = open_indices(half) | open_indices(set ^ half) | (is_last ? kept_ : 0);
      const double cost = costs_[half] + costs_[set ^ half] + points(looped);
      if (cost >= costs_[set]) continue;
      costs_[set] = cost;
      halves_[set] = half;
    }
    if (!is_last) costs_[set] += cost_to_store(open);
  }

  Factor summed(const Factor& product, IndexSet open) {
    const std::string& name = tensors_[statement_.target.tensor].name;
    Part part = extract_part(tensors_, statement_,
                             {.name = name + ".product" + std::to_string(parts_.size() + 1),
                              .body = product.value,
                              .kept = open,
                              .reduced = product.indices & ~open});
    parts_.push_back(std::move(part.statement));
    return {std::move(part.value), open, product.rank};
  }

  Factor operand(unsigned set) {
    const Factor product = product_of(set);
    const bool is_ready = std::has_single_bit(set) && open_indices(set) == product.indices;
    return is_ready ? product : summed(product, open_indices(set));
  }

  Factor product_of(unsigned set) {
    if (std::has_single_bit(set)) return factors_[std::countr_zero(set)];
    const Factor first = operand(set ^ halves_[set]);
    return times(first, operand(halves_[set]));
  }

  bool join_cheapest_pair() {
    double least = kNever;
    std::pair<std::size_t, std::size_t> pair;
    IndexSet open = 0;
    for (std::size_t b = 1; b < factors_.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        IndexSet needed = kept_;
        for (std::size_t n = 0; n < factors_.size(); ++n) {
          if (n != a && n != b) needed |= factors_[n].indices;
        }
        const IndexSet both = factors_[a].indices | factors_[b].indices;
        const double cost = points(both) + cost_to_store(both & needed);
        if (cost >= least) continue;
        least = cost;
        pair = {a, b};
        open = both & needed;
      }
    }
    if (least == kNever) return false;
    greedy_cost_ += least;
    factors_[pair.first] = summed(times(factors_[pair.first], factors_[pair.second]), open);
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(pair.second));
    return true;
  }

  std::vector<ir::TensorInfo>& tensors_;
  const Statement& statement_;
  IndexSet kept_;
  std::vector<Factor> factors_;
  std::vector<Statement> parts_;
  double greedy_cost_ = 0;
  std::vector<IndexSet> indices_;
  std::vector<double> costs_;
  std::vector<unsigned> halves_;
};

/// Moves the factors that hold no reduced index out of the sum, where the sum is long.
void scale_afterwards(Statement& statement, std::vector<Factor>& factors) {
  const IndexSet reduced = reduced_indices(statement);
  const auto outside = std::ranges::stable_partition(
      factors, [&](const Factor& factor) { return (factor.indices & reduced) != 0; });
  if (outside.empty() || outside.begin() - factors.begin() < 2) return;
  Factor body = factors[0];
  for (auto next = factors.begin() + 1; next != outside.begin(); ++next) body = times(body, *next);
  Factor scaled = {ir::reduced(statement.body->type), 0, body.rank};
  for (const Factor& factor : outside) {
    const bool is_outranked = factor.rank > 0 && factor.rank <= scaled.rank;
    scaled = times(scaled, factor);
    if (!is_outranked) continue;
    const ExprPtr zero = ir::constant(0.0, factor.value->type);
    scaled.value =
        ir::apply(Op::Select, {ir::apply(Op::Equal, {factor.value, zero}), zero, scaled.value});
  }
  statement.finaliser = ir::finalise(statement.finaliser, scaled.value);
  statement.body = body.value;
  factors.erase(outside.begin(), outside.end());
}

void order(ir::Program& program, Statement& statement) {
  constexpr double kClearGain = 0.6;
  const double points = count_points(statement, all_indices(statement));
  std::vector<Factor> factors;
  collect_factors(statement.body, factors);
  if (points <= kStatementCost || factors.size() < 2 || factors.size() > kMostFactors) return;
  scale_afterwards(statement, factors);

  const double plain_cost = points * static_cast<double>(factors.size() - 1);
  const IndexSet unnamed = reduced_indices(statement) & ~ir::indices_of(statement.body);
  Product product(program.tensors, statement, std::move(factors));
  if (product.search() >= kClearGain * plain_cost) return;
  auto [parts, last] = product.build();
  std::ranges::move(parts, std::back_inserter(program.statements));

  const IndexSet used = kept_indices(statement) | last.indices | unnamed;
  statement.body = last.value;
  statement = with_indices(std::move(statement), used);
  if (!reduces(statement)) {
    statement.body = ir::finalise(std::exchange(statement.finaliser, nullptr), statement.body);
  }
}

}  // namespace

ir::Program order_products(ir::Program program) {
  expand_each(program, [&](Statement statement) {
    if (reduces(statement) && statement.reducer == ir::Reducer::Sum && !statement.filter) {
      order(program, statement);
    }
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
