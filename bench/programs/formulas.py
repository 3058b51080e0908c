"""Recurrences and ragged ranges: a formula for Ricci, and each peer's own routine."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench.programs.networks import NETWORKS
from bench.programs.program import Inputs, Program

_ROWS = 20_000


def _sparse_matrix(is_even: bool) -> Inputs:
    """Even rows have about 10 entries. Of uneven ones half have one, and the first thousands."""
    rng = np.random.default_rng(2)
    uneven = np.sort(rng.zipf(1.7, _ROWS).clip(max=_ROWS))[::-1]
    ptr = np.cumsum([0, *(rng.poisson(10, _ROWS) if is_even else uneven)], dtype=np.int32)
    values = rng.standard_normal(ptr[-1], np.float32)
    return {"ptr": ptr, "col": rng.integers(0, _ROWS, ptr[-1], np.int32), "v": values}


_SPARSE_PRODUCT = Program(
    lambda xp, p: xp.sparse_matrix(p["ptr"], p["col"], p["v"], (_ROWS, _ROWS)) @ p["x"],
    {"x": (_ROWS, 64)},
    1.5,
    suits_numpy=True,
    formula="y[i,d] := v[e] * x[col[e],d] (e in ptr[i]:ptr[i+1])",
    peers=("eager", "numpy"),
)

FORMULAS = {
    "selective-formula": replace(
        NETWORKS["selective-scan"],
        formula="""
            step[t,n,d] := sigmoid(delta[t,n,d])
            rate[d,k] := -exp(a[d,k])
            s[t,n,d,k] := exp(step[t,n,d] * rate[d,k]) * (t == 0 ? h[n,d,k] : s[pad(t-1),n,d,k]) +
                          step[t,n,d] * x[t,n,d] * b[t,n,k]
            y[t,n,d] := s[t,n,d,k] * c[t,n,k]""",
    ),
    "first-order-filter": Program(
        lambda xp, p: xp.lfilter(np.ones(1, "f4"), np.array([1, -0.9], "f4"), p["x"]),
        {"x": (1 << 22,)},
        1,
        suits_numpy=True,
        formula="y[t] := 0.9y[pad(t-1)] + x[t]",
        peers=("numpy",),
    ),
    "time-warping": Program(
        lambda xp, p: xp.warp(p["a"], p["b"]),
        {"a": (2000,), "b": (2000,)},
        1,
        suits_numpy=True,
        formula="""D[i,j] := abs(a[i] - b[j]) + (i + j == 0 ? 0 :
            min(D[pad(i-1),j], D[i,pad(j-1)], D[pad(i-1),pad(j-1)])) pad=inf""",
        peers=("numpy",),
    ),
    "sparse-product": replace(_SPARSE_PRODUCT, given=partial(_sparse_matrix, True)),
    "sparse-product-uneven": replace(_SPARSE_PRODUCT, given=partial(_sparse_matrix, False)),
}
