"""What a training loop needs beside a model and an optimiser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from ricci import _native
from ricci._core import Tensor
from ricci._errors import Error
from ricci._native import Progress as Progress
from ricci.nn import Module
from ricci.nn._module import handle_of
from ricci.optim import Optimizer

if TYPE_CHECKING:
    from ricci._typing import TensorLike


class Batches:
    """Minibatches of tensors whose first axis runs over the samples, cut on their device.

    With a key, each epoch has its own order. The ranks take consecutive parts of what one process
    with `ranks` times the batch would.
    """

    def __init__(
        self,
        data: Sequence[TensorLike],
        batch_size: int = 1,
        key: Tensor | None = None,
        drop_last: bool = False,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        if not isinstance(data, list | tuple):
            raise Error("Batches: data must be a list of tensors, such as [images, labels]")
        self._handle = _native.Batches(data, batch_size, key, drop_last, rank, ranks)

    def __len__(self) -> int:
        """The batches in an epoch."""
        return self._handle.size()

    def __call__(self, step: int) -> list[Tensor]:
        """The batch of a step, counted over all epochs."""
        return self._handle(step)

    def epoch(self, number: int) -> Iterator[list[Tensor]]:
        return map(self, range(number * len(self), (number + 1) * len(self)))


class Position(NamedTuple):
    """Where a run stands."""

    step: int
    key: Tensor | None


def _handles(optimizer: Optimizer | Sequence[Optimizer] | None) -> list[_native.Optimizer]:
    given = (
        [] if optimizer is None else optimizer if isinstance(optimizer, Sequence) else [optimizer]
    )
    if not all(isinstance(each, Optimizer) for each in given):
        raise Error(f"expected an optimiser, a list of them or None, but got {optimizer!r}")
    return [group.handle for each in given for group in each.param_groups]


def save_checkpoint(
    path: str | PathLike[str],
    model: Module,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    step: int = 0,
    key: Tensor | None = None,
) -> None:
    """Replaces a safetensors file atomically."""
    _native.save_checkpoint(path, handle_of(model), _handles(optimizer), step, key)


def load_checkpoint(
    path: str | PathLike[str],
    model: Module,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
) -> Position:
    """Refuses with a list of all that is missing, extra or misshapen, and then changes nothing."""
    return Position(*_native.load_checkpoint(path, handle_of(model), _handles(optimizer)))
