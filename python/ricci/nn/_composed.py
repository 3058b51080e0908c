"""Ops of `functional` that are short chains of others."""

from __future__ import annotations

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._typing import DTypeLike, TensorLike
from ricci.nn import _ops

# fmt: off
__all__ = [
    "bilinear", "channel_shuffle", "local_response_norm",
    "pdist", "softmin",
]
# fmt: on


@public
def softmin(input: TensorLike, dim: int | None = None, *, dtype: DTypeLike | None = None) -> Tensor:
    return _ops.softmax(-asarray(input, dtype), dim)


@public
def bilinear(
    input1: TensorLike, input2: TensorLike, weight: TensorLike, bias: TensorLike | None = None
) -> Tensor:
    products = _core.einsum("...i,oij,...j->...o", input1, weight, input2)
    return products if bias is None else products + bias


@public
def pdist(input: TensorLike, p: float = 2) -> Tensor:
    """The distances between all pairs of rows, in the order of the upper triangle."""
    distances = _native.cdist(input, input, p)
    count = distances.shape[-1]
    pairs = _core.argwhere(_core.triu(_core.ones((count, count), "bool", distances.device), 1))
    return distances[..., pairs[:, 0], pairs[:, 1]]


@public
def local_response_norm(
    input: TensorLike, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divides by a power of the mean square over `size` neighbouring channels."""
    x = _core.moveaxis(input, 1, -1)
    squares = _ops.pad(x * x, (size // 2, (size - 1) // 2))
    means = squares.windows(-1, size).mean(-1) if x.size else x
    return _core.moveaxis(x / (k + alpha * means) ** beta, -1, 1)


@public
def channel_shuffle(input: TensorLike, groups: int) -> Tensor:
    """Interleaves so many groups of channels."""
    return _core.flatten(_core.unflatten(input, 1, (groups, -1)).transpose(1, 2).copy(), 1, 2)
