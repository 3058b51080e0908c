"""Python numbers among the arguments of a function that `jit` traces."""

import numbers
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from ricci import _core
from ricci._core import Tensor
from ricci._dtype import DType
from ricci._errors import Error

Number = bool | int | float


class TracedNumber:
    """Each call has another value for it. Python's arithmetic on it is repeated in each call."""

    __slots__ = ("example", "stand_in")
    # So that an array leaves `array * number` to this class.
    __array_ufunc__ = None

    def __init__(self, stand_in: Tensor, example: Number) -> None:
        self.stand_in = stand_in
        self.example = example

    def __repr__(self) -> str:
        return f"<{type(self.example).__name__} traced by jit>"

    def _refuse(self, *_: object) -> NoReturn:
        self.stand_in.item()
        raise AssertionError("a traced number has no value")

    __bool__ = __float__ = __int__ = __index__ = __round__ = __trunc__ = _refuse


def _derive(function: Callable[..., Any], *operands: Any) -> Any:
    operands = tuple(map(plain, operands))
    if not all(isinstance(each, TracedNumber | Number) for each in operands):
        if not any(is_array(each) and not isinstance(each, Tensor) for each in operands):
            return NotImplemented
        return function(*(_core.asarray(each) if is_array(each) else each for each in operands))
    # The stand-ins must not outlive the trace, so `again` keeps only these.
    kinds = [type(each.example) if isinstance(each, TracedNumber) else None for each in operands]
    fixed = [None if isinstance(each, TracedNumber) else each for each in operands]
    example = function(*(getattr(each, "example", each) for each in operands))

    def again(values: list[Number]) -> Number:
        given = iter(values)
        pairs = zip(kinds, fixed, strict=True)
        value: Number = function(*(kind(next(given)) if kind else each for kind, each in pairs))
        if type(value) is not type(example):
            raise Error(
                f"jit: {function.__name__} of numbers gives {value!r}, but gave "
                f"{example!r}, of another type, when it was traced\n  pass floats"
            )
        return value

    traced = [each.stand_in for each in operands if isinstance(each, TracedNumber)]
    dtype = DType.f64 if isinstance(example, float) else DType.i64
    return TracedNumber(_core._derive_number(traced, dtype, again), example)


def plain(value: Any) -> Any:
    """NumPy's scalars as Python's."""
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, bool) else int(value)
    return float(value) if isinstance(value, numbers.Real) else value


def is_one(factor: object) -> bool:
    """Whether a product with it may be left out. One with 1.0 makes floats of integers."""
    return type(factor) is int and factor == 1


def is_array(value: object) -> bool:
    protocols = ("__dlpack__", "__array_interface__", "__cuda_array_interface__")
    return any(hasattr(type(value), name) for name in protocols)


def _define(name: str, function: Callable[..., Any], is_reflected: bool = False) -> None:
    def method(*operands: Any) -> Any:
        return _derive(function, *(operands[::-1] if is_reflected else operands))

    setattr(TracedNumber, f"__{name}__", method)


for _name in [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]:
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(f"r{_name}", getattr(operator, f"__{_name}__"), is_reflected=True)
for _name in ["neg", "pos", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge"]:
    _define(_name, getattr(operator, _name))
