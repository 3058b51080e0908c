"""The reducers that keep the best k."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc


def run(text, device, base=0, **arguments):
    moved = {key: rc.asarray(value).to(device) for key, value in arguments.items()}
    return rc.Formula(text, base=base)(**moved).to("cpu").numpy()


def test_nearest_neighbours(device, rng):
    a, b = (rng.integers(9, size=(count, 3)).astype("f4") for count in (20, 700))
    text = "d[q,n] := (a[q,k] - b[n,k])^2; ({}) near[q,r] := d[q,n] (r in 0:10)"
    distances = ((a[:, None] - b) ** 2).sum(-1)
    order = np.argsort(distances, kind="stable")[:, :10]
    assert_array_equal(run(text.format("argkmin"), device, a=a, b=b), order)
    assert_array_equal(run(text.format("kmin"), device, a=a, b=b), np.sort(distances)[:, :10])


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i4", "u1"])
@pytest.mark.parametrize("count", [1, 10, 21])
def test_long_rows_of_any_order(dtype, count, device, real, rng):
    dtype = real if dtype == "f8" else dtype
    length = 3001
    noise = rng.integers(200, size=(3, length))
    rising = np.arange(length) // 16
    x = np.array([*noise, rising, rising[::-1], rising * 0, noise[0] % 2, noise[0]]).astype(dtype)
    if x.dtype.kind == "f":
        x[0] -= 100
        x[1, ::7], x[1, 1::7], x[1, 2::7] = np.nan, np.inf, -np.inf
        x[2, :-5] = np.nan
        x[5, ::2] = -0.0
        x[7] = -x[7] * np.finfo(dtype).smallest_subnormal
    ranks = np.array([np.unique(row, return_inverse=True)[1] for row in x])
    for reducer, keys in ("argkmin", ranks), ("argkmax", -ranks):
        text = f"({reducer}) y[i,r] := x[i,n] {{}} (r in 0:{count})"
        order = np.argsort(keys, kind="stable")
        assert_array_equal(run(text.format(""), device, x=x), order[:, :count])
        late = order[order > 2000].reshape(len(x), -1)
        assert_array_equal(run(text.format("if n > 2000"), device, x=x), late[:, :count])


def test_any_axis_expression_and_finaliser(device, rng):
    x, names = rng.normal(size=(9, 4)).astype("f4"), np.arange(9) * 11
    found = run("(kmax) y[r,j] := abs(x[i,j]) |> _ + r (r in 0:3)", device, x=x)
    assert_allclose(found, np.sort(abs(x), 0)[::-1][:3] + np.arange(3)[:, None], rtol=1e-6)
    found = run("(argkmax) y[j,r] := x[i,j] |> names[_] (r in 0:3)", device, x=x, names=names)
    assert_array_equal(found, names[np.argsort(-x, 0)[:3].T])
    found = run("(argkmin) y[r] := x[i,1] (r in 1:2)", device, 1, x=x)
    assert_array_equal(found, np.argsort(x[:, 0])[:2] + 1)


@pytest.mark.parametrize("dtype", ["f4", "i4", "u1"])
def test_a_filtered_point_never_wins(dtype, device):
    least = -np.inf if dtype == "f4" else np.iinfo(dtype).min
    x = np.array([9, least, 5], dtype)
    text = "({}) y[r] := x[n] if n > 0 (r in 0:3)"
    assert run(text.format("argkmax"), device, x=x).tolist() == [2, 1, -(2**63)]
    assert run(text.format("kmax"), device, x=x).tolist() == [5, least, least]


def test_the_gradient_goes_to_the_winners(device):
    formula = rc.Formula("(kmax) y[r] := x[n]^2 |> _ * (r + 1) (r in 0:2)")
    x = rc.asarray([[1.0, -4.0, 3.0, 2.0], [5.0, 0.0, 1.0, 2.0]]).to(device)
    gradients = rc.jit(rc.vmap(rc.grad(lambda x: formula(x=x).sum())))(x)
    assert gradients.tolist() == [[0, -8, 12, 0], [10, 0, 0, 8]]


def test_into_a_tensor_that_exists():
    y = np.ones(2)
    rc.Formula("(kmin) y[r] += x[n]")(y=y, x=np.array([5.0, 2.0, 3.0]))
    assert y.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(kmin) y[r] := x[n] (r in 0:5)", "the best 5 of 4 values"),
        ("(kmin) y[r] := x[n]", "r has no range"),
        ("(argkmin) y := x[n]", "needs an index that numbers the best"),
        ("(kmax) y[r] := x[n] * x[m] (r in 0:2)", "reduces exactly one index"),
        ("(argkmin) y[r] := x[n] |> x[_ + 1] (r in 0:4)", "subscript 4 is outside"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(rc.Error, match=message):
        rc.Formula(text)(x=np.arange(4.0))


@pytest.mark.parametrize("columns", [0, 1000])
def test_an_extreme_along_a_broadcast_axis(columns, device):
    extremes = rc.Formula("(max) a := x[i,j]; (min) b[i] := x[i,j] if i > 0; c[i] := min(a, b[i])")
    traced = rc.jit(lambda x: extremes(x=x[:, None].broadcast_to(3, columns)))
    expected = [7, 7, 5] if columns else [-np.inf] * 3
    assert traced(rc.asarray([3.0, 7.0, 5.0]).to(device)).tolist() == expected
