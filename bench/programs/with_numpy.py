"""NumPy, for the programs that need no gradient and no op that it lacks."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.programs.program import Program
from bench.programs.side import ProgramSide
from bench.rows import Array
from bench.timing import Call

LIBRARY = SimpleNamespace(
    concatenate=np.concatenate,
    sqrt=np.sqrt,
    permute=np.transpose,
    dense=np.ascontiguousarray,
    pad_with_zeros=lambda x: np.pad(x, 1),
    sorted=np.sort,
)


class NumPy(ProgramSide):
    def names_for(self, program: Program) -> list[str]:
        return ["plain"] if program.suits_numpy else []

    def prepare(self, program: Program, name: str, device: str) -> Call:
        inputs = program.inputs()
        return lambda: [program.function(LIBRARY, inputs)]

    def to_numpy(self, tensor: Any) -> Array:
        return np.asarray(tensor)
