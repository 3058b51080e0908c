// The first runs on a GPU: a bitonic network in shared memory. It compares keys and then positions,
// which makes it stable. A group takes several runs where they are short.
#include <algorithm>
#include <bit>
#include <limits>

#include "plan/gpu/group_rows.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

class Network {
 public:
  Network(const Draft& draft, Writer& writer, const Sorting& sorting, const Runs& runs)
      : writer_(writer),
        builder_(writer.builder()),
        sorting_(sorting),
        runs_(runs),
        threads_(draft.group_threads()),
        slots_(std::max(static_cast<int>(runs.span), 2 * threads_)),
        key_{stored_element(sorting.key)},
        position_{stored_element(sorting.position)},
        keys_(builder_.shared_array(key_.element, slots_)),
        positions_(builder_.shared_array(position_.element, slots_)),
        levels_(writer.size(std::countr_zero(static_cast<std::uint64_t>(runs.span)))) {}

  void write() {
    for_each_slot([&](Value slot, const Run& run, Value place, Value has_run) {
      fill(slot, run, place, has_run);
    });
    builder_.barrier();
    const Value zero = writer_.constant(0);
    writer_.repeat(zero, levels_, 1, [&](Value level) {
      writer_.repeat(zero, level + 1, 1, [&](Value round) {
        compare_all(1 << (level - round), equal(round, 0));
        builder_.barrier();
      });
    });
    for_each_slot([&](Value slot, const Run& run, Value place, Value has_run) {
      const Value is_kept = has_run & (place < length_of(writer_, sorting_, runs_, run.number));
      const Value key = builder_.load(keys_, key_, slot);
      RunOutput(writer_, sorting_, runs_, run)
          .store(place, key, builder_.load(positions_, position_, slot), is_kept);
    });
  }

 private:
  /// Shares `count` things among the threads.
  void share(int count, const std::function<void(Value)>& body) {
    writer_.repeat(writer_.constant(0), writer_.constant(count), threads_,
                   [&](Value first) { body(first + writer_.thread()); });
  }

  /// `body` gets the slot, its run, its place in that, and whether there is such a run.
  void for_each_slot(const std::function<void(Value, const Run&, Value, Value)>& body) {
    const std::int64_t all = sorting_.rows.count() * runs_.count;
    const std::int64_t per_group = slots_ / runs_.span;
    const Value first = writer_.task_among(divide_up(all, per_group)) * writer_.size(per_group);
    share(slots_, [&](Value slot) {
      Value item = first + (slot >> levels_);
      const Value has_run = item < writer_.size(all);
      const Value number = writer_.split_off(item, runs_.count);
      body(slot, {item, number}, slot & ((1 << levels_) - 1), has_run);
    });
  }

  /// A slot past the end of its row has the greatest key and a later position, and so stays last.
  void fill(Value slot, const Run& run, Value place, Value has_run) {
    const Value position = (run.number << levels_) + place;
    const Value exists = has_run & (position < writer_.size(sorting_.rows.length));
    const Row row = writer_.find_row(sorting_.rows.shape, run.row);
    const Value key = load_keys(writer_, sorting_, row, position, 1, exists);
    const auto greatest = std::numeric_limits<std::int64_t>::max() >> (64 - bits_of(key_.element));
    builder_.store(keys_, slot, select(exists, key, greatest));
    builder_.store(positions_, slot, convert(position, position_.element));
  }

  /// Orders pairs within blocks of twice `distance`. The first round of a level pairs each slot
  /// with its mirror image, so that every block ascends.
  void compare_all(Value distance, Value mirrors) {
    share(slots_ / 2, [&](Value pair) {
      const Value low = pair + (pair & -distance);
      const Value high = low ^ select(mirrors, 2 * distance - 1, distance);
      const Value low_key = builder_.load(keys_, key_, low);
      const Value high_key = builder_.load(keys_, key_, high);
      const Value low_position = builder_.load(positions_, position_, low);
      const Value high_position = builder_.load(positions_, position_, high);
      const Value swaps =
          (high_key < low_key) | (equal(high_key, low_key) & (high_position < low_position));
      builder_.branch(swaps, [&] {
        builder_.store(keys_, low, high_key);
        builder_.store(keys_, high, low_key);
        builder_.store(positions_, low, high_position);
        builder_.store(positions_, high, low_position);
      });
    });
  }

  Writer& writer_;
  loop::Builder& builder_;
  const Sorting& sorting_;
  const Runs& runs_;
  int threads_;
  int slots_;
  loop::Type key_;
  loop::Type position_;
  /// Shared arrays.
  int keys_;
  int positions_;
  /// The logarithm of the span.
  Value levels_;
};

}  // namespace

std::int64_t span_on_gpu(const Draft& draft, const Sorting& sorting) {
  const GroupLimits& group = draft.target.group;
  const int slot_bytes = size_of(sorting.key) + size_of(sorting.position);
  std::int64_t span = std::int64_t{draft.group_threads()} * (draft.target.is_tiny ? 4 : 8);
  while (span * slot_bytes > group.memory_bytes) span /= 2;
  return std::min(span, ceil_to_power_of_two(sorting.rows.length));
}

void write_runs_for_gpu(const Draft& draft, Writer& writer, const Sorting& sorting,
                        const Runs& runs) {
  Network(draft, writer, sorting, runs).write();
}

void write_merge_for_gpu(const Draft& /*draft*/, Writer& writer, const Sorting& sorting,
                         const Runs& from, const Runs& to) {
  constexpr std::int64_t kPerThread = 8;
  loop::Builder& builder = writer.builder();
  const auto precedes = [&](Value a, Value b) {
    const Value key = writer.load({from.keys, a});
    return key <= writer.load({from.keys, b});
  };
  for_each_merged_piece(
      writer, sorting, {from, to}, kPerThread, precedes, [&](const MergedPiece& piece) {
        const RunOutput output(writer, sorting, to, piece.run);
        const Value next_a = builder.variable(piece.a.start + piece.taken);
        const Value next_b = builder.variable(piece.b.start + piece.first - piece.taken);
        writer.repeat(piece.first, piece.end, 1, [&](Value place) {
          const Value at_a = builder.get(next_a);
          const Value at_b = builder.get(next_b);
          const Value has_a = at_a < piece.a.start + piece.a.length;
          const Value has_b = at_b < piece.b.start + piece.b.length;
          const Value key_a = writer.load({from.keys, at_a}, has_a);
          const Value key_b = writer.load({from.keys, at_b}, has_b);
          const Value takes_a = ~has_b | (has_a & (key_a <= key_b));
          output.store(place, select(takes_a, key_a, key_b),
                       writer.load({from.positions, select(takes_a, at_a, at_b)}));
          builder.set(next_a, select(takes_a, at_a + 1, at_a));
          builder.set(next_b, select(takes_a, at_b, at_b + 1));
        });
      });
}

std::vector<DType> words_on_gpu(const Sorting& sorting) { return {sorting.key, sorting.position}; }

}  // namespace ricci::plan::rows
