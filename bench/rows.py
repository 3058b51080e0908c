"""The workloads: Ricci's formula, the inputs that every side gets, and the least work needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Shapes = dict[str, tuple[int, ...]]

SCALE, SHIFT, EPS = 1.5, 0.25, 1e-5
# Vector instructions that a good single-precision exp takes.
EXP = 10


@dataclass(frozen=True)
class Row:
    name: str
    formula: str
    floor: float
    sizes: tuple[int, ...]
    odd_sizes: tuple[int, ...]
    # The shapes of the inputs, from the sizes.
    shapes: Callable[..., Shapes]
    # Arithmetic operations, from the sizes. A fused multiply-add is one.
    operations: Callable[..., int]
    compute_bound: bool = True
    numbers: dict[str, float] = field(default_factory=dict)
    # Other ways in which people write it, by name. Each must reach the floor too.
    respellings: dict[str, str] = field(default_factory=dict)

    def spellings(self) -> dict[str, str]:
        """The formulas, by their labels in a table."""
        others = {f"{self.name}, {name}": text for name, text in self.respellings.items()}
        return {self.name: self.formula} | others

    def inputs(self, odd: bool = False) -> dict[str, Array]:
        return random_inputs(self.shapes(*(self.odd_sizes if odd else self.sizes)))

    def work(self, odd: bool = False) -> int:
        return self.operations(*(self.odd_sizes if odd else self.sizes))

    def input_bytes(self) -> int:
        return 4 * sum(prod(shape) for shape in self.shapes(*self.sizes).values())


def random_inputs(shapes: Shapes) -> dict[str, Array]:
    """The same values in every process."""
    rng = np.random.default_rng(0)
    return {name: rng.standard_normal(shape, dtype=np.float32) for name, shape in shapes.items()}


def disagreement(
    result: NDArray[Any], expected: NDArray[Any], share: float = 1, tolerance: float = 1e-4
) -> str | None:
    """Says how `result` differs from `expected` by more than rounding, if it does.

    Only the given share of the elements need agree.
    """
    if (result.shape, result.dtype) != (expected.shape, expected.dtype):
        return f"{result.dtype} {result.shape}, not {expected.dtype} {expected.shape}"
    error = np.quantile(np.abs(result - expected), share) / np.abs(expected).max()
    return None if error <= tolerance else f"off by {error:.1e} of the largest value"


def _matmul(name: str, floor: float, sizes: tuple[int, ...], odd_sizes: tuple[int, ...]) -> Row:
    return Row(
        name,
        "C[i,j] := A[i,k] * B[k,j]",
        floor,
        sizes,
        odd_sizes,
        shapes=lambda m, k, n: {"A": (m, k), "B": (k, n)},
        operations=lambda m, k, n: m * k * n,
    )


_ROWS = (
    _matmul("matmul-1024", 0.9, (1024, 1024, 1024), (1023, 1025, 1021)),
    _matmul("matmul-small", 0.85, (128, 800, 500), (127, 801, 499)),
    Row(
        "qk-slices",
        "S[b,h,i,j] := X[b,i,0,h,d] * X[b,j,1,h,d]",
        floor=1.1,
        sizes=(16, 128, 8, 64),
        odd_sizes=(17, 127, 7, 65),
        shapes=lambda b, t, h, d: {"X": (b, t, 3, h, d)},
        operations=lambda b, t, h, d: b * h * t * t * d,
    ),
    Row(
        "batched-8x8",
        "C[b,i,j] := A[b,i,k] * B[b,k,j]",
        floor=1.2,
        sizes=(4096, 8, 8, 8),
        odd_sizes=(4097, 7, 9, 7),
        shapes=lambda b, m, k, n: {"A": (b, m, k), "B": (b, k, n)},
        operations=lambda b, m, k, n: b * m * k * n,
        compute_bound=False,
    ),
    Row(
        "stencil",
        "M[x,y] := N[x+i, y+j] * K[i,j]",
        floor=1.4,
        sizes=(2048, 2048, 7),
        odd_sizes=(2047, 2049, 7),
        shapes=lambda h, w, k: {"N": (h, w), "K": (k, k)},
        operations=lambda h, w, k: (h - k + 1) * (w - k + 1) * k * k,
    ),
    Row(
        "causal-conv",
        "y[i] := u[pad(i-a, size(v,0)-1, 0)] * v[a]",
        floor=2,
        sizes=(2**20, 64),
        odd_sizes=(2**20 + 1, 63),
        shapes=lambda n, taps: {"u": (n,), "v": (taps,)},
        operations=lambda n, taps: n * taps,
    ),
    Row(
        "min-plus",
        "(min) D[i,j] := A[i,k] + B[k,j]",
        floor=2.5,
        sizes=(512, 512, 512),
        odd_sizes=(511, 513, 509),
        shapes=lambda m, k, n: {"A": (m, k), "B": (k, n)},
        operations=lambda m, k, n: 2 * m * k * n,
    ),
    Row(
        "l1-distances",
        "D[i,j] := abs(X[i,d] - Y[j,d])",
        floor=1.5,
        sizes=(1024, 1024, 128),
        odd_sizes=(1023, 1025, 127),
        shapes=lambda m, n, d: {"X": (m, d), "Y": (n, d)},
        operations=lambda m, n, d: 3 * m * n * d,
    ),
    Row(
        "gaussian-sum",
        "r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j]) * b[j]",
        respellings={
            "unrolled": "a[i] := b[j] * "
            "exp(-(x[i,0] - y[j,0])^2 - (x[i,1] - y[j,1])^2 - (x[i,2] - y[j,2])^2)"
        },
        floor=1.5,
        sizes=(8192, 8192, 3),
        odd_sizes=(8191, 8193, 3),
        shapes=lambda m, n, d: {"x": (m, d), "y": (n, d), "b": (n,)},
        operations=lambda m, n, d: m * n * (2 * d + EXP + 1),
    ),
    Row(
        "add-transpose",
        "B[i,j] := A[i,j] + A[j,i]",
        floor=1.4,
        sizes=(4096,),
        odd_sizes=(4095,),
        shapes=lambda n: {"A": (n, n)},
        operations=lambda n: n * n,
        compute_bound=False,
    ),
    Row(
        "tanh-sigmoid",
        "y[i] := tanh(a * x[i] + b) * sigmoid(x[i])",
        floor=1,
        sizes=(2**24,),
        odd_sizes=(2**24 - 1,),
        shapes=lambda n: {"x": (n,)},
        operations=lambda n: n * (2 * EXP + 8),
        compute_bound=False,
        numbers={"a": SCALE, "b": SHIFT},
    ),
    Row(
        "softmax",
        "(max) m[i] := x[i,j]; e[i,j] := exp(x[i,j] - m[i])\n"
        "s[i] := e[i,j]; p[i,j] := e[i,j] / s[i]",
        respellings={"logsumexp": "(logsumexp) l[i] := x[i,j]; p[i,j] := exp(x[i,j] - l[i])"},
        floor=1.1,
        sizes=(4096, 1024),
        odd_sizes=(4095, 1025),
        shapes=lambda m, n: {"x": (m, n)},
        operations=lambda m, n: m * n * (EXP + 4),
        compute_bound=False,
    ),
    Row(
        "layer-norm",
        "(mean) m[i] := x[i,j]\n"
        "(mean) v[i] := (x[i,j] - m[i])^2\n"
        "y[i,j] := (x[i,j] - m[i]) * rsqrt(v[i] + eps) * g[j] + b[j]",
        floor=0.85,
        sizes=(4096, 1024),
        odd_sizes=(4095, 1025),
        shapes=lambda m, n: {"x": (m, n), "g": (n,), "b": (n,)},
        operations=lambda m, n: m * n * 5,
        compute_bound=False,
        numbers={"eps": EPS},
    ),
)
ROWS = {row.name: row for row in _ROWS}

# For the forward pass together with the gradients of all inputs.
GRADIENT_FLOORS = {"stencil": 7, "causal-conv": 2, "l1-distances": 2.5, "layer-norm": 0.9}


def most_gradient_cost(row: str) -> int:
    """In forward passes. A minimum must count its ties before it can share out its gradient."""
    return 4 if row == "min-plus" else 3


def cotangent(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(1).standard_normal(shape, dtype=np.float32)


@dataclass(frozen=True)
class MemoryRow:
    """A formula whose intermediate is quadratic in `length`, and so must never be stored."""

    formula: str
    length: int
    shapes: Callable[[int], Shapes]


MEMORY_ROWS = {
    "gaussian-sum": MemoryRow(
        ROWS["gaussian-sum"].formula, 4096, lambda n: {"x": (n, 3), "y": (n, 3), "b": (n,)}
    ),
    "nearest-l1-distances": MemoryRow(
        "D[i,j] := abs(X[i,d] - Y[j,d]); (argmin) k[i] := D[i,j]",
        1024,
        lambda n: {"X": (n, 128), "Y": (n, 128)},
    ),
    "attention": MemoryRow(
        "S[h,i,j] := Q[i,h,d] * K[j,h,d] |> (j <= i ? _ / 8 : -inf)\n"
        "(logsumexp) l[h,i] := S[h,i,j]\n"
        "O[i,h,e] := exp(S[h,i,j] - l[h,i]) * V[j,h,e]",
        512,
        lambda n: dict.fromkeys("QKV", (n, 8, 64)),
    ),
}
