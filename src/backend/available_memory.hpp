#pragma once

#include <cstdint>
#include <string>

namespace ricci::backend {

/// The bytes that the process could still fill before the system or its container ran out.
/// It reads Linux's files under `root`; where there are none, it gives the installed memory.
std::int64_t available_memory(const std::string& root = "");

}  // namespace ricci::backend
