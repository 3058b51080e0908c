#pragma once

#include <cstdint>
#include <variant>

namespace ricci {

/// A number without a tensor. It is weak: it takes the type of the tensor that it meets.
using Number = std::variant<bool, std::int64_t, double>;

}  // namespace ricci
