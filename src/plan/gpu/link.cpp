#include "plan/gpu/link.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/fusion/merge_indices.hpp"
#include "plan/fusion/reach.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan::gpu {
namespace {

bool can_join(const Cluster& cluster, const ir::Expr& read, const ir::Statement& statement,
              const Dims& shape) {
  constexpr double kWidest = 64;
  if (read.access.tensor != cluster.access().tensor || read.operands != cluster.reads[0]->operands)
    return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [affine, general, edge] = read.access.subscripts[axis];
    const ir::Subscript& first = cluster.access().subscripts[axis];
    const Reach& reach = cluster.reach[axis];
    const double width = static_cast<double>(std::max(reach.high, affine.constant)) -
                         static_cast<double>(std::min(reach.low, affine.constant));
    if (affine.terms != reach.terms || general != first.general || edge != first.edge ||
        width > kWidest) {
      return false;
    }
    // Merged indices run past their axis, and a corner of the hull could then leave the tensor.
    if (edge == ir::Edge::None && !general && !stays_inside(statement, affine, shape[axis]))
      return false;
  }
  return true;
}

/// Gives the reads that are keys their new values.
ir::Statement redirect(const ir::Statement& statement,
                       const std::map<const ir::Expr*, std::function<ir::ExprPtr(ir::Expr)>>& to) {
  return rewrite(statement, [&](const ir::ExprPtr& original, const ir::ExprPtr& node) {
    const auto found = to.find(original.get());
    return found == to.end() ? node : found->second(*node);
  });
}

std::vector<Reach> held_reach(const Nest& nest, const Cluster& cluster) {
  std::vector<Reach> reach = cluster.reach;
  const ir::Access& access = cluster.access();
  for (std::size_t axis = 0; axis < reach.size(); ++axis) {
    if (!is_followed(access.subscripts[axis]))
      reach[axis] = whole(nest.tensors[access.tensor].layout.shape[axis]);
  }
  return reach;
}

void add_stage(Nest& nest, ir::Statement statement, Role role, int parent,
               const std::vector<Reach>& by_axis) {
  Stage stage{std::move(statement), role, parent};
  for (const ir::Index& index : stage.statement.indices) stage.reach.push_back(whole(index.extent));
  for (std::size_t axis = 0; axis < by_axis.size(); ++axis) {
    const auto& terms = stage.statement.target.subscripts[axis].affine.terms;
    if (!terms.empty()) stage.reach[terms[0].index] = by_axis[axis];
  }
  nest.stages.push_back(std::move(stage));
}

/// Reaches over the indices of a stage, as reaches over those of the root.
std::vector<Reach> from_root(const Nest& nest, int number, std::vector<Reach> reaches) {
  for (; number > 0; number = nest.stages[number].parent) {
    for (Reach& reach : reaches) reach = compose(reach, nest.stages[number].reach);
  }
  return reaches;
}

struct Reader {
  int stage = 0;
  Cluster cluster;
};

/// What all the readers need, if one small box moves with the root's and serves much of it.
std::optional<std::vector<Reach>> row_reach(const Nest& nest, const std::vector<Reader>& readers) {
  constexpr double kMostFixed = 256;
  std::vector<Reach> hull;
  for (const auto& [stage, cluster] : readers) {
    const std::vector<Reach> needed = from_root(nest, stage, held_reach(nest, cluster));
    if (hull.empty()) hull = needed;
    for (std::size_t axis = 0; axis < hull.size(); ++axis) {
      if (hull[axis].terms != needed[axis].terms) return {};
      hull[axis].low = std::min(hull[axis].low, needed[axis].low);
      hull[axis].high = std::max(hull[axis].high, needed[axis].high);
    }
  }
  double fixed = 1;
  for (const Reach& reach : hull) fixed *= static_cast<double>(reach.high - reach.low + 1);
  const ir::Statement& root = nest.stages[0].statement;
  const ir::IndexSet moving = indices_of(hull);
  const bool is_shared = moving != all_indices(root) || readers.size() > 1;
  if (fixed > kMostFixed || (moving & reduced_indices(root)) != 0 || !is_shared) return {};
  return hull;
}

void add_tiles(Nest& nest, ir::Statement statement, const std::vector<Reader>& readers) {
  const ir::TensorInfo original = nest.tensors[statement.target.tensor];
  std::map<int, std::map<const ir::Expr*, std::function<ir::ExprPtr(ir::Expr)>>> changes;
  for (const auto& [stage, cluster] : readers) {
    const int copy = statement.target.tensor = static_cast<int>(nest.tensors.size());
    nest.tensors.push_back(original);
    add_stage(nest, statement, Role::Tile, stage, held_reach(nest, cluster));
    for (const ir::ExprPtr& read : cluster.reads) {
      changes[stage][read.get()] = [copy](ir::Expr node) {
        node.access.tensor = copy;
        return std::make_shared<const ir::Expr>(std::move(node));
      };
    }
  }
  for (const auto& [stage, to] : changes) {
    nest.stages[stage].statement = redirect(nest.stages[stage].statement, to);
  }
}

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

}  // namespace

