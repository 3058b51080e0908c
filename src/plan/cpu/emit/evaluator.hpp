// The expressions of a stage, at the points of one tile. Nothing is computed or loaded twice.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "plan/codegen/nodes.hpp"
#include "plan/cpu/emit/branches.hpp"
#include "plan/cpu/emit/frame.hpp"
#include "plan/cpu/emit/memory.hpp"

namespace ricci::plan {

/// A stage, with what is known of each node of its statement.
struct StageFacts {
  StageFacts(Frame& frame, const Stage& stage);

  /// Whether the reducing loops never take `position` off an axis of `size`.
  bool keeps_inside(const ir::Affine& position, std::int64_t size) const;

  Frame& frame;
  const Stage& stage;
  Widths widths;
  IndicesByNode indices;
  Branches branches;
  Nodes hasty;
  /// The constraints by which the reducing loops are narrowed, and those among them that may still
  /// fail at some point of a tile.
  std::vector<ir::Affine> constraints;
  std::vector<ir::Affine> inexact;
  /// The ranges whose loops lie inside those of their owners, and so follow their bounds.
  std::vector<RaggedRange> ragged;
  /// The rest of a reduction's filter.
  std::vector<ir::ExprPtr> conditions;
  /// See `guard_of`.
  ir::ExprPtr guard;
  std::vector<ir::Affine> guard_constraints;
  std::vector<ir::ExprPtr> guard_conditions;
  /// A map's comparisons that fail only in a thin border, and so hold in its interior tiles.
  Nodes border_tests;
  std::vector<ir::Affine> border_constraints;
};

/// Which copy of a tile's column, row and inner index.
struct Point {
  int column = 0;
  int row = 0;
  int inner = 0;
  /// The positions of the choices as the digits of one number, the first choice's lowest.
  int choice = 0;
  auto operator<=>(const Point&) const = default;
};

/// Where a tile stands.
struct Site {
  /// By index, at point 0. An index whose loop has not begun has none.
  std::vector<Value> positions;
  /// The lanes that lie inside the range of the vector index; absent for all.
  Value mask = {};
  /// Whether every affine subscript with an edge is known to lie inside its axis.
  bool is_interior = false;
  /// Whether all the tile's rows exist, so that loading them together is safe.
  bool has_all_rows = true;
  /// The stage's, in the first try of its sum.
  const Nodes* hasty = nullptr;
};

/// A sum or a difference that is written as a multiply-add, with a 1 that is no constant.
struct MultipliedSum {
  const ir::Expr* node = nullptr;
  Value one = {};
};

/// The values belong to the block of code in which it is used, so a loop's body needs its own.
class Evaluator {
 public:
  /// Values that `outer` has are taken from it.
  Evaluator(const StageFacts& facts, Site site, const Evaluator* outer = nullptr);

  const Site& site() const { return site_; }

  /// It has one lane unless it depends on the vector index.
  Value at(const ir::ExprPtr& expr, Point point);
  /// Takes a Bool to be false at every point.
  void rule_out(const ir::ExprPtr& condition) { ruled_out_ = condition.get(); }
  void multiply(MultipliedSum sum) { multiplied_ = sum; }
  /// A finaliser, with `reduced` for `_`.
  Value finalise(const ir::ExprPtr& finaliser, Point point, Value reduced);
  /// The same for 2, 4, 8, ... points of a tile whose lanes reduce, with one in each lane.
  Value finalise_together(const ir::ExprPtr& finaliser, std::span<const Point> points,
                          Value reduced);
  /// The position of an index in each lane.
  Value index_at(int index, Point point, loop::Element type);
  Address address(const ir::Access& access, Point point);

 private:
  using Key = std::pair<const ir::Expr*, Point>;

  std::int64_t shift_of(int index, Point point) const;
  Value compute(const ir::Expr& node, Point point);
  Value branch(const ir::Expr& choice, Point point);
  Value read(const ir::Expr& node, Point point);
  Value fetch(const ir::Access& access, const Address& address, Point point);
  std::optional<int> field_of(const ir::Access& access, const Address& address) const;
  void add_axis(Address& address, const ir::Access& access, int axis, Point point);

  const StageFacts& facts_;
  loop::Builder& builder_;
  const Tile& tile_;
  Site site_;
  const Evaluator* outer_;
  Value reduced_;
  const ir::Expr* ruled_out_;
  MultipliedSum multiplied_;
  std::map<Key, Value> values_;
  std::map<std::array<int, 8>, std::vector<Value>> loads_;
};

/// Whether every affine subscript with an edge stays inside its axis throughout the box, in the
/// body, the filter and the target, and the filter's constraints hold too. Absent if there is no
/// such subscript.
Value is_interior(const StageFacts& facts, const Box& box);

}  // namespace ricci::plan
