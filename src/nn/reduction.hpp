#pragma once

#include <string_view>

#include "core/check.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {

/// What becomes of the losses of single elements.
enum class Reduction { None, Sum, Mean };

inline Reduction parse_reduction(std::string_view op, std::string_view name) {
  if (name == "none") return Reduction::None;
  if (name == "sum") return Reduction::Sum;
  if (name == "mean") return Reduction::Mean;
  fail(R"({}: reduction must be "mean", "sum" or "none", but is "{}")", op, name);
}

inline Tensor reduced(std::string_view op, const Tensor& losses, std::string_view name) {
  const Reduction reduction = parse_reduction(op, name);
  if (reduction == Reduction::None) return losses;
  return reduction == Reduction::Sum ? sum(losses) : mean(losses);
}

}  // namespace ricci::nn
