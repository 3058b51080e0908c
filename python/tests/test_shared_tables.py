"""Several results that come from one table of pairs, which the CPU computes block by block."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc

TABLE = "s[b,i,j] := q[b,i,d] * k[b,j,d] {seen} |> tanh(_ / 4)\n"
READERS = """
    rows[b,i,d] := s[b,i,j] * k[b,j,d] {seen} |> _ + q[b,i,d]
    columns[b,j,d] := s[b,i,j] * q[b,i,d] {seen}
    (logsumexp) tops[b,j] := s[b,i,j] {seen}
"""
SHAPES = [(8, 401, 333, 24), (5, 130, 700, 33), (48, 37, 50, 16)]


@pytest.mark.parametrize("seen", ["", "if j <= i", "if i - 90 < j && j <= i + 20"])
@pytest.mark.parametrize("shape", SHAPES)
def test_readers_along_both_axes(shape, seen, rng):
    batch, queries, keys, width = shape
    q, k = (rng.normal(size=(batch, count, width)) for count in (queries, keys))
    i, j = np.ogrid[:queries, :keys]
    mask = (j <= i) if seen == "if j <= i" else ((i - 90 < j) & (j <= i + 20)) | (not seen)
    s = np.tanh(q @ k.mT / 4)
    formula = rc.Formula((TABLE + READERS).format(seen=seen), outputs=["rows", "columns", "tops"])
    rows, columns, tops = formula(q=q.astype("f4"), k=k.astype("f4"))
    assert_allclose(rows.numpy(), (s * mask) @ k + q, atol=1e-3)
    assert_allclose(columns.numpy(), (s * mask).mT @ q, atol=1e-3)
    assert_allclose(tops.numpy(), np.logaddexp.reduce(np.where(mask, s, -np.inf), 1), atol=1e-5)


def attention_gradients(q, k, v, g, mask):
    p = np.exp(q @ k.mT / np.sqrt(q.shape[-1])) * mask
    p /= p.sum(-1, keepdims=True)
    dp = g @ v.mT
    ds = p * (dp - (dp * p).sum(-1, keepdims=True)) / np.sqrt(q.shape[-1])
    return ds @ k, ds.mT @ q, p.mT @ g


OWN = rc.Formula("""
    s[b,i,j] := q[b,i,d] * k[b,j,d] |> _ / sqrt(size(q, 2))
    (logsumexp) l[b,i] := s[b,i,j] if j <= i
    o[b,i,e] := exp(s[b,i,j] - l[b,i]) * v[b,j,e] if j <= i
""")


@pytest.mark.parametrize("kind", ["plain", "causal", "own"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradients_of_attention(shape, kind, rng):
    batch, queries, keys, width = shape
    q, k, v, g = (rng.normal(size=(batch, n, width)) for n in (queries, keys, keys, queries))

    def attend(q, k, v):
        if kind == "own":
            return OWN(q=q, k=k, v=v)
        return rc.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=kind == "causal")

    found = rc.vjp(attend, *(each.astype("f4") for each in (q, k, v)))[1](g.astype("f4"))
    mask = 1 if kind == "plain" else np.tri(queries, keys)
    for given, expected in zip(found, attention_gradients(q, k, v, g, mask), strict=True):
        assert_allclose(given.numpy(), expected, atol=2e-5 * abs(expected).max())


@pytest.mark.parametrize("seen", ["", "if j <= i"])
@pytest.mark.parametrize("shape", [(1, 1500, 1203, 24), (3, 1001, 900, 40)])
def test_tasks_share_out_the_rows_where_there_is_too_little_batch(shape, seen, rng):
    test_readers_along_both_axes(shape, seen, rng)
    batch, queries, keys, width = shape
    formula = rc.Formula((TABLE + READERS).format(seen=seen), outputs=["rows", "columns", "tops"])
    q, k = rc.zeros((batch, queries, width)), rc.zeros((batch, keys, width))
    assert "recomputed" not in formula.explain(q=q, k=k)


def squared_distances(x, y):
    return ((x[:, None] - y[None]) ** 2).sum(-1)


@pytest.mark.parametrize("width", [3, 8, 20])
def test_forces_by_a_gradient_never_hold_all_pairs(width, rng):
    x = rng.normal(size=(4200, width)) / width**0.5
    forces = rc.jit(rc.grad(lambda x: rc.exp(-rc.sqrt(squared_distances(x, x) + 1)).sum()))
    given = rc.asarray(x, "f32")
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    found = forces(given).numpy()
    assert rc.stats()["peak_bytes"] - before < len(x) ** 2
    rows = np.r_[0:20, 2090:2110, -20:0]
    r = np.sqrt(squared_distances(x[rows], x) + 1)
    expected = -2 * ((np.exp(-r) / r)[..., None] * (x[rows, None] - x)).sum(1)
    assert_allclose(found[rows], expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("width", [2, 3, 7, 12])
def test_the_coordinates_of_many_pairs_are_read_along_rows(width, rng):
    x, y = (rng.normal(size=(count, width)) / width**0.5 for count in (2300, 2101))
    smooth = rc.jit(lambda x, y: rc.exp(-squared_distances(x, y)) @ y)
    found = smooth(rc.asarray(x, "f32"), rc.asarray(y, "f32")).numpy()
    assert_allclose(found[-50:], np.exp(-squared_distances(x[-50:], y)) @ y, atol=1e-3)
