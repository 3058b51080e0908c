#include "plan/cpu/emit/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/cpu/tile_cost.hpp"
#include "plan/loop/operators.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

template <typename Pick>
Value shuffled(Value a, Value b, int lanes, const Pick& pick) {
  std::vector<int> pattern(lanes);
  for (int lane = 0; lane < lanes; ++lane) pattern[lane] = pick(lane);
  return a.builder->shuffle(a, b, pattern);
}

Value reversed(Value value) {
  if (!value) return value;
  return shuffled(value, {}, value.lanes(), [&](int lane) { return value.lanes() - 1 - lane; });
}

Value load_run(const Address& address, Value offset, int lanes, Value mask = {}) {
  return offset.builder->load(address.place->buffer, {address.place->element, lanes}, offset, mask);
}

/// A masked load from a page that is not mapped takes hundreds of cycles, even with every lane off.
Value near_tensor(const Address& address, Value offset) {
  if (!address.may_stray) return offset;
  const Value mask = address.mask;
  return select(mask.lanes() > 1 ? mask.builder->apply(loop::Op::Any, mask) : mask, offset, 0);
}

Value is_before_lap(const Address& address) {
  const loop::Type type = {loop::Element::I32, address.lanes};
  return address.lap.builder->iota(type) < convert(min(address.lap_lane, type.lanes), type.element);
}

/// Few runs go round, and those are two loads under masks.
Value load_round(const Address& address) {
  loop::Builder& builder = *address.lap.builder;
  const int lanes = address.lanes;
  const Value first = address.first();
  const loop::Type type = {address.place->element, lanes};
  const Value result =
      builder.variable(is_float(type.element) ? builder.real(0, type) : builder.integer(0, type));
  builder.branch(
      address.lap_lane >= lanes,
      [&] {
        builder.set(result, load_run(address, near_tensor(address, first), lanes, address.mask));
      },
      [&] {
        const Value is_before = is_before_lap(address);
        const Value before = load_run(address, first, lanes, both(address.mask, is_before));
        const Value after =
            load_run(address, first - address.lap, lanes, both(address.mask, ~is_before));
        builder.set(result, select(is_before, before, after));
      });
  return builder.get(result);
}

Value lane_offsets(const Address& address) {
  const loop::Element type = address.place->offset_type;
  const Value lanes = address.stride.builder->iota({type, address.lanes});
  Value offsets = convert(address.first(), type) + lanes * convert(address.stride, type);
  if (address.lap)
    offsets = select(is_before_lap(address), offsets, offsets - convert(address.lap, type));
  return address.scattered ? offsets + convert(address.scattered, type) : offsets;
}

/// Without mask registers, a mask would take a branch for each lane. So the lanes that are off load
/// the first element instead.
Value gather(const Address& address) {
  const Value mask = address.mask;
  if (address.near && address.stride.as_integer() == 0 && !address.lap &&
      (!mask || mask.lanes() == 1)) {
    const Value start = address.first() + convert(address.near, loop::Element::I64);
    return start.builder->permute(
        load_run(address, near_tensor(address, start), address.lanes, mask),
        convert(address.scattered, loop::Element::I32) - address.near);
  }
  const Value offsets = lane_offsets(address);
  if (!mask || address.place->is_empty || offsets.builder->target().has_masks)
    return load_run(address, offsets, address.lanes, mask);
  return select(mask, load_run(address, select(mask, offsets, 0), address.lanes), 0);
}

/// Loads the run from the first lane to the last, and no further, and picks from it.
Value load_strided(const Address& address, int stride) {
  const int lanes = address.lanes;
  const int low = address.field ? -*address.field : std::min(stride * (lanes - 1), 0);
  const int last_start = low + (std::abs(stride) - 1) * (address.field ? lanes : lanes - 1);
  Value result;
  for (int piece = 0; piece < std::abs(stride); ++piece) {
    const int start = std::min(low + piece * lanes, last_start);
    const Value run = load_run(address, address.first() + start, lanes);
    result = shuffled(result ? result : run, run, lanes, [&](int lane) {
      const int place = lane * stride - start;
      return place >= 0 && place < lanes ? lanes + place : lane;
    });
  }
  return result;
}

Value joined(std::vector<Value> parts) {
  for (; parts.size() > 1; parts.resize(parts.size() / 2)) {
    for (std::size_t n = 0; 2 * n < parts.size(); ++n) {
      const Value low = parts[2 * n];
      parts[n] = shuffled(low, parts[2 * n + 1], 2 * low.lanes(), [](int lane) { return lane; });
    }
  }
  return parts[0];
}

