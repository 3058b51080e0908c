// Formulas whose text is put together at run time, and refusals.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "ricci/error.hpp"
#include "ricci/formula.hpp"

namespace ricci::rbm {

using Arguments = std::vector<Argument>;

/// `@` stands for `[b,s,c]`. It passes only the arguments that the text names. A text stays parsed
/// for good, so it must hold no size.
Tensor run(const std::string& text, const Arguments& offered);

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(fmt::format(message, std::forward<Values>(values)...));
}

/// "(2, 3)".
std::string spelled(const Shape& shape);

}  // namespace ricci::rbm
