// Y[i,m,n] := A[i,k] * B[n,k,m]      with short m and n
//
// becomes
//
// B'[k,m,n] := B[n,k,m]; Y[i,m,n] := A[i,k] * B'[k,m,n]
//
// so that m and n merge into one index, which fills the lanes. A small operand that has only some
// of them is repeated along the others, and a small image is written out window by window.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::IndexSet;
using ir::Statement;

/// A run of this many positions gains nothing from being longer.
constexpr double kLongRun = 48;
/// How often a copy's elements must be read.
constexpr double kLeastReuse = 6;

/// Indices that should merge, outermost first.
using Run = std::vector<int>;

bool is_single(const ir::Access& access) {
  return is_affine(access) && std::ranges::all_of(access.subscripts, [](const auto& subscript) {
           return subscript.affine.terms.size() <= 1;
         });
}

struct Walk {
  ir::ExprPtr read;
  IndexSet indices = 0;
  /// By index.
  std::vector<double> strides = {};
};

Walk walk_of(const std::vector<ir::TensorInfo>& tensors, const Statement& statement,
             const ir::Access& access, ir::ExprPtr read) {
  Walk walk = {std::move(read), indices_of(access), std::vector<double>(statement.indices.size())};
  for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
    for (const auto& [index, coefficient] : access.subscripts[axis].affine.terms) {
      walk.strides[index] += static_cast<double>(coefficient) *
                             static_cast<double>(tensors[access.tensor].layout.strides[axis]);
    }
  }
  return walk;
}

IndexSet set_of(const Run& run) {
  IndexSet set = 0;
  for (const int index : run) set |= ir::only(index);
  return set;
}

class Arrangement {
 public:
  Arrangement(std::vector<ir::TensorInfo>& tensors, const Statement& statement)
      : tensors_(tensors),
        statement_(statement),
        target_(walk_of(tensors, statement, statement.target, nullptr)) {
    for (const ir::ExprPtr& read : reads_of(statement)) {
      reads_.push_back(walk_of(tensors, statement, read->access, read));
    }
    const Walk largest =
        std::ranges::max(reads_, {}, [&](const Walk& each) { return points(each.indices); });
    kept_ = by_stride(kept_indices(statement), target_);
    reduced_ = by_stride(reduced_indices(statement), largest);
    // Windows that have a long run already are copied as they lie.
    for (const Walk& walk : reads_) {
      const Run own = by_stride(reduced_indices(statement), walk);
      if (!is_single(walk.read->access) && !own.empty() && walk.strides[own.back()] == 1 &&
          points(ir::only(own.back())) >= kLongRun) {
        reduced_ = own;
      }
    }
    lanes_ = longest_run(kept_, true);
    terms_ = longest_run(reduced_, false);
  }

  /// Appends the copies, and gives the statement that reads them.
  Statement apply(std::vector<Statement>& copies) {
    std::vector<std::pair<ir::ExprPtr, ir::ExprPtr>> replacements;
    for (const Walk& walk : reads_) {
      if (follows(walk, lanes_) && follows(walk, terms_)) continue;
      replacements.emplace_back(walk.read, copy_of(walk, copies));
    }
    return rewrite(statement_, [&](const ir::ExprPtr& original, const ir::ExprPtr& node) {
      const auto found =
          std::ranges::find(replacements, original, [](auto& pair) { return pair.first; });
      return found != replacements.end() ? found->second : node;
    });
  }

 private:
  double points(IndexSet indices) const { return count_points(statement_, indices); }

  static Run by_stride(IndexSet indices, const Walk& walk) {
    Run order = ir::members(indices);
    std::ranges::stable_sort(order, {}, [&](int index) { return -std::abs(walk.strides[index]); });
    return order;
  }

  /// Whether the run's indices merge, as far as this access goes.
  bool follows(const Walk& walk, const Run& run) const {
    const auto breaks = [&](int outer, int inner) {
      return walk.strides[outer] != walk.strides[inner] * points(ir::only(inner));
    };
    if (walk.read && !is_single(walk.read->access)) return false;
    return std::ranges::adjacent_find(run, breaks) == run.end();
  }

  /// The indices of a copy that follows `lanes`.
  static IndexSet widened(const Walk& walk, const Run& lanes) {
    return (walk.indices & set_of(lanes)) != 0 ? walk.indices | set_of(lanes) : walk.indices;
  }

  bool may_copy(const Walk& walk, IndexSet indices) const {
    return tensors_[walk.read->access.tensor].argument >= 0 && std::popcount(indices) <= kMaxRank &&
           kLeastReuse * points(indices) <= points(all_indices(statement_)) &&
           (indices == walk.indices || 2 * points(indices) <= points(target_.indices));
  }

