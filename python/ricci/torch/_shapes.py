"""The shapes of a step's results, where the sizes of its inputs may be PyTorch's symbols.

A range is the size of an input, an affine function of sizes, or the quotient of one by a stride. So
a few concrete sizes tell which. Where they do not, the graph is specialised to the sizes at hand.
"""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch

from ricci._errors import Error
from ricci._recipes import result_types
from ricci.torch._sharing import DTYPES, TORCH_DTYPES

_LONGEST_STRIDE = 16
# For a size that depends on data.
_SOME_SIZE = 4099
# How far some symbols are moved from their present values.
_Move = dict[Any, int]


class _Probes:
    def __init__(self, recipe: str, tensors: Sequence[torch.Tensor], floats: int) -> None:
        self._recipe, self._tensors, self._floats = recipe, tensors, floats
        self._sizes = [n for x in tensors for n in x.shape if isinstance(n, torch.SymInt)]
        self._symbols: dict[Any, Any] = {}
        self._values: dict[Any, int] = {}
        for size in self._sizes:
            known = size.node.shape_env
            for symbol in sorted(size.node.expr.free_symbols, key=str):
                hint = known.size_hint(symbol, allow_none=True)
                hint = hint and int(hint)
                self._values[symbol] = _SOME_SIZE if hint is None else hint
                self._symbols[symbol] = known.create_symintnode(symbol, hint=hint)
        self.types = self._types_at({})
        self._seen: list[tuple[_Move, list[int]]] = []
        self._groups = self._tie_symbols()
        for group in self._groups:
            value = self._values[group[0]]
            for step in (*range(_LONGEST_STRIDE + 1), 2**16 + 1, -(value // 2), 2 - value):
                self._probe(dict.fromkeys(group, step))
        for start in (1, 2):
            self._probe(
                {each: start + 3 * n for n, group in enumerate(self._groups) for each in group}
            )

    def _size_at(self, size: Any, move: _Move) -> int:
        if isinstance(size, int):
            return size
        return int(
            size.node.expr.xreplace({s: n + move.get(s, 0) for s, n in self._values.items()})
        )

    def _types_at(self, move: _Move) -> Any:
        given = [
            (DTYPES[x.dtype], [self._size_at(n, move) for n in x.shape]) for x in self._tensors
        ]
        return result_types(self._recipe, self._floats, given)

    def _probe(self, move: _Move) -> bool:
        with contextlib.suppress(Error):
            self._seen.append((move, [n for _, shape in self._types_at(move) for n in shape]))
            return True
        return False

    def _tie_symbols(self) -> list[list[Any]]:
        """Sizes that cannot change alone are those that the formula needs to be equal."""
        groups: dict[Any, list[Any]] = {}
        for symbol, value in self._values.items():
            groups.setdefault(symbol if self._probe({symbol: 1}) else value, []).append(symbol)
        for first, *others in groups.values():
            for other in others:
                torch._check(self._symbols[other] == self._symbols[first])
            if not self._probe(dict.fromkeys([first, *others], 1)):
                int(self._symbols[first])
        return list(groups.values())

    def expression(self, place: int, present: int) -> Any:
        """For the size at that place among all those of the results."""
        if all(sizes[place] == present for _, sizes in self._seen):
            return present
        for size in self._sizes:
            if all(self._size_at(size, move) == sizes[place] for move, sizes in self._seen):
                return size
        # A range that has become empty stays so.
        changes = [(move, sizes[place] - present) for move, sizes in self._seen if sizes[place]]
        for stride in range(1, _LONGEST_STRIDE + 1):
            slopes = {
                group[0]: change
                for group in self._groups
                for move, change in changes
                if move == dict.fromkeys(group, stride)
            }
            for phase in range(stride):

                def gain(
                    move: Any, phase: int = phase, stride: int = stride, slopes: Any = slopes
                ) -> Any:
                    return (
                        sum(move.get(s, 0) * slope for s, slope in slopes.items()) + phase
                    ) // stride

                if all(gain(move) == change for move, change in changes):
                    size = present + gain({s: self._symbols[s] - self._values[s] for s in slopes})
                    torch._check(size >= 0)
                    return size
        for size in self._sizes:
            int(size)
        return present


def empty_results(recipe: str, tensors: Sequence[torch.Tensor], floats: Any) -> list[torch.Tensor]:
    probes = _Probes(recipe, tensors, len(floats))
    present = [n for _, shape in probes.types for n in shape]
    sizes = iter([probes.expression(*each) for each in enumerate(present)])
    device = tensors[0].device if tensors else "cpu"
    return [
        torch.empty([next(sizes) for _ in shape], dtype=TORCH_DTYPES[dtype], device=device)
        for dtype, shape in probes.types
    ]
