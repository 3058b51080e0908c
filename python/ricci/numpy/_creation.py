"""New tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor
from ricci._dtype import DType
from ricci._errors import ArgumentValueError
from ricci._spellings import arrays
from ricci._typing import DeviceLike, DTypeLike, Ints, TensorLike
from ricci.nn import functional

# fmt: off
__all__ = [
    "arange", "array", "asarray", "ascontiguousarray", "blackman", "copy", "empty", "empty_like",
    "eye", "from_dlpack", "full", "full_like", "hamming", "hanning", "identity", "indices",
    "linspace", "logspace", "meshgrid", "ones", "ones_like", "tri", "tril_indices", "triu_indices",
    "zeros", "zeros_like",
]
# fmt: on


empty, zeros, ones = _core.empty, _core.zeros, _core.ones
empty_like, zeros_like, ones_like = _core.empty_like, _core.zeros_like, _core.ones_like
arange = _core.arange


def _with_copy(op: str, source: Any, result: Tensor, copy: bool | None) -> Tensor:
    if copy is None:
        return result
    given = (
        None
        if isinstance(source, list | tuple | range | int | float | complex)
        else _core.asarray(source)
    )
    is_shared = given is not None and (given.dtype, given.device) == (result.dtype, result.device)
    if not copy and not is_shared:
        raise ArgumentValueError(f"{op}: copy is False, but the result cannot share the memory")
    return result.copy() if copy and is_shared else result


@public
def asarray(
    obj: TensorLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Tensor:
    """By default it shares an array's memory where it can."""
    return _with_copy("asarray", obj, _core.asarray(obj, dtype, device), copy)


@public
def array(
    obj: TensorLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = True,
) -> Tensor:
    """A new tensor with these values."""
    return asarray(obj, dtype, device=device, copy=copy)


@public
def copy(x: TensorLike, /) -> Tensor:
    return array(x)


@public
def ascontiguousarray(x: TensorLike, /, dtype: DTypeLike | None = None) -> Tensor:
    return asarray(x, dtype).contiguous()


@public
def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    return _with_copy("from_dlpack", x, _core.from_dlpack(x, device), copy)


@public
def full(
    shape: Ints,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    if isinstance(fill_value, Tensor | list | tuple):
        return _core.asarray(fill_value, dtype, device).broadcast_to(shape).copy()
    return _core.full(shape, fill_value, dtype, device)


@public
def full_like(
    x: TensorLike,
    /,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    model = _core.asarray(x)
    return full(model.shape, fill_value, dtype or model.dtype, device=device or model.device)


@public
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    return _core.eye(n_rows, n_cols, max(-n_rows, min(k, n_cols or n_rows)), dtype, device)


@public
def identity(n: int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Tensor:
    return _core.eye(n, dtype=dtype, device=device)


@public
def tri(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    return _core.tril(ones((n_rows, n_rows if n_cols is None else n_cols), dtype, device), k)


@public
def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    ends = [
        each.item() if isinstance(each, Tensor) and not _core.is_traced(each) else each
        for each in (start, stop)
    ]
    if not any(isinstance(each, complex) for each in ends):
        return _core.linspace(ends[0], ends[1], num, endpoint, dtype, device)
    real = _core.real(empty(0, dtype or DType.c64)).dtype
    first, last = map(complex, ends)
    pairs = ((first.real, last.real), (first.imag, last.imag))
    parts = (_core.linspace(low, high, num, endpoint, real, device) for low, high in pairs)
    return _core.complex(*parts)


@public
def logspace(
    start: float,
    stop: float,
    /,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    exponents = _core.linspace(start, stop, num, endpoint, DType.f64)
    return _core.asarray(base**exponents, dtype or DType.f32, device)


@public
def meshgrid(*arrays: TensorLike, indexing: str = "xy") -> list[Tensor]:
    return [each.copy() for each in _native.meshgrid(arrays, indexing)]


@public
def indices(dimensions: Sequence[int], dtype: DTypeLike = DType.i64) -> Tensor:
    return _core.stack(_native.meshgrid([arange(size, dtype=dtype) for size in dimensions], "ij"))


@public
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    return tuple(arrays.tril_indices(n, n if m is None else m, k))


@public
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    return tuple(arrays.triu_indices(n, n if m is None else m, k))


@public
def hanning(n: int, /) -> Tensor:
    return functional.hann_window(n, False)


@public
def hamming(n: int, /) -> Tensor:
    return functional.hamming_window(n, False)


@public
def blackman(n: int, /) -> Tensor:
    return functional.blackman_window(n, False)
