"""The workloads of rows.json, which the command has built in too.

Each size of a row there has its full value, a small one, and for formulas a nearby odd one. A shape
or a product is a list of factors between spaces, each a sum of sizes and numbers. `operations`
counts a multiply-add as one and an exponential as ten, and `flops` counts both twice.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Shapes = dict[str, tuple[int, ...]]

TABLE = json.loads(Path(__file__).with_suffix(".json").read_text())


def factors(text: str, sizes: dict[str, int]) -> tuple[int, ...]:
    def value(sign: str, word: str) -> int:
        return int(f"{sign}{sizes.get(word, word)}")

    terms = (re.findall(r"([+-]?)(\w+)", factor) for factor in text.split())
    return tuple(sum(value(*term) for term in each) for each in terms)


@dataclass(frozen=True)
class Row:
    name: str
    formula: str
    floor: float
    size_names: tuple[str, ...]
    sizes: tuple[int, ...]
    odd_sizes: tuple[int, ...]
    input_shapes: dict[str, str]
    operations: str
    compute_bound: bool = True
    numbers: dict[str, float] = field(default_factory=dict)
    # Other ways in which people write it, by name. Each must reach the floor too.
    respellings: dict[str, str] = field(default_factory=dict)

    def spellings(self) -> dict[str, str]:
        """The formulas, by their labels in a table."""
        others = {f"{self.name}, {name}": text for name, text in self.respellings.items()}
        return {self.name: self.formula} | others

    def shapes(self, *sizes: int) -> Shapes:
        named = dict(zip(self.size_names, sizes, strict=True))
        return {name: factors(text, named) for name, text in self.input_shapes.items()}

    def inputs(self, odd: bool = False) -> dict[str, Array]:
        return random_inputs(self.shapes(*(self.odd_sizes if odd else self.sizes)))

    def work(self, odd: bool = False) -> int:
        sizes = zip(self.size_names, self.odd_sizes if odd else self.sizes, strict=True)
        return prod(factors(self.operations, dict(sizes)))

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
    errors, largest = np.abs(result - expected), np.abs(expected).max()
    # A quantile of a large array takes seconds.
    if errors.max() <= tolerance * largest:
        return None
    error = np.quantile(errors, share) / largest
    return None if error <= tolerance else f"off by {error:.1e} of the largest value"


def _row(entry: dict[str, Any]) -> Row:
    sizes, _, odd_sizes = zip(*entry["sizes"].values(), strict=True)
    optional = ("compute_bound", "numbers", "respellings")
    return Row(
        entry["name"],
        entry["formula"],
        entry["floor"],
        tuple(entry["sizes"]),
        sizes,
        odd_sizes,
        entry["inputs"],
        entry["operations"],
        **{key: entry[key] for key in optional if key in entry},
    )


ROWS = {entry["name"]: _row(entry) for entry in TABLE["formulas"]}
SCALE, SHIFT = ROWS["tanh-sigmoid"].numbers.values()
EPS = ROWS["layer-norm"].numbers["eps"]

# For the forward pass together with the gradients of all inputs.
GRADIENT_FLOORS: dict[str, float] = {
    entry["name"]: entry["gradient_floor"] for entry in TABLE["formulas"] if "cotangent" in entry
}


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
