// A sort of values alone orders floats by their bits. Zeros differ in bits and yet tie, and so do
// NaNs. Where a row has several kinds of either, this puts them back in the order that they had.
#include <bit>
#include <limits>

#include "plan/codegen/rows/sort.hpp"
#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::rows {

void write_ties(Writer& writer, const Sorting& sorting) {
  loop::Builder& builder = writer.builder();
  const std::int64_t length = sorting.rows.length;
  const int rounds = std::bit_width(static_cast<std::uint64_t>(length));
  writer.for_each_item(sorting.rows.count(), 8 * rounds, [&](Value number) {
    const Row row = writer.find_row(sorting.rows.shape, number);
    const auto element = [&](const Operand& operand, Value position) {
      return Stretch{operand.tensor, writer.offset_of(operand, row, position)};
    };
    const auto sorted_at = [&](Value place) { return writer.load(element(sorting.target, place)); };
    const auto key = [&](Value x) {
      return sorting.descending ? ~key_of_float(x) : key_of_float(x);
    };
    const auto count_below = [&](Value bound) {
      const Value count = builder.variable(writer.constant(0));
      writer.repeat(writer.constant(0), writer.size(rounds), 1, [&](Value round) {
        const Value more =
            min(builder.get(count) + (1 << (writer.size(rounds - 1) - round)), writer.size(length));
        builder.set(count, select(key(sorted_at(more - 1)) < bound, more, builder.get(count)));
      });
      return builder.get(count);
    };

    const Value any = sorted_at(writer.constant(0));
    const Value last = sorted_at(writer.size(length - 1));
    // Most rows have no NaN, which is told without a search.
    const Value kinds = select(is_nan(any) | is_nan(last), writer.constant(2), 1);
    writer.repeat(writer.constant(0), kinds, 1, [&](Value kind) {
      const Value tie = key(select(equal(kind, 0), like(any, 0), scalar::kNan));
      const Value begin = count_below(tie);
      const Value second = sorted_at(min(begin + 1, writer.size(length - 1)));
      builder.branch(equal(key(second), tie), [&] {
        const Value is_mixed = not_equal(scalar::to_bits(sorted_at(begin)),
                                         scalar::to_bits(sorted_at(count_below(tie + 1) - 1)));
        const Value next = builder.variable(begin);
        writer.repeat(writer.constant(0), select(is_mixed, writer.size(length), 0), 1,
                      [&](Value at) {
                        const Value x = writer.load(element(sorting.source, at));
                        builder.branch(equal(key(x), tie), [&] {
                          writer.store(element(sorting.target, builder.get(next)), x);
                          builder.set(next, builder.get(next) + 1);
                        });
                      });
      });
    });
  });
}

}  // namespace ricci::plan::rows
