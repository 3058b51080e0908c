"""Indexing. Those that write give a new tensor, unless their names end in an underscore."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._errors import Error
from ricci._numbers import is_one
from ricci._typing import Ints, TensorLike

# fmt: off
__all__ = [
    "bucketize", "diagonal_scatter", "index_add", "index_copy", "index_fill", "index_put",
    "index_reduce", "index_select", "isin", "masked_scatter", "masked_select", "nonzero",
    "searchsorted", "select_scatter", "slice_scatter", "take_along_dim", "unravel_index",
]
# fmt: on


@public
def nonzero(x: TensorLike, *, as_tuple: bool = False) -> Any:
    """The positions of the elements that are not 0: one in each row, or a vector for each axis."""
    if not as_tuple:
        return _core.argwhere(x)
    tensor = asarray(x)
    return tuple(_core.unbind(_core.argwhere(tensor if tensor.ndim else tensor[None]), 1))


@public
def unravel_index(indices: TensorLike, shape: Ints) -> tuple[Tensor, ...]:
    rest, places = asarray(indices), []
    for size in reversed(_native.broadcast_shapes((), shape)):
        places.append(rest % size)
        rest = rest // size
    return tuple(reversed(places))


@public
def take_along_dim(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    if axis is None:
        return _core.flatten(_core.take(x, indices))
    return _core.take_along_axis(x, indices, axis)


@public
def masked_select(x: TensorLike, mask: TensorLike) -> Tensor:
    values, chosen = _native.broadcast_tensors([x, mask])
    return values[chosen.astype(DType.bool)]


@public
def masked_scatter(x: TensorLike, mask: TensorLike, source: TensorLike) -> Tensor:
    """The elements under the mask take those of `source`, in row-major order."""
    values, chosen = _native.broadcast_tensors([x, mask])
    ranks = _core.cumsum(_core.flatten(chosen), 0).reshape(chosen.shape) * chosen
    return _core.where(chosen, _core.pad(_core.flatten(source), (1, 0))[ranks], values)


def _with_axis(x: Tensor) -> Tensor:
    """As in PyTorch, a tensor without axes has one."""
    return x if x.ndim else x[None]


def _along(x: TensorLike, axis: int) -> Tensor:
    """A view with `axis` first."""
    return _core.moveaxis(_with_axis(asarray(x)), axis, 0)


def _positions(x: TensorLike, index: TensorLike) -> Tensor:
    positions = _core.flatten(_native.together([index, x])[0])
    return positions.astype(DType.i64) if positions.size == 0 else positions


def _key(x: Tensor, axis: int, index: TensorLike) -> tuple[Any, ...]:
    before = axis % _along(x, axis).ndim
    return (*[slice(None)] * before, _positions(x, index))


def _source_for(x: Tensor, source: TensorLike) -> Tensor:
    values = _with_axis(_native.together([source, x])[0])
    if values.ndim != max(x.ndim, 1):
        raise Error(f"source has shape {values.shape}, but needs as many axes as shape {x.shape}")
    return values


@public
def index_select(x: TensorLike, axis: int, index: TensorLike) -> Tensor:
    tensor = asarray(x)
    if tensor.ndim == 0:
        return _along(tensor, axis)[_positions(x, index)].reshape(())
    return _core.take(tensor, _positions(x, index), axis)


@public
def index_fill_(x: Tensor, axis: int, index: TensorLike, value: TensorLike) -> Tensor:
    _with_axis(x)[_key(x, axis, index)] = value
    return x


@public
def index_fill(x: TensorLike, axis: int, index: TensorLike, value: TensorLike) -> Tensor:
    return index_fill_(asarray(x).copy(), axis, index, value)


@public
def index_copy_(x: Tensor, axis: int, index: TensorLike, source: TensorLike) -> Tensor:
    return index_fill_(x, axis, index, _source_for(x, source))


@public
def index_copy(x: TensorLike, axis: int, index: TensorLike, source: TensorLike) -> Tensor:
    return index_copy_(asarray(x).copy(), axis, index, source)


@public
def index_add_(
    x: Tensor, axis: int, index: TensorLike, source: TensorLike, *, alpha: complex = 1
) -> Tensor:
    values = _source_for(x, source)
    _with_axis(x).add_at(_key(x, axis, index), values if is_one(alpha) else values * alpha)
    return x


@public
def index_add(
    x: TensorLike, axis: int, index: TensorLike, source: TensorLike, *, alpha: complex = 1
) -> Tensor:
    return index_add_(asarray(x).copy(), axis, index, source, alpha=alpha)


@public
def index_reduce(
    x: TensorLike,
    axis: int,
    index: TensorLike,
    source: TensorLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    result, values = asarray(x).copy(), _along(source, axis)
    places = _positions(x, index).reshape(len(values), *[1] * (values.ndim - 1))
    slices = _along(result, axis)
    slices[...] = _core.scatter_reduce(
        _along(x, axis),
        0,
        places.broadcast_to(values.shape),
        values,
        reduce,
        include_self=include_self,
    )
    return result


@public
def index_put_(
    x: Tensor, indices: Sequence[TensorLike], values: TensorLike, accumulate: bool = False
) -> Tensor:
    (x.add_at if accumulate else x.__setitem__)(tuple(indices), values)
    return x


@public
def index_put(
    x: TensorLike, indices: Sequence[TensorLike], values: TensorLike, accumulate: bool = False
) -> Tensor:
    return index_put_(asarray(x).copy(), indices, values, accumulate)


@public
def select_scatter(x: TensorLike, src: TensorLike, axis: int, index: int) -> Tensor:
    result = asarray(x).copy()
    _along(result, axis)[index] = src
    return result


@public
def slice_scatter(
    x: TensorLike,
    src: TensorLike,
    axis: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    result = asarray(x).copy()
    result.slice(axis, start, end, step).copy_from(src)
    return result


@public
def diagonal_scatter(
    x: TensorLike, src: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1
) -> Tensor:
    result = asarray(x).copy()
    result.diagonal(offset, axis1, axis2).copy_from(src)
    return result


@public
def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: TensorLike | None = None,
) -> Tensor:
    """Where each value would go into a sorted row: before its equals, or on their right."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise Error(
            f'searchsorted: side must be "left" or "right", and agree with right, but is {side!r}'
        )
    rows = sorted_sequence if sorter is None else _core.take_along_axis(sorted_sequence, sorter)
    places = _native.searchsorted(rows, values, right or side == "right")
    return places.astype(DType.i32) if out_int32 else places


@public
def bucketize(
    x: TensorLike, boundaries: TensorLike, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    return searchsorted(boundaries, x, out_int32=out_int32, right=right)


@public
def isin(
    elements: TensorLike,
    test_elements: TensorLike,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    found = _native.isin(elements, test_elements)
    return ~found if invert else found
