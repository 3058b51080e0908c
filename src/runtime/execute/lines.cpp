#include "runtime/execute/lines.hpp"

namespace ricci::runtime {
namespace {

/// So that no product of a slope and a length overflows.
bool is_modest(std::int64_t number) { return number > -(1 << 30) && number < 1 << 30; }

}  // namespace

std::optional<Line> Line::through(std::int64_t length, const Dims& numbers,
                                  std::int64_t other_length, const Dims& others) {
  if (numbers.size() != others.size() || length == other_length || !is_modest(length)) return {};
  Line line;
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    if (numbers[n] != others[n] && !(is_modest(numbers[n]) && is_modest(others[n]))) return {};
    const std::int64_t rise = others[n] - numbers[n];
    if (rise % (other_length - length) != 0) return {};
    line.slopes.push_back(rise / (other_length - length));
    line.starts.push_back(numbers[n] - line.slopes.back() * length);
  }
  return line;
}

std::optional<Line> Line::through(const Dims& sizes, const Dims& others) {
  std::optional<std::size_t> least;
  for (std::size_t n = 0; n < sizes.size() && n < others.size(); ++n) {
    if (sizes[n] != others[n] && (!least || sizes[n] < sizes[*least])) least = n;
  }
  if (!least) return {};
  std::optional<Line> line = through(sizes[*least], sizes, others[*least], others);
  if (line && std::ranges::min(line->slopes) < 0) return {};
  return line;
}

Dims Line::at(std::int64_t length) const {
  Dims numbers = starts;
  for (std::size_t n = 0; n < numbers.size(); ++n) numbers[n] += slopes[n] * length;
  return numbers;
}

std::optional<std::int64_t> Line::length_of(const Dims& numbers) const {
  if (numbers.size() != starts.size()) return {};
  std::size_t own = 0;
  while (own < starts.size() && (slopes[own] != 1 || starts[own] != 0)) ++own;
  if (own == starts.size() || !is_modest(numbers[own])) return {};
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    if (numbers[n] != starts[n] + slopes[n] * numbers[own]) return {};
  }
  return numbers[own];
}

}  // namespace ricci::runtime
