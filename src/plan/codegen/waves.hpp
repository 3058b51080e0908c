// The steps of a loop, for any target.
#pragma once

#include "ir/rewrite/order.hpp"
#include "plan/codegen/bounds.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::plan {

/// The position that a statement is at in a step. `is_due` becomes false if there is none.
inline Value position_at(Value step, const ir::Dimension& time, int statement, Value& is_due) {
  const auto number = [&](std::int64_t value) {
    return convert(step.builder->parameter(value), step.element());
  };
  const std::int64_t extent = time.extents[statement];
  const Value done = time.delays[statement] == 0 ? step : step - number(time.delays[statement]);
  if (extent < time.steps) is_due = is_due & less_unsigned(done, number(extent));
  return time.is_reversed ? number(extent - 1) - done : done;
}

/// The outer steps a, below `outer`, for which `wave - skew × a` is an inner one, below `inner`.
inline Range steps_in_wave(Value wave, std::int64_t skew, Value outer, Value inner) {
  return {(max(wave - inner + 1, 0) + (skew - 1)) / skew, min(wave / skew + 1, outer)};
}

}  // namespace ricci::plan
