#include "diff/gather.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "diff/algebra.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

using ir::Affine;
using ir::IndexSet;
using ir::Statement;
using Terms = std::vector<Affine::Term>;

constexpr std::size_t kMostPieces = 64;

/// An index that was solved for: a point is one of the scatter's only if this is in its range.
struct Solved {
  Affine position;
  std::int64_t extent = 0;
};

/// A part of the scatter's points, over new indices.
struct Piece {
  Statement statement;
  /// The axes that are done, and the indices which their positions determine.
  IndexSet axes = 0;
  IndexSet kept = 0;
  std::vector<Solved> solved = {};

  std::int64_t& extent(int index) { return statement.indices[index].extent; }
  std::int64_t extent(int index) const { return statement.indices[index].extent; }
  const Affine& subscript(int axis) const { return statement.target.subscripts[axis].affine; }

  Terms free_terms(int axis) const {
    Terms terms = subscript(axis).terms;
    std::erase_if(terms, [&](const Affine::Term& term) { return ir::contains(kept, term.index); });
    return terms;
  }

  void replace(int index, const Affine& value) {
    ir::Substitution substitution = ir::keep_indices(statement.indices.size());
    substitution[index] = value;
    statement = substitute(std::move(statement), substitution);
    for (Solved& each : solved) each.position = substitute(each.position, substitution);
  }

  /// Makes `index` count the values of `sum`, in which it has the coefficient 1 or -1.
  void solve(int index, const Affine& sum, ir::Interval values) {
    const Affine rest = sum + Affine::of(index) * -sum.coefficient(index);
    solved.push_back({Affine::of(index), extent(index)});
    replace(index, (Affine{{{index, 1}}, values.low} + rest * -1) * sum.coefficient(index));
    extent(index) = std::max<std::int64_t>(values.high - values.low + 1, 0);
  }
};

/// Whether the sum of the terms is different at every point.
bool is_injective(const Piece& piece, Terms terms) {
  std::ranges::sort(terms, {}, [](const Affine::Term& term) { return std::abs(term.coefficient); });
  std::int64_t span = 0;
  for (const auto& [index, coefficient] : terms) {
    if (piece.extent(index) > 1 && std::abs(coefficient) <= span) return false;
    span += std::abs(coefficient) * (piece.extent(index) - 1);
  }
  return true;
}

class Solver {
 public:
  explicit Solver(Dims shape) : shape_(std::move(shape)) {}

  /// Takes the axis with the fewest unknowns first, so that a diagonal needs no solving.
  void solve(Piece piece) {
    if (count_points(piece.statement, all_indices(piece.statement)) == 0 || has_failed_) return;
    const IndexSet left = (ir::only(static_cast<int>(shape_.size())) - 1) & ~piece.axes;
    if (left == 0) {
      pieces_.push_back(std::move(piece));
      has_failed_ = pieces_.size() > kMostPieces;
      return;
    }
    const int axis = std::ranges::min(ir::members(left), {},
                                      [&](int each) { return piece.free_terms(each).size(); });
    const Terms terms = piece.free_terms(axis);
    const bool is_one_run = terms.size() == 1 && std::abs(terms[0].coefficient) == 1;
    if (!is_one_run && is_injective(piece, terms))
      return finish_axis(std::move(piece), axis, terms);
    const Affine::Term longest = std::ranges::max(terms, {}, [&](const Affine::Term& term) {
      return std::pair(piece.extent(term.index), -std::abs(term.coefficient));
    });
    split_by_phase(std::move(piece), axis, longest, -1);
  }

  bool has_failed() const { return has_failed_; }
  /// Whether pieces may write the same element.
  bool overlaps() const { return overlaps_; }
  std::vector<Piece>& pieces() { return pieces_; }

 private:
  void finish_axis(Piece piece, int axis, const Terms& kept) {
    piece.axes |= ir::only(axis);
    piece.kept |= indices_of(Affine{kept});
    solve(std::move(piece));
  }

  /// Splits indices until every free term but that of `phase` is a multiple of the longest's.
  void split_by_phase(Piece piece, int axis, Affine::Term longest, int phase) {
    const Terms terms = piece.free_terms(axis);
    const auto odd = std::ranges::find_if(terms, [&](const Affine::Term& term) {
      return term.index != phase && term.coefficient % longest.coefficient != 0;
    });
    if (odd == terms.end()) return eliminate(std::move(piece), axis, longest, phase);
    const int index = odd->index;
    const std::int64_t count = piece.extent(index);
    const std::int64_t period =
        std::abs(longest.coefficient) / std::gcd(longest.coefficient, odd->coefficient);
    // A piece has the phases from `first` on, which all have equally many positions.
    const auto take = [&](std::int64_t first, std::int64_t phases) {
      if (phases == 0 || first >= count || has_failed_) return;
      Piece part = piece;
      Affine value = {{{index, period}}, first};
      const int own = static_cast<int>(part.statement.indices.size());
      if (phase < 0) {
        part.statement.indices.push_back({part.statement.indices[index].name + "_phase", phases});
        value.terms.push_back({own, 1});
      }
      part.replace(index, value);
      part.extent(index) = (count - first + period - 1) / period;
      split_by_phase(std::move(part), axis, longest, phase < 0 ? own : phase);
    };
    if (phase < 0) {
      has_failed_ |= std::ssize(piece.statement.indices) == ir::kMostIndices;
      take(0, count % period);
      return take(count % period, period - count % period);
    }
    // The phases of a second index would meet those of the first.
    overlaps_ = true;
    for (std::int64_t first = 0; first < std::min(period, count) && !has_failed_; ++first) {
      take(first, 1);
    }
  }

