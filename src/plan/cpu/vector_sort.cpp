// Sorts on the CPU. A *leaf* is as many items as a network sorts in registers. A task gathers items
// into scratch memory, sorts each leaf, and merges ever longer runs of them, a leaf at a time.
//
// Where a run keeps only k of many, the scratch holds 2k. Each time that it fills, it is sorted and
// cut back to k, and from then on only keys below the kth get in. A long run first fills it with
// the least keys of 2k groups, whose kth is a limit that few others will reach.
#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "plan/cpu/sorting_network.hpp"
#include "plan/cpu/vector_rows.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

/// A key of 32 bits and a position of 30 fit the bits of a normal positive F64. Such floats order
/// as their bits do, and unlike integers of that width they have instructions for the lesser one.
constexpr int kPositionBits = 30;
constexpr std::int64_t kFloatBias = (std::int64_t{1} << 61) + (std::int64_t{1} << 52);

std::int64_t capacity_for(const Sorting& sorting) {
  constexpr std::int64_t kLeast = 32;
  return std::max(2 * sorting.wanted, kLeast);
}

std::int64_t greatest_of(Element element) {
  return std::numeric_limits<std::int64_t>::max() >> (64 - bits_of(element));
}

Item pack(const Sorting& sorting, Value keys, Value positions) {
  if (sorting.gives_values) return {keys};
  keys = convert(keys, Element::I64);
  positions = convert(positions, Element::I64);
  if (sorting.words.size() == 2) return {keys, positions};
  return {bitcast((keys << kPositionBits) + positions + kFloatBias, Element::F64)};
}

Value key_in(const Sorting& sorting, const Item& item) {
  const bool is_packed = is_float(item[0].element());
  return convert(
      is_packed ? shr_unsigned(scalar::to_bits(item[0]) - kFloatBias, kPositionBits) : item[0],
      stored_element(sorting.key));
}

Value position_in(const Item& item) {
  return is_float(item[0].element()) ? scalar::to_bits(item[0]) & ((1 << kPositionBits) - 1)
                                     : item.back();
}

/// Gives so many lanes from an offset on.
using Load = std::function<Item(Value offset, int lanes)>;
/// Takes a vector of items and their place.
using Store = std::function<void(Value place, const Item&)>;

class Leaves {
 public:
  Leaves(const Target& target, Writer& writer, const Sorting& sorting, std::int64_t longest)
      : writer_(writer), builder_(writer.builder()) {
    const std::int64_t room = std::max<std::int64_t>(ceil_to_power_of_two(longest), 4);
    const std::int64_t vectors = target.is_tiny ? 2 : 8 / std::ssize(sorting.words);
    lanes_ = static_cast<int>(
        std::min<std::int64_t>(target.vector_bytes / size_of(sorting.words[0]), room / 2));
    size_ = static_cast<int>(std::min(vectors * lanes_, room));
  }

  int lanes() const { return lanes_; }
  int size() const { return size_; }

  void sort(const Load& load, Source source, const Store& store) const {
    writer_.repeat(writer_.constant(0), source.length, size_,
                   [&](Value first) { put(sorted(fetch(load, source, first)), first, store); });
  }

  /// Gives the places from `first` to `end` of the merged run, and the rest of their last leaf.
  /// The items before `first` have `taken` of their number from `a`.
  void merge(const Load& load, const MergedPiece& piece, const Store& store) const {
    const Value taken = builder_.variable(piece.taken);
    writer_.repeat(piece.first, piece.end, size_, [&](Value place) {
      const Value from_a = builder_.get(taken);
      // The lesser of the next of `a` and the next of `b` in reverse are the least of both.
      Items least = fetch(load, piece.a, min(from_a, piece.a.length));
      const Items others = fetch(load, piece.b, min(place - from_a, piece.b.length));
      const Element counter = bits_of(least[0][0].element()) == 32 ? Element::I32 : Element::I64;
      Value wins = builder_.integer(0, {counter, lanes_});
      for (std::size_t n = 0; n < least.size(); ++n) {
        const Item other = reversed(others[least.size() - 1 - n]);
        wins = select(precedes(least[n], other), wins + 1, wins);
        least[n] = lesser(least[n], other);
      }
      builder_.set(taken, from_a + convert(sum_of_lanes(wins), from_a.element()));
      put(sorted_from_bitonic(std::move(least)), place, store);
    });
  }

