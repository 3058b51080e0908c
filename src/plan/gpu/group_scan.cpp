// A scan on a GPU. A group takes one chunk of one or more rows. Each thread scans a few elements in
// registers, and the threads of a row then scan their totals in shared memory, by doubling.
#include <algorithm>
#include <bit>

#include "plan/gpu/group_rows.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

int elements_per_thread(const Target& target) { return target.is_tiny ? 2 : 4; }

class GpuScan {
 public:
  GpuScan(const Draft& draft, Writer& writer, const ScanPass& pass)
      : writer_(writer),
        builder_(writer.builder()),
        pass_(pass),
        monoid_(pass.monoid),
        elements_(elements_per_thread(draft.target)),
        along_(pass.chunk / elements_),
        across_(draft.group_threads() / along_),
        thread_(writer.thread()),
        place_(pass.runs_across ? thread_ / across_ : thread_ % along_) {
    for (int part = 0; along_ > 1 && part < monoid_.parts(); ++part) {
      arrays_.push_back(builder_.shared_array(monoid_.element(), draft.group_threads()));
    }
  }

  void write() {
    const std::int64_t count = pass_.rows.count();
    Value group = writer_.task_among(divide_up(count, across_) * pass_.chunks);
    const Value chunk = writer_.split_off(group, pass_.chunks);
    const Value number =
        group * across_ + (pass_.runs_across ? thread_ % across_ : thread_ / along_);
    const Value has_row = number < writer_.size(count);
    const Row row = writer_.find_row(pass_.rows.shape, number);

    // What lies past the end of a row comes last, so its value does not matter.
    const Value length = writer_.size(pass_.rows.length);
    std::vector<Site> sites;
    std::vector<State> states;
    for (int n = 0; n < elements_; ++n) {
      const Value position = chunk * pass_.chunk + place_ * elements_ + n;
      sites.push_back({row, position, 1, has_row & (position < length)});
      const State own = load_state(writer_, pass_, sites.back());
      states.push_back(n == 0 ? own : monoid_.combine(states.back(), own));
    }
    const State total = scan_threads(states.back());
    if (pass_.gives_totals) {
      const Value is_last = equal(place_, along_ - 1);
      return store_state(writer_, pass_, {row, chunk, 1, has_row & is_last}, total);
    }
    State before = load_carry(writer_, pass_, {row, chunk, 1, has_row});
    if (along_ > 1) before = monoid_.combine(before, from_earlier(total, writer_.constant(1)));
    for (int n = 0; n < elements_; ++n) {
      store_state(writer_, pass_, sites[n], monoid_.combine(before, states[n]));
    }
  }

 private:
  /// The state of the thread that is `distance` earlier in the row, or the identity.
  State from_earlier(const State& own, Value distance) {
    const Value exists = place_ >= distance;
    const Value other = thread_ - distance * (pass_.runs_across ? across_ : 1);
    for (std::size_t n = 0; n < own.size(); ++n) builder_.store(arrays_[n], thread_, own[n]);
    builder_.barrier();
    State state;
    for (const int array : arrays_) {
      state.push_back(builder_.load(array, {monoid_.element()}, other, exists));
    }
    builder_.barrier();
    return choose(exists, state, monoid_.identity(builder_, 1));
  }

  State scan_threads(const State& own) {
    State variables;
    for (const Value part : own) variables.push_back(builder_.variable(part));
    const auto current = [&] {
      State state;
      for (const Value variable : variables) state.push_back(builder_.get(variable));
      return state;
    };
    const int rounds = std::countr_zero(static_cast<std::uint64_t>(along_));
    writer_.repeat(writer_.constant(0), writer_.constant(rounds), 1, [&](Value round) {
      State state = current();
      state = monoid_.combine(from_earlier(state, 1 << round), state);
      for (std::size_t n = 0; n < state.size(); ++n) builder_.set(variables[n], state[n]);
    });
    return current();
  }

  Writer& writer_;
  loop::Builder& builder_;
  const ScanPass& pass_;
  const Monoid& monoid_;
  int elements_;
  /// A group's threads along a row, and its rows. Both are powers of two.
  std::int64_t along_;
  std::int64_t across_;
  Value thread_;
  /// Among the threads of its row.
  Value place_;
  std::vector<int> arrays_;
};

}  // namespace

std::int64_t chunk_on_gpu(const Draft& draft, const ScanPass& pass) {
  const int elements = elements_per_thread(draft.target);
  const int threads = draft.group_threads();
  std::int64_t most = threads;
  if (pass.runs_across) {
    const int neighbours = std::clamp(threads / 4, 1, draft.target.group.warp);
    most /= ceil_to_power_of_two(std::min<std::int64_t>(pass.rows.columns(), neighbours));
  }
  return elements * std::min(ceil_to_power_of_two(divide_up(pass.rows.length, elements)), most);
}

void write_scan_for_gpu(const Draft& draft, Writer& writer, const ScanPass& pass) {
  GpuScan(draft, writer, pass).write();
}

}  // namespace ricci::plan::rows
