// Ops that arrange, index and rank elements. Those that NumPy and PyTorch spell in different ways
// go into `native`, and get each spelling in Python.

#include "define.hpp"
#include "ricci/arrange.hpp"
#include "ricci/indexing.hpp"
#include "ricci/nn/indexing.hpp"
#include "ricci/statistics.hpp"

namespace ricci::python {
namespace {

Nans nans_by(bool skips) { return skips ? Nans::Skip : Nans::Count; }

void bind_arrangements(nb::module_& module, nb::module_& native) {
  const auto axis = ("axis"_a = 0);
  const auto k = ("k"_a = 0);
  define(module, "flatten", flatten, "x"_a, "start_dim"_a = 0, "end_dim"_a = -1,
         "Joins a run of axes, by default all.");
  define(module, "unflatten", unflatten, "x"_a, "axis"_a, "sizes"_a,
         "A view in which `axis` has become several.");
  define(module, "moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
         "A view with some axes in new places.");
  define(module, "view_as_real", view_as_real, "x"_a,
         "A view of complex numbers, with their two parts along a new last axis.");
  define(module, "view_as_complex", view_as_complex, "x"_a,
         "Pairs along the last axis as complex numbers: a view if they lie as those would.");
  define(module, "split_with_sizes", split_with_sizes, "x"_a, "split_sizes"_a, axis,
         "Views of these sizes.");
  define(module, "chunk", chunk, "x"_a, "chunks"_a, axis,
         "So many views at most, all of one size but the last.");
  define(module, "unbind", unbind, "x"_a, axis, "A view for each position, without the axis.");
  define(module, "roll", roll, "x"_a, "shifts"_a, "axis"_a = nb::none(),
         "Shifts along some axes, or else in row-major order, and wraps around.");
  define(module, "tile", tile, "x"_a, "reps"_a, "Repeats the whole, by counts for the last axes.");
  define(module, "repeat_interleave", repeat_interleave, "x"_a, "repeats"_a, "axis"_a = nb::none(),
         nb::kw_only(), "output_size"_a = nb::none(),
         "Repeats each position of `axis`, or else each element.");
  define(module, "tril", tril, "x"_a, k, "Zeros above diagonal `k` of the last two axes.");
  define(module, "triu", triu, "x"_a, k, "Zeros below diagonal `k` of the last two axes.");
  define(module, "diag", diag, "x"_a, k,
         "A matrix with a vector as diagonal `k`, or that diagonal of a matrix.");
  define(module, "diag_embed", diag_embed, "x"_a, "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1,
         "Matrices with the last axis as a diagonal.");
  define(native, "reshapes_in_place", reshapes_in_place, "x"_a, "shape"_a);
  define(native, "split", split, "x"_a, "size"_a, "axis"_a);
  define(native, "split_evenly", split_evenly, "x"_a, "count"_a, "axis"_a);
  define(native, "split_at", split_at, "x"_a, "positions"_a, "axis"_a);
  define(native, "broadcast_tensors", broadcast_tensors, "tensors"_a);
  define(native, "meshgrid", meshgrid, "tensors"_a, "indexing"_a);
  define(native, "block_diag", block_diag, "tensors"_a);
  define(
      native, "broadcast_shapes",
      +[](const Shape& a, const Shape& b) { return broadcast_shapes({a, b}); }, "a"_a, "b"_a);
  define(
      native, "together", +[](const Tensors& tensors) { return tensors; }, "tensors"_a,
      "Lists and numbers take the device and the precision of the tensors among them.");
}

void bind_indexing(nb::module_& module, nb::module_& native) {
  define(module, "take", take, "x"_a, "indices"_a, "axis"_a = nb::none(),
         "The elements at positions of `axis`, or else of the flattened tensor.");
  define(module, "take_along_axis", take_along_axis, "x"_a, "indices"_a, "axis"_a = -1,
         "For axis 1, `result[i, j] = x[i, indices[i, j]]`.");
  define(module, "masked_fill", masked_fill, "x"_a, "mask"_a, "value"_a,
         "`value` where the mask holds, and `x` elsewhere.");
  define(module, "scatter_reduce", scatter_reduce, "input"_a, "dim"_a, "index"_a, "src"_a,
         "reduce"_a, nb::kw_only(), "include_self"_a = true,
         "As `scatter`, but it combines the values by sum, prod, mean, amax or amin.");
  define(module, "argwhere", nonzero, "x"_a,
         "The positions of the elements that are not 0, one in each row.");
  define(native, "searchsorted", searchsorted, "sorted"_a, "values"_a, "right"_a);
  define(native, "isin", isin, "x"_a, "others"_a);
}

void bind_statistics(nb::module_& module, nb::module_& native) {
  const auto last = ("axis"_a = -1);
  const auto keepdims = ("keepdims"_a = false);
  define(module, "kthvalue", kthvalue, "x"_a, "k"_a, last, keepdims,
         "The least element for a `k` of 1, and so on.");
  define(module, "mode", mode, "x"_a, last, keepdims,
         "The least of the commonest values, and its last position.");
  define(module, "cummax", cummax, "x"_a, "axis"_a,
         "The greatest element so far, and its last position.");
  define(module, "cummin", cummin, "x"_a, "axis"_a,
         "The least element so far, and its last position.");
  define(module, "bincount", bincount, "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
         "For each integer from 0 on, its count or the sum of its weights.");
  define(native, "differences", differences, "x"_a, "n"_a, "axis"_a);
  define(
      native, "median",
      +[](const Tensor& x, int axis, bool keeps, bool skips) {
        return median(x, axis, keeps, nans_by(skips));
      },
      "x"_a, "axis"_a, "keepdims"_a, "skips_nans"_a);
  define(
      native, "quantile",
      +[](const Tensor& x, const Tensor& q, const Axes& axes, bool keeps, std::string_view method,
          bool skips) { return quantile(x, q, axes, keeps, method, nans_by(skips)); },
      "x"_a, "q"_a, "axis"_a, "keepdims"_a, "method"_a, "skips_nans"_a);
  define(native, "sort_values", sort_values, "x"_a, "axis"_a, "descending"_a);
  define(
      native, "unique",
      +[](const Tensor& x, std::optional<int> axis, bool sorts) {
        const auto [values, indices, inverse, counts] =
            (sorts ? unique : unique_consecutive)(x, axis);
        return Tensors{values, indices, inverse, counts};
      },
      "x"_a, "axis"_a, "sorts"_a);
}

}  // namespace

void bind_arrays(nb::module_& module, nb::module_& native) {
  bind_arrangements(module, native);
  bind_indexing(module, native);
  bind_statistics(module, native);
}

}  // namespace ricci::python
