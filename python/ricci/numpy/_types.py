"""Element types, their limits, and what the library can do."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from ricci import _core
from ricci._calls import public
from ricci._core import Device, Tensor, asarray
from ricci._dtype import DType
from ricci._errors import ArgumentValueError
from ricci._typing import DeviceLike, DTypeLike, TensorLike

# fmt: off
__all__ = [
    "astype", "can_cast", "dtype", "finfo", "iinfo", "isdtype", "result_type",
]
# fmt: on


_BY_KIND = {
    "bool": {"bool": DType.bool},
    "signed integer": {
        "int8": DType.i8,
        "int16": DType.i16,
        "int32": DType.i32,
        "int64": DType.i64,
    },
    "unsigned integer": {
        "uint8": DType.u8,
        "uint16": DType.u16,
        "uint32": DType.u32,
        "uint64": DType.u64,
    },
    "real floating": {"float32": DType.f32, "float64": DType.f64},
    "complex floating": {"complex64": DType.c64, "complex128": DType.c128},
}
_GROUPS = {"integral": list(_BY_KIND)[1:3], "numeric": list(_BY_KIND)[1:]}
# The bits of the fraction, and the greatest exponent.
_FLOATS = {DType.f16: (10, 15), DType.bf16: (7, 127), DType.f32: (23, 127), DType.f64: (52, 1023)}
_PARTS = {DType.c64: DType.f32, DType.c128: DType.f64}


@public
def dtype(of: Any) -> DType:
    """The type of a tensor, or the one that a name or another library's type stands for."""
    given = of if isinstance(of, type | str) else getattr(of, "dtype", of)
    return _core.promote(given, given)


def _kind_of(element: DType) -> str:
    kinds = (kind for kind, members in _BY_KIND.items() if element in members.values())
    return next(kinds, "real floating")


@public
def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    element = _core.promote(dtype, dtype)
    if isinstance(kind, tuple):
        return any(isdtype(element, each) for each in kind)
    if isinstance(kind, str) and (kind in _BY_KIND or kind in _GROUPS):
        return _kind_of(element) in _GROUPS.get(kind, [kind])
    return element == _core.promote(kind, kind)


@public
def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type in which they meet. Python's numbers are weak."""
    numbers = [each for each in arrays_and_dtypes if isinstance(each, int | float | complex)]
    types = [
        dtype(each) for each in arrays_and_dtypes if not isinstance(each, int | float | complex)
    ]
    if not arrays_and_dtypes:
        raise ArgumentValueError("result_type: it needs a tensor, a type or a number")
    common = functools.reduce(_core.promote, types, DType.bool)
    for number in numbers:
        if isinstance(number, complex):
            common = _core.promote(common, DType.c64)
        elif isinstance(number, float) and isdtype(common, ("bool", "integral")):
            common = DType.f32
        elif common == DType.bool and not isinstance(number, bool):
            common = DType.i64
    return common


@public
def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    """Whether the type of `from_` promotes to `to`, without going from an integer to a float."""
    source, target = dtype(from_), dtype(to)
    is_exact = [isdtype(each, ("bool", "integral")) for each in (source, target)]
    return is_exact[0] == is_exact[1] and _core.promote(source, target) == target


class _FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: DType


class _IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


@public
def finfo(type: Any, /) -> _FloatInfo:
    real = _PARTS.get(dtype(type), dtype(type))
    if real not in _FLOATS:
        raise ArgumentValueError(f"finfo: {real} is no float\n  use iinfo")
    fraction, exponent = _FLOATS[real]
    eps, least = 2.0**-fraction, 2.0 ** (1 - exponent)
    greatest = math.ldexp(2 - eps, exponent)
    return _FloatInfo(8 * _core.size_of(real), eps, greatest, -greatest, least, least, real)


@public
def iinfo(type: Any, /) -> _IntegerInfo:
    if not _core.is_integer(integer := dtype(type)):
        raise ArgumentValueError(f"iinfo: {integer} is no integer\n  use finfo")
    bits = 8 * _core.size_of(integer)
    least = 0 if _core.is_unsigned(integer) else -(2 ** (bits - 1))
    return _IntegerInfo(bits, least + 2**bits - 1, least, integer)


@public
def astype(
    x: TensorLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Tensor:
    tensor = asarray(x)
    result = asarray(tensor, dtype, device)
    is_same = (result.dtype, result.device) == (tensor.dtype, tensor.device)
    return result if not is_same else tensor.copy() if copy else tensor


class Info:
    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> list[Device]:
        return [Device(name) for name in _core.devices()]

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        return {
            "real floating": DType.f32,
            "complex floating": DType.c64,
            "integral": DType.i64,
            "indexing": DType.i64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        supports = Device(device or "cpu").supports
        named = {name: each for members in _BY_KIND.values() for name, each in members.items()}
        return {
            n: each for n, each in named.items() if supports(each) and isdtype(each, kind or each)
        }
