#include "plan/gpu/running_maximum.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/gpu/link.hpp"
#include "plan/gpu/row_algebra.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan::gpu {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Statement;

/// A reduction over the keys, as an expression of the numbers that the kernel keeps for each row.
struct Statistic {
  ir::Access access;
  ExprPtr value;
};

std::vector<ExprPtr> reads_in(const std::vector<ExprPtr>& roots) {
  std::vector<ExprPtr> nodes = ir::nodes_of(roots);
  std::erase_if(nodes, [](const ExprPtr& node) { return node->op != Op::Read; });
  return nodes;
}

/// Whether each subscript is a different index, or 0.
bool is_plain(const ir::Access& access) {
  ir::IndexSet seen = 0;
  for (const ir::Subscript& subscript : access.subscripts) {
    const ir::Affine& affine = subscript.affine;
    if (affine == ir::Affine{}) continue;
    if (affine.terms.empty() || affine != ir::Affine::of(affine.terms[0].index) ||
        (seen & indices_of(affine)) != 0)
      return false;
    seen |= indices_of(affine);
  }
  return is_affine(access);
}

/// Works in the indices of the root throughout.
class Matcher {
 public:
  Matcher(const ir::Program& program, int position, int columns)
      : program_(program),
        position_(position),
        root_(program.statements[position]),
        keys_(std::countr_zero(reduced_indices(root_))),
        columns_(columns),
        type_(root_.body->type),
        nest_{program.tensors} {
    ir::Program hidden = program;
    hidden.results.clear();
    const std::vector<bool> is_defined = find_intermediates(hidden);
    for (int n = 0; n < position; ++n) {
      const int tensor = program.statements[n].target.tensor;
      if (is_defined[tensor]) definitions_[tensor] = n;
    }
  }

  std::optional<OnePass> run() {
    filter_ = expanded(root_.filter);
    const auto term = as_weighted(assuming(filter_, expanded(root_.body)), keys_, columns_);
    if (!term || !term->value || ir::contains(ir::indices_of(filter_), columns_) ||
        !is_short(term->exponential.score))
      return {};
    score_ = term->exponential.score;
    const RunningMaximum running = {.keys = keys_,
                                    .columns = columns_,
                                    .peak = add_numbers("peak", type_),
                                    .mass = add_numbers("mass", type_),
                                    .seen = add_numbers("seen", DType::Bool)};
    nest_.running = running;
    peak_ = element_at(nest_.tensors, at_row(running.peak));
    mass_ = element_at(nest_.tensors, at_row(running.mass));
    seen_ = element_at(nest_.tensors, at_row(running.seen));

    ExprPtr sum = ir::apply(Op::Mul, {ir::reduced(type_), rescaling(term->exponential.shift)});
    if (term->row_factor) sum = ir::apply(Op::Mul, {sum, resolved(term->row_factor)});
    Statement root = root_;
    root.filter = filter_;
    root.finaliser = ir::finalise(resolved(expanded(root_.finaliser)), unless_empty(sum));
    const auto is_statistic = [&](const ExprPtr& read) {
      return statistics_.contains(read->access.tensor);
    };
    if (statistics_.empty() ||
        std::ranges::any_of(reads_in({score_, filter_, term->weight, term->value}), is_statistic))
      return {};
    return assemble(std::move(root), *term, *nest_.running);
  }

 private:
  ir::IndexSet rows() const { return kept_indices(root_) & ~ir::only(columns_); }

  ir::Access over(int tensor, ir::IndexSet indices) const {
    ir::Access access{tensor, {}};
    for (const int index : ir::members(indices))
      access.subscripts.push_back({ir::Affine::of(index)});
    return access;
  }

  ir::Access at_row(int tensor) const { return over(tensor, rows()); }

  int add_numbers(const std::string& name, DType dtype, ir::IndexSet more = 0) {
    Dims shape;
    for (const int index : ir::members(rows() | more)) shape.push_back(root_.indices[index].extent);
    const int tensor = add_tensor(nest_.tensors, name, dtype, std::move(shape));
    nest_.tensors[tensor].buffer = -1;
    return tensor;
  }

  /// The one statement that makes what a read reads, or null.
  const Statement* definition_of(const ir::Expr& read) const {
    const auto found = definitions_.find(read.access.tensor);
    return found == definitions_.end() || !is_affine(read.access)
               ? nullptr
               : &program_.statements[found->second];
  }

