"""NumPy and SciPy, for the programs that need no gradient and no op that they lack."""

import ctypes
import os
import subprocess
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import fft, signal, sparse

from bench.environment import STATE
from bench.programs.program import Program
from bench.programs.side import ProgramSide
from bench.rows import Array
from bench.timing import Call


@cache
def _plain_loops() -> ctypes.CDLL:
    source, library = Path(__file__).with_name("warp.c"), STATE / "warp.so"
    flags = ["-O3", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def _warp(a: Array, b: Array) -> Array:
    table = np.empty((len(a), len(b)), np.float32)
    _plain_loops().warp(a.ctypes, b.ctypes, table.ctypes, *map(ctypes.c_long, table.shape))
    return table


LIBRARY = SimpleNamespace(
    concatenate=np.concatenate,
    fft=fft,
    linalg=np.linalg,
    sqrt=np.sqrt,
    permute=np.transpose,
    dense=np.ascontiguousarray,
    pad_with_zeros=lambda x: np.pad(x, 1),
    sorted=np.sort,
    lfilter=signal.lfilter,
    sparse_matrix=lambda ptr, col, values, shape: sparse.csr_array((values, col, ptr), shape),
    warp=_warp,
)


class NumPy(ProgramSide):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._threads = threads

    def names_for(self, program: Program) -> list[str]:
        return ["plain"] if program.suits_numpy else []

    def prepare(self, program: Program, name: str, device: str) -> Call:
        inputs = program.inputs()

        def call() -> list[Any]:
            with fft.set_workers(self._threads):
                return [program.function(LIBRARY, inputs)]

        return call

    def to_numpy(self, tensor: Any) -> Array:
        return np.asarray(tensor)
