// The text for an op that takes statistics of a tensor `x` along some axes.
#pragma once

#include <string>
#include <string_view>

#include "core/axes.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn {

/// Fills in the names that a text has in braces:
///   x       an element of the input, in the type of the statistics
///   first   that of the same row which comes first
///   unit    the power of 2 that brings `_` near 1
///   all     the indices of all the axes
///   row     those that a statistic keeps
///   along   those in `parameters`
///   type    the input's type
std::string fill_rows(std::string_view text, const Tensor& input, AxisSet reduced,
                      AxisSet parameters = {});

/// The axes from `first` to below `last`.
AxisSet axes_between(int first, int last);

}  // namespace ricci::nn
