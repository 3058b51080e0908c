# Written by scripts/make_stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from typing import Any, SupportsIndex

from ricci._core import Tensor
from ricci._typing import DeviceLike, DTypeLike, Ints, TensorLike

def key(seed: Any, *, device: DeviceLike | None = ...) -> Tensor:
    """The key of a seed: an i64 tensor of shape ().  One on `cpu` goes with tensors of any device."""

def split(key: TensorLike, num: Ints = 2) -> Tensor:
    """A batch of independent keys; `num` is a count or a shape."""

def fold_in(key: TensorLike, data: Any) -> Tensor:
    """An independent key for each integer `data`."""

def bits(
    key: TensorLike,
    shape: Ints = ...,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Every value of an integer type, equally often."""

def normal(
    key: TensorLike,
    shape: Ints = ...,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Standard normal values."""

def exponential(
    key: TensorLike,
    shape: Ints = ...,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Exponential values of mean 1."""

def gumbel(
    key: TensorLike,
    shape: Ints = ...,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Standard Gumbel values."""

def uniform(
    key: TensorLike,
    shape: Ints = ...,
    dtype: DTypeLike | None = None,
    minval: Any = 0.0,
    maxval: Any = 1.0,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Values from `minval`, and always below `maxval`."""

def truncated_normal(
    key: TensorLike,
    lower: Any,
    upper: Any,
    shape: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Standard normal values strictly between the bounds."""

def bernoulli(
    key: TensorLike, p: Any = 0.5, shape: Ints | None = None, *, device: DeviceLike | None = ...
) -> Tensor:
    """True with probability `p`."""

def randint(
    key: TensorLike,
    shape: Ints,
    minval: Any,
    maxval: Any,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Integers from `minval`, and below `maxval`."""

def categorical(
    key: TensorLike,
    logits: Any,
    axis: SupportsIndex = -1,
    shape: Ints | None = None,
    replace: builtins.bool = True,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Positions along `axis`, with the probabilities softmax(logits)."""

def permutation(
    key: TensorLike,
    x: TensorLike,
    axis: SupportsIndex = 0,
    independent: builtins.bool = False,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """`x` shuffled along `axis`; an integer stands for arange(x)."""

def choice(
    key: TensorLike,
    a: Any,
    shape: Ints = ...,
    replace: builtins.bool = True,
    p: Any = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Slices of `a` along `axis`, chosen with the weights `p`."""
