// H[bin[n]] = H[bin[n]] + w[n], in order
//
// becomes, for a small target, a copy for each part of the points, which are then added up:
//
// T[p, bin[c*p + m]] = T[p, bin[c*p + m]] + w[c*p + m];  H[k] = T[p, k]
//
// and for a large one, a part of the target for each task, which skips the points of the others:
//
// H[bin[n]] = H[bin[n]] + w[n] if c*p <= bin[n] && bin[n] < c*p + c
//
// The parts depend on the machine's cores, and not on the threads in use, so the bits repeat.
#include "plan/passes/share_updates.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::Op;
using ir::Statement;

constexpr double kLeastPoints = 1 << 15;
constexpr int kMostParts = 16;

double size_of_target(const ir::Program& program, const Statement& update) {
  return static_cast<double>(program.tensors[update.target.tensor].layout.size());
}

/// The longest index along which points may collide, or -1.
int longest_colliding(const Statement& update) {
  ir::IndexSet colliding = all_indices(update) & ~parallel_indices(update);
  for (const RaggedRange& range : ragged_ranges(update)) colliding &= ~ir::only(range.index);
  const std::vector<int> indices = ir::members(colliding);
  if (indices.empty()) return -1;
  return std::ranges::max(indices, {}, [&](int index) { return update.indices[index].extent; });
}

/// Whether tasks can share out indices that lead to elements far apart, as those of a batch do.
bool has_batch(const ir::Program& program, const Statement& update, const Target& target) {
  constexpr std::int64_t kFarApart = 32;
  constexpr int kEvenEnough = 4;
  const Dims& strides = program.tensors[update.target.tensor].layout.strides;
  ir::IndexSet batch = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (std::abs(strides[axis]) >= kFarApart)
      batch |= indices_of(update.target.subscripts[axis].affine);
  }
  const auto count =
      static_cast<std::int64_t>(count_points(update, batch & parallel_indices(update)));
  return count % target.cores == 0 || count >= std::int64_t{kEvenEnough} * target.cores;
}

bool is_worth_sharing(const ir::Program& program, const Statement& update, const Target& target) {
  constexpr double kLongRow = 256;
  return target.cores > 1 && std::ssize(update.indices) < ir::kMostIndices &&
         visited_points(update, all_indices(update)) >= kLeastPoints &&
         count_points(update, parallel_indices(update)) < kLongRow * target.cores &&
         !has_batch(program, update, target);
}

/// The axis along which each task should take a part of the target, or -1.
int axis_to_partition(const ir::Program& program, const Statement& update, const Target& target) {
  // Every task reads every subscript, which pays where a point is a row, or misses the cache.
  constexpr double kShortRow = 16;
  const auto& subscripts = update.target.subscripts;
  const auto axis = std::ranges::find_if(subscripts, [](const ir::Subscript& subscript) {
    return subscript.general && subscript.edge <= ir::Edge::Clamp;
  });
  if (axis == subscripts.end() || !is_worth_sharing(program, update, target) ||
      (count_points(update, parallel_indices(update)) < kShortRow &&
       bytes_of(program.tensors[update.target.tensor]) <
           static_cast<double>(target.l3_bytes) / 2)) {
    return -1;
  }
  return static_cast<int>(axis - subscripts.begin());
}

Statement from_position(Statement statement, int index, ir::Affine start, std::int64_t extent) {
  ir::Substitution substitution = ir::keep_indices(statement.indices.size());
  substitution[index] = substitution[index] + start;
  statement.indices[index].extent = extent;
  return substitute(std::move(statement), substitution);
}

}  // namespace

ir::IndexSet parallel_indices(const Statement& statement) {
  if (!statement.scatters()) return kept_indices(statement);
  ir::IndexSet own = partitioning_indices(statement);
  for (const auto& [affine, general, edge] : statement.target.subscripts) {
    const bool is_injective = edge == ir::Edge::None || edge == ir::Edge::Pad;
    if (!general && is_injective && affine.terms.size() == 1) own |= indices_of(affine);
  }
  for (const RaggedRange& range : ragged_ranges(statement))
    own &= range.is_sparse ? ~ir::only(range.index) : ~ir::IndexSet{0};
  return own;
}

ir::IndexSet partitioning_indices(const Statement& statement) {
  ir::IndexSet indices = 0;
  for (int index = 0; index < std::ssize(statement.indices); ++index) {
    if (statement.indices[index].partitions) indices |= ir::only(index);
  }
  return indices;
}

int copies_for(const ir::Program& program, const Statement& update, const Target& target) {
  const int index = longest_colliding(update);
  if (index < 0 || !is_worth_sharing(program, update, target) ||
      std::ssize(update.target.subscripts) == kMaxRank) {
    return 1;
  }
  // Beyond the caches, every copy only adds misses.
  if (axis_to_partition(program, update, target) >= 0 &&
      bytes_of(program.tensors[update.target.tensor]) > static_cast<double>(target.l2_bytes) * 4)
    return 1;
  const double room =
      visited_points(update, all_indices(update)) / 4 / size_of_target(program, update);
  const double most = std::min<double>(static_cast<double>(update.indices[index].extent), room);
  return static_cast<int>(std::clamp<double>(most, 1, std::min(target.cores, kMostParts)));
}

std::vector<Statement> over_copies(const Statement& update, int tensor, int copies,
                                   std::int64_t spacing) {
  const int index = longest_colliding(update);
  const std::int64_t count = update.indices[index].extent;
  const std::int64_t share = count / copies;
  const int part = static_cast<int>(update.indices.size());

  Statement shared = update;
  shared.target.tensor = tensor;
  shared.target.subscripts.insert(shared.target.subscripts.begin(), ir::Subscript{});
  const Statement rest = from_position(shared, index, {{}, share * copies}, count % copies);
  shared.indices.push_back({.name = "part", .extent = copies, .partitions = true});
  shared.target.subscripts[0].affine = {{{part, spacing}}};
  shared = from_position(std::move(shared), index, {{{part, share}}}, share);
  if (count % copies == 0) return {shared};
  return {shared, rest};
}

Statement partition_target(const ir::Program& program, Statement update, const Target& target) {
  const int axis = axis_to_partition(program, update, target);
  if (axis < 0) return update;
  const std::int64_t size = program.tensors[update.target.tensor].layout.shape[axis];
  const std::int64_t share = divide_up(size, std::min(target.cores, kMostParts));
  const int part = static_cast<int>(update.indices.size());
  update.indices.push_back({.name = "part", .extent = divide_up(size, share), .partitions = true});
  const ir::ExprPtr length = ir::known(share, DType::I64);
  const ir::ExprPtr start = ir::apply(Op::Mul, {ir::index(part), length});
  const ir::ExprPtr position = position_on(update.target.subscripts[axis], size);
  update.filter =
      ir::both(ir::both(ir::apply(Op::LessEqual, {start, position}),
                        ir::apply(Op::Less, {position, ir::apply(Op::Add, {start, length})})),
               update.filter);
  return update;
}

}  // namespace ricci::plan