  /// Grows outwards from the innermost index, for as long as copies can make it merge.
  Run longest_run(const Run& order, bool is_kept) const {
    Run run;
    for (auto index = order.rbegin(); index != order.rend() && points(set_of(run)) < kLongRun;
         ++index) {
      Run longer = run;
      longer.insert(longer.begin(), *index);
      const IndexSet set = set_of(longer);
      // Repeating an operand loses the reuse of a tile, which only idle lanes are worth.
      const bool may_repeat = is_kept && points(set_of(run)) < kLongRun / 3;
      const auto can_follow = [&](const Walk& walk) {
        const bool has_all = (walk.indices & set) == set;
        return follows(walk, longer) || ((has_all || may_repeat) &&
                                         may_copy(walk, widened(walk, is_kept ? longer : lanes_)));
      };
      if ((is_kept && !follows(target_, longer)) || !std::ranges::all_of(reads_, can_follow)) break;
      run = std::move(longer);
    }
    return run;
  }

  ir::ExprPtr copy_of(const Walk& walk, std::vector<Statement>& copies) {
    const IndexSet indices = widened(walk, lanes_);
    Run axes(kept_.begin(), kept_.end() - std::ssize(lanes_));
    for (const Run* part : {&reduced_, &lanes_})
      axes.insert(axes.end(), part->begin(), part->end());
    std::erase_if(axes, [&](int index) { return !ir::contains(indices, index); });

    Statement copy;
    copy.indices = statement_.indices;
    copy.body = walk.read;
    Dims shape;
    for (const int index : axes) {
      shape.push_back(statement_.indices[index].extent);
      copy.target.subscripts.push_back({ir::Affine::of(index)});
    }
    const ir::TensorInfo source = tensors_[walk.read->access.tensor];
    copy.target.tensor =
        add_tensor(tensors_, source.name + ".arranged", source.dtype, std::move(shape));
    // Indices merge only over tensors in memory.
    tensors_.back().stays_stored = !is_single(walk.read->access);
    ir::ExprPtr read = element_at(tensors_, copy.target);
    copies.push_back(with_indices(std::move(copy), indices));
    return read;
  }

  std::vector<ir::TensorInfo>& tensors_;
  const Statement& statement_;
  Walk target_;
  std::vector<Walk> reads_;
  /// All the kept and all the reduced indices, and the ends of those that are to merge.
  Run kept_;
  Run reduced_;
  Run lanes_;
  Run terms_;
};

/// Whether a read of windows may be written out: the copy stays in the caches, and is read so often
/// that making it hardly counts.
bool is_small_image(const ir::Program& program, const Statement& statement, const ir::Expr& read,
                    std::int64_t cache_bytes) {
  constexpr double kLeastImageReuse = 256;
  constexpr double kFirstCaches = 64;
  const IndexSet indices = indices_of(read.access);
  return program.tensors[read.access.tensor].argument >= 0 && !has_general_part(read.access) &&
         std::popcount(indices) <= kMaxRank && fuses_product(statement) && !statement.filter &&
         count_points(statement, kept_indices(statement) & ~indices) >= kLeastImageReuse &&
         count_points(statement, indices) * size_of(read.dtype) <=
             kFirstCaches * static_cast<double>(cache_bytes);
}

/// Whether only the strides of its accesses keep its indices apart.
bool is_plain(const ir::Program& program, const Statement& statement, std::int64_t cache_bytes) {
  int reads = 0;
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    if (node->op == ir::Op::Index) return false;
    if (node->op != ir::Op::Read) continue;
    if (!is_single(node->access) && !is_small_image(program, statement, *node, cache_bytes))
      return false;
    ++reads;
  }
  return reads > 1 && !statement.scatters() && !statement.has_fixed_order &&
         is_single(statement.target);
}

}  // namespace

std::optional<ir::Program> arrange_operands(const ir::Program& program, std::int64_t cache_bytes) {
  // Less work would not repay a second launch.
  constexpr double kLeastPoints = 1 << 19;
  constexpr std::int64_t kTinyCache = 4096;
  const double least = cache_bytes < kTinyCache ? 0 : kLeastPoints;
  const auto is_worth_it = [&](const Statement& statement) {
    return statement.indices.size() > 2 &&
           count_points(statement, all_indices(statement)) >= least &&
           is_plain(program, statement, cache_bytes);
  };
  if (std::ranges::none_of(program.statements, is_worth_it)) return std::nullopt;
  ir::Program result = program;
  for (const Statement& statement : std::exchange(result.statements, {})) {
    Statement reader = is_worth_it(statement)
                           ? Arrangement(result.tensors, statement).apply(result.statements)
                           : statement;
    result.statements.push_back(std::move(reader));
  }
  return result.statements.size() > program.statements.size() ? std::optional(std::move(result))
                                                              : std::nullopt;
}

}  // namespace ricci::plan
