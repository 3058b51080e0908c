"""Reductions, ranks and counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._errors import Error
from ricci._typing import DTypeLike, Ints, TensorLike

# fmt: off
__all__ = [
    "aminmax", "corrcoef", "count_nonzero", "cov", "cumulative_trapezoid", "diff", "histc",
    "histogram", "median", "msort", "nanmean", "nanmedian", "nanquantile", "nansum", "quantile",
    "std_mean", "trapezoid", "trapz", "unique", "unique_consecutive", "var_mean",
]
# fmt: on


@public
def count_nonzero(x: TensorLike, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    return _core.sum(asarray(x, DType.bool), axis, keepdims)


def _without_nans(x: TensorLike, instead: float = 0) -> Tensor:
    return _core.where(_core.isnan(x), instead, x)


@public
def nansum(
    x: TensorLike,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    return _core.sum(_without_nans(x), axis, keepdims, dtype=dtype)


@public
def nanmean(
    x: TensorLike,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    values = asarray(x, dtype)
    total = nansum(values, axis, keepdims, dtype=_core.promote(values.dtype, DType.f32))
    mean = total / _core.sum(~_core.isnan(values), axis, keepdims)
    return mean.astype(values.dtype) if _core.is_float(values.dtype) else mean


@public
def aminmax(
    x: TensorLike, *, axis: Ints | None = None, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    return _core.min(x, axis, keepdims), _core.max(x, axis, keepdims)


@public
def var_mean(
    x: TensorLike, axis: Ints | None = None, *, ddof: float = 1, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """As in PyTorch, the variance divides by n - 1 by default."""
    return _core.var(x, axis, keepdims, ddof), _core.mean(x, axis, keepdims)


@public
def std_mean(
    x: TensorLike, axis: Ints | None = None, *, ddof: float = 1, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """As in PyTorch, the variance divides by n - 1 by default."""
    return _core.std(x, axis, keepdims, ddof), _core.mean(x, axis, keepdims)


@public
def cov(
    x: TensorLike,
    *,
    ddof: float = 1,
    fweights: TensorLike | None = None,
    aweights: TensorLike | None = None,
) -> Tensor:
    """The covariances of the rows, whose columns are the observations."""
    rows = asarray(x) * 1.0
    rows = rows.reshape(1, rows.size) if rows.ndim < 2 else rows
    if rows.ndim != 2:
        raise Error(f"cov: it takes two axes at most, but the shape is {rows.shape}")
    weights = _core.ones_like(_core.real(rows[:1]))
    for given in (fweights, aweights):
        weights = weights if given is None else weights * given
    total = _core.sum(weights)
    lost = ddof if aweights is None else ddof * _core.sum(weights * aweights) / total
    deviations = rows - _core.sum(rows * weights, 1, True) / total
    return ((deviations * weights) @ _core.conj(deviations).T / _core.relu(total - lost)).squeeze()


@public
def corrcoef(x: TensorLike) -> Tensor:
    covariances = cov(x)
    if covariances.ndim == 0:
        return covariances / covariances
    spreads = _core.sqrt(_core.real(covariances.diagonal()))
    ratios = covariances / spreads / spreads[:, None]
    return _core.clip(ratios, -1, 1) if _core.is_float(ratios.dtype) else ratios


def _median(op: str, x: TensorLike, dim: int | None, keepdim: bool, axis: None) -> Any:
    if axis is not None:
        raise Error(
            f"{op}: PyTorch's gives the lower middle value with its index, NumPy's a mean of two\n"
            f"  write dim= for this one, or use ricci.numpy.{op}"
        )
    if dim is None:
        return _native.median(_core.flatten(x), 0, False, op == "nanmedian").values
    return _native.median(x, dim, keepdim, op == "nanmedian")


@public
def median(
    x: TensorLike, dim: int | None = None, keepdim: bool = False, *, axis: None = None
) -> Any:
    """The middle element, or the lower of two. Along `dim` it gives values and indices."""
    return _median("median", x, dim, keepdim, axis)


@public
def nanmedian(
    x: TensorLike, dim: int | None = None, keepdim: bool = False, *, axis: None = None
) -> Any:
    return _median("nanmedian", x, dim, keepdim, axis)


@public
def quantile(
    x: TensorLike,
    q: TensorLike,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """The axes of `q`, whose values are from 0 to 1, come first."""
    return _native.quantile(x, q, axis, keepdims, interpolation, False)


@public
def nanquantile(
    x: TensorLike,
    q: TensorLike,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    return _native.quantile(x, q, axis, keepdims, interpolation, True)


@public
def msort(x: TensorLike) -> Tensor:
    return _native.sort_values(x, 0, False)


def distinct_parts(x: TensorLike, axis: int | None, needs_positions: bool) -> list[Tensor]:
    """The values, first positions, inverse and counts. The middle two hold only if needed."""
    x = asarray(x)
    if needs_positions or axis is not None or x.is_complex():
        return _native.unique(x, axis, True)
    return _native.unique(_native.sort_values(_core.flatten(x), 0, False), None, False)


def _chosen(parts: list[Tensor], has_inverse: bool, has_counts: bool) -> Any:
    values, _, inverse, counts = parts
    extras = [inverse] * has_inverse + [counts] * has_counts
    return (values, *extras) if extras else values


@public
def unique(
    x: TensorLike,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements, or slices along `axis`, always in order."""
    return _chosen(distinct_parts(x, axis, return_inverse), return_inverse, return_counts)


