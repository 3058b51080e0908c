"""The standard's `linalg` extension: `ricci.linalg`, with the standard's types for integers."""

from __future__ import annotations

from ricci import _native
from ricci._core import Tensor
from ricci._typing import DTypeLike, TensorLike
from ricci.linalg import *  # noqa: F403
from ricci.numpy import _statistics
from ricci.numpy._mathematics import matmul as matmul  # type: ignore[assignment]
from ricci.numpy._mathematics import tensordot as tensordot  # type: ignore[assignment]
from ricci.numpy._mathematics import vecdot as vecdot


def trace(x: TensorLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:  # type: ignore[no-redef]
    return _statistics.trace(x, offset, -2, -1, dtype)


def solve(x1: TensorLike, x2: TensorLike, /) -> Tensor:  # type: ignore[no-redef]
    """An `x2` with one axis is a vector, and any other holds matrices."""
    return _native.solve(x1, x2)
