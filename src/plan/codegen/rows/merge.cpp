// Merges pairs of runs. The merged run is cut into equal pieces. A binary search finds where a
// piece starts in the two runs, so that each piece is merged on its own, however long the runs are.
#include <algorithm>
#include <cmath>

#include "plan/codegen/rows/sort.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {

void for_each_merged_piece(Writer& writer, const Sorting& sorting, Merge merge,
                           std::int64_t longest, const std::function<Value(Value, Value)>& precedes,
                           const std::function<void(const MergedPiece&)>& body) {
  const Runs& from = merge.from;
  const Runs& to = merge.to;
  const std::int64_t length = std::min(longest, to.kept);
  const std::int64_t pieces = divide_up(to.kept, length);
  loop::Builder& builder = writer.builder();
  writer.for_each_item(sorting.rows.count() * to.count * pieces, length, [&](Value item) {
    const Value first = writer.split_off(item, pieces) * writer.size(length);
    const Value number = writer.split_off(item, to.count);
    const auto source = [&](Value run) {
      // A run past the last is empty, and must still start in the tensor.
      const Value start = start_of(writer, from, {item, min(run, writer.size(from.count - 1))});
      return Source{start, length_of(writer, sorting, from, run)};
    };
    const Source a = source(2 * number);
    const Source b = source(2 * number + 1);
    const Value end = min(first + writer.size(length), length_of(writer, sorting, to, number));

    const Value count = min(first, end);
    const Value lows = builder.variable(max(count - b.length, 0));
    const Value highs = builder.variable(min(count, a.length));
    const Value rounds = writer.size(std::ilogb(static_cast<double>(from.kept)) + 1);
    writer.repeat(writer.constant(0), rounds, 1, [&](Value) {
      const Value low = builder.get(lows);
      const Value high = builder.get(highs);
      builder.branch(low < high, [&] {
        const Value middle = (low + high) >> 1;
        const Value is_taken = precedes(a.start + middle, b.start + count - 1 - middle);
        builder.set(lows, select(is_taken, middle + 1, low));
        builder.set(highs, select(is_taken, high, middle));
      });
    });
    body({a, b, first, end, builder.get(lows), {item, number}});
  });
}

}  // namespace ricci::plan::rows