 private:
  Value sum_of_lanes(Value value) const {
    while (value.lanes() > 1) {
      std::vector<int> low(value.lanes() / 2);
      std::vector<int> high(low.size());
      std::iota(low.begin(), low.end(), 0);
      std::iota(high.begin(), high.end(), low.size());
      value = builder_.shuffle(value, {}, low) + builder_.shuffle(value, {}, high);
    }
    return value;
  }

  /// A leaf from `first` on, in which the greatest item stands for those past the end.
  Items fetch(const Load& load, Source source, Value first) const {
    Items slots;
    for (int lane = 0; lane < size_; lane += lanes_) {
      slots.push_back(load(source.start + first + lane, lanes_));
      for (Value& word : slots.back()) word = builder_.variable(word);
    }
    const Value left = source.length - first;
    builder_.branch(left < size_, [&] {
      for (int n = 0; n < std::ssize(slots); ++n) {
        for (const Value slot : slots[n]) {
          const Value word = builder_.get(slot);
          const Element counter = bits_of(word.element()) == 32 ? Element::I32 : Element::I64;
          const Value exists =
              builder_.iota({counter, lanes_}) < convert(left - n * lanes_, counter);
          builder_.set(slot, is_float(word.element())
                                 ? select(exists, word, scalar::kInfinity)
                                 : select(exists, word, greatest_of(word.element())));
        }
      }
    });
    for (Item& item : slots) {
      for (Value& word : item) word = builder_.get(word);
    }
    return slots;
  }

  void put(const Items& items, Value first, const Store& store) const {
    for (int n = 0; n < std::ssize(items); ++n) store(first + n * lanes_, items[n]);
  }

  Writer& writer_;
  loop::Builder& builder_;
  int lanes_ = 2;
  int size_ = 4;
};

Value lanes_before(Value count, int lanes, Element counter = Element::I32) {
  return count.builder->iota({counter, lanes}) < convert(min(count, lanes), counter);
}

/// Stores the items of a run up to `end`.
Store output_for(Writer& writer, const Sorting& sorting, const Runs& runs, const Run& run,
                 Value end) {
  return [&sorting, end, is_last = runs.count == 1, output = RunOutput(writer, sorting, runs, run)](
             Value place, const Item& item) {
    const Value exists = lanes_before(max(end - place, 0), item[0].lanes());
    if (is_last) return output.store(place, key_in(sorting, item), position_in(item), exists);
    output.store(place, item.front(), item.back(), exists);
  };
}

class RunSorter {
 public:
  RunSorter(const Target& target, Writer& writer, const Sorting& sorting, const Runs& runs)
      : writer_(writer),
        builder_(writer.builder()),
        sorting_(sorting),
        runs_(runs),
        lanes_(target.vector_bytes / size_of(sorting.key)),
        capacity_(std::min(capacity_for(sorting), runs.span)),
        most_(capacity_ < runs.span ? capacity_ + lanes_ - 1 : capacity_),
        leaves_(target, writer, sorting, most_),
        zero_(writer.constant(0)) {
    // A leaf or a vector may hang over the end. The rest keeps the halves from lying a multiple of
    // 4 KiB apart.
    const std::int64_t half = round_up(most_ + lanes_, leaves_.size()) + 5 * leaves_.size();
    half_ = writer.size(half);
    for (const DType word : sorting.words)
      starts_.push_back(writer.size(writer.reserve(stored_element(word), 2 * half)));
  }

  void write() {
    writer_.for_each_item(sorting_.rows.count() * runs_.count, 2 * runs_.span, [&](Value item) {
      const Value number = writer_.split_off(item, runs_.count);
      row_ = writer_.find_row(sorting_.rows.shape, item);
      begin_ = number * writer_.size(runs_.span);
      end_ = min(begin_ + writer_.size(runs_.span), writer_.size(sorting_.rows.length));
      side_ = builder_.variable(zero_);
      capacity_ < runs_.span ? sort_the_least() : sort_all();

      const Value length = length_of(writer_, sorting_, runs_, number);
      const Store output = output_for(writer_, sorting_, runs_, {item, number}, length);
      writer_.repeat(zero_, length, leaves_.lanes(), [&](Value place) {
        output(place, load(builder_.get(side_) + place, leaves_.lanes()));
      });
    });
  }

