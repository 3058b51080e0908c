"""Element-wise functions and products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ricci import _core, _native, linalg
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._dtype import DType
from ricci._errors import Error
from ricci._numbers import TracedNumber, is_one
from ricci._typing import DTypeLike, Ints, TensorLike

# fmt: off
__all__ = [
    "addbmm", "addcdiv", "addcmul", "addmm", "addmv", "addr", "arccos", "arccosh", "arcsin",
    "arcsinh", "arctan", "arctan2", "arctanh", "baddbmm", "bitwise_left_shift",
    "bitwise_right_shift", "cdist", "cholesky_solve", "clamp", "clamp_max", "clamp_min",
    "conj_physical", "cross", "dist", "div", "dot", "eq", "float_power", "ge", "gt", "inner", "le",
    "logdet", "lt", "mm", "mul", "mv", "ne", "neg", "norm", "renorm", "rsub", "sgn", "sub",
    "tensordot", "trace", "true_divide", "vdot",
]
# fmt: on


mul, neg, true_divide, sgn = _core.multiply, _core.negative, _core.divide, _core.sign
eq, ne, lt, le = _core.equal, _core.not_equal, _core.less, _core.less_equal
gt, ge = _core.greater, _core.greater_equal
bitwise_left_shift, bitwise_right_shift = _core.left_shift, _core.right_shift
clamp, conj_physical = _core.clip, _core.conj
arcsin, arccos, arctan, arctan2 = _core.asin, _core.acos, _core.atan, _core.atan2
arcsinh, arccosh, arctanh = _core.asinh, _core.acosh, _core.atanh
cross = linalg.cross


def _scaled(x: Any, factor: Any) -> Any:
    return x if is_one(factor) else x * factor


@public
def sub(a: TensorLike, b: TensorLike, *, alpha: complex = 1) -> Tensor:
    """`a - alpha * b`."""
    return _core.subtract(a, b if is_one(alpha) else _scaled(_native.together([b, a])[0], alpha))


@public
def rsub(a: TensorLike, b: TensorLike, *, alpha: complex = 1) -> Tensor:
    """`b - alpha * a`."""
    return sub(b, a, alpha=alpha)


@public
def div(a: TensorLike, b: TensorLike, *, rounding_mode: str | None = None) -> Tensor:
    """`a / b`, or that rounded by "floor" or "trunc"."""
    if rounding_mode is None:
        return _core.divide(a, b)
    if rounding_mode not in ("floor", "trunc"):
        raise Error(f'div: rounding_mode must be "floor" or "trunc", but is {rounding_mode!r}')
    down = _core.floor_divide(a, b)
    if rounding_mode == "floor":
        return down
    if _core.is_float(down.dtype):
        return _core.trunc(_core.divide(a, b))
    return down + ((down < 0) & (_core.remainder(a, b) != 0))


@public
def clamp_min(x: TensorLike, min: TensorLike) -> Tensor:
    return _core.maximum(x, min)


@public
def clamp_max(x: TensorLike, max: TensorLike) -> Tensor:
    return _core.minimum(x, max)


@public
def float_power(a: TensorLike, b: TensorLike) -> Tensor:
    """The power in 64 bits."""
    base = _native.together([a, b])[0]
    return _core.pow(asarray(a, _core.promote(base.dtype, DType.f64), base.device), b)


@public
def addcmul(
    x: TensorLike, tensor1: TensorLike, tensor2: TensorLike, *, value: complex = 1
) -> Tensor:
    return _core.add(x, _scaled(_core.multiply(tensor1, tensor2), value))


@public
def addcdiv(
    x: TensorLike, tensor1: TensorLike, tensor2: TensorLike, *, value: complex = 1
) -> Tensor:
    return _core.add(x, _scaled(_core.divide(tensor1, tensor2), value))


def _of_ranks(op: str, a: TensorLike, b: TensorLike, ranks: tuple[int, int]) -> list[Tensor]:
    both = _native.together([a, b])
    if (both[0].ndim, both[1].ndim) != ranks:
        raise Error(
            f"{op}: it takes {ranks[0]} and {ranks[1]} axes, but the shapes are "
            f"{both[0].shape} and {both[1].shape}\n  use @, or tensordot"
        )
    return both


@public
def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """Sums over the last axis of `a` and the last but one of `b`, or its only one."""
    left, right = _native.together([a, b])
    if left.ndim == 0 or right.ndim == 0:
        return _core.multiply(a, b)
    return _native.tensordot(left, right, -1, max(right.ndim - 2, 0))


@public
def vdot(a: TensorLike, b: TensorLike) -> Tensor:
    """The sum of `conj(a) * b` over all elements."""
    return linalg.vecdot(*map(_core.flatten, _native.together([a, b])))


@public
def inner(a: TensorLike, b: TensorLike) -> Tensor:
    """Sums over the last axis of both."""
    left, right = _native.together([a, b])
    return _native.tensordot(left, right, -1, -1) if left.ndim and right.ndim else left * right


@public
def mm(a: TensorLike, mat2: TensorLike) -> Tensor:
    return _core.matmul(*_of_ranks("mm", a, mat2, (2, 2)))


@public
def mv(a: TensorLike, vec: TensorLike) -> Tensor:
    return _core.matmul(*_of_ranks("mv", a, vec, (2, 1)))


def _added(x: TensorLike, product: Tensor, beta: complex, alpha: complex) -> Tensor:
    """A `beta` of 0 leaves `x` out, NaN and all."""
    scaled: Tensor = _scaled(product, alpha)
    if type(beta) is int and beta == 0:
        return scaled
    old = _scaled(_native.together([x, product])[0], beta)
    may_vanish = isinstance(beta, TracedNumber) or beta == 0
    return scaled + (_core.where(beta == 0, 0, old) if may_vanish else old)


@public
def addmm(
    x: TensorLike, mat1: TensorLike, mat2: TensorLike, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    return _added(x, mm(mat1, mat2), beta, alpha)


@public
def addmv(
    x: TensorLike, mat: TensorLike, vec: TensorLike, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    return _added(x, mv(mat, vec), beta, alpha)


@public
def addr(
    x: TensorLike, vec1: TensorLike, vec2: TensorLike, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    return _added(x, _core.outer(vec1, vec2), beta, alpha)


@public
def baddbmm(
    x: TensorLike, batch1: TensorLike, batch2: TensorLike, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    return _added(x, _core.matmul(*_of_ranks("baddbmm", batch1, batch2, (3, 3))), beta, alpha)


@public
def addbmm(
    x: TensorLike, batch1: TensorLike, batch2: TensorLike, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    return _added(x, _core.einsum("nik,nkj->ij", batch1, batch2), beta, alpha)


@public
def tensordot(a: TensorLike, b: TensorLike, axes: int | Sequence[Ints] = 2) -> Tensor:
    """Sums over the last so many axes of `a` and the first of `b`, or over two lists of axes."""
    return linalg.tensordot(a, b, axes)


@public
def cdist(
    x1: TensorLike, x2: TensorLike, p: float = 2.0, compute_mode: str | None = None
) -> Tensor:
    """The distance of each row of `x1` from each of `x2`. It always subtracts them."""
    return _native.cdist(x1, x2, p)


@public
def dist(a: TensorLike, b: TensorLike, p: float = 2) -> Tensor:
    return _native.vector_norm(_core.subtract(a, b), p)


@public
def norm(
    x: TensorLike,
    p: float | str | None = "fro",
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The norm of the elements along some axes. `linalg.norm` has NumPy's meaning."""
    if p == "nuc":
        return linalg.norm(x, p, axis, keepdims, dtype=dtype)
    order: Any = 2 if p in ("fro", None) else p
    return _native.vector_norm(asarray(x, dtype), order, axis, keepdims)


@public
def renorm(x: TensorLike, p: float, axis: int, maxnorm: float) -> Tensor:
    """Scales down each slice along `axis` whose norm is above `maxnorm`."""
    slices = _core.moveaxis(x, axis, 0)
    norms = _native.vector_norm(slices, p, range(1, slices.ndim), True)
    return _core.moveaxis(
        slices * _core.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1), 0, axis
    )


@public
def trace(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return _core.sum(asarray(x).diagonal(offset, axis1, axis2), -1)


@public
def cholesky_solve(b: TensorLike, factor: TensorLike, upper: bool = False) -> Tensor:
    """The `x` of `a @ x == b`, from the factor that `linalg.cholesky` gives of `a`."""
    given, triangle = _native.together([b, factor])
    lower = triangle.mH if upper else triangle
    half = linalg.solve_triangular(lower, given, upper=False)
    return linalg.solve_triangular(lower.mH, half, upper=True)


@public
def logdet(a: TensorLike) -> Tensor:
    sign, size = linalg.slogdet(a)
    return _core.log(sign) + size
