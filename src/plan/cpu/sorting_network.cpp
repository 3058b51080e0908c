// Items are numbered along the lanes, and then from vector to vector. A step compares each item
// with the one whose number differs by `distance`. Stretches of `block` items ascend and descend in
// turn, so that two of them are bitonic.
#include "plan/cpu/sorting_network.hpp"

#include <algorithm>
#include <numeric>

namespace ricci::plan::rows {
namespace {

using loop::Value;

struct Comparison {
  int distance = 1;
  int block = 2;
};

Item shuffled(const Item& a, const Item& b, std::span<const int> pattern) {
  Item result;
  for (std::size_t n = 0; n < a.size(); ++n)
    result.push_back(a[n].builder->shuffle(a[n], b.empty() ? Value{} : b[n], pattern));
  return result;
}

void put_in_order(Item& low, Item& high) {
  if (low.size() == 1) {
    const Value least = min(low[0], high[0]);
    high[0] = max(low[0], high[0]);
    low[0] = least;
    return;
  }
  const Value stay = precedes(low, high);
  for (std::size_t n = 0; n < low.size(); ++n) {
    const Value least = select(stay, low[n], high[n]);
    high[n] = select(stay, high[n], low[n]);
    low[n] = least;
  }
}

/// Steps within two neighbouring vectors, whose first item is number `first`. Each shuffles the
/// partners into the same lanes, and notes where the items went instead of moving them back.
void compare_within(Item& a, Item& b, int first, std::span<const Comparison> steps) {
  const int lanes = a[0].lanes();
  std::vector<int> numbers(std::size_t{2} * lanes);
  std::iota(numbers.begin(), numbers.end(), first);
  const auto slot_of = [&](int number) {
    return static_cast<int>(std::ranges::find(numbers, number) - numbers.begin());
  };
  std::vector<int> lows(lanes);
  std::vector<int> highs(lanes);
  const auto gather = [&] {
    const Item low = shuffled(a, b, lows);
    b = shuffled(a, b, highs);
    a = low;
  };

  for (const auto [distance, block] : steps) {
    const int apart = slot_of(numbers[0] ^ distance);
    const int bit = apart < lanes ? apart & -apart : 0;
    std::vector<int> moved(numbers.size());
    for (int lane = 0; lane < lanes; ++lane) {
      lows[lane] = (lane & bit) != 0 ? lanes + lane - bit : lane;
      highs[lane] = lows[lane] ^ apart;
      const int number = numbers[lows[lane]];
      moved[lane] = (number & block) != 0 ? number | distance : number & ~distance;
      moved[lanes + lane] = moved[lane] ^ distance;
    }
    gather();
    put_in_order(a, b);
    numbers = std::move(moved);
  }
  for (int lane = 0; lane < lanes; ++lane) {
    lows[lane] = slot_of(first + lane);
    highs[lane] = slot_of(first + lanes + lane);
  }
  gather();
}

/// The steps that sort bitonic stretches of `block` items, for each block from `least` to `most`.
/// Either they are one size, or none is longer than two vectors.
void merge_blocks(Items& items, int least, int most) {
  const int lanes = items[0][0].lanes();
  const int count = static_cast<int>(items.size());
  for (int apart = most / 2 / lanes; apart > 1; apart /= 2) {
    for (int n = 0; n < count; ++n) {
      if ((n & apart) != 0) continue;
      const bool descends = (n * lanes & most) != 0;
      put_in_order(items[descends ? n + apart : n], items[descends ? n : n + apart]);
    }
  }
  std::vector<Comparison> steps;
  for (int block = least; block <= most; block *= 2) {
    for (int distance = std::min(block / 2, lanes); distance > 0; distance /= 2)
      steps.push_back({distance, block});
  }
  for (int n = 0; n < count; n += 2) compare_within(items[n], items[n + 1], n * lanes, steps);
}

int count_of(const Items& items) { return static_cast<int>(items.size()) * items[0][0].lanes(); }

}  // namespace

Value precedes(const Item& a, const Item& b) {
  if (a.size() == 1) return a[0] <= b[0];
  return (a[0] < b[0]) | (equal(a[0], b[0]) & (a[1] <= b[1]));
}

Item lesser(const Item& a, const Item& b) {
  Item low = a;
  Item high = b;
  put_in_order(low, high);
  return low;
}

Item reversed(const Item& item) {
  std::vector<int> pattern(item[0].lanes());
  std::iota(pattern.rbegin(), pattern.rend(), 0);
  return shuffled(item, {}, pattern);
}

Items sorted(Items items) {
  const int pair = 2 * items[0][0].lanes();
  merge_blocks(items, 2, pair);
  for (int block = 2 * pair; block <= count_of(items); block *= 2)
    merge_blocks(items, block, block);
  return items;
}

Items sorted_from_bitonic(Items items) {
  merge_blocks(items, count_of(items), count_of(items));
  return items;
}

}  // namespace ricci::plan::rows
