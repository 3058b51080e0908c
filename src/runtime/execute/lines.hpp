// Finds, among the sizes that one kind of call has had, those that grow with one length.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/layout.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci::runtime {

/// Numbers that are each an affine function of a length.
struct Line {
  /// At length 0.
  Dims starts;
  Dims slopes;

  /// Absent unless every slope is a whole number.
  static std::optional<Line> through(std::int64_t length, const Dims& numbers,
                                     std::int64_t other_length, const Dims& others);
  /// Of sizes, of which the least that grows is the length. Absent if some shrink meanwhile.
  static std::optional<Line> through(const Dims& sizes, const Dims& others);

  Dims at(std::int64_t length) const;
  std::optional<std::int64_t> length_of(const Dims& numbers) const;
};

/// Below it, kernels hold a size as a constant, and short sums are written out.
constexpr std::int64_t kLeastSharedLength = 17;

/// Any number of threads may use it. `State` is the user's, for one line.
template <typename State>
class Lines {
 public:
  struct Known {
    Line line;
    int members = 2;
    std::mutex mutex = {};
    State state = {};
  };
  struct Found {
    std::shared_ptr<Known> known;
    std::int64_t length = 0;
  };

  /// Notes the sizes, and gives their line if enough others have lain on it.
  std::optional<Found> meet(const Dims& sizes) const {
    constexpr int kEnough = 6;
    const std::scoped_lock lock(cache_mutex());
    for (const std::shared_ptr<Known>& known : lines_) {
      const std::optional<std::int64_t> length = known->line.length_of(sizes);
      if (!length) continue;
      known->members = std::min(known->members + 1, kEnough);
      if (known->members < kEnough || *length < kLeastSharedLength) return {};
      return Found{known, *length};
    }
    for (const Dims& other : strays_) {
      if (std::optional<Line> line = Line::through(other, sizes)) add(*std::move(line));
    }
    strays_.push_front(sizes);
    if (strays_.size() > kMostStrays) strays_.pop_back();
    return {};
  }

 private:
  static constexpr std::size_t kMostStrays = 8;
  static constexpr std::size_t kMostLines = 32;

  /// A line that has a state is never given up, since that may hold kernels.
  void add(Line line) const {
    if (lines_.size() == kMostLines) {
      const auto weakest =
          std::ranges::min_element(lines_, {}, [](auto& each) { return each->members; });
      if ((*weakest)->members > 3) return;
      lines_.erase(weakest);
    }
    lines_.emplace_back(new Known{std::move(line)});
  }

  mutable std::deque<std::shared_ptr<Known>> lines_;
  /// The latest sizes that lay on no line.
  mutable std::deque<Dims> strays_;
};

}  // namespace ricci::runtime
