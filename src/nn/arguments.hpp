// Checks that look further than those of checks.hpp: at values, keys and memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "api/transfer.hpp"
#include "ops/checks.hpp"

namespace ricci::nn {

/// The integers from 0 to below `count`, and what they stand for.
struct Choices {
  std::int64_t count;
  /// Such as "classes of input".
  std::string_view what;
  /// One more that is allowed.
  std::optional<std::int64_t> ignored = {};
};

/// Refuses the first element that is none of `choices`. A GPU does so at its next wait.
void require_among(std::string_view op, Named argument, const Choices& choices);

/// Runs a formula that checks `argument` itself, as a subscript, and words its refusal anew.
template <typename Run>
Tensor run_with_subscripts(std::string_view op, Named argument, const Choices& choices, Run run) {
  if (argument.tensor && defers_checks(*argument.tensor)) {
    // The first failure is the one that is raised.
    require_among(op, argument, choices);
    return run();
  }
  try {
    return run();
  } catch (const Error&) {
    require_among(op, argument, choices);
    throw;
  }
}

void require_writable(std::string_view op, Named argument);

/// Refuses a number that would wrap or saturate as an element of `dtype`.
void require_fits(std::string_view op, std::string_view name, Number value, DType dtype);

/// `to` says what `shape` is, such as "the shape of input".
void require_broadcasts(std::string_view op, Named argument, const Shape& shape,
                        std::string_view to);

/// Refuses a dropout rate, or the lack of the key that it needs. Returns whether it draws.
bool check_dropout(std::string_view op, std::string_view rate_name, double rate, bool is_active,
                   Named key, Named input);

/// The factor for the elements that dropout keeps.
inline double dropout_boost(double rate) { return rate < 1 ? 1 / (1 - rate) : 0; }

}  // namespace ricci::nn
