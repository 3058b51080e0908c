#include "api/keys.hpp"

#include <cstring>

#include "api/jit/recorder.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"

namespace ricci {

void require_key(std::string_view op, const Tensor& key) {
  if (key.dtype() == DType::I64 && key.ndim() == 0) return;
  fail("{}: key is {} of shape {}, but a key is i64 of shape ()\n  {}", op, to_string(key.dtype()),
       format_dims(key.shape()),
       key.dtype() == DType::I64 ? "take one key from a batch, as in keys[0]"
                                 : "make one with random.key(seed)");
}

bool is_key_on_host(const Tensor& key) {
  return key.dtype() == DType::I64 && key.ndim() == 0 &&
         key.impl().storage->device() == backend::cpu_device() && hidden::axes_of(key).empty();
}

std::optional<std::int64_t> host_key(const Tensor& key) {
  if (!is_key_on_host(key) || capture::is_tracing()) return std::nullopt;
  std::int64_t value = 0;
  std::memcpy(&value, host_address(key), sizeof(value));
  return value;
}

}  // namespace ricci
