"""What follows a reduction: lookups by its result, and costly functions of few results."""

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc

SHAPES = [(64, 64, 8), (300, 1, 10), (71, 3, 37), (1000, 1, 3), (4, 200, 5), (9, 1, 90)]
LOOKUPS = {
    "t[_, 0]": lambda t, s, i, j: t[s, 0],
    "t[clamp(_ - 2), j]": lambda t, s, i, j: t[np.maximum(s - 2, 0), j],
    "t[mod(_ + i), 0]": lambda t, s, i, j: t[(s + i) % len(t), 0],
    "t[pad(_ - 3), j] + _": lambda t, s, i, j: np.where(s >= 3, t[s - 3, j], 0) + s,
    "t[reflect(-_), mod(t[_, 0])]": lambda t, s, i, j: t[s, t[s, 0] % t.shape[1]],
    "_ > 1 ? t[_, j] : t[0, j]": lambda t, s, i, j: t[np.where(s > 1, s, 0), j],
}


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_element_looks_up_its_own_result(device, rng, shape, lookup):
    rows, columns, terms = shape
    a, b = rng.integers(0, 2, (rows, terms)), rng.integers(0, 2, (columns, terms))
    t = rng.integers(0, 1000, (100, columns))
    given = {name: rc.asarray(x, device=device) for name, x in {"a": a, "b": b, "t": t}.items()}
    found = rc.Formula(f"y[i,j] := a[i,k] * b[j,k] |> {lookup}")(**given)
    assert_same(found, LOOKUPS[lookup](t, a @ b.T, *np.ogrid[:rows, :columns]))


@pytest.mark.parametrize("shape", [(1000, 3), (77, 20), (5, 300)])
def test_a_lookup_by_a_reduction_under_jit(device, rng, shape):
    x, table = rng.permutation(np.prod(shape)).reshape(shape), rng.integers(0, 1000, 400)

    def program(xp, x, table):
        return table[xp.clip((x % 2).sum(1), 0, 399)], table[x.argmax(1)], table[x.argmin(0) % 400]

    given = (rc.asarray(each, device=device) for each in (x, table))
    found = rc.jit(lambda *each: program(rc, *each))(*given)
    for ours, expected in zip(found, program(np, x, table), strict=True):
        assert_same(ours, expected)


def test_a_recurrence_looks_up_its_results(device, rng):
    x, table = rng.integers(0, 3, (12, 40, 4)), rng.integers(0, 5, 50)
    f = rc.Formula("h[t,b] := x[t,b,k] * (1 + h[pad(t-1),b]) |> table[clamp(_)]")
    found = f(x=rc.asarray(x, device=device), table=rc.asarray(table, device=device))
    state = np.zeros(40, np.int64)
    for step in range(12):
        state = table[np.minimum(x[step].sum(1) * (1 + state), 49)]
        assert_same(found[step], state)


@pytest.mark.parametrize("rows", [2, 3, 7, 64])
def test_the_rows_of_a_product_with_a_vector_keep_their_own_terms(device, rng, rows):
    w, x, b = (rng.normal(size=shape).astype("f") for shape in ((rows, 70), 70, rows))
    f = rc.Formula("y[i] := w[i,k] * x[k] |> tanh(_ / 8 + b[i]) * (i + 1)")
    found = f(
        **{name: rc.asarray(v, device=device) for name, v in {"w": w, "x": x, "b": b}.items()}
    )
    expected = np.tanh(w @ x / 8 + b) * np.arange(1, rows + 1)
    np.testing.assert_allclose(found.to("cpu"), expected, atol=1e-6 * rows + 1e-5)
