// New keys from old. The host computes those of `cpu` itself, which takes no launch.
#include "api/keys.hpp"

#include "api/transfer.hpp"
#include "core/check.hpp"
#include "ir/philox.hpp"
#include "random/sampler.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::random {

Tensor key(std::int64_t seed, const Device& device) {
  if (device == Device()) return from_vector<std::int64_t>({seed}, {});
  return full({}, seed, DType::I64, device);
}

Tensor split(const Tensor& key, std::int64_t num) { return split(key, Shape{num}); }

// Negative positions keep the new keys apart from the bits of the old key's draws.
Tensor split(const Tensor& key, const Shape& num) {
  const std::optional<std::int64_t> value = host_key(key);
  if (!value) {
    Sampler sampler({"split", key, num, DType::I64});
    return sampler.run(fmt::format("philox(key, -1 - {})", sampler.position()));
  }
  Tensor keys = allocate_tensor("split", num, DType::I64, {});
  auto* elements = reinterpret_cast<std::int64_t*>(host_address(keys));
  const std::int64_t count = keys.size();
  for (std::int64_t n = 0; n < count; ++n) elements[n] = ir::philox(*value, -1 - n);
  return keys;
}

// `data` stands where a key does, so that a new value of it needs no new plan.
Tensor fold_in(const Tensor& key, const Operand& data) {
  const auto* tensor = std::get_if<Tensor>(&data);
  const auto* number = std::get_if<std::int64_t>(&data);
  if (number == nullptr && (tensor == nullptr || !is_integer(tensor->dtype()))) {
    fail("fold_in: data must be an integer, or a tensor of integers");
  }
  const std::optional<std::int64_t> value = host_key(key);
  if (value && number != nullptr) return random::key(ir::philox(*value, ir::philox(*number, -1)));
  Sampler sampler(
      {.op = "fold_in", .key = key, .dtype = DType::I64, .parameters = {{"data", data}}});
  const std::string seed = sampler.parameter("data", data, DType::I64);
  return sampler.run(fmt::format("philox(key, philox({}, -1))", seed));
}

}  // namespace ricci::random
