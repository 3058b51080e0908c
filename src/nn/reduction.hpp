#pragma once

#include <string_view>

#include "core/check.hpp"

namespace ricci::nn {

/// What becomes of the losses of single elements.
enum class Reduction { None, Sum, Mean };

inline Reduction parse_reduction(std::string_view op, std::string_view name) {
  if (name == "none") return Reduction::None;
  if (name == "sum") return Reduction::Sum;
  if (name == "mean") return Reduction::Mean;
  fail(R"({}: reduction must be "mean", "sum" or "none", but is "{}")", op, name);
}

}  // namespace ricci::nn
