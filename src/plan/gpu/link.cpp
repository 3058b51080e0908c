#include "plan/gpu/link.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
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

std::vector<Reach> held_reach(const Nest& nest, const Cluster& cluster) {
  std::vector<Reach> reach = cluster.reach;
  const ir::Access& access = cluster.access();
  for (std::size_t axis = 0; axis < reach.size(); ++axis) {
    if (!is_followed(access.subscripts[axis]))
      reach[axis] = whole(nest.tensors[access.tensor].layout.shape[axis]);
  }
  return reach;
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

/// What all the readers need, over the indices of the root. Where they move differently along an
/// axis of a `copy`, it is all of that axis, rounded up so that few kernels serve all lengths.
std::optional<std::vector<Reach>> hull_of(const Nest& nest, const std::vector<Reader>& readers,
                                          bool is_copy) {
  std::vector<Reach> hull;
  for (const auto& [stage, cluster] : readers) {
    const std::vector<Reach> needed = from_root(nest, stage, held_reach(nest, cluster));
    if (hull.empty()) hull = needed;
    for (std::size_t axis = 0; axis < hull.size(); ++axis) {
      if (hull[axis].terms != needed[axis].terms && !is_copy) return {};
      if (is_copy && (hull[axis].terms != needed[axis].terms || needed[axis].terms.empty())) {
        const std::int64_t size = nest.tensors[cluster.access().tensor].layout.shape[axis];
        const auto power =
            static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
        hull[axis] = whole(size <= kLargestConstant ? size : round_up(size, power / 4));
        continue;
      }
      hull[axis].low = std::min(hull[axis].low, needed[axis].low);
      hull[axis].high = std::max(hull[axis].high, needed[axis].high);
    }
  }
  return hull;
}

/// What all the readers need, if one small box moves with the root's and serves much of it.
std::optional<std::vector<Reach>> row_reach(const Nest& nest, const std::vector<Reader>& readers,
                                            bool is_copy) {
  const double most_fixed = is_copy ? 1 << 16 : 256;
  std::optional<std::vector<Reach>> hull = hull_of(nest, readers, is_copy);
  if (!hull) return {};
  double fixed = 1;
  for (const Reach& reach : *hull) fixed *= static_cast<double>(reach.high - reach.low + 1);
  const ir::Statement& root = nest.stages[0].statement;
  const ir::IndexSet moving = indices_of(*hull);
  const bool is_shared = moving != all_indices(root) || readers.size() > 1;
  if (fixed > most_fixed || (moving & reduced_indices(root)) != 0 || !is_shared) return {};
  return hull;
}

void add_tiles(Nest& nest, ir::Statement statement, const std::vector<Reader>& readers) {
  const ir::TensorInfo original = nest.tensors[statement.target.tensor];
  std::map<int, Redirections> changes;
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

/// The first `copies` statements must become Rows.
std::optional<Nest> link_after_copies(std::vector<ir::TensorInfo> tensors,
                                      const std::vector<ir::Statement>& statements, int copies) {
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
        if (!sparse_ranges(reader).empty()) return {};
        readers.push_back({stage, std::move(cluster)});
      }
    }
    if (readers.empty()) continue;
    const bool is_copy = statements.rend() - held <= copies;
    if (const auto row = row_reach(nest, readers, is_copy)) {
      add_stage(nest, merged(*held), Role::Row, 0, *row);
    } else if (is_copy) {
      return {};
    } else {
      add_tiles(nest, merged(*held), readers);
    }
    if (nest.stages.size() > kMostStages) return {};
  }
  return nest;
}

/// Those that the largest statements read once for each of their points, two of them at least.
std::vector<int> tensors_read_again(const std::vector<ir::TensorInfo>& tensors,
                                    const std::vector<ir::Statement>& statements) {
  std::map<int, int> readers;
  std::set<int> unfit;
  for (const ir::Statement& statement : statements) {
    unfit.insert(statement.target.tensor);
    for (const Cluster& cluster : clusters_of(tensors, statement)) {
      const ir::Access& access = cluster.access();
      const ir::TensorInfo& tensor = tensors[access.tensor];
      ir::Statement reader = statement;
      reader.target = access;
      ++readers[access.tensor];
      if (!makes_whole_target(reader, tensor) || ir::indices_of(access) != all_indices(statement) ||
          may_alias(tensor, tensors[statements.back().target.tensor])) {
        unfit.insert(access.tensor);
      }
    }
  }
  std::vector<int> found;
  for (const auto& [tensor, count] : readers) {
    if (count > 1 && !unfit.contains(tensor)) found.push_back(tensor);
  }
  return found;
}

}  // namespace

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

bool store_row(Nest& nest, int tensor) {
  const int holder = nest.holder_of(tensor);
  const ir::Statement& root = nest.stages[0].statement;
  if (holder < 0 || nest.stages[holder].role != Role::Row ||
      count_points(root, all_indices(root)) == 0)
    return false;
  Stage& row = nest.stages[holder];
  ir::IndexSet followed = 0;
  for (const int index : ir::members(kept_indices(row.statement))) {
    const auto& [terms, low, high] = row.reach[index];
    const std::int64_t extent = row.statement.indices[index].extent;
    if (terms.empty() && low == 0 && high + 1 >= extent) continue;
    if (terms.size() != 1 || terms[0].coefficient != 1 || low != 0 || high != 0 ||
        root.indices[terms[0].index].extent != extent || ir::contains(followed, terms[0].index))
      return false;
    followed |= ir::only(terms[0].index);
  }
  return row.is_stored = true;
}

ir::Statement redirect(const ir::Statement& statement, const Redirections& to) {
  return rewrite(statement, [&](const ir::ExprPtr& original, const ir::ExprPtr& node) {
    const auto found = to.find(original.get());
    return found == to.end() ? node : found->second(*node);
  });
}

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
  return link_after_copies(std::move(tensors), statements, 0);
}

std::optional<Nest> link_holding_rows(std::vector<ir::TensorInfo> tensors,
                                      std::vector<ir::Statement> statements) {
  const std::vector<int> sources = tensors_read_again(tensors, statements);
  if (sources.empty()) return {};
  for (const int source : sources) {
    const ir::TensorInfo stored = tensors[source];
    const int held = add_tensor(tensors, stored.name + ".rows", stored.dtype, stored.layout.shape);
    tensors[held].buffer = -1;
    for (ir::Statement& statement : statements) {
      statement = rewrite(statement, [&](const ir::ExprPtr&, const ir::ExprPtr& node) {
        return node->access.tensor == source
                   ? ir::read({held, node->access.subscripts}, stored.dtype)
                   : node;
      });
    }
    ir::Statement copy = over_whole(tensors, held);
    copy.body = ir::read({source, copy.target.subscripts}, stored.dtype);
    statements.insert(statements.begin(), std::move(copy));
  }
  return link_after_copies(std::move(tensors), statements, static_cast<int>(sources.size()));
}

}  // namespace ricci::plan::gpu
