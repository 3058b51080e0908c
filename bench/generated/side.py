"""How any side, Ricci included, checks and times a generated case."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.generated.cases import Case, Contraction, Sizes, Stencil
from bench.timing import Call, median_seconds

Values = list[NDArray[Any]]
Functions = dict[str, Callable[..., Any]]
# Of the largest value. A sum in bf16 may round at each term.
TOLERANCE = {"f32": 1e-3, "f64": 1e-9, "bf16": 5e-2}


@dataclass(frozen=True)
class Prepared:
    call: Call
    # The result and then any gradients, with the axes that the case gives them.
    values: Callable[[], Values]


class CaseSide:
    """A subclass gives `case_functions` and `prepare`."""

    _case_calls: dict[str, Call]

    def case_functions(self, case: Case) -> Functions:
        raise NotImplementedError

    def prepare(self, case: Case, function: Callable[..., Any]) -> Prepared:
        raise NotImplementedError

    def case_values(self, case: Case) -> Values:
        [function] = self.case_functions(case).values()
        return self.prepare(case, function).values()

    def load_case(self, case: Case, expected: Values | None) -> dict[str, str | None]:
        """Prepares each formulation for `case_seconds`, and says how it disagrees, if it does."""
        self._case_calls, faults = {}, {}
        for name, function in self.case_functions(case).items():
            prepared = self.prepare(case, function)
            self._case_calls[name] = prepared.call
            pairs = zip(prepared.values(), expected, strict=True) if expected else []
            faults[name] = next(filter(None, (_fault(*pair, case.dtype) for pair in pairs)), None)
        return faults

    def case_seconds(self, _case: object, name: str, budget: float) -> float:
        return median_seconds(self._case_calls[name], budget)


def _fault(actual: NDArray[Any], expected: NDArray[Any], dtype: str) -> str | None:
    if actual.shape != expected.shape:
        return f"of shape {actual.shape}, not {expected.shape}"
    # A few ties, and zeros under abs, may go either way.
    error = np.quantile(np.abs(actual - expected), 0.99) / max(np.abs(expected).max(), 1e-30)
    return None if error <= TOLERANCE[dtype] else f"off by {error:.1e} of the largest value"


def broadcast_terms(work: Contraction, arrays: list[Any], permute: Callable[..., Any]) -> Any:
    """The terms, with the reduced axes after the result's."""
    everything = list(dict.fromkeys(work.output + "".join(work.inputs)))
    spread = []
    for axes, array in zip(work.inputs, arrays, strict=True):
        ordered = permute(array, [axes.index(i) for i in everything if i in axes])
        spread.append(ordered[tuple(slice(None) if i in axes else None for i in everything)])
    if work.term == "product":
        return reduce(mul, spread)
    if work.term == "sum":
        return spread[0] + spread[1]
    difference = spread[0] - spread[1]
    return abs(difference) if work.term == "distance" else difference * difference


def reduced_axes(work: Contraction) -> Sizes:
    return tuple(range(len(work.output), len(set("".join(work.inputs)))))


def shifted_terms(work: Stencil, padded: Any, weights: Any, counts: list[int]) -> list[Any]:
    """One for each tap."""
    terms = []
    for tap in product(*map(range, work.window)):
        starts = (work.dilation * a for a in tap)
        places = [
            slice(start, start + work.stride * (n - 1) + 1, work.stride)
            for start, n in zip(starts, counts, strict=True)
        ]
        part = padded[(..., *places)]
        terms.append(part * weights[tap] if work.reducer == "+" else part + weights[tap])
    return terms