 private:
  Item load(Value offset, int lanes) const {
    Item item;
    for (std::size_t n = 0; n < starts_.size(); ++n) {
      item.push_back(builder_.load(loop::kScratch, {stored_element(sorting_.words[n]), lanes},
                                   starts_[n] + offset));
    }
    return item;
  }

  Store store_at(Value start) const {
    return [this, start](Value place, const Item& item) {
      for (std::size_t n = 0; n < starts_.size(); ++n)
        builder_.store(loop::kScratch, starts_[n] + start + place, item[n]);
    };
  }

  void sort_all() {
    writer_.repeat(begin_, end_, lanes_, [&](Value position) {
      const Value keys = load_keys(writer_, sorting_, row_, position, lanes_, exists_at(position));
      store_at(zero_)(position - begin_,
                      pack(sorting_, keys, writer_.lanes_from(position, lanes_)));
    });
    sort(end_ - begin_);
  }

  Value exists_at(Value position) const {
    return lanes_before(max(end_ - position, 0), lanes_, stored_element(sorting_.key));
  }

  /// The least key in each lane, of `rounds` vectors from `first` on.
  Value least_keys(Value first, Value rounds) {
    const Element key = stored_element(sorting_.key);
    const Value least = builder_.variable(builder_.integer(greatest_of(key), {key, lanes_}));
    writer_.repeat(first, first + rounds * lanes_, lanes_, [&](Value position) {
      const Value keys = load_keys(writer_, sorting_, row_, position, lanes_, {});
      builder_.set(least, min(builder_.get(least), keys));
    });
    return builder_.get(least);
  }

  void sort_the_least() {
    constexpr int kTogether = 4;
    constexpr int kSampledShare = 4;
    constexpr int kLeastGroup = 4;
    const Element key = stored_element(sorting_.key);
    const Value limit = builder_.variable(builder_.integer(greatest_of(key), {key, lanes_}));
    const Value filled = builder_.variable(zero_);
    // The groups take the positions before the run, so that one copy of the sort serves both.
    const Value groups = writer_.size(round_up(capacity_, lanes_));
    const Value group = (end_ - begin_) / (groups * kSampledShare);
    const Value start = select(group >= kLeastGroup, begin_ - groups, begin_);
    const auto take_vector = [&](Value position) {
      const Value exists = exists_at(position);
      const Value is_sample = position < begin_;
      const Value slot = builder_.variable(builder_.get(limit));
      builder_.branch(
          is_sample,
          [&] { builder_.set(slot, least_keys(begin_ + (position - start) * group, group)); },
          [&] {
            builder_.set(slot, load_keys(writer_, sorting_, row_, position, lanes_, exists));
          });
      const Value keys = builder_.get(slot);
      const Value enters = exists & (keys <= builder_.get(limit));
      builder_.branch(builder_.apply(loop::Op::Any, enters) | (position >= end_), [&] {
        const Value count = append(builder_.get(filled), max(position, begin_), keys, enters);
        builder_.set(filled, count);
        builder_.branch((count >= writer_.size(capacity_)) | (position >= end_), [&] {
          sort(count);
          const Value kept = writer_.size(runs_.kept);
          builder_.set(filled, select(is_sample, zero_, kept));
          const Value last = key_in(sorting_, load(builder_.get(side_) + kept - 1, 1));
          builder_.set(limit, select(is_sample, last, max(last, -greatest_of(key)) - 1));
        });
      });
    };
    // One more vector, from which nothing enters, has what is left sorted.
    const Value end = end_ + lanes_;
    writer_.repeat(start, end, kTogether * lanes_, [&](Value first) {
      const Value next = first + kTogether * lanes_;
      const Value may_enter = builder_.variable(builder_.boolean(true));
      builder_.branch((first >= begin_) & (next <= end_), [&] {
        Value any;
        for (int n = 0; n < kTogether; ++n) {
          const Value own =
              may_reach(writer_, sorting_, row_, first + n * lanes_, builder_.get(limit));
          any = any ? any | own : own;
        }
        builder_.set(may_enter, builder_.apply(loop::Op::Any, any));
      });
      builder_.branch(builder_.get(may_enter),
                      [&] { writer_.repeat(first, min(next, end), lanes_, take_vector); });
    });
  }

