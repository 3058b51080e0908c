from typing import SupportsIndex

from ricci._core import Tensor, _DeviceLike, _DTypeLike, _Ints, _TensorLike

def key(seed: SupportsIndex, *, device: _DeviceLike | None = None) -> Tensor: ...
def split(key: _TensorLike, num: _Ints = 2) -> Tensor: ...
def fold_in(key: _TensorLike, data: _TensorLike) -> Tensor: ...
def uniform(
    key: _TensorLike,
    shape: _Ints = (),
    dtype: _DTypeLike | None = None,
    minval: _TensorLike = 0.0,
    maxval: _TensorLike = 1.0,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def normal(
    key: _TensorLike,
    shape: _Ints = (),
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def truncated_normal(
    key: _TensorLike,
    lower: _TensorLike,
    upper: _TensorLike,
    shape: _Ints | None = None,
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def exponential(
    key: _TensorLike,
    shape: _Ints = (),
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def gumbel(
    key: _TensorLike,
    shape: _Ints = (),
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def bernoulli(
    key: _TensorLike,
    p: _TensorLike = 0.5,
    shape: _Ints | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def bits(
    key: _TensorLike,
    shape: _Ints = (),
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def randint(
    key: _TensorLike,
    shape: _Ints,
    minval: _TensorLike,
    maxval: _TensorLike,
    dtype: _DTypeLike | None = None,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def categorical(
    key: _TensorLike,
    logits: _TensorLike,
    axis: int = -1,
    shape: _Ints | None = None,
    replace: bool = True,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def permutation(
    key: _TensorLike,
    x: _TensorLike,
    axis: int = 0,
    independent: bool = False,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def choice(
    key: _TensorLike,
    a: _TensorLike,
    shape: _Ints = (),
    replace: bool = True,
    p: _TensorLike | None = None,
    axis: int = 0,
    *,
    device: _DeviceLike | None = None,
) -> Tensor: ...
