#include "plan/cpu/link_stages.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <utility>

namespace ricci::plan {
namespace {

struct Reader {
  int stage = -1;
  ir::ExprPtr read;
};

int common_ancestor(const Nest& nest, int a, int b) {
  while (a != b) (a < b ? a : b) = nest.stages[std::min(a, b)].parent;
  return a;
}

/// What the readers need of one axis, over the indices of `parent`.
Reach reach_of_axis(const Nest& nest, const std::vector<Reader>& readers, int axis, int parent) {
  const Reach all = whole(nest.tensors[readers[0].read->access.tensor].layout.shape[axis]);
  std::optional<Reach> hull;
  for (const auto& [stage, read] : readers) {
    const auto& [affine, general, edge] = read->access.subscripts[axis];
    if (general || edge != ir::Edge::None) return all;
    const Reach needed =
        compose({affine.terms, affine.constant, affine.constant}, reach_from(nest, stage, parent));
    if (!hull) hull = needed;
    if (hull->terms != needed.terms) return all;
    hull->low = std::min(hull->low, needed.low);
    hull->high = std::max(hull->high, needed.high);
  }
  return *hull;
}

void link(Nest& nest, int number, const std::vector<Reader>& readers) {
  Stage& stage = nest.stages[number];
  stage.parent = readers[0].stage;
  for (const Reader& reader : readers) {
    stage.parent = common_ancestor(nest, stage.parent, reader.stage);
  }
  if (nest.stages[stage.parent].is_pack) stage.parent = nest.stages[stage.parent].parent;
  if (stage.is_stored) stage.parent = nest.root();
  const Stage& parent = nest.stages[stage.parent];

  ir::IndexSet named = 0;
  const std::vector<ir::Subscript>& subscripts = stage.statement.target.subscripts;
  for (int axis = 0; axis < std::ssize(subscripts); ++axis) {
    if (subscripts[axis].affine.terms.empty()) continue;
    Reach& reach = stage.reach[subscripts[axis].affine.terms[0].index];
    reach = reach_of_axis(nest, readers, axis, stage.parent);
    named |= indices_of(ir::Affine{reach.terms});
  }
  if (!stage.is_pack) {
    const bool varies =
        !parent.statement.scatters() && (named & reduced_indices(parent.statement)) != 0;
    stage.level = varies ? Level::Slice : Level::Block;
  }
  stage.extents = box_of(nest, stage, parent.extents);
}

void find_ragged(Stage& stage) {
  stage.ragged = ragged_ranges(stage.statement);
  for (const RaggedRange& range : stage.ragged) {
    if (!range.is_sparse) continue;
    stage.sparse |= ir::only(range.index);
    stage.extents[range.index] = usual_length(stage.statement, range);
  }
}

}  // namespace

void link_stages(Nest& nest) {
  std::vector<std::vector<Reader>> readers(nest.stages.size());
  for (int number = nest.root(); number >= 0; --number) {
    Stage& stage = nest.stages[number];
    stage.reach.clear();
    stage.sparse = 0;
    stage.extents.clear();
    for (const ir::Index& index : stage.statement.indices) {
      stage.reach.push_back(whole(index.extent));
      stage.extents.push_back(index.extent);
    }
    if (stage.box) {
      stage.extents = *stage.box;
    } else if (!stage.partners.empty()) {
      stage.parent = nest.root();
      for (std::size_t n = 0; n < stage.partners.size(); ++n)
        stage.reach[n] = {{{stage.partners[n], 1}}};
    } else if (number != nest.root()) {
      link(nest, number, readers[number]);
    }
    find_ragged(stage);
    for (ir::ExprPtr& read : reads_of(stage.statement)) {
      const int maker = nest.maker_of(read->access.tensor);
      if (maker >= 0) readers[maker].push_back({number, std::move(read)});
    }
  }
}

std::optional<ir::IndexSet> indices_that_tasks_may_cut(const Nest& nest) {
  const ir::Statement& root = nest.stages.back().statement;
  ir::IndexSet allowed = kept_indices(root);
  for (const Stage& stage : nest.stages) {
    if (!stage.is_stored) continue;
    ir::IndexSet named = 0;
    for (const int index : ir::members(kept_indices(stage.statement))) {
      const auto& [terms, low, high] = stage.reach[index];
      const std::int64_t extent = stage.statement.indices[index].extent;
      if (terms.empty() && low == 0 && high == extent - 1) continue;
      if (terms.size() != 1 || terms[0].coefficient != 1 || low != 0 || high != 0 ||
          !ir::contains(kept_indices(root) & ~named, terms[0].index) ||
          root.indices[terms[0].index].extent != extent) {
        return std::nullopt;
      }
      named |= ir::only(terms[0].index);
    }
    allowed &= named;
  }
  return allowed;
}

bool holds_along_sparse_range(const Nest& nest) {
  return std::ranges::any_of(nest.stages, [&](const Stage& stage) {
    return stage.parent >= 0 && std::ranges::any_of(stage.reach, [&](const Reach& reach) {
             return (indices_of(ir::Affine{reach.terms}) & nest.stages[stage.parent].sparse) != 0;
           });
  });
}

double least_bytes_needed(const Nest& nest, int tensor) {
  std::vector<Reader> readers;
  for (int number = 0; number <= nest.root(); ++number) {
    for (ir::ExprPtr& read : reads_of(nest.stages[number].statement)) {
      if (read->access.tensor == tensor) readers.push_back({number, std::move(read)});
    }
  }
  if (readers.empty()) return 0;
  const Dims point(nest.stages.back().extents.size(), 1);
  double bytes = size_of(nest.tensors[tensor].dtype);
  for (int axis = 0; axis < nest.tensors[tensor].layout.rank(); ++axis)
    bytes *= static_cast<double>(extent_of(reach_of_axis(nest, readers, axis, nest.root()), point));
  return bytes;
}

bool is_under(const Nest& nest, int stage, int ancestor) {
  while (stage >= 0 && stage != ancestor) stage = nest.stages[stage].parent;
  return stage == ancestor;
}

std::vector<Reach> reach_from(const Nest& nest, int stage, int ancestor) {
  const Stage& own = nest.stages[stage];
  std::vector<Reach> reaches;
  if (stage == ancestor) {
    for (int index = 0; index < std::ssize(own.extents); ++index) reaches.push_back({{{index, 1}}});
    return reaches;
  }
  const std::vector<Reach> of_parent = reach_from(nest, own.parent, ancestor);
  for (const Reach& reach : own.reach) reaches.push_back(compose(reach, of_parent));
  return reaches;
}

Dims box_of(const Nest& nest, const Stage& child, Dims block) {
  const Stage& parent = nest.stages[child.parent];
  if (child.level == Level::Panel) {
    for (const int index : ir::members(parent.panel)) {
      block[index] = std::min(block[index], parent.tile.span(index));
    }
  }
  Dims box;
  for (const Reach& reach : child.reach) box.push_back(extent_of(reach, block));
  for (const int index : ir::members(child.sparse)) box[index] = child.extents[index];
  return box;
}

}  // namespace ricci::plan
