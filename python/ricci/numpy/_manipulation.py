"""Views, joins, indexing and searches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._errors import ArgumentValueError, Error
from ricci._spellings import arrays, indexing
from ricci._spellings.statistics import distinct_parts
from ricci._typing import Ints, Number, TensorLike

# fmt: off
__all__ = [
    "append", "argsort", "array_split", "atleast_1d", "atleast_2d", "atleast_3d",
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "column_stack", "concat", "concatenate",
    "delete", "diagflat", "diagonal", "digitize", "dsplit", "dstack", "expand_dims",
    "fill_diagonal", "flatnonzero", "flip", "fliplr", "flipud", "hsplit", "hstack", "intersect1d",
    "isin", "ix_", "ndim", "nonzero", "pad", "permute_dims", "put_along_axis", "ravel", "repeat",
    "reshape", "roll", "rot90", "searchsorted", "select", "setdiff1d", "shape", "size", "sort",
    "split", "squeeze", "swapaxes", "transpose", "union1d", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "unravel_index", "unstack", "vsplit", "vstack", "where",
]
# fmt: on


atleast_1d, atleast_2d, atleast_3d = arrays.atleast_1d, arrays.atleast_2d, arrays.atleast_3d
hstack, vstack, dstack, column_stack = (
    arrays.hstack,
    arrays.vstack,
    arrays.dstack,
    arrays.column_stack,
)
hsplit, vsplit, dsplit, array_split = (
    arrays.hsplit,
    arrays.vsplit,
    arrays.dsplit,
    arrays.tensor_split,
)
broadcast_to, broadcast_shapes = arrays.broadcast_to, arrays.broadcast_shapes
flip, fliplr, flipud, rot90 = arrays.flip, arrays.fliplr, arrays.flipud, arrays.rot90
diagonal, diagflat, ravel, swapaxes = (
    arrays.diagonal,
    arrays.diagflat,
    arrays.ravel,
    arrays.swapaxes,
)
permute_dims, isin, unravel_index = arrays.permute, indexing.isin, indexing.unravel_index


@public
def shape(x: TensorLike, /) -> tuple[int, ...]:
    return asarray(x).shape


@public
def ndim(x: TensorLike, /) -> int:
    return asarray(x).ndim


@public
def size(x: TensorLike, /, axis: int | None = None) -> int:
    return asarray(x).size if axis is None else shape(x)[axis]


@public
def reshape(x: TensorLike, /, shape: Ints, *, copy: bool | None = None) -> Tensor:
    if copy is False and not _native.reshapes_in_place(x, shape):
        raise ArgumentValueError(f"reshape: copy is False, but no strides give the shape {shape}")
    return (asarray(x).copy() if copy else asarray(x)).reshape(shape)


@public
def transpose(x: TensorLike, /, axes: Ints | None = None) -> Tensor:
    return asarray(x).T if axes is None else asarray(x).permute(axes)


@public
def expand_dims(x: TensorLike, /, axis: int | Sequence[int] = 0) -> Tensor:
    tensor, axes = asarray(x), axis if isinstance(axis, Sequence) else [axis]
    try:
        return _core.moveaxis(tensor[(None,) * len(axes)], range(len(axes)), axes)
    except Error:
        raise ArgumentValueError(
            f"expand_dims: shape {tensor.shape} has no new axis at {axis}"
        ) from None


@public
def squeeze(x: TensorLike, /, axis: Ints | None = None) -> Tensor:
    tensor = asarray(x)
    try:
        return tensor.squeeze(axis)
    except Error as error:
        raise ArgumentValueError(*error.args) from None


@public
def broadcast_arrays(*arrays: TensorLike) -> list[Tensor]:
    return _native.broadcast_tensors(arrays)


@public
def concat(arrays: Sequence[TensorLike], /, axis: int | None = 0) -> Tensor:
    if axis is None:
        return _core.concatenate(map(_core.flatten, _native.together(arrays)))
    return _core.concatenate(arrays, axis)


concatenate = concat


@public
def append(x: TensorLike, values: TensorLike, /, axis: int | None = None) -> Tensor:
    return concat([x, values], axis)


@public
def delete(x: TensorLike, positions: Any, /, axis: int | None = None) -> Tensor:
    tensor = _core.flatten(x) if axis is None else asarray(x)
    stays = _core.ones(len(_core.moveaxis(tensor, axis or 0, 0)), DType.bool, tensor.device)
    stays[positions] = False
    return _core.take(tensor, flatnonzero(stays), axis or 0)


@public
def unstack(x: TensorLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(_core.unbind(x, axis))


@public
def split(x: TensorLike, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """So many equal views, or those between the positions in a list."""
    return list(arrays._split_equally("split", x, indices_or_sections, axis))


@public
def repeat(x: TensorLike, repeats: TensorLike, /, axis: int | None = None) -> Tensor:
    return _core.repeat_interleave(x, repeats, axis)


@public
def roll(x: TensorLike, /, shift: Ints, axis: Ints | None = None) -> Tensor:
    return _core.roll(x, shift, axis)


@public
def pad(
    x: TensorLike, pad_width: Any, mode: str = "constant", *, constant_values: Number = 0
) -> Tensor:
    return _core.pad(x, pad_width, mode, constant_values)


@public
def nonzero(x: TensorLike, /) -> tuple[Tensor, ...]:
    if asarray(x).ndim == 0:
        raise ArgumentValueError("nonzero: the tensor needs an axis\n  use atleast_1d")
    return tuple(_core.unbind(_core.argwhere(x), 1))


@public
def flatnonzero(x: TensorLike, /) -> Tensor:
    return nonzero(_core.flatten(x))[0]


@public
def where(condition: TensorLike, x1: Any = None, x2: Any = None, /) -> Any:
    """Alone, the condition gives what `nonzero` does."""
    return nonzero(condition) if x1 is None and x2 is None else _core.where(condition, x1, x2)


@public
def select(
    conditions: Sequence[TensorLike], choices: Sequence[TensorLike], default: TensorLike = 0
) -> Tensor:
    """For each element, the choice of the first condition that holds."""
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = _core.where(condition, choice, default)
    return asarray(default)


@public
def ix_(*vectors: TensorLike) -> tuple[Tensor, ...]:
    lines = [flatnonzero(x) if x.dtype == DType.bool else x for x in _native.together(vectors)]
    return tuple(
        x.reshape([-1 if n == axis else 1 for n in range(len(lines))])
        for axis, x in enumerate(lines)
    )


@public
def put_along_axis(x: Tensor, indices: TensorLike, values: TensorLike, axis: int) -> None:
    keys: list[TensorLike] = [*ix_(*(_core.arange(size, device=x.device) for size in x.shape))]
    keys[axis] = indices
    x[tuple(keys)] = values


@public
def fill_diagonal(x: Tensor, values: TensorLike) -> None:
    x.diagonal().copy_from(values)


@public
def searchsorted(
    x1: TensorLike, x2: TensorLike, /, side: str = "left", sorter: TensorLike | None = None
) -> Tensor:
    return indexing.searchsorted(x1, x2, side=side, sorter=sorter)


@public
def digitize(x: TensorLike, bins: TensorLike, right: bool = False) -> Tensor:
    edges = _native.together([bins, x])[0]
    descends = edges[:1] > edges[-1:]
    places = _native.searchsorted(_core.where(descends, edges.flip(), edges), x, not right)
    return _core.where(_core.any(descends), len(edges) - places, places)


@public
def sort(
    x: TensorLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    return _native.sort_values(_core.flatten(x) if axis is None else x, axis or 0, descending)


@public
def argsort(
    x: TensorLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    return _core.argsort(_core.flatten(x) if axis is None else x, axis, descending)


class _UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class _UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class _UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


@public
def unique_all(x: TensorLike, /) -> _UniqueAll:
    return _UniqueAll(*_native.unique(x, None, True))


@public
def unique_counts(x: TensorLike, /) -> _UniqueCounts:
    return _UniqueCounts(*distinct_parts(x, None, False)[::3])


@public
def unique_inverse(x: TensorLike, /) -> _UniqueInverse:
    return _UniqueInverse(*unique_all(x)[::2])


@public
def unique_values(x: TensorLike, /) -> Tensor:
    return distinct_parts(x, None, False)[0]


@public
def unique(
    x: TensorLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """Without an axis, all NaNs count as one value."""
    values, first, inverse, counts = distinct_parts(x, axis, return_index or return_inverse)
    if axis is None and (nans := int(_core.sum(_core.isnan(values)))) > 1:
        kept = len(values) - nans + 1
        values, first, counts = values[:kept], first[:kept], counts[:kept]
        inverse, counts[-1] = _core.minimum(inverse, kept - 1), nans
    extras = [first] * return_index + [inverse] * return_inverse + [counts] * return_counts
    return (values, *extras) if extras else values


@public
def union1d(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return unique_values(append(x1, x2))


@public
def intersect1d(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return (values := unique_values(x1))[isin(values, x2)]


@public
def setdiff1d(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return (values := unique_values(x1))[~isin(values, x2)]
