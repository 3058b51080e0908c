// Says in which file, or part of one, something went wrong.
#pragma once

#include <new>
#include <string>

#include "core/check.hpp"

namespace ricci::io {

/// Runs `action`, and puts `context` before the message of any refusal.
template <typename Action>
auto in_context(const std::string& context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", context, error.what());
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory", context);
  }
}

}  // namespace ricci::io
