// The library's ops. Each is a formula that runs on its operands' device, goes by position and
// gives a result at origin 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ricci/elementwise.hpp"
#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

/// X(name, reducer) for each `Tensor name(const Tensor& x, const Axes& axes, bool keepdims)`.
// clang-format off
#define RICCI_REDUCTIONS(X)                                            \
  X(sum, "+")  X(prod, "*")  X(max, "max")  X(min, "min")              \
  X(all, "&")  X(any, "|")   X(mean, "mean")  X(logsumexp, "logsumexp")
// clang-format on

namespace ricci {

// Reductions. With `keepdims`, each reduced axis stays, with size 1.

#define RICCI_DECLARE(name, reducer) \
  RICCI_API Tensor name(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
RICCI_REDUCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

/// The first position of the greatest element along `axis`, or else in row-major order.
RICCI_API Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
RICCI_API Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);

/// The sum of squared deviations from the mean, over the number of elements less `ddof`.
RICCI_API Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                     double ddof = 0);
/// The square root of `var`. Python also calls it `std`.
RICCI_API Tensor stddev(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                        double ddof = 0);

// Products. Sums of bools and integers give `i64`.

/// Multiplies the last two axes and broadcasts the rest. A vector is a row on the left and a
/// column on the right.
RICCI_API Tensor matmul(const Tensor& a, const Tensor& b);

/// NumPy's `einsum`, such as `einsum("bij,bjk->bik", {a, b})`. The result is never a view.
RICCI_API Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

// Joining and padding.

/// Joins along an existing axis, in the promoted type.
RICCI_API Tensor concatenate(const std::vector<Tensor>& tensors, int axis = 0);
/// Joins along a new axis, in the promoted type.
RICCI_API Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);

struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// Widens the axes; `widths` has one entry per axis, or one for all. The modes are NumPy's
/// "constant" (which uses `value`), "edge", "wrap", "reflect" and "symmetric".
RICCI_API Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths,
                     std::string_view mode = "constant", Number value = std::int64_t{0});

// Constructors; `empty` is in tensor.hpp. Without a `dtype`, numbers give `bool`, `i64` or `f32`.

RICCI_API Tensor zeros(const Shape& shape, DType dtype = DType::F32, const Device& device = {});
RICCI_API Tensor ones(const Shape& shape, DType dtype = DType::F32, const Device& device = {});
/// `value` is converted as by a cast.
RICCI_API Tensor full(const Shape& shape, Number value, std::optional<DType> dtype = {},
                      const Device& device = {});

/// These take the shape of `x`, and by default its type and device.
RICCI_API Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {},
                            const std::optional<Device>& device = {});
RICCI_API Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {},
                            const std::optional<Device>& device = {});
RICCI_API Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {},
                           const std::optional<Device>& device = {});
RICCI_API Tensor full_like(const Tensor& x, Number value, std::optional<DType> dtype = {},
                           const std::optional<Device>& device = {});

/// `start`, `start + step` and so on, short of `stop`.
RICCI_API Tensor arange(Number start, Number stop, Number step = std::int64_t{1},
                        std::optional<DType> dtype = {}, const Device& device = {});
RICCI_API Tensor arange(Number stop, std::optional<DType> dtype = {}, const Device& device = {});

/// `num` evenly spaced values from `start`. With `endpoint`, the last one is `stop`.
RICCI_API Tensor linspace(double start, double stop, std::int64_t num = 50, bool endpoint = true,
                          DType dtype = DType::F32, const Device& device = {});

/// Ones at `[i, i + k]` and zeros elsewhere; square by default.
RICCI_API Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns = {},
                     std::int64_t k = 0, DType dtype = DType::F32, const Device& device = {});

}  // namespace ricci
