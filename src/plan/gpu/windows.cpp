#include "plan/gpu/windows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ir/rewrite/edit.hpp"

namespace ricci::plan::gpu {
namespace {

/// The distance between the positions of a reach that are really read.
std::int64_t step_of(const Reach& reach) {
  std::int64_t step = 0;
  for (const ir::Affine::Term& term : reach.terms) step = std::gcd(step, term.coefficient);
  return reach.low == reach.high && step > 0 ? step : 1;
}

/// The least and greatest position over the statement's domain.
ir::Interval bounds_of(const ir::Statement& statement, const Reach& reach) {
  return {bounds_in(statement, {reach.terms, reach.low}).low,
          bounds_in(statement, {reach.terms, reach.high}).high};
}

/// A position on the tensor's axis, as one on the window's.
ir::Affine in_window(ir::Affine position, std::int64_t first, std::int64_t step) {
  for (ir::Affine::Term& term : position.terms) term.coefficient /= step;
  position.constant = (position.constant - first) / step;
  return position;
}

/// What a window has of one axis of its source.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t extent = 1;
  /// In the window's own positions.
  Reach reach;
};

Stretch stretch_of(const ir::Statement& reader, const Reach& reach, std::int64_t unit) {
  const auto [low, high] = bounds_of(reader, reach);
  const std::int64_t step = step_of(reach);
  const std::int64_t first = low & -unit;
  const ir::Affine start = in_window({reach.terms, reach.low}, first, step);
  return {first,
          step,
          round_up((high - first) / step + 1, unit),
          {start.terms, start.constant, start.constant + (reach.high - reach.low)}};
}

/// The same, grown until every box of it is a whole number of aligned vectors. Absent if no box is
/// sure to start at one, or if that would leave the axis.
std::optional<Stretch> in_vectors(const Stage& reader, const Reach& reach, int lanes,
                                  std::int64_t size, ir::Edge edge) {
  Stretch stretch = stretch_of(reader.statement, reach, lanes);
  const ir::Interval bounds = bounds_of(reader.statement, reach);
  const std::int64_t end = stretch.first + stretch.extent;
  const bool stays =
      edge == ir::Edge::Pad ? size % lanes == 0 : end <= std::max(size, bounds.high + 1);
  if (stretch.step != 1 || !stays) return {};
  std::int64_t start = stretch.reach.low;
  std::int64_t length = stretch.reach.high - stretch.reach.low + 1;
  for (const auto& [index, coefficient] : reach.terms) {
    const std::int64_t span = reader.schedule.spreads[index].span();
    if (coefficient * span % lanes != 0 && span < reader.statement.indices[index].extent) return {};
    start += coefficient < 0 ? coefficient * (span - 1) : 0;
    length += std::abs(coefficient) * (span - 1);
  }
  const std::int64_t before = start & (lanes - 1);
  stretch.reach.low -= before;
  stretch.reach.high += round_up(length + before, lanes) - (length + before);
  return 2 * length > lanes ? std::optional(stretch) : std::nullopt;
}

bool is_factor(const Stage& reader, const ir::ExprPtr& read) {
  return reader.schedule.matrix != nullptr &&
         std::ranges::count(reader.statement.body->operands, read) > 0;
}

void add_window(Nest& nest, int parent, const Cluster& cluster, Redirections& changes) {
  const Stage reader = nest.stages[parent];
  ir::Expr source = *cluster.reads[0];
  const ir::TensorInfo& stored = nest.tensors[source.access.tensor];
  const Vector vector = vector_of(stored, source.access);
  const bool is_packed = is_factor(reader, cluster.reads[0]) && size_of(source.dtype) == 2;
  ir::TensorInfo window{
      stored.name + ".window", is_packed ? source.dtype : window_type(source), {}};
  ir::Statement copy;
  copy.target.tensor = static_cast<int>(nest.tensors.size());
  std::vector<Stretch> stretches;
  std::vector<Reach> reaches;
  std::vector<Spread> spreads(cluster.reach.size());
  for (int axis = 0; axis < std::ssize(cluster.reach); ++axis) {
    const Reach& reach = cluster.reach[axis];
    Stretch& stretch = stretches.emplace_back(stretch_of(reader.statement, reach, 1));
    const auto wide = axis != vector.axis
                          ? std::nullopt
                          : in_vectors(reader, reach, vector.lanes, stored.layout.shape[axis],
                                       source.access.subscripts[axis].edge);
    // The rows of a fragment must start where the window's do.
    if (wide && !(is_packed && reach.terms.size() == 1 && wide->first != stretch.first)) {
      stretch = *wide;
      spreads[axis].run = vector.lanes;
    }
    window.layout.shape.push_back(stretch.extent);
    copy.indices.push_back({"u" + std::to_string(axis), stretch.extent});
    copy.target.subscripts.push_back({ir::Affine::of(axis)});
    source.access.subscripts[axis].affine = {{{axis, stretch.step}}, stretch.first};
    reaches.push_back(stretch.reach);
  }
  copy.body = std::make_shared<const ir::Expr>(std::move(source));
  for (const ir::ExprPtr& read : cluster.reads) {
    changes[read.get()] = [stretches, tensor = copy.target.tensor,
                           dtype = window.dtype](ir::Expr node) {
      node.access.tensor = tensor;
      for (std::size_t axis = 0; axis < stretches.size(); ++axis) {
        ir::Subscript& subscript = node.access.subscripts[axis];
        subscript = {in_window(subscript.affine, stretches[axis].first, stretches[axis].step)};
      }
      return ir::read(std::move(node.access), dtype);
    };
  }
  nest.tensors.push_back(std::move(window));
  add_stage(nest, std::move(copy), Role::Window, parent, reaches);
  nest.stages.back().schedule.spreads = std::move(spreads);
}

}  // namespace