  /// The definition as that read sees it. Its reduced indices take the given numbers in turn.
  Statement seen_from(const Statement& definition, const ir::Access& access,
                      const std::vector<int>& reduced) {
    ir::Substitution substitution(definition.indices.size());
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      for (const ir::Affine::Term& term : definition.target.subscripts[axis].affine.terms)
        substitution[term.index] = access.subscripts[axis].affine;
    }
    auto next = reduced.begin();
    for (const int index : ir::members(reduced_indices(definition)))
      substitution[index] = ir::Affine::of(*next++);
    earliest_ = std::min(earliest_, definitions_.at(access.tensor));
    return substitute(definition, substitution);
  }

  /// With the maps that it reads written out, but for the values.
  ExprPtr expanded(const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr&, const ExprPtr& node) {
      const Statement* map = definition_of(*node);
      constexpr int kMostMaps = 64;
      if (map == nullptr || reduces(*map) || ir::contains(ir::indices_of(node->access), columns_) ||
          ++maps_ > kMostMaps)
        return node;
      const ir::IndexSet indices = ir::indices_of(node->access);
      if (ir::contains(indices, keys_) && (indices & rows()) == rows())
        tables_.push_back(node->access.tensor);
      return ir::cast(expanded(seen_from(*map, node->access, {}).body), node->dtype);
    });
  }

  /// From exponentials less the running maximum to those less `shift`.
  ExprPtr rescaling(const ExprPtr& shift) {
    return ir::apply(Op::Exp, {ir::apply(Op::Sub, {nearest_finite(peak_), resolved(shift)})});
  }

  /// The sum of no terms is 0, whatever the row's factor.
  ExprPtr unless_empty(const ExprPtr& sum) const {
    return filter_ ? ir::apply(Op::Select, {seen_, sum, ir::constant(0.0, type_)}) : sum;
  }

  /// What a reduction gives before its finaliser, if it is one of the scores.
  ExprPtr from_running(const Statement& statement) {
    if (statement.body->type != type_ || !same(expanded(statement.filter), filter_)) return nullptr;
    const ExprPtr body = assuming(filter_, expanded(statement.body));
    const auto is_score = [&](const ExprPtr& expr) {
      return same(bare(expr, Rounding::Stays), bare(score_, Rounding::Stays));
    };
    if (statement.reducer == Reducer::Max && is_score(body)) return peak_;
    if (statement.reducer == Reducer::LogSumExp && is_score(body))
      return ir::apply(Op::Add, {nearest_finite(peak_), ir::apply(Op::Log, {mass_})});
    const auto term =
        statement.reducer == Reducer::Sum ? as_exponential(body, keys_) : std::nullopt;
    if (!term || !is_score(term->score)) return nullptr;
    return unless_empty(ir::apply(Op::Mul, {mass_, rescaling(term->shift)}));
  }

  /// With each statistic that it reads written out.
  ExprPtr resolved(const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr&, const ExprPtr& node) {
      const int tensor = node->access.tensor;
      if (const auto known = statistics_.find(tensor); known != statistics_.end())
        return same_subscripts(known->second.access, node->access) ? known->second.value : node;
      const Statement* definition = definition_of(*node);
      if (definition == nullptr || !is_plain(node->access) ||
          ir::indices_of(node->access) != rows() ||
          std::popcount(reduced_indices(*definition)) != 1 ||
          count_points(*definition, reduced_indices(*definition)) !=
              count_points(root_, ir::only(keys_)) ||
          count_points(*definition, kept_indices(*definition)) != count_points(root_, rows())) {
        return node;
      }
      const Statement own = seen_from(*definition, node->access, {keys_});
      const ExprPtr reduction = from_running(own);
      if (!reduction) return node;
      const ExprPtr value =
          ir::cast(ir::finalise(resolved(expanded(own.finaliser)), reduction), node->dtype);
      statistics_[tensor] = {node->access, value};
      return value;
    });
  }

  /// The score as one statement: the reduction over pairs that it reads, or else a sum of one term.
  Statement scores(int weights) {
    Statement statement = {.indices = root_.indices,
                           .target = over(weights, rows() | ir::only(keys_)),
                           .body = score_};
    statement.indices[columns_] = {"-", 1};
    for (const ExprPtr& read : reads_in({score_})) {
      const Statement* table = definition_of(*read);
      const ir::IndexSet indices = ir::indices_of(read->access);
      if (table == nullptr || !reduces(*table) || table->reducer != Reducer::Sum ||
          !sparse_ranges(*table).empty() || !is_plain(read->access) ||
          !ir::contains(indices, keys_) || (indices & rows()) == 0) {
        continue;
      }
      std::vector<int> reduced;
      for (const int index : ir::members(reduced_indices(*table))) {
        reduced.push_back(reduced.empty() ? columns_ : static_cast<int>(statement.indices.size()));
        (reduced.size() == 1 ? statement.indices[columns_] : statement.indices.emplace_back()) =
            table->indices[index];
      }
      const Statement own = seen_from(*table, read->access, reduced);
      const ExprPtr value =
          ir::cast(ir::finalise(own.finaliser, ir::reduced(own.body->type)), read->dtype);
      statement.body = own.body;
      statement.filter = own.filter;
      statement.finaliser = assuming(
          filter_, rewrite(score_, [&](const ExprPtr& original, const ExprPtr& node) {
            return original->access.tensor == read->access.tensor && same(original, read) ? value
                                                                                          : node;
          }));
      nest_.tensors[weights].buffer = read->access.tensor;
      break;
    }
    return share_common(std::move(statement));
  }

  std::optional<OnePass> assemble(Statement root, const Weighted& term, RunningMaximum& running) {
    const int weights = add_numbers("weights", type_, ir::only(keys_));
    Statement scoring = scores(weights);
    root.body = ir::apply(Op::Mul, {element_at(nest_.tensors, scoring.target), term.value});
    running.weighting = scoring;
    running.weighting.body = ir::constant(0.0, type_);
    running.weighting.filter = filter_;
    running.weighting.finaliser = term.weight->op == Op::Reduced ? nullptr : term.weight;
    // A weight is at most 1, and so fits either type, unless data scales it.
    const auto is_float_read = [](const ExprPtr& read) { return is_float(read->dtype); };
    running.may_round = has_only_narrow_floats(program_) &&
                        (term.value->dtype == DType::BF16 ||
                         std::ranges::none_of(reads_in({term.weight}), is_float_read));
    nest_.stages.push_back({share_common(std::move(root))});
    std::vector<Reach> reach;
    for (const ir::Subscript& subscript : scoring.target.subscripts)
      reach.push_back({subscript.affine.terms});
    add_stage(nest_, std::move(scoring), Role::Scores, 0, reach);
    return divide_program(running);
  }

  /// Keeps the statements that something still needs, and checks that each can run on its side.
  std::optional<OnePass> divide_program(RunningMaximum& running) {
    const std::vector<Statement>& all = program_.statements;
    const std::vector<ExprPtr> during =
        reads_in({nest_.stages[0].statement.body, filter_, running.weighting.finaliser,
                  nest_.stages[kScores].statement.body, nest_.stages[kScores].statement.filter,
                  nest_.stages[kScores].statement.finaliser});
    std::vector<ExprPtr> inputs = reads_of(nest_.stages[0].statement);
    for (const auto& [tensor, statistic] : statistics_)
      std::ranges::copy(reads_in({statistic.value}), std::back_inserter(inputs));
    inputs.insert(inputs.end(), during.begin(), during.end());
    std::set<int> needed(program_.results.begin(), program_.results.end());
    const auto need = [&](const std::vector<ExprPtr>& reads) {
      for (const ExprPtr& read : reads) needed.insert(read->access.tensor);
    };
    std::vector<ExprPtr> stored_inputs = inputs;
    std::erase_if(stored_inputs, [&](const ExprPtr& read) {
      return read->access.tensor >= std::ssize(program_.tensors);
    });
    need(stored_inputs);
    for (int n = position_ + 1; n < std::ssize(all); ++n) need(reads_of(all[n]));
    std::vector<bool> stays(position_);
    for (int n = position_; n-- > 0;) {
      const int tensor = all[n].target.tensor;
      stays[n] = !statistics_.contains(tensor) &&
                 (!definitions_.contains(tensor) || needed.contains(tensor));
      if (stays[n]) need(reads_of(all[n]));
    }
    // A table of pairs that others read would have to be stored, for them to be planned apart.
    tables_.push_back(nest_.tensors[nest_.stages[kScores].statement.target.tensor].buffer);
    if (std::ranges::any_of(tables_, [&](int table) { return needed.contains(table); })) return {};

    OnePass pass;
    std::set<int> late;
    for (const auto& [tensor, statistic] : statistics_) {
      late.insert(tensor);
      if (needed.contains(tensor))
        running.row_results.push_back(
            {.indices = root_.indices, .target = statistic.access, .body = statistic.value});
    }
    const auto is_late = [&](const ExprPtr& read) { return late.contains(read->access.tensor); };
    for (int n = 0; n < position_; ++n) {
      if (!stays[n]) continue;
      const bool is_definition = definitions_.contains(all[n].target.tensor);
      const std::vector<ExprPtr> reads = reads_of(all[n]);
      const bool waits = std::ranges::any_of(reads, is_late);
      // Only definitions change places, with each other and with what the kernel has taken in.
      if (!is_definition && n > earliest_ &&
          (waits || !pass.after.empty() || overwrites(program_.tensors, all[n], stored_inputs)))
        return {};
      if (waits && overwrites(program_.tensors, root_, reads)) return {};
      if (waits) late.insert(all[n].target.tensor);
      (waits ? pass.after : pass.before).push_back(all[n]);
    }
    const auto is_overwritten = [&](const ExprPtr& read) {
      const int tensor = read->access.tensor;
      if (tensor >= std::ssize(program_.tensors) || !overwrites(program_.tensors, root_, {read}))
        return false;
      return tensor != root_.target.tensor || !same_subscripts(read->access, root_.target) ||
             std::ranges::count(during, read) > 0;
    };
    if (std::ranges::any_of(inputs, is_late) || std::ranges::any_of(inputs, is_overwritten))
      return {};
    pass.after.insert(pass.after.end(), all.begin() + position_ + 1, all.end());
    pass.nest = std::move(nest_);
    return pass;
  }

  const ir::Program& program_;
  int position_;
  const Statement& root_;
  int keys_;
  int columns_;
  DType type_;
  Nest nest_;
  /// For each tensor that a single statement before the root makes, that statement's position.
  std::map<int, int> definitions_;
  /// Of the statements that have been written out.
  int earliest_ = position_;
  int maps_ = 0;
  /// The tensors with an element for each pair that have been written out.
  std::vector<int> tables_;
  ExprPtr filter_;
  ExprPtr score_;
  ExprPtr peak_;
  ExprPtr mass_;
  ExprPtr seen_;
  std::map<int, Statistic> statistics_;
};

}  // namespace

