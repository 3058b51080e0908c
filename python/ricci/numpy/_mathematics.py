"""Element-wise functions and products whose names or types differ from those in `ricci`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ricci import _core, _native, linalg
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._errors import ArgumentValueError
from ricci._spellings import arithmetic, arrays, statistics
from ricci._typing import Ints, TensorLike
from ricci.numpy._types import result_type

# fmt: off
__all__ = [
    "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "around",
    "array_equal", "bitwise_invert", "bitwise_left_shift", "bitwise_right_shift", "clip",
    "conjugate", "convolve", "correlate", "cross", "degrees", "divmod", "dot", "fabs", "fix",
    "float_power", "gradient", "inner", "interp", "invert", "iscomplexobj", "matmul",
    "matrix_transpose", "mod", "nan_to_num", "polyval", "power", "radians", "rint", "sign",
    "tensordot", "true_divide", "vdot", "vecdot",
]
# fmt: on


absolute = fabs = _core.abs
arcsin, arccos, arctan, arctan2 = _core.asin, _core.acos, _core.atan, _core.atan2
arcsinh, arccosh, arctanh = _core.asinh, _core.acosh, _core.atanh
bitwise_invert = invert = _core.bitwise_not
bitwise_left_shift, bitwise_right_shift = _core.left_shift, _core.right_shift
conjugate, power, mod, true_divide = _core.conj, _core.pow, _core.remainder, _core.divide
degrees, radians, fix = _core.rad2deg, _core.deg2rad, _core.trunc
around = rint = _core.round
float_power = arithmetic.float_power


@public
def clip(x: TensorLike, /, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """Among floats, or among integers, the result has the type of `x`."""
    result, own = _core.clip(x, min, max), asarray(x).dtype
    return result.astype(own) if _core.is_float(result.dtype) == _core.is_float(own) else result


@public
def sign(x: TensorLike, /) -> Tensor:
    """That of -0.0 is 0.0."""
    signs = _core.sign(x)
    return _core.where(signs == 0, 0, signs) if _core.is_float(signs.dtype) else signs


@public
def nan_to_num(
    x: TensorLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    return _core.nan_to_num(x, nan, posinf, neginf)


@public
def divmod(x1: TensorLike, x2: TensorLike, /) -> tuple[Tensor, Tensor]:
    return _core.floor_divide(x1, x2), _core.remainder(x1, x2)


@public
def array_equal(x1: TensorLike, x2: TensorLike, /, equal_nan: bool = False) -> bool:
    a, b = _native.together([x1, x2])
    if a.shape != b.shape:
        return False
    is_same = a == b
    return bool((is_same | (_core.isnan(a) & _core.isnan(b)) if equal_nan else is_same).all())


@public
def iscomplexobj(x: TensorLike, /) -> bool:
    return asarray(x).is_complex()


def _in_common_type(
    product: Callable[..., Tensor], x1: TensorLike, x2: TensorLike, *options: Any
) -> Tensor:
    """Ricci's own sums of integers are i64."""
    a, b = _native.together([x1, x2])
    return product(a, b, *options).astype(result_type(a, b))


@public
def matmul(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return _in_common_type(_core.matmul, x1, x2)


@public
def dot(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return _in_common_type(arithmetic.dot, x1, x2)


@public
def vdot(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return _in_common_type(arithmetic.vdot, x1, x2)


@public
def inner(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    return _in_common_type(arithmetic.inner, x1, x2)


@public
def tensordot(x1: TensorLike, x2: TensorLike, /, axes: int | Sequence[Ints] = 2) -> Tensor:
    return _in_common_type(linalg.tensordot, x1, x2, axes)


@public
def vecdot(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    return _in_common_type(linalg.vecdot, x1, x2, axis)


cross, matrix_transpose = linalg.cross, linalg.matrix_transpose
_SLIDING = _core.Formula("y[i] := a[pad(i + first - k)] * v[k] (i in 0:count)", ignore_origins=True)


@public
def convolve(a: TensorLike, v: TensorLike, mode: str = "full") -> Tensor:
    """Of two vectors. The mode "same" keeps the longer's length, and "valid" only full overlaps."""
    short, long = sorted(arrays.atleast_1d(a, v), key=len)
    m, n = len(short), len(long)
    spans = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    if mode not in spans or m == 0:
        raise ArgumentValueError(
            f'convolve: it takes vectors with elements, and the mode "full", "same" or "valid", '
            f"not {mode!r}"
        )
    return _SLIDING(a=long, v=short, first=spans[mode][0], count=spans[mode][1])


@public
def correlate(a: TensorLike, v: TensorLike, mode: str = "valid") -> Tensor:
    first, second = arrays.atleast_1d(a, v)
    if len(first) < len(second):
        return _core.conj(correlate(second, first, mode)).flip()
    return convolve(first, _core.conj(second).flip(), mode)


@public
def polyval(p: TensorLike, x: TensorLike, /) -> Tensor:
    """The highest power's coefficient comes first."""
    coefficients, points = _native.together([p, x])
    values = _core.zeros_like(points)
    for coefficient in coefficients:
        values = values * points + coefficient
    return values


@public
def interp(
    x: TensorLike, xp: TensorLike, fp: TensorLike, left: Any = None, right: Any = None
) -> Tensor:
    """The broken line through the points (`xp`, `fp`), whose places ascend."""
    at, places, values = (each * 1.0 for each in _native.together([x, xp, fp]))
    if places.shape != values.shape or places.ndim != 1 or places.size == 0:
        raise ArgumentValueError(
            f"interp: xp and fp must be vectors alike, not {places.shape} and {values.shape}"
        )
    after = _native.searchsorted(places, at, True)
    low, high = _core.relu(after - 1), _core.minimum(after, len(places) - 1)
    share = _core.where(low == high, 0, (at - places[low]) / (places[high] - places[low]))
    inside = _core.where(_core.isnan(at), at, _core.lerp(values[low], values[high], share))
    inside = inside if left is None else _core.where(at < places[0], left, inside)
    return inside if right is None else _core.where(at > places[-1], right, inside)


@public
def gradient(f: TensorLike, spacing: float = 1.0, /, *, axis: Ints | None = None) -> Any:
    """Central differences, and one-sided ones at the ends, along each axis."""
    values = asarray(f)
    slopes = []
    for each in (
        range(values.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    ):
        steps = (
            _core.moveaxis(statistics.diff(values * 1.0, axis=each.__index__()), each, 0) / spacing
        )
        if len(steps) == 0:
            raise ArgumentValueError(
                f"gradient: axis {each} of shape {values.shape} needs two elements"
            )
        parts = [steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]
        slopes.append(_core.moveaxis(_core.concatenate(parts), 0, each))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)
