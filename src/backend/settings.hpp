// The environment variables that several devices obey.
#pragma once

#include <cstdlib>
#include <string_view>

namespace ricci::backend {

inline long debug_level() {
  const char* text = std::getenv("RICCI_DEBUG");
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

inline bool is_switched_on(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr && std::string_view(text) == "1";
}

/// For tests: small cases get the plans of large ones.
inline bool has_tiny_caches() { return is_switched_on("RICCI_TINY_CACHES"); }

}  // namespace ricci::backend
