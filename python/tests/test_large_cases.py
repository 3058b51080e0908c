"""Sizes at which the planner rewrites a statement, each against NumPy."""

import numpy as np
import pytest

import ricci as rc
from ricci.nn import functional as F


def host(tensor):
    return tensor.to("cpu").numpy()


def awkward(rng, shape, dtype):
    if np.issubdtype(dtype, np.integer):
        return rng.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, *range(-40, 40)], shape)
    special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]
    return rng.choice([*special, *rng.normal(size=60)], shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("shape", [(5, 3), (2, 65), (3, 700), (70003,)])
@pytest.mark.parametrize("descending", [False, True])
def test_values_that_are_sorted_alone_keep_every_bit_in_its_order(dtype, shape, descending, rng):
    x = awkward(rng, shape, dtype).astype(dtype)
    order = np.argsort(x[..., ::-1] if descending else x, kind="stable")
    order = (shape[-1] - 1 - order)[..., ::-1] if descending else order
    values = rc.jit(lambda x: rc.sort(x, descending=descending)[0])
    assert "argk" not in values.explain_passes(x).rpartition("sort_values")[2]
    assert host(values(x)).tobytes() == np.take_along_axis(x, order, -1).tobytes()
    np.testing.assert_array_equal(host(rc.argsort(rc.asarray(x), descending=descending)), order)


def test_a_sort_reads_the_values_from_before_a_later_write(rng):
    def sort_and_clear(x):
        order = rc.argsort(x)
        x[:] = -x
        return x[order]

    x = rng.normal(size=300)
    np.testing.assert_array_equal(host(rc.jit(sort_and_clear)(x.copy())), -np.sort(x))


@pytest.mark.parametrize("shape", [(65536,), (100003,), (3, 40001)])
def test_a_long_argmax_finds_the_first_of_equals_and_the_first_nan(shape, rng, device):
    x = rng.integers(-1000, 1000, shape).astype(np.float32)
    for place, value in [(0, 0), (-1, 2000), (-2, 2000), (-7, np.nan), (30000, np.nan)]:
        x[..., place] = value
        for name in ("argmax", "argmin"):
            found = getattr(rc.asarray(x, device=device), name)(-1)
            np.testing.assert_array_equal(host(found), getattr(x, name)(-1))


WEIGHTS = {
    "w[o,k] * s[o,k // 32]": lambda w, s: w * s,
    "(w[o,k] * s[o,k // 32] + s[o,0])": lambda w, s: w * s + s[:, :1],
    "(bitand(shr(w[o,k // 2], 4 * (k % 2)), 15) - 8) * s[o,k // 32]": lambda w, s: (
        (np.stack([w & 15, w >> 4 & 15], -1).reshape(len(w), -1)[:, : s.shape[1]] - 8.0) * s
    ),
}


@pytest.mark.parametrize("text", WEIGHTS)
@pytest.mark.parametrize(("rows", "width"), [(1, 160), (3, 150), (40, 96)])
def test_weights_may_have_a_scale_for_each_group(text, rows, width, rng, device):
    x, s = (rng.normal(size=size).astype(np.float32) for size in [(rows, width), (37, 5)])
    w = rng.integers(-128, 128, (37, width), np.int8)
    given = {name: rc.asarray(a, device=device) for name, a in {"x": x, "w": w, "s": s}.items()}
    expected = x @ WEIGHTS[text](w, np.repeat(s.astype(float), 32, 1)[:, :width]).T
    y = rc.Formula(f"y[t,o] := x[t,k] * {text}")(**given)
    np.testing.assert_allclose(host(y), expected, rtol=0, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("types", [("i1", "i1"), ("u1", "i1"), ("i1", "u1"), ("u1", "u1")])
@pytest.mark.parametrize("depth", [64, 67])
def test_products_of_bytes_are_exact(types, depth, rng, device):
    a, b = (awkward(rng, (33, depth), np.int8).astype(dtype) for dtype in types)
    given = {"a": rc.asarray(a, device=device), "b": rc.asarray(b.T.copy(), device=device)}
    product = rc.Formula("c[i,j] := i32(a[i,k]) * b[k,j]")(**given)
    np.testing.assert_array_equal(host(product), a.astype(int) @ b.T.astype(int))


@pytest.mark.parametrize("reducer", ["min", "max"])
@pytest.mark.parametrize("op", "+-*")
def test_a_min_plus_product_passes_on_every_nan(reducer, op, rng):
    a, b = (rng.normal(size=(70, 70)).astype(np.float32) for _ in "ab")
    a[3, 5], a[20, 9], a[40, 9], a[60, 9] = np.nan, np.inf, -np.inf, 0
    b[9, 11], b[9, 50], b[30, 66] = -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        terms = {"+": np.add, "-": np.subtract, "*": np.multiply}[op](a[:, :, None], b)
    y = rc.Formula(f"({reducer}) y[i,j] := (a[i,k] {op} b[k,j])")(a=a, b=b)
    np.testing.assert_array_equal(y.numpy(), getattr(terms, reducer)(1))


@pytest.mark.parametrize("rows", [3, 700, 20000])
def test_many_rows_are_added_to_a_table(rows, rng):
    ids = np.where(rng.random(5000) < 0.5, 1, rng.integers(0, rows, 5000))
    terms, table = (rng.normal(size=(n, 40)).astype(np.float32) for n in (5000, rows))
    total = np.zeros(table.shape)
    np.add.at(total, ids, terms)
    gradient = rc.vjp(lambda w: F.embedding(rc.asarray(ids), w), rc.asarray(table))[1](terms)[0]
    np.testing.assert_allclose(gradient.numpy(), total, rtol=0, atol=1e-4)

    add = rc.Formula("table[ids[n],d] += terms[n,d]")
    for function in (
        add,
        rc.jit(lambda table, ids, terms: add(table=table, ids=ids, terms=rc.negative(-terms))),
    ):
        changed = table.copy()
        function(table=changed, ids=ids, terms=terms)
        np.testing.assert_allclose(changed, table + total, rtol=0, atol=1e-4)


def test_a_label_outside_the_row_picks_nothing():
    x = np.arange(1.0, 301.0).reshape(3, 100)
    pick = rc.Formula("y[i] := x[i,c] if c == label[i]")
    assert pick(x=x, label=np.array([-1, 99, 2**32 + 5])).tolist() == [0, 200, 0]
    marks = rc.Formula("y[i,c] := c == label[i] ? x[i,c] : 0")
    assert marks(x=x, label=np.array([-(2**32), 99, 2**32 + 5])).sum(1).tolist() == [0, 200, 0]
