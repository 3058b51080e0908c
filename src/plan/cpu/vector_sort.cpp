// The first runs on the CPU. A task gathers keys into scratch memory and sorts them there: a few by
// counting in vectors how many precede each, and more by their bytes, from the lowest.
//
// Where a run keeps only k of many, the scratch holds 2k. Each time that it fills, it is sorted and
// cut back to k, and from then on only keys below the kth get in.
#include <algorithm>
#include <limits>

#include "plan/cpu/vector_rows.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;
/// Up to this many vectors of keys, counting beats the fixed cost of clearing and adding up digits.
constexpr int kMostCountedVectors = 16;

std::int64_t capacity_for(const Sorting& sorting) {
  constexpr std::int64_t kLeast = 32;
  return std::max(2 * sorting.wanted, kLeast);
}

/// An array in scratch memory.
struct Array {
  Element element = Element::I32;
  Value start;

  Value load(Value at, int lanes = 1) const {
    return start.builder->load(loop::kScratch, {element, lanes}, start + at);
  }
  void store(Value at, Value value, Value mask = {}) const {
    start.builder->store(loop::kScratch, start + at, value, mask);
  }
};

struct Pairs {
  Array keys;
  Array positions;
};

class RunSorter {
 public:
  RunSorter(const Target& target, Writer& writer, const Sorting& sorting, const Runs& runs)
      : writer_(writer),
        builder_(writer.builder()),
        sorting_(sorting),
        runs_(runs),
        lanes_(target.vector_bytes / size_of(sorting.key)),
        capacity_(std::min(capacity_for(sorting), runs.span)),
        zero_(writer.constant(0)) {
    // The last vector may hang over the end, twice. A further vector keeps the halves from lying a
    // multiple of 4 KiB apart.
    const std::int64_t half = (divide_up(capacity_, lanes_) + 3) * lanes_;
    half_ = writer.size(half);
    both_ = {reserve(stored_element(sorting.key), 2 * half),
             reserve(stored_element(sorting.position), 2 * half)};
  }

  void write() {
    writer_.for_each_item(sorting_.rows.count() * runs_.count, 4 * runs_.span, [&](Value item) {
      const Value number = writer_.split_off(item, runs_.count);
      row_ = writer_.find_row(sorting_.rows.shape, item);
      begin_ = number * writer_.size(runs_.span);
      end_ = min(begin_ + writer_.size(runs_.span), writer_.size(sorting_.rows.length));
      side_ = builder_.variable(zero_);
      if (capacity_ < runs_.span) {
        sort_the_least();
      } else {
        sort_all();
      }
      write_out({item, number});
    });
  }

 private:
  Array reserve(Element element, std::int64_t count) {
    return {element, writer_.size(writer_.reserve(element, count))};
  }

  Pairs half_at(Value side) const {
    return {{both_.keys.element, both_.keys.start + side},
            {both_.positions.element, both_.positions.start + side}};
  }
  Pairs current() { return half_at(builder_.get(side_)); }
  /// Makes the other half the current one.
  Pairs turn() {
    builder_.set(side_, half_ - builder_.get(side_));
    return current();
  }

  /// `body` gets the position of a vector of the source, its keys, and which lanes exist.
  void for_each_vector(const std::function<void(Value, Value, Value)>& body) {
    writer_.repeat(begin_, end_, lanes_, [&](Value position) {
      const Value exists = lanes_before(end_ - position);
      body(position, load_keys(writer_, sorting_, row_, position, lanes_, exists), exists);
    });
  }

  Value lanes_before(Value count) {
    const Element element = both_.keys.element;
    return builder_.iota({element, lanes_}) < convert(min(count, lanes_), element);
  }

  void sort_all() {
    const Pairs to = current();
    for_each_vector([&](Value position, Value keys, Value) {
      to.keys.store(position - begin_, keys);
      to.positions.store(position - begin_,
                         writer_.lanes_from(convert(position, to.positions.element), lanes_));
    });
    sort(end_ - begin_);
  }

  void sort_the_least() {
    const Element key = both_.keys.element;
    const std::int64_t greatest = std::numeric_limits<std::int64_t>::max() >> (64 - bits_of(key));
    const Value limit = builder_.variable(builder_.integer(greatest, {key, lanes_}));
    const Value filled = builder_.variable(zero_);
    for_each_vector([&](Value position, Value keys, Value exists) {
      const Value enters = exists & (keys <= builder_.get(limit));
      builder_.branch(builder_.apply(loop::Op::Any, enters), [&] {
        const Value count = append(builder_.get(filled), position, keys, enters);
        builder_.set(filled, count);
        builder_.branch(count >= writer_.size(capacity_), [&] {
          sort(count);
          const Value kept = writer_.size(runs_.kept);
          builder_.set(filled, kept);
          builder_.set(limit, max(current().keys.load(kept - 1), -greatest) - 1);
        });
      });
    });
    sort(builder_.get(filled));
  }

  /// Gives the new count. Every lane is written, and the next overwrites one that does not enter.
  Value append(Value count, Value position, Value keys, Value enters) {
    const Pairs to = current();
    const Value steps = convert(enters, keys.element());
    for (int lane = 0; lane < lanes_; ++lane) {
      to.keys.store(count, builder_.extract(keys, lane));
      to.positions.store(count, convert(position + lane, to.positions.element));
      count = count + convert(builder_.extract(steps, lane), Element::I64);
    }
    return count;
  }

