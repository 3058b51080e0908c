"""Reductions and scans."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._spellings import arrays, statistics
from ricci._typing import DTypeLike, Ints, TensorLike

# fmt: off
__all__ = [
    "average", "corrcoef", "count_nonzero", "cov", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "diff", "histogram", "mean", "median", "nanmax", "nanmean", "nanmedian",
    "nanmin", "nanquantile", "nanstd", "nansum", "nanvar", "percentile", "prod", "ptp", "quantile",
    "std", "sum", "trace", "trapezoid", "var",
]
# fmt: on


count_nonzero, diff, histogram = statistics.count_nonzero, statistics.diff, statistics.histogram
trapezoid = statistics.trapezoid


def _total_type(x: Tensor, dtype: DTypeLike | None) -> DTypeLike | None:
    return dtype or (DType.u64 if _core.is_unsigned(x.dtype) else None)


@public
def sum(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return _core.sum(x, axis, keepdims, dtype=_total_type(asarray(x), dtype))


@public
def prod(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return _core.prod(x, axis, keepdims, dtype=_total_type(asarray(x), dtype))


@public
def mean(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return _core.mean(x, axis, keepdims, dtype=dtype)


@public
def var(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    *,
    ddof: float = 0,
    correction: float = 0,
    keepdims: bool = False,
) -> Tensor:
    return _core.var(x, axis, keepdims, correction or ddof)


@public
def std(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    *,
    ddof: float = 0,
    correction: float = 0,
    keepdims: bool = False,
) -> Tensor:
    return _core.std(x, axis, keepdims, correction or ddof)


@public
def ptp(x: TensorLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    return _core.max(x, axis, keepdims) - _core.min(x, axis, keepdims)


@public
def trace(
    x: TensorLike,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
) -> Tensor:
    return sum(asarray(x).diagonal(offset, axis1, axis2), -1, dtype)


@public
def average(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    weights: TensorLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    values, shares = _native.together([x, weights])
    if shares.shape != values.shape and axis is not None:
        places = axis if isinstance(axis, Sequence) else [axis]
        shares = _core.moveaxis(
            shares[(..., *[None] * (values.ndim - shares.ndim))], range(len(places)), places
        )
    shares = shares.broadcast_to(values.shape)
    return _core.sum(values * shares, axis, keepdims) / _core.sum(shares, axis, keepdims)


def _running(
    scan: Callable[..., Tensor],
    first: int | None,
    x: TensorLike,
    axis: int | None,
    dtype: DTypeLike | None,
) -> Tensor:
    tensor = arrays.atleast_1d(x)
    totals = scan(tensor, axis, dtype=_total_type(tensor, dtype))
    if first is None:
        return totals
    widths = [(0, 0)] * totals.ndim
    widths[axis or 0] = (1, 0)
    return _core.pad(totals, widths, value=first)


@public
def cumulative_sum(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    return _running(_core.cumsum, 0 if include_initial else None, x, axis, dtype)


@public
def cumulative_prod(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    return _running(_core.cumprod, 1 if include_initial else None, x, axis, dtype)


@public
def cumsum(x: TensorLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    return cumulative_sum(_core.flatten(x) if axis is None else x, axis=axis, dtype=dtype)


@public
def cumprod(x: TensorLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    return cumulative_prod(_core.flatten(x) if axis is None else x, axis=axis, dtype=dtype)


@public
def quantile(
    x: TensorLike,
    q: TensorLike,
    /,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    return _native.quantile(x, q, axis, keepdims, method, False)


@public
def nanquantile(
    x: TensorLike,
    q: TensorLike,
    /,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    return _native.quantile(x, q, axis, keepdims, method, True)


@public
def percentile(
    x: TensorLike,
    q: TensorLike,
    /,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    values, hundredths = _native.together([x, q])
    shares = hundredths.astype(_core.promote(values.dtype, DType.f32)) / 100
    return quantile(values, shares, axis, method=method, keepdims=keepdims)


@public
def median(x: TensorLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """Of an even count, the mean of the two middle elements."""
    return quantile(x, 0.5, axis, keepdims=keepdims)


@public
def nanmedian(x: TensorLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    return nanquantile(x, 0.5, axis, keepdims=keepdims)


@public
def nansum(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return statistics.nansum(x, axis, keepdims, dtype=_total_type(asarray(x), dtype))


@public
def nanmean(
    x: TensorLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return statistics.nanmean(x, axis, keepdims, dtype=dtype)


@public
def nanvar(
    x: TensorLike, /, axis: Ints | None = None, *, ddof: float = 0, keepdims: bool = False
) -> Tensor:
    squares = _core.where(_core.isnan(x), 0, _core.abs2(x - nanmean(x, axis, keepdims=True)))
    count = _core.sum(~_core.isnan(x), axis, keepdims) - ddof
    return _core.where(count > 0, _core.sum(squares, axis, keepdims) / count, math.nan)


@public
def nanstd(
    x: TensorLike, /, axis: Ints | None = None, *, ddof: float = 0, keepdims: bool = False
) -> Tensor:
    return _core.sqrt(nanvar(x, axis, ddof=ddof, keepdims=keepdims))


def _best_number(
    best: Callable[..., Tensor], worst: float, x: TensorLike, axis: Ints | None, keepdims: bool
) -> Tensor:
    if not _core.is_float(asarray(x).dtype):
        return best(x, axis, keepdims)
    gaps = _core.isnan(x)
    return _core.where(
        _core.all(gaps, axis, keepdims), math.nan, best(_core.where(gaps, worst, x), axis, keepdims)
    )


@public
def nanmax(x: TensorLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    return _best_number(_core.max, -math.inf, x, axis, keepdims)


@public
def nanmin(x: TensorLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    return _best_number(_core.min, math.inf, x, axis, keepdims)


@public
def cov(
    m: TensorLike,
    y: TensorLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    fweights: TensorLike | None = None,
    aweights: TensorLike | None = None,
) -> Tensor:
    lost = (0 if bias else 1) if ddof is None else ddof
    return statistics.cov(_variables(m, y, rowvar), ddof=lost, fweights=fweights, aweights=aweights)


@public
def corrcoef(x: TensorLike, y: TensorLike | None = None, rowvar: bool = True) -> Tensor:
    return statistics.corrcoef(_variables(x, y, rowvar))


def _variables(x: TensorLike, y: TensorLike | None, are_rows: bool) -> Tensor:
    given = _native.together([x] if y is None else [x, y])
    return arrays.vstack([each if are_rows else each.T for each in given])
