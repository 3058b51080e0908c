"""Fourier transforms of `c64`, and one of real rows."""

from typing import Any

import numpy as np

from bench.programs.program import Inputs, Program


def _transform(name: str, *shape: int) -> Program:
    def complex_input() -> Inputs:
        parts = np.random.default_rng(2).normal(size=(*shape, 2)).astype(np.float32)
        return {"x": parts.view(np.complex64)[..., 0]}

    def function(xp: Any, p: Inputs) -> Any:
        return getattr(xp.fft, name)(p["x"])

    given = dict if name == "rfft" else complex_input
    return Program(function, {"x": shape}, 0.8, suits_numpy=True, given=given)


FOURIER = {
    "fft-2^20": _transform("fft", 2**20),
    "fft-1024x1024": _transform("fft2", 1024, 1024),
    "fft-rows-of-1000": _transform("fft", 1000, 1000),
    "rfft-rows-of-512": _transform("rfft", 4096, 512),
}
