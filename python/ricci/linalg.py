"""Linear algebra, with the names of NumPy and PyTorch. Axes before the last two are a batch."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from ricci import _core, _native
from ricci._calls import public
from ricci._core import Tensor, asarray
from ricci._errors import Error
from ricci._typing import DTypeLike, Ints, TensorLike

# fmt: off
__all__ = [
    "EighResult", "LUResult", "LinAlgError", "LstsqResult", "QRResult", "SVDResult",
    "SlogdetResult", "cholesky", "cond", "cross", "det", "diagonal", "eigh", "eigvalsh", "inv",
    "lstsq", "lu", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose",
    "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "solve_triangular", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]
# fmt: on


LinAlgError = Error
cholesky, cross, det, inv = _native.cholesky, _native.cross, _native.det, _native.inv
matrix_power, svdvals, vecdot = _native.matrix_power, _native.svdvals, _native.vecdot
matmul, outer = _core.matmul, _core.outer


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class LUResult(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


@public
def matrix_transpose(a: TensorLike) -> Tensor:
    return asarray(a).mT


@public
def diagonal(a: TensorLike, *, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Tensor:
    return asarray(a).diagonal(offset, axis1, axis2)


@public
def trace(a: TensorLike, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    return _core.sum(diagonal(a, offset=offset), -1, dtype=dtype)


@public
def tensordot(a: TensorLike, b: TensorLike, axes: int | Sequence[Ints] = 2) -> Tensor:
    """Sums over the last so many axes of `a` and the first of `b`, or over two lists of axes."""
    if not isinstance(axes, Sequence):
        if axes < 0:
            raise Error(f"tensordot: the count of axes must be at least 0, but is {axes}")
        axes = range(-axes, 0), range(axes)
    if len(axes) != 2:
        raise Error(f"tensordot: axes must be a count, or a list for each tensor, but is {axes}")
    return _native.tensordot(a, b, *axes)


@public
def multi_dot(tensors: Sequence[TensorLike]) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = _native.together(tensors)
    if not 2 <= len(chain) <= len(string.ascii_letters) - 1:
        raise Error(f"multi_dot: it takes from 2 to 51 tensors, but is given {len(chain)}")
    terms = [string.ascii_letters[n : n + 2] for n in range(len(chain))]
    ends = terms[0][0] * (chain[0].ndim > 1), terms[-1][1] * (chain[-1].ndim > 1)
    terms[0], terms[-1] = ends[0] + terms[0][1], terms[-1][0] + ends[1]
    return _core.einsum(f"{','.join(terms)}->{''.join(ends)}", *chain)


@public
def vector_norm(
    x: TensorLike,
    ord: float = 2,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The norm of the elements along some axes, by default all."""
    return _native.vector_norm(asarray(x, dtype), ord, axis, keepdims)


