"""What a generated case is. Every side gets the same memory, and takes its own view of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    shape: Sizes
    # The axes as they lie in memory, outermost first.
    order: Sizes
    flipped: Sizes = ()

    def stored(self, seed: int) -> NDArray[np.float32]:
        shape = [self.shape[axis] for axis in self.order]
        return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)

    @property
    def permutation(self) -> Sizes:
        """From the stored axes to the operand's."""
        return tuple(self.order.index(axis) for axis in range(len(self.shape)))

    def __str__(self) -> str:
        text = "×".join(map(str, self.shape))
        if self.order != tuple(sorted(self.order)):
            text += " as " + "".join(map(str, self.order))
        return text + (" flip " + "".join(map(str, self.flipped)) if self.flipped else "")


@dataclass(frozen=True)
class Contraction:
    """In the spelling of einsum, with any of these terms and reducers."""

    inputs: tuple[str, ...]
    output: str
    # product, sum, distance or square.
    term: str = "product"
    # +, mean, max, min, logsumexp or argmax.
    reducer: str = "+"

    def formula(self) -> str:
        reads = [f"{x}[{','.join(axes)}]" for x, axes in zip("ABC", self.inputs, strict=False)]
        terms = {
            "product": " * ".join(reads),
            "sum": f"({' + '.join(reads)})",
            "distance": f"abs({' - '.join(reads)})",
            "square": f"({' - '.join(reads)})^2",
        }
        return f"({self.reducer}) Y[{','.join(self.output)}] := {terms[self.term]}"


@dataclass(frozen=True)
class Stencil:
    """A window of weights slides over the last axes. Under max they are added, not multiplied."""

    has_batch: bool
    window: Sizes
    stride: int
    dilation: int
    # valid, pad, clamp, mod or reflect.
    edge: str
    reducer: str = "+"

    def margins(self) -> list[int]:
        return [0 if self.edge == "valid" else self.dilation * (k // 2) for k in self.window]

    def counts(self, shape: Sizes) -> list[int]:
        axes = zip(shape[self.has_batch :], self.window, self.margins(), strict=True)
        return [(n + 2 * m - self.dilation * (k - 1) - 1) // self.stride + 1 for n, k, m in axes]

    def formula(self, shape: Sizes) -> str:
        batch, kept, taps = ["n"] * self.has_batch, "xyz", "abc"[: len(self.window)]
        places = [
            f"{self.stride}*{i}+{self.dilation}*{a}" for i, a in zip(kept, taps, strict=False)
        ]
        ranges = ""
        if self.edge != "valid":
            places = [f"{self.edge}({p}-{m})" for p, m in zip(places, self.margins(), strict=True)]
            each = [f"{i} in 0:{n}" for i, n in zip(kept, self.counts(shape), strict=False)]
            ranges = f" ({', '.join(each)})"
        read, weight = f"A[{','.join(batch + places)}]", f"B[{','.join(taps)}]"
        term = f"{read} * {weight}" if self.reducer == "+" else f"({read} + {weight})"
        return f"({self.reducer}) Y[{','.join([*batch, *kept[: len(taps)]])}] := {term}{ranges}"


@dataclass(frozen=True)
class Convolution:
    dims: int
    stride: int
    padding: int
    dilation: int
    groups: int
    # zeros, reflect, replicate or circular.
    mode: str
    is_transposed: bool
    is_channels_last: bool

    @property
    def op(self) -> str:
        return f"conv{'_transpose' * self.is_transposed}{self.dims}d"

    def options(self) -> dict[str, Any]:
        names = ("stride", "padding", "dilation", "groups")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Case:
    number: int
    family: str
    work: Contraction | Stencil | Convolution
    operands: tuple[Operand, ...]
    dtype: str
    has_gradients: bool

    def stored(self) -> list[NDArray[np.float32]]:
        return [operand.stored(n) for n, operand in enumerate(self.operands)]

    def text(self) -> str:
        """Ricci's formula, or its op."""
        work = self.work
        if isinstance(work, Convolution):
            options = " ".join(f"{name} {value}" for name, value in work.options().items())
            return f"{work.op} {options} {work.mode}"
        return work.formula(self.operands[0].shape) if isinstance(work, Stencil) else work.formula()

    def __str__(self) -> str:
        operands = ", ".join(map(str, self.operands))
        return f"{self.text()}; {operands}; {self.dtype}{', f+b' * self.has_gradients}"