  void eliminate(Piece piece, int axis, Affine::Term longest, int phase) {
    const Affine subscript = piece.subscript(axis);
    Terms kept = {longest};
    if (phase >= 0) kept.push_back({phase, 1});
    Affine sum;
    for (const auto& [index, coefficient] : piece.free_terms(axis)) {
      if (index != phase) sum.terms.push_back({index, coefficient / longest.coefficient});
    }
    ir::Interval values = bounds_in(piece.statement, sum);
    if (std::abs(longest.coefficient) == 1 && sum.terms.size() == subscript.terms.size()) {
      // The new index is the position itself. Over the whole axis it needs no fill beforehand.
      sum = subscript;
      const ir::Interval reach = bounds_in(piece.statement, sum);
      values = {std::max<std::int64_t>(reach.low, 0), std::min(reach.high, shape_[axis] - 1)};
      const std::int64_t gaps = shape_[axis] - (values.high - values.low + 1);
      const bool is_cheap = reduced_indices(piece.statement) == 0;
      if (gaps <= shape_[axis] / (is_cheap ? 2 : 16)) values = {0, shape_[axis] - 1};
    }
    piece.solve(longest.index, sum, values);
    finish_axis(std::move(piece), axis, kept);
  }

  Dims shape_;
  std::vector<Piece> pieces_;
  bool has_failed_ = false;
  bool overlaps_ = false;
};

void collect_factors(const ExprPtr& expr, std::vector<ExprPtr>& factors) {
  constexpr std::size_t kMostFactors = 16;
  if (expr->op != Op::Mul || factors.size() > kMostFactors ||
      expr->operands[0] == expr->operands[1]) {
    return factors.push_back(expr);
  }
  for (const ExprPtr& operand : expr->operands) collect_factors(operand, factors);
}

/// Whether a sum needs no filter for an index that leaves its range, since a factor then reads a
/// padded 0. Another factor that moves with the target could be NaN in an element which the scatter
/// never used, and then it does need one.
bool padding_suffices(const std::vector<ir::TensorInfo>& tensors, const Statement& statement,
                      const Solved& solved) {
  const bool is_copy = statement.body->op == Op::Read;
  if (statement.reducer != ir::Reducer::Sum || (reduced_indices(statement) == 0 && !is_copy))
    return false;
  const auto reads_zero = [&](const ExprPtr& factor) {
    if (factor->op != Op::Read || factor->operands.empty() ||
        !is_constant(factor->operands[0], 0)) {
      return false;
    }
    const Dims& shape = tensors[factor->access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto& [affine, general, edge] = factor->access.subscripts[axis];
      if (edge == ir::Edge::Pad && !general && affine == solved.position &&
          shape[axis] == solved.extent) {
        return true;
      }
    }
    return false;
  };
  const IndexSet moving = indices_of(solved.position) & kept_indices(statement);
  const auto is_harmless = [&](const ExprPtr& factor) {
    return (ir::indices_of(factor) & moving) == 0 || reads_zero(factor);
  };
  std::vector<ExprPtr> factors;
  collect_factors(statement.body, factors);
  return std::ranges::any_of(factors, reads_zero) && std::ranges::all_of(factors, is_harmless);
}

Statement statement_of(const std::vector<ir::TensorInfo>& tensors, Piece piece, Padding padding) {
  for (int index = 0; index < std::ssize(piece.statement.indices); ++index) {
    if (piece.extent(index) == 1) piece.replace(index, {});
  }
  Statement& statement = piece.statement;
  std::erase_if(piece.solved, [&](const Solved& each) {
    return stays_inside(statement, each.position, each.extent);
  });
  if (!piece.solved.empty()) statement = pad_reads(tensors, statement);
  ExprPtr is_real;
  for (const Solved& each : piece.solved) {
    if (padding == Padding::Multiplied && padding_suffices(tensors, statement, each)) continue;
    is_real = ir::both(is_real, is_inside(statement, {each.position}, each.extent));
  }
  statement.filter = ir::both(is_real, statement.filter);

  const Dims& shape = tensors[statement.target.tensor].layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto& [affine, general, edge] = statement.target.subscripts[axis];
    edge = stays_inside(statement, affine, shape[axis]) ? ir::Edge::None : ir::Edge::Pad;
  }
  statement.kind = ir::MapReduce{};
  statement.addresses_all = true;
  return share_common(with_indices(statement, looped_indices(statement)));
}

}  // namespace

bool append_solved(ir::Program& program, const Statement& definition, Padding padding) {
  const ir::TensorInfo& target = program.tensors[definition.target.tensor];
  Solver solver(target.layout.shape);
  solver.solve({definition});
  const bool can_add = definition.reducer == ir::Reducer::Sum && target.dtype != DType::Bool;
  if (solver.has_failed() || (solver.overlaps() && !can_add)) return false;

  std::vector<Statement> statements;
  for (Piece& piece : solver.pieces()) {
    statements.push_back(statement_of(program.tensors, std::move(piece), padding));
  }
  const bool is_whole = statements.size() == 1 && makes_whole_target(statements[0], target);
  if (!is_whole) {
    append_fill(program, definition.target.tensor,
                identity_of(definition.reducer, definition.body->type));
  }
  for (Statement& statement : statements) {
    const ir::Write over_fill = solver.overlaps() ? ir::Write::Add : ir::Write::Replace;
    statement.write = is_whole ? ir::Write::Define : over_fill;
    program.statements.push_back(std::move(statement));
  }
  return true;
}

}  // namespace ricci::diff
