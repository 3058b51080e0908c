"""Optimisers, with PyTorch's rules and defaults, and what goes with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ricci import _native
from ricci._core import Tensor
from ricci._errors import Error
from ricci._native import Parameter
from ricci.nn import Module, value_and_grad

Schedule: TypeAlias = float | Callable[[int], float]
"""A learning rate, or a function that gives it for the number of steps taken so far."""


class Optimizer:
    # So that setting `lr` is an error, and not ignored.
    __slots__ = ("_handle", "parameters")

    def __init__(
        self, make: Callable[..., _native.Optimizer], params: Iterable[Parameter], *options: Any
    ) -> None:
        if isinstance(params, Module):
            raise Error(f"{type(self).__name__}: pass the module's parameters(), not the module")
        self.parameters = tuple(params)
        self._handle = make(self.parameters, *options)

    def step(self, gradients: Iterable[Tensor]) -> None:
        """Updates the parameters in place, from one gradient each."""
        self._handle.step(gradients)

    def minimize(self, loss: Callable[..., Tensor], *args: Any) -> Tensor:
        """Takes one step down the gradient of `loss(*args)`, and gives its value from before."""
        value, gradients = value_and_grad(self.parameters, loss, *args)
        self.step(gradients)
        return value

    @property
    def steps(self) -> int:
        return self._handle.steps()

    @property
    def learning_rate(self) -> float:
        """That of the next step."""
        return self._handle.learning_rate()

    def set_learning_rate(self, lr: Schedule) -> None:
        self._handle.set_learning_rate(lr)


class SGD(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: Schedule = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(_native.sgd, params, lr, momentum, dampening, weight_decay, nesterov)


def _pair(betas: tuple[float, float]) -> tuple[float, float]:
    if not isinstance(betas, tuple | list) or len(betas) != 2:
        raise Error(f"betas must be a pair of numbers, but is {betas!r}")
    return betas


class Adam(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: Schedule = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(_native.adam, params, lr, *_pair(betas), eps, weight_decay, False)


class AdamW(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: Schedule = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(_native.adam, params, lr, *_pair(betas), eps, weight_decay, True)


def step_decay(lr: float, step_size: int, gamma: float = 0.1) -> Callable[[int], float]:
    """Multiplies `lr` by `gamma` after each `step_size` steps."""
    return _native.step_decay(lr, step_size, gamma)


def cosine_decay(
    lr: float, steps: int, eta_min: float = 0.0, warmup: int = 0
) -> Callable[[int], float]:
    """Rises to `lr` over `warmup` steps, and falls along half a cosine to `eta_min` at `steps`."""
    return _native.cosine_decay(lr, steps, eta_min, warmup)


def clip_grad_norm_(gradients: Iterable[Tensor], max_norm: float) -> Tensor:
    """Scales them in place to a joint norm of `max_norm` at most. Gives the norm from before."""
    return _native.clip_grad_norm(gradients, max_norm)


def clip_grad_value_(gradients: Iterable[Tensor], clip_value: float) -> None:
    """Holds each element within `clip_value` of 0, in place."""
    _native.clip_grad_value(gradients, clip_value)
