// The expressions of a stage, at the points of one thread. Nothing is computed or loaded twice.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "plan/codegen/nodes.hpp"
#include "plan/gpu/emit/group_frame.hpp"

namespace ricci::plan::gpu {

/// A stage, with what is known of each node of its statement.
struct StageFacts {
  StageFacts(Frame& frame, int number);
  /// For another statement over the stage's indices.
  StageFacts(Frame& frame, int number, const ir::Statement& statement);

  Frame& frame;
  int number;
  const Stage& stage;
  ir::IndexSet kept;
  Widths widths;
  IndicesByNode indices;
  Nodes hasty;
};

/// Where a thread stands, by index. A position is the sum of the two, and of a point.
struct Site {
  /// The start of the tile or chunk, which the whole group shares.
  std::vector<Value> origins;
  std::vector<Value> offsets;
  /// The indices along which points may lie past the end. Those load nothing and store nothing.
  ir::IndexSet hanging = 0;
  /// Nor does any point where this is false. It may be absent.
  Value mask = {};
  /// The stage's, in the first try of its sum.
  const Nodes* hasty = nullptr;
};

/// The values belong to the block of code in which it is used, so a loop's body needs its own.
class Evaluator {
 public:
  /// Values that `outer` has are taken from it.
  Evaluator(const StageFacts& facts, Site site, const Evaluator* outer = nullptr);

  Value at(const ir::ExprPtr& expr, const Point& point);
  /// A finaliser, with `reduced` for `_`.
  Value finalise(const ir::ExprPtr& finaliser, const Point& point, Value reduced);
  Value position(int index, const Point& point) const;
  /// Absent if it surely is.
  Value in_range(ir::IndexSet indices, const Point& point) const;

  /// Into a stored tensor, and only where `mask` holds, if there is one.
  void store(const ir::Access& access, const Point& point, Value value, Value mask = {});

  struct Address {
    int buffer = 0;
    Value offset = {};
    /// Whether the padded subscripts lie inside their axes, and whether there is anything to load.
    /// Either may be absent, for true.
    Value inside = {};
    Value exists = {};
  };

  Address address(const ir::Access& access, const Point& point);

 private:
  Value compute(const ir::Expr& node, const Point& point);
  Value read(const ir::Expr& node, const Point& point);
  /// The position of a subscript as two parts, of which all the points share the first.
  std::array<Value, 2> on_axis(const ir::Access& access, int axis, int unit, const Point& point,
                               Address& address);
  Address stored_address(const ir::Access& access, const Point& point);
  Address held_address(const ir::Access& access, int holder, const Point& point);
  Value in_own_child(const ir::Affine& position, const Reach& reach, const Point& point) const;

  const StageFacts& facts_;
  Frame& frame_;
  Site site_;
  const Evaluator* outer_;
  Value reduced_;
  std::map<std::pair<const ir::Expr*, Point>, Value> values_;
  std::map<std::array<int, 3>, Value> loads_;
};

}  // namespace ricci::plan::gpu
