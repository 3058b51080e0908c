// Scatters for a GPU, whose threads cannot take turns at an element: each element finds its own
// points instead. That needs no atomics, and gives the same bits every time.
//
// A cell is one setting of the target's subscripts, leaving out the axes that simply have an index
// of their own, as d in E[id[n], d]. Where cells are few, each tests all the points. Otherwise the
// points are sorted by cell, and each reduces its stretch of them.
#pragma once

#include <string>
#include <vector>

#include "ir/rewrite/walk.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// It serves any scatters that have the same indices and target subscripts, with one sort.
class Collisions {
 public:
  Collisions(ir::Program& program, const ir::Statement& scatter, const Target& target);

  /// Appends statements that define the scatter's target. The reducer is one from Sum to Any.
  void gather(const ir::Statement& scatter);

  /// Appends statements that touch only the elements with a point. The scatter is a Sum, with no
  /// filter and no finaliser, into a tensor that exists.
  void update(const ir::Statement& scatter);

 private:
  struct Stretch {
    ir::ExprPtr begin;
    ir::ExprPtr end;
  };

  void add_cells(const ir::Statement& scatter);
  bool are_cells_few(double carried) const;
  ir::Statement add_vector(const char* role, std::int64_t length);
  void sort();
  void add_keys();
  void add_starts();
  ir::Statement over_carried(const ir::Statement& scatter, const char* role, ir::Index slots);
  ir::ExprPtr key_at(const ir::ExprPtr& rank) const;
  ir::ExprPtr first_of(const ir::ExprPtr& cell) const;
  ir::ExprPtr term_at(const ir::Statement& scatter, const ir::ExprPtr& rank) const;
  void reduce_stretch(const ir::Statement& scatter, ir::Statement total, const Stretch& stretch);
  int add_block_totals(const ir::Statement& scatter, int shift);

  ir::Program& program_;
  const Target& target_;
  std::string name_;
  ir::IndexSet carried_ = 0;
  /// The other indices number the points, and the other axes the cells. By axis; 0 if carried.
  ir::Affine point_;
  Dims cell_strides_;
  std::int64_t points_ = 1;
  std::int64_t cells_ = 1;
  /// Tensors: the cell of each point, or `cells_` if it has none; the points in order of their
  /// cells; their keys, which have a cell above the `point_bits_` of a point; and where each cell's
  /// points start.
  int cell_of_ = -1;
  int order_ = -1;
  int keys_ = -1;
  int starts_ = -1;
  int point_bits_ = 0;
};

}  // namespace ricci::plan