  /// Gives the new count. Every lane is written, and the next overwrites one that does not enter.
  Value append(Value count, Value position, Value keys, Value enters) {
    const Store store = store_at(builder_.get(side_));
    const Value steps = convert(enters, keys.element());
    for (int lane = 0; lane < lanes_; ++lane) {
      store(count, pack(sorting_, builder_.extract(keys, lane), position + lane));
      count = count + convert(builder_.extract(steps, lane), Element::I64);
    }
    return count;
  }

  void sort(Value count) {
    const Load from_scratch = [this](Value offset, int lanes) { return load(offset, lanes); };
    leaves_.sort(from_scratch, {builder_.get(side_), count}, store_at(builder_.get(side_)));
    const auto leaves = static_cast<std::uint64_t>(divide_up(most_, leaves_.size()));
    if (leaves == 1) return;
    writer_.repeat(zero_, writer_.size(std::bit_width(leaves - 1)), 1, [&](Value level) {
      const Value width = leaves_.size() << level;
      builder_.branch(width < count, [&] {
        const Value from = builder_.get(side_);
        builder_.set(side_, half_ - from);
        builder_.loop(zero_, count, 2 * width, [&](Value first) {
          const Value middle = min(first + width, count);
          const Value end = min(middle + width, count);
          leaves_.merge(from_scratch,
                        {.a = {from + first, middle - first},
                         .b = {from + middle, end - middle},
                         .first = zero_,
                         .end = end - first,
                         .taken = zero_},
                        store_at(half_ - from + first));
        });
      });
    });
  }

  Writer& writer_;
  loop::Builder& builder_;
  const Sorting& sorting_;
  const Runs& runs_;
  /// Of keys.
  int lanes_;
  /// The items at which the scratch is cut back, and the most that it ever has.
  std::int64_t capacity_;
  std::int64_t most_;
  Leaves leaves_;
  Value zero_;
  /// By word. Items move from one half to the other, and the variable `side_` says where they are.
  std::vector<Value> starts_;
  Value half_;
  Value side_;
  /// The item's stretch of the source.
  Row row_;
  Value begin_;
  Value end_;
};

}  // namespace

std::vector<DType> words_on_cpu(const Sorting& sorting) {
  if (sorting.gives_values) return {sorting.key};
  if (sorting.key == DType::I32 && sorting.position == DType::I32) return {DType::F64};
  return {DType::I64, DType::I64};
}

std::int64_t span_on_cpu(const Draft& draft, const Sorting& sorting) {
  const Target& target = draft.target;
  const std::int64_t length = sorting.rows.length;
  const std::int64_t fits =
      target.l2_bytes / 4 / size_of(sorting.words[0]) / std::ssize(sorting.words);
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

void write_merge_for_cpu(const Draft& draft, Writer& writer, const Sorting& sorting,
                         const Runs& from, const Runs& to) {
  const Leaves leaves(draft.target, writer, sorting, to.kept);
  const Load load = [&](Value offset, int lanes) {
    Item item = {writer.load({from.keys, offset, 1, lanes})};
    if (from.positions >= 0) item.push_back(writer.load({from.positions, offset, 1, lanes}));
    return item;
  };
  for_each_merged_piece(
      writer, sorting, {from, to}, draft.target.l1_bytes / 2,
      [&](Value a, Value b) { return precedes(load(a, 1), load(b, 1)); },
      [&](const MergedPiece& piece) {
        leaves.merge(load, piece, output_for(writer, sorting, to, piece.run, piece.end));
      });
}

}  // namespace ricci::plan::rows
