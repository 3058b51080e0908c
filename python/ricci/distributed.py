"""Data-parallel training under Open MPI's mpirun. Without it there is one rank.

All ranks must make the same calls, apart from `rank` and `size`, in the same order.
"""

from __future__ import annotations

from collections.abc import Iterable

from ricci import _native
from ricci._core import Tensor
from ricci.nn import Module
from ricci.nn._module import handle_of


def rank() -> int:
    return _native.rank()


def size() -> int:
    return _native.size()


def average(tensors: Iterable[Tensor], bucket_bytes: int = 4 << 20) -> list[Tensor]:
    """The mean of each over the ranks. Small tensors travel together in buckets."""
    return _native.average(tensors, bucket_bytes)


def replicate(model: Module) -> None:
    """Gives every rank the parameters and buffers of rank 0, and random keys of its own."""
    _native.replicate(handle_of(model))


def barrier() -> None:
    _native.barrier()
