// Parameters that have a value for each spatial axis.
#pragma once

#include "functional.hpp"

namespace ricci::python {

/// One value or a sequence.
template <typename T, T (*Convert)(nb::handle)>
nn::functional::PerAxis<T> to_per_axis(nb::handle value) {
  const nb::object listed =
      nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
  if (!is_sequence(listed)) return Convert(listed);
  std::vector<T> values;
  for (const nb::handle item : listed) values.push_back(Convert(item));
  return values;
}

template <typename T, T (*Convert)(nb::handle)>
using PerAxis = Parameter<nn::functional::PerAxis<T>, to_per_axis<T, Convert>>;

template <typename T, T (*Convert)(nb::handle)>
nn::functional::PerAxis<T> to_per_axis_or_none(nb::handle value) {
  return value.is_none() ? nn::functional::PerAxis<T>() : to_per_axis<T, Convert>(value);
}

template <typename T, T (*Convert)(nb::handle)>
using PerAxisOrNone = Parameter<nn::functional::PerAxis<T>, to_per_axis_or_none<T, Convert>>;

inline PadWidth to_ends(nb::handle value) {
  const Shape ends = to_shape(value);
  if (ends.empty() || ends.size() > 2) {
    throw Error("the padding of an axis is one number, or a pair (before, after)");
  }
  return {ends.front(), ends.back()};
}

inline nn::functional::Padding to_padding(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return std::string(to_text(value));
  return to_per_axis<PadWidth, to_ends>(value).values();
}

using Sizes = PerAxis<std::int64_t, to_int64>;
using SizesOrNone = PerAxisOrNone<std::int64_t, to_int64>;
using OutputSize = PerAxis<std::optional<std::int64_t>, unless_none<std::int64_t, to_int64>>;
using Padding = Parameter<nn::functional::Padding, to_padding>;

}  // namespace ricci::python
