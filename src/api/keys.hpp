// Random keys. A key is an I64 tensor of rank 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci {

/// Refuses, in the name of `op`, a tensor that is no single key.
void require_key(std::string_view op, const Tensor& key);

/// The value of a key on `cpu`. It travels to any device as a kernel's argument, as a number does.
std::optional<std::int64_t> host_key(const Tensor& key);

}  // namespace ricci
