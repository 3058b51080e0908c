// NumPy's indexing by tensors of integers and by masks. A negative position counts from the end.
//
// Where the size of a result depends on a mask, the call waits for the device, and `jit` and `vmap`
// refuse it.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// One part of what stands between the brackets.
using Key = std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// `x[keys]`. It is a view unless a key is a tensor.
RICCI_API Tensor take_at(const Tensor& x, const std::vector<Key>& keys);
/// `x[keys] = value`, in place. Of several values for one element, the last stays.
RICCI_API void put_at(const Tensor& x, const std::vector<Key>& keys, const Operand& value);
/// As `put_at`, but it adds all the values.
RICCI_API void add_at(const Tensor& x, const std::vector<Key>& keys, const Operand& value);

/// The axes of `indices` take the place of `axis`. Without one, they count in row-major order.
RICCI_API Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
/// For axis 1, `result[i, j] = x[i, indices[i, j]]`. The other axes broadcast.
RICCI_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// `value` in the type of `x` where the mask holds, and `x` elsewhere.
RICCI_API Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);
/// The positions of the elements that are not 0, one in each row.
RICCI_API Tensor nonzero(const Tensor& x);

}  // namespace ricci
