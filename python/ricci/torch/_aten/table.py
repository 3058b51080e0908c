"""The table of lowerings."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

from ricci._core import Device, Tensor
from ricci._dtype import DType

_F = TypeVar("_F", bound=Callable[..., Any])

# By an op with all its overloads.
LOWERINGS: dict[Any, Callable[..., Any]] = {}
VIEWS: set[Any] = set()


class Site(NamedTuple):
    node: torch.fx.Node
    # Of the first result.
    dtype: Any
    device: Device
    draw_key: Callable[[], Tensor]

    @property
    def overload(self) -> str:
        return str(self.node.target).rpartition(".")[2]


def lowers(names: str, is_view: bool = False) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        for name in names.split():
            LOWERINGS[op := getattr(torch.ops.aten, name)] = function
            if is_view:
                VIEWS.add(op)
        return function

    return register


def plain(name: str, function: Callable[..., Any], is_view: bool = False) -> None:
    """For a function that takes the op's arguments as they are."""
    lowers(name, is_view)(lambda site, *args, **kwargs: function(*args, **kwargs))


def widened(x: Tensor) -> Tensor:
    """PyTorch computes 16-bit floats in 32 bits."""
    return x.astype(DType.f32) if x.dtype in (DType.f16, DType.bf16) else x


def require(condition: object) -> None:
    if not condition:
        raise NotImplementedError
