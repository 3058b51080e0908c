#include "plan/fusion/reach.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace ricci::plan {

Reach compose(const Reach& outer, const std::vector<Reach>& inner) {
  Reach result{{}, outer.low, outer.high};
  for (const auto& [index, factor] : outer.terms) {
    const Reach& part = inner[index];
    result.low += factor * (factor > 0 ? part.low : part.high);
    result.high += factor * (factor > 0 ? part.high : part.low);
    for (const auto& term : part.terms)
      result.terms.push_back({term.index, term.coefficient * factor});
  }
  // Terms of one index stay apart: a box holds all pairs, so i - i is not 0.
  std::ranges::sort(result.terms, {},
                    [](const auto& term) { return std::pair(term.index, term.coefficient); });
  return result;
}

std::int64_t extent_of(const Reach& reach, std::span<const std::int64_t> extents) {
  std::int64_t extent = reach.high - reach.low + 1;
  for (const auto& [index, coefficient] : reach.terms) {
    extent += std::abs(coefficient) * (extents[index] - 1);
  }
  return extent;
}

}  // namespace ricci::plan
