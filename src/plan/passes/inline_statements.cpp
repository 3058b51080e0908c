// r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j])      with two values of d
//
// becomes
//
// a[i] := exp(-((x[i,0] - y[j,0])^2 + (x[i,1] - y[j,1])^2))
#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/rotations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// Keeps compile times and the depth of recursion in bounds.
constexpr std::size_t kMostNodes = 400;
/// An expression of so few instructions is quicker to compute again than to load.
constexpr int kCheap = 4;
/// In bytes, beyond the caches.
constexpr double kLargeTable = 16 << 20;

/// Whether every read lacks some kept index, as in a table of pairs.
bool expands(const Statement& statement) {
  const ir::IndexSet kept = kept_indices(statement);
  return std::ranges::all_of(reads_of(statement), [&](const ExprPtr& read) {
    return (kept & ~indices_of(read->access)) != 0;
  });
}

/// A short reduction written out term by term, or null.
ExprPtr unrolled(const Statement& statement) {
  const double terms = count_points(statement, reduced_indices(statement));
  const double most_terms = expands(statement) ? 12 : 4;
  if (terms > most_terms || statement.filter || statement.reducer > ir::Reducer::Any)
    return nullptr;
  ExprPtr total;
  for (int term = 0; term < static_cast<int>(terms); ++term) {
    const ExprPtr value =
        substitute(statement.body, nth_point(statement, reduced_indices(statement), term));
    total = total ? combine(statement.reducer, total, value) : value;
  }
  return ir::finalise(statement.finaliser, total);
}

/// Between the statements of one call, whose author has chosen where to cut; between calls, each of
/// which is one op; or wherever it can be done.
enum class Reach : std::uint8_t { WithinCalls, AcrossCalls, AtAnyCost };

/// What reads a producer's target.
struct Uses {
  int count = 0;
  /// The elements that they read, in units of the whole target.
  double passes = 0;
  double most_reuse = 0;
  bool in_window = false;
  /// Whether a loop reads an element several times. Nothing is hoisted out of a loop again.
  bool repeats_in_loop = false;
  /// Whether reductions run before the last of them, so that inlining keeps more memory alive.
  bool is_far = false;
};

class Inliner {
 public:
  Inliner(ir::Program& program, Reach reach)
      : program_(program),
        reach_(reach),
        writers_(program),
        readers_(program.tensors.size()),
        call_of_(program.tensors.size(), -1) {
    for (int n = 0; n < std::ssize(program.statements); ++n) {
      note_reads(n);
      reductions_before_.push_back(reductions_before_.back() +
                                   (reduces(program.statements[n]) ? 1 : 0));
      const int target = program.statements[n].target.tensor;
      if (program.tensors[target].argument < 0) call_of_[target] = program.statements[n].call;
    }
  }

  /// The statements after `position` are final, so their reads are all the uses that there are.
  void try_inline(int position) {
    const Statement& producer = program_.statements[position];
    const ExprPtr element = reduces(producer) ? unrolled(producer) : producer.body;
    if (!element || !is_worth_it(position, element)) return;

    const int tensor = producer.target.tensor;
    const ExprPtr value = ir::cast(element, program_.tensors[tensor].dtype);
    for (const ExprPtr& read : reads_of(producer)) readers_[read->access.tensor].erase(position);
    for (const int reader : std::exchange(readers_[tensor], {})) {
      Statement& consumer = program_.statements[reader];
      consumer = share_common(rewrite(consumer, [&](const ExprPtr&, const ExprPtr& node) {
        if (node->access.tensor != tensor) return node;
        if (has_general_part(node->access)) return gathered(producer, value, node->access);
        if (can_rotate(program_.tensors, producer, value, node->access))
          return value_at(producer, rotated(producer, value, node->access), node->access);
        const ExprPtr inner = value_at(producer, value, node->access);
        return is_affine(node->access) ? inner : padded(consumer, inner, *node);
      }));
      note_reads(reader);
    }
  }

 private:
  void note_reads(int position) {
    for (const ExprPtr& read : reads_of(program_.statements[position])) {
      readers_[read->access.tensor].insert(position);
    }
  }

