#include "ops/linear_map.hpp"

#include "api/grad/trace.hpp"

namespace ricci {

Tensor apply_linear(const LinearMap& map, const Tensor& x, bool is_transposed) {
  if (!is_traced(x)) return map(x, is_transposed);
  const Tensor y = map(tape::detached(x), is_transposed);
  const auto transpose = [map, is_transposed](const Tensor& cotangent, int) {
    return apply_linear(map, cotangent, !is_transposed);
  };
  tape::record({&x, 1}, y, {"the input", transpose});
  return y;
}

}  // namespace ricci
