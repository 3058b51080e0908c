"""Bytes and shorts, in rows long enough that the CPU computes them in their own width."""

import numpy as np
import pytest

import ricci as rc
import ricci.numpy as rnp

EXPRESSIONS = [
    lambda xp, a, b: a + b,
    lambda xp, a, b: a * b - ~a,
    lambda xp, a, b: (a ^ b) | (a & 21),
    lambda xp, a, b: a >> 3,
    lambda xp, a, b: (a + b) >> 1,
    lambda xp, a, b: a // 3 + b,
    lambda xp, a, b: xp.maximum(a, b) - xp.minimum(b, a),
    lambda xp, a, b: xp.maximum(a + b, b),
    lambda xp, a, b: xp.where(a <= b, a, -b),
    lambda xp, a, b: (a < b) ^ (a + b == b),
    lambda xp, a, b: (a != b).all(),
    lambda xp, a, b: (a > b).any(),
    lambda xp, a, b: (xp.astype(a, xp.int16) ^ xp.astype(b, xp.int32)) * 40000,
]


def pairs(first, second):
    """All pairs of bytes, or as many of shorts with their extremes, and an odd few more."""
    values = [
        np.linspace(np.iinfo(dtype).min, np.iinfo(dtype).max, 256).round().astype(dtype)
        for dtype in (first, second)
    ]
    return [np.resize(each, 65536 + 37) for each in np.meshgrid(*values)]


@pytest.mark.parametrize(
    ("first", "second"), [("u1", "u1"), ("i1", "i1"), ("u1", "i1"), ("i2", "i2"), ("u1", "i2")]
)
def test_they_wrap_and_compare_as_in_numpy(first, second):
    a, b = pairs(first, second)
    for number, expression in enumerate(EXPRESSIONS):
        found = rc.jit(lambda x, y, f=expression: f(rnp, x, y))(rc.asarray(a), rc.asarray(b))
        np.testing.assert_array_equal(found.numpy(), expression(np, a, b), str(number), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_of_any_size_become_integers_among_small_ones(device, real, rng, dtype):
    dtype = real if dtype == "float64" else dtype
    rare = [np.nan, np.inf, -np.inf, 2.0**31, -(2.0**31), -(2.0**31) - 256, 2.0**63, -1e30, -0.5]
    x = rng.uniform(-1e6, 1e6, 40 * len(rare)).astype(dtype)
    x[::40] = rare
    whole = [0 if np.isnan(v) else min(int(np.clip(v, -(2.0**63), 2.0**63)), 2**63 - 1) for v in x]
    there_and_back = rc.jit(lambda x: (x.astype("i64"), x.astype("i64").astype(x.dtype)))
    integers, floats = there_and_back(rc.asarray(x, device=device))
    assert integers.tolist() == whole
    back = rc.Formula(f"y[i] := {floats.dtype}(i64(x[i]))")(x=rc.asarray(x, device=device))
    for found in (floats, back):
        assert found.to("cpu").numpy().tobytes() == np.array(whole).astype(dtype).tobytes()