std::vector<Cluster> clusters_of(const std::vector<ir::TensorInfo>& tensors,
                                 const ir::Statement& statement) {
  std::vector<Cluster> clusters;
  for (const ir::ExprPtr& read : reads_of(statement)) {
    auto cluster = std::ranges::find_if(clusters, [&](const Cluster& each) {
      return can_join(each, *read, statement, tensors[read->access.tensor].layout.shape);
    });
    if (cluster == clusters.end()) cluster = clusters.insert(cluster, Cluster{});
    cluster->reads.push_back(read);
    for (std::size_t axis = 0; axis < read->access.subscripts.size(); ++axis) {
      const auto& [terms, constant] = read->access.subscripts[axis].affine;
      if (cluster->reach.size() == axis) cluster->reach.push_back({terms, constant, constant});
      cluster->reach[axis].low = std::min(cluster->reach[axis].low, constant);
      cluster->reach[axis].high = std::max(cluster->reach[axis].high, constant);
    }
  }
  return clusters;
}

std::optional<Nest> link(std::vector<ir::TensorInfo> tensors,
                         const std::vector<ir::Statement>& statements) {
  constexpr std::size_t kMostStages = 64;
  Nest nest{std::move(tensors)};
  const auto merged = [&](ir::Statement statement) {
    const auto is_held = [&](int tensor) {
      return std::any_of(statements.begin(), statements.end() - 1,
                         [&](const ir::Statement& held) { return held.target.tensor == tensor; });
    };
    if (!statement.has_fixed_order) merge_indices(nest.tensors, is_held, statement);
    return statement;
  };
  nest.stages.push_back({merged(statements.back())});
  for (auto held = statements.rbegin() + 1; held != statements.rend(); ++held) {
    std::vector<Reader> readers;
    for (int stage = 0; stage < std::ssize(nest.stages); ++stage) {
      const ir::Statement& reader = nest.stages[stage].statement;
      for (Cluster& cluster : clusters_of(nest.tensors, reader)) {
        if (cluster.access().tensor != held->target.tensor) continue;
        // Threads that loop as far as their own data says cannot meet at a barrier.
        if (!ragged_ranges(reader).empty()) return {};
        readers.push_back({stage, std::move(cluster)});
      }
    }
    if (readers.empty()) continue;
    if (const auto row = row_reach(nest, readers)) {
      add_stage(nest, merged(*held), Role::Row, 0, *row);
    } else {
      add_tiles(nest, merged(*held), readers);
    }
    if (nest.stages.size() > kMostStages) return {};
  }
  return nest;
}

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

void add_windows(Nest& nest, int parent, const std::vector<Cluster>& clusters) {
  std::map<const ir::Expr*, std::function<ir::ExprPtr(ir::Expr)>> changes;
  const ir::Statement reader = nest.stages[parent].statement;
  for (const Cluster& cluster : clusters) {
    ir::Expr source = *cluster.reads[0];
    ir::TensorInfo window{
        nest.tensors[source.access.tensor].name + ".window", window_type(source), {}};
    ir::Statement copy;
    copy.target.tensor = static_cast<int>(nest.tensors.size());
    std::vector<Reach> reaches;
    Dims firsts;
    Dims steps;
    for (int axis = 0; axis < std::ssize(cluster.reach); ++axis) {
      const Reach& reach = cluster.reach[axis];
      const auto [first, last] = bounds_of(reader, reach);
      const std::int64_t step = steps.emplace_back(step_of(reach));
      firsts.push_back(first);
      window.layout.shape.push_back((last - first) / step + 1);
      copy.indices.push_back({"u" + std::to_string(axis), window.layout.shape.back()});
      copy.target.subscripts.push_back({ir::Affine::of(axis)});
      source.access.subscripts[axis].affine = {{{axis, step}}, first};
      const ir::Affine low = in_window({reach.terms, reach.low}, first, step);
      reaches.push_back({low.terms, low.constant, low.constant + (reach.high - reach.low)});
    }
    copy.body = std::make_shared<const ir::Expr>(std::move(source));
    for (const ir::ExprPtr& read : cluster.reads) {
      changes[read.get()] = [=, tensor = copy.target.tensor, dtype = window.dtype](ir::Expr node) {
        node.access.tensor = tensor;
        for (std::size_t axis = 0; axis < steps.size(); ++axis) {
          ir::Subscript& subscript = node.access.subscripts[axis];
          subscript = {in_window(subscript.affine, firsts[axis], steps[axis])};
        }
        return ir::read(std::move(node.access), dtype);
      };
    }
    nest.tensors.push_back(std::move(window));
    add_stage(nest, std::move(copy), Role::Window, parent, reaches);
  }
  nest.stages[parent].statement = redirect(reader, changes);
}

}  // namespace ricci::plan::gpu
