"""A length that is new shares the kernels of others, and gives the same values."""

import numpy as np
import pytest

import ricci as rc
from ricci.nn import functional as F

LENGTHS = [*range(1, 80), *range(80, 1300, 37), 64, 17, 5, 2100, 129]


def softmax(x, axis):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def of_text(text, *names):
    formula = rc.Formula(text)
    return lambda *tensors: formula(**dict(zip(names, tensors, strict=True)))


def standardised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


# Ricci's function, NumPy's, and the shapes, in which None is the length.
def until_traced(f):
    return lambda *inputs: [f(*inputs) for _ in range(9)][-1]


CASES = {
    "attention": (
        F.scaled_dot_product_attention,
        lambda q, k, v: softmax(q @ k.swapaxes(-1, -2) / 8, -1) @ v,
        [(1, 4, 1, 64), (1, 4, None, 64), (1, 4, None, 64)],
    ),
    "rows": (rc.matmul, np.matmul, [(None, 40), (40, 72)]),
    "columns": (rc.matmul, np.matmul, [(24, 40), (40, None)]),
    "terms": (rc.matmul, np.matmul, [(24, None), (None, 40)]),
    "softmax": (lambda x: F.softmax(x, 1), lambda x: softmax(x, 1), [(30, None)]),
    "softmax down": (lambda x: F.softmax(x, 0), lambda x: softmax(x, 0), [(None, 30)]),
    "norm": (lambda x: F.layer_norm(x, 48), standardised, [(3, None, 48)]),
    "mean": (lambda x: x.mean(1), lambda x: x.mean(1), [(5, None)]),
    "argmax": (lambda x: x.argmax(1), lambda x: x.argmax(1), [(5, None)]),
    "transpose": (lambda x, y: x.T + y, lambda x, y: x.T + y, [(None, 33), (33, None)]),
    "gradient": (
        rc.grad(lambda w, x: rc.tanh(x @ w).sum()),
        lambda w, x: x.T @ (1 - np.tanh(x @ w) ** 2),
        [(20, 36), (None, 20)],
    ),
    "filter": (
        of_text("y[i] := x[i,j] if j % 3 == 0 && j < 90", "x"),
        lambda x: x[:, :90:3].sum(1),
        [(20, None)],
    ),
    "size": (
        of_text("y[i] := x[i] + (size(x, 0) % 64 == 53)", "x"),
        lambda x: x + (len(x) % 64 == 53),
        [(None,)],
    ),
    "chain": (
        until_traced(rc.jit(lambda x, w: rc.relu(x @ w).sum(0))),
        lambda x, w: np.maximum(x @ w, 0).sum(0),
        [(None, 20), (20, 36)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_every_length_gives_its_own_values(name, rng):
    ours, theirs, shapes = CASES[name]
    for length in LENGTHS:
        arrays = [
            rng.standard_normal([size or length for size in shape], np.float32) for shape in shapes
        ]
        expected = theirs(*(x.astype(np.float64) for x in arrays))
        actual = ours(*map(rc.asarray, arrays)).numpy()
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-3, err_msg=f"at {length}")


def test_a_subscript_is_checked_at_the_length_at_which_it_strays():
    formula, table = rc.Formula("y[i] := x[i] + table[i // 2]"), rc.ones(30)
    for length in range(1, 61):
        formula(x=rc.ones(length), table=table)
    with pytest.raises(rc.Error, match="30"):
        formula(x=rc.ones(61), table=table)


@pytest.mark.parametrize("is_view", [False, True])
def test_a_growing_cache_stops_compiling(is_view):
    query, whole = rc.ones((1, 6, 1, 32)), rc.ones((1, 6, 400, 32))
    caches = [whole[:, :, :n] if is_view else whole[:, :, :n].copy() for n in range(1, 401)]
    for n, cache in enumerate(caches):
        if n == 100:
            rc.reset_stats()
        F.scaled_dot_product_attention(query, cache, cache)
    assert rc.stats()["kernels_compiled"] == 0


def test_jit_traces_a_further_small_shape_once_it_has_come_often():
    runs = []
    f = rc.jit(lambda x, y: (runs.append(len(x)), (x[:, None] * y).sum())[1])
    for length in range(1, 41):
        for _ in range(12):
            assert f(np.ones(length, np.float32), rc.ones(2)).item() == 2 * length
    assert [runs.count(length) for length in (1, 16, 17, 40)] == [1, 1, 9, 9]
    x, y = rc.ones(4000), rc.ones(4000)
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    assert f(x, y).item() == 4000**2
    assert rc.stats()["peak_bytes"] - before < 4000**2