@public
def unique_consecutive(
    x: TensorLike,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    return _chosen(_native.unique(x, axis, False), return_inverse, return_counts)


@public
def diff(
    x: TensorLike,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """Each element less the one before it, `n` times over."""
    tensor = asarray(x)
    if n and (prepend is not None or append is not None):
        edge = list(tensor.slice(axis).shape)
        edge[axis] = 1
        parts = _native.together([each for each in (prepend, tensor, append) if each is not None])
        tensor = _core.concatenate(
            [each if each.ndim else each.broadcast_to(edge) for each in parts], axis
        )
    return _native.differences(tensor, n, axis)


def _trapezia(y: TensorLike, x: TensorLike | None, dx: float, axis: int) -> Tensor:
    """Along the last axis."""
    heights = asarray(y)
    if x is None:
        heights = _core.moveaxis(heights, axis, -1)
        return (heights[..., 1:] + heights[..., :-1]) * (dx / 2)
    places = _native.together([x, heights])[0]
    if places.ndim != 1:
        heights, places = _native.broadcast_tensors([heights, places])
        axis += places.ndim - asarray(y).ndim if axis >= 0 else 0
        places = _core.moveaxis(places, axis, -1)
    return _trapezia(heights, None, 1, axis) * diff(places)


@public
def trapezoid(
    y: TensorLike, x: TensorLike | None = None, dx: float = 1.0, axis: int = -1
) -> Tensor:
    return _core.sum(_trapezia(y, x, dx, axis), -1)


trapz = trapezoid


@public
def cumulative_trapezoid(
    y: TensorLike, x: TensorLike | None = None, dx: float = 1.0, axis: int = -1
) -> Tensor:
    areas = _core.cumsum(_trapezia(y, x, dx, axis), -1)
    return _core.moveaxis(areas, -1, axis + areas.ndim - asarray(y).ndim if axis >= 0 else axis)


@public
def histogram(
    x: TensorLike,
    bins: Any = 10,
    range: Sequence[float] | None = None,
    density: bool = False,
    weights: TensorLike | None = None,
) -> tuple[Tensor, Tensor]:
    """The count in each bin, and their edges. `bins` is their number, or those edges."""
    values = _core.flatten(x) * 1.0
    if isinstance(bins, Sequence) or getattr(bins, "ndim", 0) > 0:
        edges = _native.together([bins, values])[0]
    else:
        ends = (
            (_core.min(values).item(), _core.max(values).item())
            if values.size and not range
            else range
        )
        low, high = ends or (0, 1)
        if not (bins >= 1 and math.isfinite(low) and math.isfinite(high) and low <= high):
            raise Error(f"histogram: there cannot be {bins} bins from {low} to {high}")
        margin = 0.5 if low == high else 0
        edges = _core.linspace(
            low - margin, high + margin, bins + 1, True, values.dtype, values.device
        )
    places = _native.searchsorted(edges, values, True) - (values == edges[-1])
    shares = None if weights is None else _core.flatten(_native.together([weights, values])[0])
    counts = _core.bincount(places, shares, len(edges) + 1)[1:-1]
    return (counts / (diff(edges) * _core.sum(counts)) if density else counts), edges


@public
def histc(x: TensorLike, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    return histogram(x, bins, None if min == max else (min, max))[0].astype(asarray(x).dtype)
