// A scan on the CPU. Along a row, each vector is scanned by shuffles and added to a carry. Across
// rows, a strip of them moves forward together, with their states in scratch memory.
#include <algorithm>
#include <numeric>

#include "plan/cpu/vector_rows.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

int lanes_of(const Target& target) { return target.vector_bytes / size_of(DType::F64); }

int lanes_for(const Target& target, const ScanPass& pass) {
  // A vector of F32 factors cannot overflow in F64 before it meets the carry. One of F64s can.
  const bool may_overflow = pass.monoid.is_product() && pass.inputs.front().dtype == DType::F64;
  const bool is_sequential = may_overflow || pass.rows.length < kShortRow;
  return is_sequential && !pass.runs_across ? 1 : lanes_of(target);
}

/// How many rows move together. Memory is read fastest in long runs, so a strip is as wide as the
/// first cache has room for its states, if that leaves one for each core. That is 2,048 with the
/// usual caches.
std::int64_t strip_of(const Target& target, const ScanPass& pass) {
  if (!pass.runs_across) return 1;
  const std::int64_t columns = pass.rows.columns();
  const std::int64_t narrow = std::clamp<std::int64_t>(target.l1_bytes / 128, 16, 256) / 16 * 16;
  const std::int64_t sets = pass.rows.count() / columns;
  const std::int64_t for_cores = target.cores / std::gcd<std::int64_t>(sets, target.cores);
  const std::int64_t strips = round_up(divide_up(columns, 8 * narrow), for_cores);
  // Cores would share lines at the edges of narrow strips, and so had better take chunks.
  const std::int64_t least = pass.rows.length > narrow ? 4 * narrow : narrow;
  const std::int64_t count = std::clamp<std::int64_t>(columns / least, 1, strips);
  return std::min(round_up(divide_up(columns, count), 16), columns);
}

std::int64_t count_strips(const Target& target, const ScanPass& pass) {
  const std::int64_t columns = pass.rows.columns();
  return pass.rows.count() / columns * divide_up(columns, strip_of(target, pass));
}

/// Lane n gets lane `from(n)` of `a`, or past its end of `b`.
State move_lanes(const State& a, const State& b, const std::function<int(int)>& from) {
  std::vector<int> pattern(a.front().lanes());
  for (int lane = 0; lane < std::ssize(pattern); ++lane) pattern[lane] = from(lane);
  State result;
  for (std::size_t n = 0; n < a.size(); ++n) {
    result.push_back(a[n].builder->shuffle(a[n], b.empty() ? Value{} : b[n], pattern));
  }
  return result;
}

State each(const State& state, const std::function<Value(Value)>& function) {
  State result;
  for (const Value part : state) result.push_back(function(part));
  return result;
}

class CpuScan {
 public:
  CpuScan(const Target& target, Writer& writer, const ScanPass& pass)
      : writer_(writer),
        builder_(writer.builder()),
        pass_(pass),
        monoid_(pass.monoid),
        lanes_(lanes_for(target, pass)),
        strip_(strip_of(target, pass)),
        strips_(count_strips(target, pass)) {}

  void write() {
    writer_.for_each_item(strips_ * pass_.chunks, strip_ * pass_.chunk, [&](Value item) {
      chunk_ = writer_.split_off(item, pass_.chunks);
      begin_ = chunk_ * writer_.size(pass_.chunk);
      end_ = min(begin_ + writer_.size(pass_.chunk), writer_.size(pass_.rows.length));
      if (pass_.runs_across) return write_across(item);
      write_along(writer_.find_row(pass_.rows.shape, item));
    });
  }

 private:
  /// Calls `take` with the start of each vector, and which of its lanes exist.
  void in_vectors(Value begin, Value end, const std::function<void(Value, Value)>& take) const {
    const Value rest = end - (end - begin) % lanes_;
    writer_.repeat(begin, rest, lanes_, [&](Value at) { take(at, builder_.boolean(true)); });
    if (lanes_ > 1)
      builder_.branch(rest < end, [&] { take(rest, writer_.lanes_from(rest, lanes_) < end); });
  }

  State scan_lanes(State state) const {
    const State identity = monoid_.identity(builder_, lanes_);
    for (int distance = 1; distance < lanes_; distance *= 2) {
      const auto back = [&](int lane) { return lane < distance ? lanes_ : lane - distance; };
      state = monoid_.combine(move_lanes(state, identity, back), state);
    }
    return state;
  }