  static ExprPtr value_at(const Statement& producer, const ExprPtr& value,
                          const ir::Access& access) {
    ir::Substitution point(producer.indices.size());
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      const auto& terms = producer.target.subscripts[axis].affine.terms;
      if (!terms.empty()) point[terms[0].index] = access.subscripts[axis].affine;
    }
    return substitute(value, point);
  }

  /// The indices of the gathered axes get numbers of their own first, and then their positions.
  ExprPtr gathered(const Statement& producer, const ExprPtr& value, ir::Access access) const {
    const Dims& shape = program_.tensors[access.tensor].layout.shape;
    std::vector<ExprPtr> positions(ir::kMostIndices);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!access.subscripts[axis].general) continue;
      const int spare = ir::kMostIndices - 1 - static_cast<int>(axis);
      ir::Subscript subscript = std::exchange(access.subscripts[axis], {ir::Affine::of(spare)});
      if (subscript.edge == ir::Edge::None) subscript.edge = ir::Edge::Clamp;
      positions[spare] = position_on(subscript, shape[axis]);
    }
    return with_values(value_at(producer, value, access), positions);
  }

  /// Whether it takes whole rows by data, and no more of them than there are.
  bool gathers_rows(const Statement& reader, const ir::Access& access) const {
    const auto is_plain = [](const ir::Subscript& subscript) {
      return subscript.edge == ir::Edge::None ||
             (subscript.general && subscript.edge != ir::Edge::Pad);
    };
    return reach_ == Reach::AcrossCalls && !access.subscripts.back().general && !reader.recurs() &&
           std::ssize(reader.indices) + kMaxRank <= ir::kMostIndices &&
           std::ranges::all_of(access.subscripts, is_plain) &&
           count_points(reader, indices_of(access)) <=
               static_cast<double>(program_.tensors[access.tensor].layout.size());
  }

  /// `value` inside the tensor that `read` pads, and the padding outside it.
  ExprPtr padded(const Statement& consumer, const ExprPtr& value, const ir::Expr& read) const {
    const ExprPtr inside = is_inside(program_.tensors, consumer, read.access);
    const Statement alone = {.indices = consumer.indices, .target = {}, .body = value};
    const ExprPtr safe = pad_reads(program_.tensors, alone).body;
    return inside ? ir::apply(ir::Op::Select, {inside, safe, read.operands[0]}) : value;
  }

  /// Whether a map only puts a thin border around what it reads.
  bool only_pads(const Statement& reader, const ir::Access& access) const {
    constexpr double kMostGrowth = 1.5;
    const auto size = static_cast<double>(program_.tensors[access.tensor].layout.size());
    const auto is_shifted = [](const ir::Subscript& subscript) {
      return !subscript.general && subscript.edge <= ir::Edge::Pad;
    };
    return reach_ == Reach::AcrossCalls && !reduces(reader) && !reader.scatters() &&
           std::ranges::all_of(access.subscripts, is_shifted) &&
           count_points(reader, all_indices(reader)) <= kMostGrowth * size;
  }

  /// Absent if some reader cannot compute the elements itself.
  std::optional<Uses> uses_of(int position, const ExprPtr& element) const {
    const std::size_t size = ir::nodes_of({element}).size();
    const Statement& producer = program_.statements[position];
    const std::vector<ExprPtr> inputs = reads_of(producer);
    const auto elements =
        static_cast<double>(program_.tensors[producer.target.tensor].layout.size());
    Uses uses;
    bool rotates = false;
    for (const int place : readers_[producer.target.tensor]) {
      const Statement& reader = program_.statements[place];
      if (reader.sort()) return {};
      if (reach_ == Reach::WithinCalls && reader.call != producer.call) return {};
      uses.is_far = reductions_before_[place] - reductions_before_[position + 1] > 1;
      const std::vector<ExprPtr> nodes = nodes_of(reader);
      std::size_t grown = nodes.size();
      for (const ExprPtr& node : nodes) {
        if (node->access.tensor != producer.target.tensor) continue;
        if (!reader.recurs() && can_rotate(program_.tensors, producer, element, node->access)) {
          rotates = true;
        } else if (!is_affine(node->access) && !only_pads(reader, node->access) &&
                   !gathers_rows(reader, node->access)) {
          return {};
        }
        for (const ir::Subscript& subscript : node->access.subscripts)
          uses.in_window = uses.in_window || subscript.affine.terms.size() > 1;
        ++uses.count;
        uses.passes += std::min(count_points(reader, indices_of(node->access)) / elements, 1.0);
        uses.most_reuse = std::max(uses.most_reuse, reuse_of(reader, node->access));
        uses.repeats_in_loop =
            uses.repeats_in_loop || (reader.recurs() && reuse_of(reader, node->access) > 1);
        grown += size;
      }
      // `separate_overlaps` looks after a map-reduce's own write, but not an update's, nor one
      // that comes to overlap after that pass has run.
      const int end = reach_ == Reach::AtAnyCost || reader.scatters() ? place + 1 : place;
      if (grown > kMostNodes || writers_.overwrite(inputs, position, end)) return {};
    }
    // Every read of the producer would get an edge, in each of its copies.
    if (rotates && uses.count > 1 && element->op != ir::Op::Read) return {};
    return uses;
  }

  bool is_worth_it(int position, const ExprPtr& element) const {
    const Statement& producer = program_.statements[position];
    const std::optional<Uses> uses = uses_of(position, element);
    if (!uses || reach_ == Reach::AtAnyCost) return uses.has_value();
    const int cost = total_cost(element);
    if (uses->repeats_in_loop && cost > kCheap) return false;
    if (reach_ == Reach::AcrossCalls) return pays_across_calls(producer, element, *uses);
    // A use that only lacks an index is fine: `hoist_invariants` takes the costly part out again.
    if (uses->in_window) return cost == 0;
    return cost * (uses->count - 1) <= kCheap && (uses->count == 1 || !reduces(producer));
  }

  /// Here loads count too: a chain of sums, each read twice, would otherwise grow without end.
  bool pays_across_calls(const Statement& producer, const ExprPtr& element,
                         const Uses& uses) const {
    constexpr double kAboutOnce = 1.25;
    constexpr double kManyTimes = 4;
    // What a round trip through the last cache costs, in instructions.
    constexpr double kBeyondCache = 1 << 20;
    constexpr int kCheapBeyondCache = 32;
    // A large table of pairs is slower to load than this many instructions are.
    constexpr int kCheapForLargeTable = 16;
    const ir::TensorInfo& target = program_.tensors[producer.target.tensor];
    const std::vector<ExprPtr> reads = reads_of(producer);
    const int cost = total_cost(element);
    double loads = 0;
    for (const ExprPtr& read : reads) {
      // A formula's own intermediates stay with the statements that it was tuned with.
      if (call_of_[read->access.tensor] == producer.call && cost > 0) return false;
      if (uses.most_reuse > kManyTimes && !is_affine(read->access)) return false;
      loads += count_points(producer, indices_of(read->access)) * size_of(read->dtype);
    }
    const bool is_lean = loads <= kAboutOnce * bytes_of(target);
    if (reads.empty() && cost <= kCheap) return true;
    if (loads * kManyTimes < bytes_of(target) && bytes_of(target) > kLargeTable &&
        cost <= kCheapForLargeTable && uses.most_reuse <= kManyTimes) {
      return true;
    }
    if (uses.most_reuse > kAboutOnce) {
      const bool converts = cost <= 1 && reads.size() == 1 && uses.passes <= kAboutOnce;
      return converts || (is_lean && cost <= kCheap && uses.most_reuse <= kManyTimes &&
                          uses.passes <= kManyTimes);
    }
    if (!is_lean) return uses.passes <= kAboutOnce && !uses.is_far;
    return cost * (uses.passes - 1) <=
               (bytes_of(target) > kBeyondCache ? kCheapBeyondCache : kCheap) ||
           uses.passes <= kAboutOnce;
  }

  ir::Program& program_;
  Reach reach_;
  Writers writers_;
  std::vector<std::set<int>> readers_;
  /// By tensor: the call that makes it.
  std::vector<int> call_of_;
  /// By position.
  std::vector<int> reductions_before_ = {0};
};