  void sort(Value count) {
    if (capacity_ <= std::int64_t{kMostCountedVectors} * lanes_) return sort_by_counting(count);
    sort_by_digits(count);
  }

  void sort_by_counting(Value count) {
    const Pairs from = current();
    const Pairs to = turn();
    writer_.repeat(zero_, count, lanes_, [&](Value first) {
      const Value keys = from.keys.load(first, lanes_);
      const Value rank = builder_.variable(like(keys, 0));
      const auto add_up = [&](Value begin, Value end,
                              const std::function<Value(Value, Value)>& precedes) {
        writer_.repeat(begin, end, 1, [&](Value other) {
          const Value so_far = builder_.get(rank);
          builder_.set(rank, select(precedes(from.keys.load(other), other), so_far + 1, so_far));
        });
      };
      const Value end = min(first + lanes_, count);
      add_up(zero_, first, [&](Value key, Value) { return key <= keys; });
      add_up(first, end, [&](Value key, Value other) {
        return (key < keys) | (equal(key, keys) & ~lanes_before(other - first + 1));
      });
      add_up(end, count, [&](Value key, Value) { return key < keys; });

      const Value ranks = builder_.get(rank);
      const Array spilled = reserve(keys.element(), lanes_);
      spilled.store(zero_, ranks);
      writer_.repeat(first, end, 1, [&](Value at) {
        move(from, at, to, convert(spilled.load(at - first), Element::I64));
      });
    });
  }

  void sort_by_digits(Value count) {
    // Digits are those of the distance from the least key. One that is 0 in all needs no pass.
    const Array keys = current().keys;
    const auto fold = [&](Value start, const std::function<Value(Value, Value)>& combine) {
      const Value total = builder_.variable(start);
      writer_.repeat(zero_, count, 1, [&](Value at) {
        builder_.set(total, combine(builder_.get(total), keys.load(at)));
      });
      return builder_.get(total);
    };
    const Value least = fold(keys.load(zero_), [](Value a, Value b) { return min(a, b); });
    const Value used = fold(like(least, 0), [&](Value a, Value b) { return a | (b - least); });
    writer_.repeat(zero_, writer_.constant(bits_of(keys.element)), kDigitBits, [&](Value shift) {
      const auto digit_of = [&](Value distance) {
        const Value digit = shr_unsigned(distance, convert(shift, keys.element)) & (kDigits - 1);
        return convert(digit, Element::I64);
      };
      builder_.branch(not_equal(digit_of(used), 0),
                      [&] { distribute(count, [&](Value key) { return digit_of(key - least); }); });
    });
  }

  /// A stable sort by one digit.
  void distribute(Value count, const std::function<Value(Value)>& digit_of) {
    const Array places = reserve(Element::I64, kDigits);
    const Value digits = writer_.constant(kDigits);
    const Pairs from = current();
    const Pairs to = turn();
    const auto take_place = [&](Value at) {
      const Value digit = digit_of(from.keys.load(at));
      const Value place = places.load(digit);
      places.store(digit, place + 1);
      return place;
    };
    writer_.repeat(zero_, digits, lanes_,
                   [&](Value at) { places.store(at, builder_.broadcast(zero_, lanes_)); });
    writer_.repeat(zero_, count, 1, take_place);
    const Value total = builder_.variable(zero_);
    writer_.repeat(zero_, digits, 1, [&](Value digit) {
      const Value before = builder_.get(total);
      builder_.set(total, before + places.load(digit));
      places.store(digit, before);
    });
    writer_.repeat(zero_, count, 1, [&](Value at) { move(from, at, to, take_place(at)); });
  }

  static void move(const Pairs& from, Value at, const Pairs& to, Value place) {
    to.keys.store(place, from.keys.load(at));
    to.positions.store(place, from.positions.load(at));
  }

  void write_out(const Run& run) {
    const Pairs from = current();
    const RunOutput output(writer_, sorting_, runs_, run);
    const Value length = length_of(writer_, sorting_, runs_, run.number);
    writer_.repeat(zero_, length, lanes_, [&](Value place) {
      const Value keys = from.keys.load(place, lanes_);
      output.store(place, keys, from.positions.load(place, lanes_), lanes_before(length - place));
    });
  }

  Writer& writer_;
  loop::Builder& builder_;
  const Sorting& sorting_;
  const Runs& runs_;
  int lanes_;
  std::int64_t capacity_;
  Value zero_;
  /// Keys move from one half of `both_` to the other. The variable `side_` has the start of theirs.
  Pairs both_;
  Value half_;
  Value side_;
  /// The item's stretch of the source.
  Row row_;
  Value begin_;
  Value end_;
};

}  // namespace

std::int64_t span_on_cpu(const Draft& draft, const Sorting& sorting) {
  const Target& target = draft.target;
  const std::int64_t length = sorting.rows.length;
  const std::int64_t fits =
      target.l2_bytes / 2 / (size_of(sorting.key) + size_of(sorting.position));
  std::int64_t runs = ceil_to_power_of_two(divide_up(length, fits));
  // Scratch that does not grow with the span leaves the cores as the only reason to cut a row.
  if (capacity_for(sorting) <= fits) {
    runs = std::min(runs, divide_up(target.cores, sorting.rows.count()));
  }
  return divide_up(length, runs);
}

void write_runs_for_cpu(const Draft& draft, Writer& writer, const Sorting& sorting,
                        const Runs& runs) {
  RunSorter(draft.target, writer, sorting, runs).write();
}

}  // namespace ricci::plan::rows
