// The running maximum of each row of a tile, and the weights that follow from it.
#pragma once

#include <map>
#include <vector>

#include "plan/gpu/emit/matrix_terms.hpp"

namespace ricci::plan::gpu {

class RunningRows {
 public:
  /// For the root.
  RunningRows(const StageFacts& facts, const Tile& tile);

  /// Computes the chunk's scores, and scales its sums and `totals` to the new maxima. Unless a
  /// matrix instruction takes the weights, it also leaves them in shared memory.
  Weights advance(const Chunk& chunk, const Registers& totals);
  /// Lets the root's finaliser read each row's numbers, and stores the rows' own results.
  void finish();

 private:
  struct Row {
    /// Variables. The maximum is that of the row, and the other two those of the thread's keys.
    Value peak;
    Value mass;
    Value seen;
  };

  Point row_of(Point point) const;
  std::vector<Value> scores_of(const Tile& tile) const;
  void drop_hidden(const Chunk& chunk, const Tile& tile, std::vector<Value>& values,
                   double filling) const;
  std::vector<Value> across_row(ir::Reducer reducer, const std::vector<Value>& own) const;
  Value exponential(Value x) const;
  void share_weights(const Tile& tile, const std::vector<Value>& weights) const;

  const StageFacts& facts_;
  const Tile& tile_;
  Frame& frame_;
  loop::Builder& builder_;
  const RunningMaximum& running_;
  StageFacts scores_;
  StageFacts weighting_;
  loop::Type type_;
  std::map<Point, Row> rows_;
};

}  // namespace ricci::plan::gpu