ir::Program inline_chosen(ir::Program program, const std::vector<bool>& is_chosen, Reach reach) {
  Inliner inliner(program, reach);
  for (int n = static_cast<int>(program.statements.size()) - 1; n >= 0; --n) {
    if (is_chosen[program.statements[n].target.tensor]) inliner.try_inline(n);
  }
  return drop_unused(std::move(program));
}

}  // namespace

ir::Program inline_statements(ir::Program program) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  return inline_chosen(std::move(program), is_intermediate, Reach::WithinCalls);
}

ir::Program inline_calls(ir::Program program) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  program = inline_chosen(std::move(program), is_intermediate, Reach::AcrossCalls);
  // A table shows how little it reads only once the tables that it is made of have been inlined.
  std::vector<bool> is_table(program.tensors.size());
  for (const Statement& statement : program.statements) {
    const int tensor = statement.target.tensor;
    is_table[tensor] = is_intermediate[tensor] && bytes_of(program.tensors[tensor]) > kLargeTable &&
                       expands(statement);
  }
  if (std::ranges::count(is_table, true) == 0) return program;
  return inline_chosen(std::move(program), is_table, Reach::AcrossCalls);
}

ir::Program inline_maps(ir::Program program, const std::vector<int>& tensors) {
  std::vector<bool> is_chosen(program.tensors.size());
  for (const int tensor : tensors) is_chosen[tensor] = true;
  return inline_chosen(std::move(program), is_chosen, Reach::AtAnyCost);
}

}  // namespace ricci::plan