@public
def matrix_norm(
    a: TensorLike,
    ord: float | str = "fro",
    axis: Ints = (-2, -1),
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """`ord` is "fro", "nuc", or 1, 2 or infinity with either sign."""
    matrices = _core.moveaxis(asarray(a, dtype), axis, (-2, -1))
    name, order = (ord, 0.0) if isinstance(ord, str) else (None, ord)
    norms = _native.matrix_norm(matrices, name, order, keepdims)
    return _core.moveaxis(norms, (-2, -1), axis) if keepdims else norms


@public
def norm(
    x: TensorLike,
    ord: float | str | None = None,
    axis: Ints | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """A matrix norm along two axes, and a vector norm along one. By default, of all elements."""
    count = asarray(x).ndim if axis is None else len(axis) if isinstance(axis, Sequence) else 1
    if ord is not None and count == 2:
        return matrix_norm(x, ord, (0, 1) if axis is None else axis, keepdims, dtype=dtype)
    if ord is not None and (count != 1 or isinstance(ord, str)):
        raise Error(f"norm: the order {ord!r} does not suit {count} axes\n  use vector_norm")
    return vector_norm(x, 2 if ord is None else ord, axis, keepdims, dtype=dtype)


@public
def cond(a: TensorLike, p: float | str | None = None) -> Tensor:
    if p in (None, 2, -2):
        values = svdvals(a)
        ratios = _core.sum(values[..., :1] / values[..., -1:], -1)
        return 1 / ratios if p == -2 else ratios
    return matrix_norm(a, p or 0) * matrix_norm(inv(a), p or 0)


@public
def lu(a: TensorLike, *, pivot: bool = True) -> LUResult:
    """The factors of `P @ L @ U`."""
    if not pivot:
        raise Error("lu: it always pivots")
    return LUResult(*_native.lu(a))


@public
def qr(a: TensorLike, mode: str = "reduced") -> QRResult:
    """With the mode "complete", `Q` is square."""
    if mode not in ("reduced", "complete"):
        raise Error(f'qr: mode must be "reduced" or "complete", but is {mode!r}')
    return QRResult(*_native.qr(a, mode == "complete"))


def _is_upper(op: str, triangle: str) -> bool:
    if triangle not in ("L", "U"):
        raise Error(f'{op}: UPLO must be "L" or "U", but is {triangle!r}')
    return triangle == "U"


@public
def eigh(a: TensorLike, UPLO: str = "L") -> EighResult:
    """Of a symmetric or Hermitian matrix, from one triangle. The values ascend."""
    return EighResult(*_native.eigh(a, _is_upper("eigh", UPLO)))


@public
def eigvalsh(a: TensorLike, UPLO: str = "L") -> Tensor:
    return _native.eigvalsh(a, _is_upper("eigvalsh", UPLO))


@public
def svd(a: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """An `SVDResult`, or without `compute_uv` only the values."""
    return SVDResult(*_native.svd(a, full_matrices)) if compute_uv else svdvals(a)


@public
def slogdet(a: TensorLike) -> SlogdetResult:
    return SlogdetResult(*_native.slogdet(a))


@public
def solve(a: TensorLike, b: TensorLike, *, left: bool = True) -> Tensor:
    """The `x` of `a @ x == b`, or else of `x @ a == b`. A `b` with one axis is a vector."""
    matrix, given = _native.together([a, b])
    if not left:
        return _native.solve(matrix.mT, given.mT).mT
    is_unclear = matrix.ndim > 2 and given.shape == matrix.shape[:-1]
    if is_unclear and given.shape[-2] == given.shape[-1]:
        raise Error(
            "solve: PyTorch takes this b for a batch of vectors, but NumPy for matrices\n"
            "  pass b[..., None] for vectors, or b[None] for matrices"
        )
    return (
        _native.solve(matrix, given[..., None])[..., 0]
        if is_unclear
        else _native.solve(matrix, given)
    )


@public
def solve_triangular(
    a: TensorLike, b: TensorLike, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """As `solve`, from one triangle of `a`."""
    if left:
        return _native.solve_triangular(a, b, upper, unitriangular)
    matrix, given = _native.together([a, b])
    return _native.solve_triangular(matrix.mT, given.mT, not upper, unitriangular).mT


@public
def pinv(
    a: TensorLike,
    rcond: float | None = None,
    *,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
) -> Tensor:
    """Singular values count as 0 up to `atol`, or `rtol` (also `rcond`) times the greatest."""
    return _native.pinv(a, rtol if rcond is None else float(rcond), atol)


@public
def matrix_rank(
    a: TensorLike,
    tol: TensorLike | None = None,
    hermitian: bool = False,
    *,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
) -> Tensor:
    """The count of singular values above the bounds of `pinv`. `tol` is `atol` too."""
    return _native.matrix_rank(a, rtol, tol if atol is None else atol)


@public
def lstsq(a: TensorLike, b: TensorLike, rcond: float | None = None) -> LstsqResult:
    """The least `x` among those that bring `a @ x` nearest to `b`."""
    matrix, given = _native.together([a, b])
    is_vector = given.ndim == 1 or given.shape == matrix.shape[:-1]
    columns = given[..., None] if is_vector else given
    solution, *rest = _native.lstsq(matrix, columns, None if rcond is None else float(rcond))
    return LstsqResult(solution[..., 0] if is_vector else solution, *rest)


@public
def tensorinv(a: TensorLike, ind: int = 2) -> Tensor:
    tensor = asarray(a)
    rows, columns = tensor.shape[:ind], tensor.shape[ind:]
    return inv(tensor.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


@public
def tensorsolve(a: TensorLike, b: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    tensor, given = _native.together([a, b])
    tensor = _core.moveaxis(tensor, axes or (), range(-len(axes or ()), 0))
    shape = tensor.shape[given.ndim :]
    return solve(tensor.reshape(given.size, math.prod(shape)), _core.flatten(given)).reshape(shape)
