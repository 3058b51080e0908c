// What the files of the pools share.
#pragma once

#include <string>
#include <string_view>

#include "nn/spatial/windows.hpp"
#include "ricci/nn/pooling.hpp"

namespace ricci::nn {

/// Checks a pool's arguments, and counts its windows.
Windows pool_windows(const Planes& planes, const functional::Sizes& kernel_size,
                     const functional::MaxPoolOptions& options);

/// The indices are left empty unless they are wanted.
functional::Maxima max_pool(const Windows& windows, const Tensor& input, bool wants_indices);

Tensor average_pool(const Windows& windows, const Tensor& input,
                    const functional::AvgPoolOptions& options = {});

/// `input` has the `planes`, and the result has the spatial `sizes`.
Tensor adaptive_average(const Planes& planes, const Tensor& input, const Shape& sizes);

/// The type for labels from 0 to `count`.
DType label_type(std::int64_t count);

/// A statement, without its ranges, that gives `chosen` the label of the first `element` that is
/// the `greatest`, or that of the last NaN. Labels rise through a window up to `last`.
std::string choose_maximum(Script& script, std::string_view chosen, std::string_view element,
                           std::string_view greatest, std::string_view label, std::int64_t last,
                           const Words& conditions);

/// "(a * sizes[1] + b)" for the places a and b.
std::string row_major(Script& script, const Words& places, const Shape& sizes);

/// Refuses bools, which have no value to pad with.
void require_numbers(std::string_view op, const Tensor& input);

}  // namespace ricci::nn
