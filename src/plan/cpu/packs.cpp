#include "plan/cpu/packs.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "ir/interval.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

struct Pack {
  ir::Statement statement;
  /// How the stage addresses it.
  std::vector<ir::Subscript> subscripts;
};

Pack by_index(const ir::Statement& whole, const Use& use) {
  Pack pack;
  pack.statement.indices = whole.indices;
  pack.statement.body = use.read;
  pack.statement = with_indices(std::move(pack.statement), use.indices);
  for (const int index : ir::members(use.indices))
    pack.subscripts.push_back({ir::Affine::of(index)});
  return pack;
}

bool pads(const std::vector<ir::Subscript>& subscripts) {
  return std::ranges::count(subscripts, ir::Edge::Pad, &ir::Subscript::edge) > 0;
}

Pack by_axis(const Workload& work, const Use& use) {
  Pack pack;
  ir::Expr read = *use.read;
  for (std::size_t axis = 0; axis < use.sizes.size(); ++axis) {
    ir::Subscript& subscript = read.access.subscripts[axis];
    if (subscript.affine.terms.empty()) continue;
    const int index = static_cast<int>(pack.subscripts.size());
    const std::string name = "axis" + std::to_string(index);
    if (packs_bare(work, work.stage.tile, use, axis)) {
      pack.subscripts.push_back(std::exchange(subscript, {ir::Affine::of(index)}));
      pack.statement.indices.push_back({name, use.sizes[axis]});
      continue;
    }
    const auto [low, high] = bounds_in(work.stage.statement, subscript.affine);
    pack.subscripts.push_back({{subscript.affine.terms, subscript.affine.constant - low}});
    pack.statement.indices.push_back({name, high - low + 1});
    subscript.affine = {{{index, 1}}, low};
  }
  if (!pads(read.access.subscripts)) read.operands.clear();
  pack.statement.body = std::make_shared<const ir::Expr>(std::move(read));
  return pack;
}

/// Whether this is a window along the tile's rows that is contiguous in the source. The tile takes
/// whole runs of it wherever its loop stands, so turning it would gain nothing.
bool is_run_of_rows(const Tile& tile, const Use& use, const ir::Affine& position) {
  return tile.row.copies > 1 && position.terms.size() > 1 &&
         position.coefficient(tile.row.index) != 0 &&
         std::abs(use.strides[tile.row.index]) ==
             std::abs(static_cast<double>(position.coefficient(tile.row.index)));
}

/// The lanes' axis goes innermost, then the reduced ones in the order of their loops.
std::vector<int> order_axes(const Stage& stage, const Use& use,
                            const std::vector<ir::Subscript>& subscripts) {
  const auto in_window = [&](const ir::Subscript& subscript) {
    return subscript.affine.terms.size() > 1 &&
           subscript.affine.coefficient(stage.tile.inner.index) != 0;
  };
  const bool loops_in_window = std::ranges::any_of(subscripts, in_window);
  const auto depth = [&](int axis) {
    const ir::Affine& affine = subscripts[axis].affine;
    if (affine.coefficient(stage.tile.vector_index()) != 0) return ir::kMostIndices + 1;
    if (loops_in_window && is_run_of_rows(stage.tile, use, affine)) return ir::kMostIndices;
    int deepest = -1;
    for (int n = 0; n < std::ssize(stage.reduced); ++n) {
      if (affine.coefficient(stage.reduced[n]) != 0) deepest = n;
    }
    return deepest;
  };
  std::vector<int> axes = ir::members(ir::only(static_cast<int>(subscripts.size())) - 1);
  std::ranges::stable_sort(axes, {}, depth);
  return axes;
}

/// Padding need not fit the type of the tensor that it pads, though 0 does.
DType type_of_pack(const ir::Expr& read) {
  if (read.operands.empty()) return read.dtype;
  return is_constant(read.operands[0], 0) ? read.dtype : read.type;
}

/// Whether a panel would take only a part of each line, since the tile is one position wide along
/// the index that runs through it.
bool splits_lines(const Stage& stage, const Use& use, ir::IndexSet kept) {
  const auto is_close = [&](int index) { return is_shuffled(use.strides[index]); };
  return std::ranges::none_of(ir::members(use.indices),
                              [&](int index) {
                                return is_close(index) &&
                                       (!ir::contains(kept, index) || stage.tile.span(index) > 1);
                              }) &&
         std::ranges::any_of(ir::members(kept), is_close);
}

/// Whether stores take most of the time, and panels would write long rows a little at a time.
bool is_bound_by_stores(const Workload& work, const Target& machine) {
  constexpr double kFewTerms = 16;
  constexpr double kLongRow = 1024;
  const Tile& tile = work.stage.tile;
  const Use& target = work.target;
  return work.reduced != 0 && !tile.lanes_reduce && tile.column.index >= 0 && tile.row.copies > 1 &&
         !target.is_held && target.tensor_bytes > 4 * static_cast<double>(machine.l2_bytes) &&
         count_points(work.stage.statement, work.reduced) <= kFewTerms &&
         target.strides[tile.column.index] == 1 &&
         count_points(work.stage.statement, ir::only(tile.column.index)) * target.element_bytes >=
             kLongRow;
}

}  // namespace

std::vector<Stage> make_packs(std::vector<ir::TensorInfo>& tensors, Stage& stage,
                              const Workload& work, const std::vector<Packing>& packing,
                              const Target& target) {
  const ir::IndexSet kept = kept_indices(stage.statement);
  std::vector<Stage> stages;
  std::unordered_map<ir::ExprPtr, ir::ExprPtr> replacements;
  for (std::size_t n = 0; n < work.reads.size(); ++n) {
    if (packing[n] == Packing::None) continue;
    const Use& use = work.reads[n];
    const bool is_by_index = packing[n] != Packing::ByAxis;
    Pack pack = is_by_index ? by_index(stage.statement, use) : by_axis(work, use);

    Dims shape;
    for (const ir::Index& index : pack.statement.indices) {
      pack.statement.target.subscripts.push_back({ir::Affine::of(static_cast<int>(shape.size()))});
      shape.push_back(index.extent);
    }
    const DType dtype = type_of_pack(*use.read);
    const int tensor =
        add_tensor(tensors, tensors[use.access.tensor].name + ".packed", dtype, shape);
    pack.statement.target.tensor = tensor;

    Stage& filler = stages.emplace_back(Stage{std::move(pack.statement), true});
    filler.axis_order = order_axes(stage, use, pack.subscripts);
    const ir::IndexSet own = use.indices & kept;
    const bool is_panel = work.reduced != 0 && is_by_index &&
                          (packing[n] == Packing::Prepared || !splits_lines(stage, use, own)) &&
                          !is_bound_by_stores(work, target) &&
                          ir::contains(own, stage.tile.vector_index()) &&
                          (stage.panel == 0 || stage.panel == own);
    filler.level = is_panel ? Level::Panel : Level::Slice;
    filler.is_prepared = is_panel && packing[n] == Packing::Prepared;
    if (is_panel) stage.panel = own;
    const ir::ExprPtr padding = pads(pack.subscripts) ? use.read->operands[0] : nullptr;
    replacements[use.read] = ir::read({tensor, std::move(pack.subscripts)}, dtype, padding);
  }
  if (stages.empty()) return stages;
  stage.statement = rewrite(stage.statement, [&](const auto& original, const ir::ExprPtr& node) {
    const auto found = replacements.find(original);
    return found != replacements.end() ? found->second : node;
  });
  return stages;
}

}  // namespace ricci::plan
