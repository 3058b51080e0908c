// Random keys. A key is an I64 tensor of rank 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci {

/// Refuses, in the name of `op`, a tensor that is no single key.
void require_key(std::string_view op, const Tensor& key);

/// Whether it is one key on `cpu`, which travels to any device as a number does.
bool is_key_on_host(const Tensor& key);
/// The value of such a key, unless `jit` is tracing.
std::optional<std::int64_t> host_key(const Tensor& key);

}  // namespace ricci
