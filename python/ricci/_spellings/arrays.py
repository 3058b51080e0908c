"""Views, joins and indexing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._errors import ArgumentValueError, Error
from ricci._typing import DeviceLike, DTypeLike, Ints, Number, TensorLike

# fmt: off
__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_shapes", "broadcast_tensors",
    "broadcast_to", "cartesian_prod", "cat", "clone", "column_stack", "concat", "diagflat",
    "diagonal", "dsplit", "dstack", "fill", "flip", "fliplr", "flipud", "hsplit", "hstack",
    "logspace", "meshgrid", "movedim", "narrow", "permute", "ravel", "repeat", "reshape", "rot90",
    "select", "split", "squeeze", "swapaxes", "t", "tensor_split", "transpose", "tril_indices",
    "triu_indices", "unsqueeze", "vsplit", "vstack",
]
# fmt: on


cat = concat = _core.concatenate
movedim = _core.moveaxis
_squeeze = Tensor.squeeze


@public
def reshape(x: TensorLike, shape: Ints) -> Tensor:
    return asarray(x).reshape(shape)


@public
def fill(x: TensorLike, value: Number | complex) -> Tensor:
    return _core.full_like(x, value)


@public
def ravel(x: TensorLike) -> Tensor:
    return _core.flatten(x)


@public
def permute(x: TensorLike, axes: Ints) -> Tensor:
    return asarray(x).permute(axes)


@public
def transpose(x: TensorLike, dim0: int, dim1: int) -> Tensor:
    """Swaps two axes."""
    return asarray(x).transpose(dim0, dim1)


swapaxes = transpose


@public
def t(x: TensorLike) -> Tensor:
    """The transpose of a matrix."""
    if (matrix := asarray(x)).ndim > 2:
        raise Error(f"t: it takes two axes at most, but the shape is {matrix.shape}\n  use mT")
    return matrix.T


@public
def broadcast_to(x: TensorLike, shape: Ints) -> Tensor:
    return asarray(x).broadcast_to(shape)


@public
def broadcast_tensors(*tensors: TensorLike) -> tuple[Tensor, ...]:
    return tuple(_native.broadcast_tensors(tensors))


@public
def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    common: tuple[int, ...] = ()
    for shape in shapes:
        common = _native.broadcast_shapes(common, shape)
    return common


@public
def squeeze(x: TensorLike, axis: Ints | None = None, *, dim: Ints | None = None) -> Tensor:
    """Drops axes of size 1. One of another size is refused as `axis`, and stays as `dim`."""
    tensor = asarray(x)
    if dim is None:
        return _squeeze(tensor, axis)
    if axis is not None:
        raise Error("squeeze: dim and axis are the same argument\n  pass one of them")
    listed = dim if isinstance(dim, Sequence) else [dim]
    return _squeeze(
        tensor, [each for each in listed if _core.moveaxis(tensor, each, 0).shape[0] == 1]
    )


@public
def unsqueeze(x: TensorLike, axis: int) -> Tensor:
    return asarray(x).unsqueeze(axis)


@public
def flip(x: TensorLike, axis: Ints | None = None) -> Tensor:
    """A view."""
    return asarray(x).flip(axis)


@public
def flipud(x: TensorLike) -> Tensor:
    return flip(x, 0)


@public
def fliplr(x: TensorLike) -> Tensor:
    return flip(x, 1)


@public
def rot90(x: TensorLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """A view, turned `k` times from the first of two axes towards the second."""
    first, second = axes
    turned = asarray(x)
    turned.flip(axes)
    for _ in range(k % 4):
        turned = turned.flip(second).transpose(first, second)
    return turned


@public
def diagonal(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return asarray(x).diagonal(offset, axis1, axis2)


@public
def diagflat(x: TensorLike, offset: int = 0) -> Tensor:
    return _core.diag(_core.flatten(x), offset)


@public
def narrow(x: TensorLike, axis: int, start: SupportsIndex, length: int) -> Tensor:
    tensor = asarray(x)
    size, first = _core.moveaxis(tensor, axis, 0).shape[0], start.__index__()
    first += size if first < 0 else 0
    if not 0 <= first <= first + length <= size:
        raise Error(f"narrow: {length} elements from {start} on do not fit an axis of {size}")
    return tensor.slice(axis, first, first + length)


@public
def select(x: TensorLike, axis: int, index: int) -> Tensor:
    return _core.moveaxis(x, axis, 0)[index]


@public
def clone(x: TensorLike) -> Tensor:
    return asarray(x).copy()


def _at_least(rank: int, tensors: Sequence[TensorLike]) -> list[Tensor]:
    def widened(x: Tensor) -> Tensor:
        shape = (1,) * (min(rank, 2) - x.ndim) + x.shape
        return x if x.ndim >= rank else x.reshape(shape + (1,) * (rank - len(shape)))

    return [widened(x) for x in _native.together(tensors)]


def _one_or_all(tensors: list[Tensor]) -> Any:
    return tensors[0] if len(tensors) == 1 else tuple(tensors)


def _spread(tensors: tuple[Any, ...]) -> Sequence[TensorLike]:
    """Tensors may come in one list, which a list of numbers is not."""
    first = tensors[0] if len(tensors) == 1 else None
    is_list = isinstance(first, list | tuple) and any(isinstance(x, Tensor) for x in first)
    return tensors[0] if is_list else tensors


@public
def atleast_1d(*tensors: TensorLike) -> Any:
    return _one_or_all(_at_least(1, _spread(tensors)))


@public
def atleast_2d(*tensors: TensorLike) -> Any:
    return _one_or_all(_at_least(2, _spread(tensors)))


@public
def atleast_3d(*tensors: TensorLike) -> Any:
    return _one_or_all(_at_least(3, _spread(tensors)))


@public
def hstack(tensors: Sequence[TensorLike]) -> Tensor:
    parts = _at_least(1, tensors)
    return _core.concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0)


@public
def vstack(tensors: Sequence[TensorLike]) -> Tensor:
    return _core.concatenate(_at_least(2, tensors))


@public
def dstack(tensors: Sequence[TensorLike]) -> Tensor:
    return _core.concatenate(_at_least(3, tensors), 2)


@public
def column_stack(tensors: Sequence[TensorLike]) -> Tensor:
    return _core.concatenate([x if x.ndim > 1 else x[:, None] for x in _at_least(1, tensors)], 1)


@public
def block_diag(*tensors: TensorLike) -> Tensor:
    return _native.block_diag(tensors)


@public
def meshgrid(*tensors: TensorLike, indexing: str = "ij") -> tuple[Tensor, ...]:
    """Views in which vector n runs along axis n. With "xy", the first two change places."""
    return tuple(_native.meshgrid(_spread(tensors), indexing))


@public
def cartesian_prod(*tensors: TensorLike) -> Tensor:
    columns = [_core.flatten(each) for each in meshgrid(*tensors)]
    return columns[0] if len(columns) == 1 else _core.stack(columns, 1)


def _is_one(value: Any) -> bool:
    return not isinstance(value, Sequence) and getattr(value, "ndim", 0) == 0


@public
def split(
    x: TensorLike, split_size_or_sections: Any, dim: int = 0, *, axis: None = None
) -> tuple[Tensor, ...]:
    """Views of one size, but for the last, or of the sizes in a list."""
    if axis is not None:
        raise Error(
            "split: PyTorch's takes the sizes of the parts, but NumPy's their count or places\n"
            "  write dim= for this one, or use tensor_split or ricci.numpy.split"
        )
    cut = _native.split if _is_one(split_size_or_sections) else _core.split_with_sizes
    return tuple(cut(x, split_size_or_sections, dim))


@public
def tensor_split(x: TensorLike, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """So many views of nearly one size, or the views between the positions in a list."""
    cut = _native.split_evenly if _is_one(indices_or_sections) else _native.split_at
    return tuple(cut(x, indices_or_sections, axis))


def _split_equally(op: str, x: TensorLike, parts: Any, axis: int) -> tuple[Tensor, ...]:
    views = tensor_split(x, parts, axis)
    if _is_one(parts) and views[0].shape != views[-1].shape:
        raise ArgumentValueError(
            f"{op}: axis {axis} of shape {asarray(x).shape} has no {parts} equal parts"
        )
    return views


@public
def hsplit(x: TensorLike, indices_or_sections: Any) -> tuple[Tensor, ...]:
    return _split_equally("hsplit", x, indices_or_sections, 1 if asarray(x).ndim > 1 else 0)


@public
def vsplit(x: TensorLike, indices_or_sections: Any) -> tuple[Tensor, ...]:
    return _split_equally("vsplit", x, indices_or_sections, 0)


@public
def dsplit(x: TensorLike, indices_or_sections: Any) -> tuple[Tensor, ...]:
    return _split_equally("dsplit", x, indices_or_sections, 2)


@public
def repeat(x: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """NumPy's: it repeats each element. The method of this name repeats the whole."""
    if axis is None and isinstance(repeats, tuple):
        raise Error(
            "repeat: this function repeats each element, but the method repeats the whole\n"
            "  write x.repeat(...) or tile for the whole, or pass an axis"
        )
    return _core.repeat_interleave(x, repeats, axis)


@public
def logspace(
    start: Number,
    stop: Number,
    num: int = 50,
    base: float = 10.0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    exponents = _core.linspace(start, stop, num, dtype=DType.f64)
    return asarray(base**exponents, dtype or DType.f32, device)


def _triangle_indices(
    keep: Callable[..., Tensor], shape: Ints, offset: int, dtype: Any, device: Any
) -> Tensor:
    return _core.argwhere(keep(_core.ones(shape, DType.bool, device), offset)).T.astype(dtype)


@public
def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DTypeLike = DType.i64,
    device: DeviceLike | None = None,
) -> Tensor:
    return _triangle_indices(_core.tril, (row, col), offset, dtype, device)


@public
def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DTypeLike = DType.i64,
    device: DeviceLike | None = None,
) -> Tensor:
    return _triangle_indices(_core.triu, (row, col), offset, dtype, device)
