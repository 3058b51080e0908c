"""Formulas over PyTorch's tensors."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import torch

from ricci import _core
from ricci._errors import ArgumentTypeError
from ricci._recipes import header_of, recipe_of
from ricci.torch import _autograd, _op

_is_compiling = torch.compiler.is_compiling


def _autocast(tensor: torch.Tensor) -> torch.Tensor:
    kind = tensor.device.type
    is_eligible = tensor.is_floating_point() and tensor.dtype != torch.float64 and kind != "meta"
    if is_eligible and torch.is_autocast_enabled(kind):
        return tensor.to(torch.get_autocast_dtype(kind))
    return tensor


class Formula:
    """A `ricci.Formula` that takes and returns PyTorch's tensors, and has their gradients.

    Call it with tensors and numbers by name. It returns its last target, or with `outputs` a tuple
    of the targets named there. It writes into no argument.
    """

    def __init__(self, text: str, base: int = 0, outputs: Sequence[str] | None = None) -> None:
        listed: Any = outputs
        formula = _core.Formula(text, base, outputs=listed)
        self.__setstate__({"_formula": formula, "_returns_tuple": outputs is not None})

    def __getstate__(self) -> dict[str, Any]:
        return {"_formula": self._formula, "_returns_tuple": self._returns_tuple}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._formula: _core.Formula[Any] = state["_formula"]
        self._returns_tuple: bool = state["_returns_tuple"]
        # `torch.compile` can read these, but cannot look into the formula.
        self._header = header_of(self._formula, self._returns_tuple)
        self._text = self._formula.text
        self._contracts = _core._contracts(self._text)
        self._plain_recipes: dict[tuple[str, ...], str] = {}

    def __repr__(self) -> str:
        return f"ricci.torch.{self._formula!r}"

    def __call__(self, /, **arguments: torch.Tensor | float) -> Any:
        is_compiling = _is_compiling()
        # The small call refuses anything but tensors, so their names alone make the recipe.
        if not is_compiling and (known := self._plain_recipes.get(tuple(arguments))):
            result = _autograd.try_small_call(known, (), tuple(arguments.values()))
            if result is not None:
                return result
        return self._call(arguments, is_compiling)

    def _call(self, arguments: dict[str, Any], is_compiling: bool) -> Any:
        tensors, floats, fixed = {}, {}, {}
        for name, value in arguments.items():
            if isinstance(value, torch.Tensor):
                tensors[name] = value
            elif isinstance(value, numbers.Integral | torch.SymInt):
                # It may set a range, so a compiler must know its value.
                fixed[name] = value if isinstance(value, bool) else operator.index(value)
            elif isinstance(value, numbers.Real | torch.SymFloat):
                floats[name] = float(value)
            else:
                raise ArgumentTypeError(
                    f"argument {name} must be a PyTorch tensor or a number, not"
                    f" {type(value).__name__}\n  convert it with torch.as_tensor"
                )
        recipe = recipe_of(self._header, self._text, fixed, floats, tensors)
        inputs = list(tensors.values())
        if self._contracts and torch._C._is_any_autocast_enabled():
            inputs = [_autocast(x) for x in inputs]
        values = tuple(floats.values())
        if is_compiling:
            results = _op.formula(recipe, inputs, list(values))
        elif self._returns_tuple:
            results = _autograd.apply(recipe, values, inputs)
        else:
            if len(tensors) == len(arguments):
                self._plain_recipes[tuple(arguments)] = recipe
            result = _autograd.try_small_call(recipe, values, tuple(inputs))
            results = _autograd.apply(recipe, values, inputs) if result is None else [result]
        return tuple(results) if self._returns_tuple else results[0]


Formula.__module__ = "ricci.torch"
