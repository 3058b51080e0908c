#pragma once

#include <fmt/core.h>

#include <utility>

#include "ricci/error.hpp"

namespace ricci {

/// Refuses a user's input.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Reports a broken invariant.
[[noreturn]] inline void broken(const char* invariant) {
  throw InternalError(fmt::format("a fault in Ricci: {}", invariant));
}

inline void ensure(bool holds, const char* invariant) {
  if (!holds) broken(invariant);
}

}  // namespace ricci
