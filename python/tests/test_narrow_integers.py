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
