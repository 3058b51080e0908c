// Merges pairs of runs. The merged run is cut into equal pieces. A binary search finds where a
// piece starts in the two runs, so that each piece is merged on its own, however long the runs are.
#include <algorithm>
#include <cmath>

#include "plan/codegen/rows/sort.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

struct Source {
  Value start;
  Value length;
};

/// How many of the first `count` merged elements come from `a`, which wins ties.
Value count_from_first(Writer& writer, const Runs& runs, const Source& a, const Source& b,
                       Value count) {
  loop::Builder& builder = writer.builder();
  const Value lows = builder.variable(max(count - b.length, 0));
  const Value highs = builder.variable(min(count, a.length));
  const Value rounds = writer.size(std::ilogb(static_cast<double>(runs.kept)) + 1);
  writer.repeat(writer.constant(0), rounds, 1, [&](Value) {
    const Value low = builder.get(lows);
    const Value high = builder.get(highs);
    builder.branch(low < high, [&] {
      const Value middle = (low + high) >> 1;
      const Value key = writer.load({runs.keys, a.start + middle});
      const Value is_taken = key <= writer.load({runs.keys, b.start + count - 1 - middle});
      builder.set(lows, select(is_taken, middle + 1, low));
      builder.set(highs, select(is_taken, high, middle));
    });
  });
  return builder.get(lows);
}

}  // namespace

void write_merge(const Draft& draft, Writer& writer, const Sorting& sorting, const Runs& from,
                 const Runs& to) {
  constexpr std::int64_t kPerThread = 8;
  const bool is_gpu = draft.target.is_gpu();
  const std::int64_t piece = std::min(is_gpu ? kPerThread : draft.target.l1_bytes / 4, to.kept);
  const std::int64_t pieces = divide_up(to.kept, piece);
  loop::Builder& builder = writer.builder();
  writer.for_each_item(sorting.rows.count() * to.count * pieces, piece, [&](Value item) {
    const Value first = writer.split_off(item, pieces) * writer.size(piece);
    const Value number = writer.split_off(item, to.count);
    const auto source = [&](Value run) {
      return Source{start_of(writer, from, {item, run}), length_of(writer, sorting, from, run)};
    };
    const Source a = source(2 * number);
    const Source b = source(2 * number + 1);
    const Value end = min(first + writer.size(piece), length_of(writer, sorting, to, number));
    const RunOutput output(writer, sorting, to, {item, number});

    const Value taken = count_from_first(writer, from, a, b, min(first, end));
    const Value next_a = builder.variable(a.start + taken);
    const Value next_b = builder.variable(b.start + first - taken);
    const Value end_a = a.start + a.length;
    const Value end_b = b.start + b.length;
    writer.repeat(first, end, 1, [&](Value place) {
      const Value at_a = builder.get(next_a);
      const Value at_b = builder.get(next_b);
      const Value has_a = at_a < end_a;
      const Value has_b = at_b < end_b;
      // A mask is a branch on the CPU, which reads the element after a spent run instead.
      const Value key_a = writer.load({from.keys, at_a}, is_gpu ? has_a : Value{});
      const Value key_b = writer.load({from.keys, at_b}, is_gpu ? has_b : Value{});
      const Value takes_a = ~has_b | (has_a & (key_a <= key_b));
      // Arithmetic, since a compiler may turn a select into a branch that cannot be predicted.
      const Value step = convert(takes_a, draft.index);
      const Value at = at_b + ((at_a - at_b) & -step);
      output.store(place, writer.load({from.keys, at}), writer.load({from.positions, at}));
      builder.set(next_a, at_a + step);
      builder.set(next_b, at_b + 1 - step);
    });
  });
}

}  // namespace ricci::plan::rows
