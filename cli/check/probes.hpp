// What the self-test runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "samples.hpp"

namespace ricci::cli {

/// How far a float result, or a gradient, may be from that of `reference`.
enum class Slack : std::uint8_t {
  /// Not at all, as for sums of small whole numbers.
  None,
  /// A few roundings of the sum of the terms' sizes, which the formula gives for absolute inputs.
  Terms,
  /// Of a formula with functions: some roundings of the element, and of a typical one.
  Values,
};

struct Probe {
  std::string name;
  std::string text;
  std::vector<Sample> samples;
  Slack slack = Slack::Terms;
  int base = 0;
  bool has_gradients = true;
  /// Whether it also runs on reversed and on stepped views.
  bool has_views = true;
  /// Whether each float input starts with zeros, infinities, NaN, and huge and tiny values.
  bool has_oddities = false;
  /// Whether a subscript goes out of bounds.
  bool is_refused = false;
  /// An op of the one sample, `x`, that no formula can say. `text` then only describes it.
  Tensor (*op)(const Tensor& x) = nullptr;
  /// Passed as `key`, where the formula draws and has no sample of that name.
  std::optional<std::int64_t> seed = {};
};

std::vector<Probe> probes();

}  // namespace ricci::cli
