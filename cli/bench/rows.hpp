// The workloads that `ricci bench` times. They come from bench/rows.json.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "samples.hpp"

namespace ricci::cli {

struct Row {
  std::string name;
  std::string text = {};
  std::vector<Sample> samples;
  /// A multiply-add counts as two, and an exponential as twenty.
  double flops = 0;
  std::vector<Input> numbers = {};
  /// Set where the gradients of all inputs are timed too.
  std::optional<Shape> cotangent_shape = {};
  /// Stands in place of a text. It gets the samples in their order.
  Function op = {};
  /// Stands in place of `op`, where something is made from the samples once and is not timed.
  std::function<Function(const Tensors&)> prepare = {};
  /// The share of the elements that may differ, since a draw within rounding of its threshold
  /// sends a chain another way.
  double stray_share = 0;
};

/// Small rows have sizes that even `reference` soon gets through.
std::vector<Row> rows(bool are_small);

}  // namespace ricci::cli