/// Turns each square of as many lanes as there are vectors.
std::vector<Value> transposed(std::vector<Value> vectors) {
  const int count = static_cast<int>(vectors.size());
  const int lanes = vectors[0].lanes();
  // Shuffles are cheapest within 16 bytes.
  const int near = std::min(count, 128 / std::max(bits_of(vectors[0].element()), 8));
  // Each round swaps the off-diagonal quarters of ever smaller squares.
  for (int half = count / 2; half >= near; half /= 2) {
    for (int n = 0; n < count; ++n) {
      if ((n & half) != 0) continue;
      const Value a = vectors[n];
      const Value b = vectors[n + half];
      const auto is_upper = [&](int lane) { return (lane & half) != 0; };
      vectors[n] = shuffled(a, b, lanes,
                            [&](int lane) { return is_upper(lane) ? lanes + lane - half : lane; });
      vectors[n + half] =
          shuffled(a, b, lanes, [&](int lane) { return lane + (is_upper(lane) ? lanes : half); });
    }
  }
  // The smallest are turned by zipping their halves, which is one instruction everywhere.
  for (int round = 1; round < near; round *= 2) {
    const std::vector<Value> old = vectors;
    for (int n = 0; n < count; ++n) {
      const int first = n - n % near + n % near / 2;
      vectors[n] = shuffled(old[first], old[first + near / 2], lanes, [&](int lane) {
        return lane % 2 * lanes + lane - lane % near + (n % 2 * near + lane % near) / 2;
      });
    }
  }
  return vectors;
}

/// One vector's worth of all first lanes, then all second lanes, and so on.
Value zipped(const std::vector<Value>& vectors, int part) {
  const int count = static_cast<int>(vectors.size());
  const int lanes = vectors[0].lanes();
  Value result = vectors[0];
  for (int n = 1; n < count; ++n) {
    result = shuffled(result, vectors[n], lanes, [&](int lane) {
      const int place = part * lanes + lane;
      return place % count == n ? lanes + place / count : n == 1 ? place / count : lane;
    });
  }
  return result;
}

}  // namespace

Value Address::first() const { return offset + shift; }

bool Address::needs_gather() const {
  if (lanes == 1) return false;
  const auto step = stride.as_integer();
  if (scattered || !step) return true;
  if (lap) return *step != 1;
  if (*step == 0) return mask && mask.lanes() > 1;
  return mask ? *step != 1 && *step != -1
              : *step < -kLargestShuffledStride || *step > kLargestShuffledStride;
}

Value load(const Address& address) {
  const int lanes = address.lanes;
  if (address.needs_gather()) return gather(address);
  if (address.lap) return load_round(address);
  const int stride = lanes == 1 ? 0 : static_cast<int>(*address.stride.as_integer());
  if (stride == 0) return load_run(address, address.first(), 1, address.mask);
  if (stride == 1)
    return load_run(address, near_tensor(address, address.first()), lanes, address.mask);
  if (stride != -1) return load_strided(address, stride);
  return reversed(load_run(address, near_tensor(address, address.first() - (lanes - 1)), lanes,
                           reversed(address.mask)));
}

std::vector<Value> load_transposed(const Address& address, int count, int step) {
  const int lanes = address.lanes;
  std::vector<Value> vectors;
  for (int first = 0; first < count; ++first) {
    std::vector<Value> runs;
    for (int lane = first; lane < lanes; lane += count) {
      runs.push_back(load({.place = address.place,
                           .lanes = count,
                           .offset = address.offset,
                           .shift = address.shift + address.stride * lane,
                           .stride = address.offset.builder->integer(step)}));
    }
    vectors.push_back(joined(std::move(runs)));
  }
  return transposed(std::move(vectors));
}

void store(const Address& address, Value value, Caching caching) {
  loop::Builder& builder = *value.builder;
  const int buffer = address.place->buffer;
  value = builder.broadcast(value, address.lanes);
  const std::int64_t stride =
      address.scattered || address.lap ? 0 : address.stride.as_integer().value_or(0);
  if (stride == 1 && !address.mask && caching == Caching::Bypass) {
    builder.stream_store(buffer, address.first(), value);
  } else if (stride == 1 || address.lanes == 1) {
    builder.store(buffer, address.first(), value, address.mask);
  } else if (stride == -1) {
    builder.store(buffer, address.first() - (address.lanes - 1), reversed(value),
                  reversed(address.mask));
  } else {
    builder.store(buffer, lane_offsets(address), value, address.mask);
  }
}

void store_transposed(const Address& address, std::vector<Value> vectors) {
  loop::Builder& builder = *address.offset.builder;
  const int lanes = address.lanes;
  const int count = static_cast<int>(vectors.size());
  for (Value& vector : vectors) vector = builder.broadcast(vector, lanes);
  if (count <= kLargestShuffledStride && address.stride.as_integer() == count) {
    for (int n = 0; n < count; ++n)
      builder.store(address.place->buffer, address.first() + n * lanes, zipped(vectors, n));
    return;
  }
  const int run = std::min(static_cast<int>(std::bit_floor(vectors.size())), lanes);
  for (int next = 0; next < count; next += run) {
    const int first = std::min(next, count - run);
    const std::vector<Value> turned =
        transposed({vectors.begin() + first, vectors.begin() + first + run});
    for (int lane = 0; lane < lanes; ++lane) {
      const int start = lane - lane % run;
      builder.store(address.place->buffer,
                    address.offset + (address.shift + address.stride * lane + first),
                    shuffled(turned[lane % run], {}, run, [&](int n) { return start + n; }));
    }
  }
}

void store_first(const Address& address, Value value, int count) {
  value = value.builder->broadcast(value, address.lanes);
  const auto run = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
  const auto store_from = [&](int start) {
    value.builder->store(address.place->buffer, address.first() + start,
                         shuffled(value, {}, run, [&](int lane) { return start + lane; }));
  };
  store_from(0);
  if (count > run) store_from(count - run);
}

}  // namespace ricci::plan