std::optional<std::vector<Reach>> window_reach(const Nest& nest, const Cluster& cluster) {
  const ir::Expr& read = *cluster.reads[0];
  const ir::TensorInfo& written = nest.tensors[nest.stages[0].statement.target.tensor];
  const auto is_plain = [](const ir::ExprPtr& padding) {
    return std::ranges::none_of(ir::nodes_of({padding}), [](const ir::ExprPtr& node) {
      return node->op >= ir::Op::Index && node->op <= ir::Op::Reduced;
    });
  };
  if (nest.holder_of(read.access.tensor) >= 0 || has_general_part(read.access) ||
      may_alias(nest.tensors[read.access.tensor], written) ||
      !std::ranges::all_of(read.operands, is_plain)) {
    return {};
  }
  constexpr std::int64_t kLargestStep = 1 << 12;
  std::vector<Reach> reaches;
  ir::IndexSet seen = 0;
  for (Reach reach : cluster.reach) {
    const std::int64_t step = step_of(reach);
    for (ir::Affine::Term& term : reach.terms) {
      term.coefficient /= step;
      if (ir::contains(seen, term.index) || std::abs(term.coefficient) > kLargestStep) return {};
      seen |= ir::only(term.index);
    }
    reaches.push_back(std::move(reach));
  }
  return seen == 0 ? std::nullopt : std::optional(reaches);
}

DType window_type(const ir::Expr& read) {
  const bool is_narrow =
      read.type == DType::I64 && ir::values_of(read.dtype).contains(ir::bounds_of(read, {}));
  return is_narrow ? read.dtype : read.type;
}

bool pads_with_zeros(const ir::Expr& read) {
  if (read.operands.empty()) return true;
  const auto* real = std::get_if<double>(&read.operands[0]->value);
  return is_constant(read.operands[0], 0) && (real == nullptr || !std::signbit(*real));
}

void add_windows(Nest& nest, int parent, const std::vector<Cluster>& clusters) {
  Redirections changes;
  for (const Cluster& cluster : clusters) add_window(nest, parent, cluster, changes);
  nest.stages[parent].statement = redirect(nest.stages[parent].statement, changes);
}

}  // namespace ricci::plan::gpu
