// Ops that only move elements about. Those that give views say so.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// Whether `reshape` would give a view.
RICCI_API bool reshapes_in_place(const Tensor& x, const Shape& shape);

/// Joins the axes from `first` to `last`, as `reshape` does.
RICCI_API Tensor flatten(const Tensor& x, int first = 0, int last = -1);
/// A view in which `axis` has become several. One of the sizes may be -1.
RICCI_API Tensor unflatten(const Tensor& x, int axis, const Shape& sizes);
/// A view in which these axes have new places, and the others keep their order.
RICCI_API Tensor moveaxis(const Tensor& x, const std::vector<int>& source,
                          const std::vector<int>& destination);
/// A view of complex numbers, with their two parts along a new last axis.
RICCI_API Tensor view_as_real(const Tensor& z);
/// The reverse. It copies unless the pairs lie in memory as complex numbers would.
RICCI_API Tensor view_as_complex(const Tensor& pairs);

RICCI_API Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// Views of one shape.
RICCI_API Tensors broadcast_tensors(const Tensors& tensors);
/// Views in which vector n runs along axis n. With the `indexing` "xy", the first two change
/// places.
RICCI_API Tensors meshgrid(const Tensors& vectors, std::string_view indexing = "ij");

// These cut an axis into views.

/// Each has `size` elements, but the last may have fewer.
RICCI_API Tensors split(const Tensor& x, std::int64_t size, int axis = 0);
RICCI_API Tensors split_with_sizes(const Tensor& x, const Shape& sizes, int axis = 0);
/// As `split`, with the least size that gives `count` views at most.
RICCI_API Tensors chunk(const Tensor& x, std::int64_t count, int axis = 0);
/// Exactly `count`, whose sizes differ by 1 at most.
RICCI_API Tensors split_evenly(const Tensor& x, std::int64_t count, int axis = 0);
/// One before each position, and one after the last.
RICCI_API Tensors split_at(const Tensor& x, const Shape& positions, int axis = 0);
/// One for each position, without the axis.
RICCI_API Tensors unbind(const Tensor& x, int axis = 0);

/// Shifts along some axes, or else in row-major order. What leaves at one end enters at the other.
RICCI_API Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes = {});
/// Repeats the whole, by counts for the last axes.
RICCI_API Tensor tile(const Tensor& x, const Shape& counts);
/// Repeats each position of `axis`, or else each element. With a count for each it waits for the
/// device, unless it is told their `total`.
RICCI_API Tensor repeat_interleave(const Tensor& x, const Operand& counts,
                                   std::optional<int> axis = {},
                                   std::optional<std::int64_t> total = {});

// These go by the last two axes. Diagonal `k` holds the elements `[i, i + k]`.

/// Zeros above diagonal `k`.
RICCI_API Tensor tril(const Tensor& x, std::int64_t k = 0);
/// Zeros below it.
RICCI_API Tensor triu(const Tensor& x, std::int64_t k = 0);
/// Matrices with the last axis of `x` as diagonal `k`, and `first` and `second` as their axes.
RICCI_API Tensor diag_embed(const Tensor& x, std::int64_t k = 0, int first = -2, int second = -1);
/// Of a vector that matrix, and of a matrix a copy of that diagonal.
RICCI_API Tensor diag(const Tensor& x, std::int64_t k = 0);
/// One matrix with these along its diagonal. A vector counts as a row.
RICCI_API Tensor block_diag(const Tensors& blocks);

}  // namespace ricci
