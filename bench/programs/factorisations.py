"""Factorisations of one large matrix. Each result is free of arbitrary signs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.programs.program import Inputs, Program

_SIZE = 512


def _positive() -> Inputs:
    x = np.random.default_rng(2).normal(size=(_SIZE, _SIZE))
    return {"a": (x @ x.T / _SIZE + np.eye(_SIZE)).astype(np.float32)}


def _of(function: Callable[[Any, Any], Any], shape: tuple[int, int] | None = None) -> Program:
    return Program(
        lambda xp, p: function(xp.linalg, p["a"]),
        {"a": shape or (_SIZE, _SIZE)},
        0.9,
        suits_numpy=True,
        peers=("eager", "numpy"),
        given=dict if shape else _positive,
    )


FACTORISATIONS = {
    "cholesky": _of(lambda linalg, a: linalg.cholesky(a)),
    "inverse": _of(lambda linalg, a: linalg.inv(a)),
    "qr": _of(lambda linalg, a: linalg.qr(a)[1]),
    "eigh": _of(lambda linalg, a: linalg.eigh(a)[0]),
    "svd": _of(lambda linalg, a: linalg.svd(a)[1], (_SIZE, _SIZE)),
    "lstsq": _of(lambda linalg, a: linalg.lstsq(a[:, 1:], a[:, :1])[0], (10_000, 101)),
}