ExprPtr nearest_finite(const ExprPtr& peak) {
  const double most = peak->type == DType::F32 ? std::numeric_limits<float>::max()
                                               : std::numeric_limits<double>::max();
  return ir::apply(Op::Min, {ir::apply(Op::Max, {peak, ir::constant(-most, peak->type)}),
                             ir::constant(most, peak->type)});
}

std::optional<OnePass> find_one_pass(const ir::Program& program, int position) {
  const Statement& root = program.statements[position];
  const auto has_exponential = [](const Statement& statement) {
    return std::ranges::any_of(nodes_of(statement),
                               [](const ExprPtr& node) { return node->op == Op::Exp; });
  };
  if (!fuses_product(root) || root.body->zero_wins || std::popcount(reduced_indices(root)) != 1 ||
      root.check() || !sparse_ranges(root).empty() || std::ssize(root.indices) > kMaxRank + 1 ||
      std::none_of(program.statements.begin(), program.statements.begin() + position + 1,
                   has_exponential)) {
    return {};
  }
  // A map that follows, such as a division by the row's sum, becomes the finaliser.
  const ir::Program whole = absorb_maps(program, root.target.tensor);
  const auto is_root = [&](const Statement& each) {
    return each.text == root.text && same(each.body, root.body);
  };
  const auto place =
      std::find_if(whole.statements.begin() + position, whole.statements.end(), is_root);
  for (const int columns : ir::members(kept_indices(root))) {
    std::optional<OnePass> pass =
        Matcher(whole, static_cast<int>(place - whole.statements.begin()), columns).run();
    if (pass) return pass;
  }
  return {};
}

}  // namespace ricci::plan::gpu