  void write_along(const Row& row) {
    const State carry = each(load_carry(writer_, pass_, {row, chunk_}), [&](Value part) {
      return builder_.variable(builder_.broadcast(part, lanes_));
    });
    const auto get_carry = [&] { return each(carry, [&](Value at) { return builder_.get(at); }); };
    // A total in any order needs the lanes to meet only once.
    const bool lanes_stay_apart = pass_.gives_totals && monoid_.commutes();
    const auto take = [&](Value position, Value exists) {
      const Site site = {row, position, lanes_, exists};
      State own = load_state(writer_, pass_, site);
      if (!lanes_stay_apart) own = scan_lanes(own);
      if (!pass_.gives_totals) store_state(writer_, pass_, site, monoid_.combine(get_carry(), own));
      // The shuffle comes first, so that the next vector does not wait for it.
      if (!lanes_stay_apart) own = move_lanes(own, {}, [&](int) { return lanes_ - 1; });
      const State next = monoid_.combine(get_carry(), own);
      for (std::size_t n = 0; n < carry.size(); ++n) builder_.set(carry[n], next[n]);
    };
    in_vectors(begin_, end_, take);
    if (!pass_.gives_totals) return;
    const State total = each(lanes_stay_apart ? scan_lanes(get_carry()) : get_carry(),
                             [&](Value part) { return builder_.extract(part, lanes_ - 1); });
    store_state(writer_, pass_, {row, chunk_}, total);
  }

  void write_across(Value strip) {
    Dims shape = pass_.rows.shape;
    shape.back() = divide_up(shape.back(), strip_);
    const Row corner = writer_.find_row(shape, strip);
    const Value first = corner.back() * writer_.size(strip_);
    const Value width = min(writer_.size(strip_), writer_.size(pass_.rows.columns()) - first);
    State homes;
    for (int part = 0; part < monoid_.parts(); ++part) {
      homes.push_back(writer_.size(writer_.reserve(monoid_.element(), strip_ + lanes_)));
    }
    const auto recall = [&](Value column) {
      return each(homes, [&](Value home) {
        return builder_.load(loop::kScratch, {monoid_.element(), lanes_}, home + column);
      });
    };
    // `next` gives the new states of one vector of rows.
    const auto update = [&](Value position, const std::function<State(const Site&, Value)>& next) {
      const auto take = [&](Value column, Value exists) {
        Site site = {corner, position, lanes_, exists};
        site.row.back() = first + column;
        const State state = next(site, column);
        for (std::size_t n = 0; n < state.size(); ++n) {
          builder_.store(loop::kScratch, homes[n] + column, state[n]);
        }
      };
      in_vectors(writer_.constant(0), width, take);
    };

    update(chunk_, [&](const Site& site, Value) { return load_carry(writer_, pass_, site); });
    writer_.repeat(begin_, end_, 1, [&](Value position) {
      update(position, [&](const Site& site, Value column) {
        const State before = recall(column);
        State state = monoid_.combine(before, load_state(writer_, pass_, site));
        if (!pass_.gives_totals) store_state(writer_, pass_, site, state);
        return state;
      });
    });
    if (!pass_.gives_totals) return;
    update(chunk_, [&](const Site& site, Value column) {
      store_state(writer_, pass_, site, recall(column));
      return State();
    });
  }

  Writer& writer_;
  loop::Builder& builder_;
  const ScanPass& pass_;
  const Monoid& monoid_;
  int lanes_;
  std::int64_t strip_;
  std::int64_t strips_;
  /// The item's chunk, and its positions.
  Value chunk_;
  Value begin_;
  Value end_;
};

}  // namespace

std::int64_t chunk_on_cpu(const Draft& draft, const ScanPass& pass) {
  const Target& target = draft.target;
  const std::int64_t strips = count_strips(target, pass);
  if (pass.is_of_states || strips >= target.cores) return pass.rows.length;
  // Two chunks would take turns, since the second waits for the first one's total.
  const std::int64_t chunks = 2 * divide_up(target.cores, strips) + 1;
  const std::int64_t least = target.l2_bytes / 8 / strip_of(target, pass);
  const std::int64_t chunk = std::max(divide_up(pass.rows.length, chunks), least);
  return std::min(divide_up(chunk, lanes_of(target)) * lanes_of(target), pass.rows.length);
}

void write_scan_for_cpu(const Draft& draft, Writer& writer, const ScanPass& pass) {
  CpuScan(draft.target, writer, pass).write();
}

}  // namespace ricci::plan::rows
