#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace ricci::test {

/// Random choices. It avoids the standard distributions, which differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends are possible.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <typename T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[bits() % items.size()];
  }
  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[bits() % items.size()];
  }

  template <typename T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (std::size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[bits() % n]);
    return items;
  }
  /// Each item with the given chance, in a random order.
  template <typename T>
  std::vector<T> some(std::vector<T> items, int chance) {
    std::erase_if(items, [&](const T&) { return !percent(chance); });
    return shuffled(std::move(items));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ricci::test
