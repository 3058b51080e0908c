"""Scatters at sizes where the planner stores or updates in place, against NumPy."""

import numpy as np
import pytest

import ricci as rc


def on(device, *arrays):
    return [rc.asarray(each).copy().to(device) for each in arrays]


def host(tensor):
    return tensor.to("cpu").numpy()


@pytest.mark.parametrize("dtype", ["f4", "f2", "i2"])
@pytest.mark.parametrize(("shape", "points"), [((3000,), 5000), ((40, 24), 90), ((9000,), 7)])
def test_the_last_of_several_values_is_assigned(device, rng, dtype, shape, points):
    x = rng.integers(-99, 99, shape).astype(dtype)
    keys = rng.integers(-shape[0], shape[0], points)
    values = rng.integers(-99, 99, (points, *shape[1:])).astype(dtype)
    ours, *given = on(device, x, keys, values)
    ours[given[0]] = given[1]
    x[keys] = values
    np.testing.assert_array_equal(host(ours), x)


@pytest.mark.parametrize("axis", [0, 1])
def test_scatter_keeps_every_bit_though_the_source_is_smaller(device, rng, axis):
    x = rng.normal(size=(30, 50)).astype("f4")
    keys = rng.integers(0, 30, (20, 35))
    values = rng.choice([-0.0, np.inf, 1, 2, 3], (21, 36)).astype("f4")
    ours = on(device, x, keys, values)
    for place in np.ndindex(keys.shape):
        x[(keys[place], place[1]) if axis == 0 else (place[0], keys[place])] = values[place]
    assert host(rc.scatter(ours[0], axis, *ours[1:])).tobytes() == x.tobytes()


@pytest.mark.parametrize(("reducer", "ufunc"), [("max", np.maximum), ("min", np.minimum)])
@pytest.mark.parametrize(("stored", "given"), [("f4", "f4"), ("i4", "i2"), ("i1", "i4")])
def test_an_extreme_replaces_only_what_it_addresses(device, rng, reducer, ufunc, stored, given):
    y = rng.integers(-99, 99, (60, 70)).astype(stored)
    keys = rng.integers(0, 70, (60, 80))
    values = rng.integers(-300, 300, (60, 80)).astype(given)
    if given == "f4":
        values[3, :40], values[5, 9] = -np.inf, np.nan
    ours = dict(zip("ykv", on(device, y, keys, values), strict=True))
    rc.Formula(f"({reducer}) y[i,k[i,n]] = v[i,n] if n % 7 != 0")(**ours)

    rows, columns = np.nonzero(np.broadcast_to(np.arange(80) % 7 != 0, keys.shape))
    places, terms = (rows, keys[rows, columns]), values[rows, columns]
    best = np.zeros(y.shape, given)
    best[places] = terms
    with np.errstate(invalid="ignore"):
        ufunc.at(best, places, terms)
    y[places] = best[places].astype(stored)
    np.testing.assert_array_equal(host(ours["y"]), y)


@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_the_old_value_takes_part_whether_or_not_a_gradient_is_taken(device, rng, reduce):
    x, keys, values = on(
        device,
        rng.normal(size=(9, 11)).astype("f4"),
        rng.integers(0, 9, (14, 8)),
        np.eye(14, dtype="f4"),
    )
    traced = rc.vjp(lambda x: rc.scatter_reduce(x, 0, keys, values, reduce), x)[0]
    np.testing.assert_array_equal(host(rc.scatter_reduce(x, 0, keys, values, reduce)), host(traced))


@pytest.mark.parametrize("columns", [300, 5000])
def test_sums_along_the_rows_of_a_view(device, rng, columns):
    x = rng.integers(-9, 9, (40, 700)).astype("f4")
    keys = rng.integers(0, 700, columns)
    values = rng.integers(-9, 9, (40, columns)).astype("f4")
    ours = on(device, x, keys, values)
    np.add.at(x.T, keys, values.T)
    np.testing.assert_array_equal(host(rc.index_add(ours[0], 1, *ours[1:])), x)


def test_a_filtered_minimum_of_bytes_into_a_flipped_target(device, rng):
    """On a GPU its loop holds barriers, and a choice that differs among threads follows."""
    keys = rng.integers(0, 300, (64, 1)).astype("i4")
    values = rng.integers(0, 99, (64, 1)).astype("u1")
    y, last = np.full((64, 300), -1, "i4"), np.zeros((64, 300), "i8")
    ours = on(device, y, keys, values, last, np.ones(1, "u1"))
    ours = dict(zip(["y", "k", "v", "last", "u"], [ours[0][::-1], *ours[1:]], strict=True))
    place = "[i,clamp(k[i,n])]"
    rc.Formula(f"(min) y{place} = v[i,n] if n == last{place} && u[n] > 0")(**ours)
    np.put_along_axis(y, keys, values, axis=1)
    np.testing.assert_array_equal(host(ours["y"]), y)


def reduce_with_numpy(x, keys, values, reduce, include_self):
    result = x.astype("f8")
    for row in np.unique(keys):
        terms = np.concatenate([x[row : row + include_self], values[keys == row]]).astype("f8")
        result[row] = getattr(np, reduce)(terms, axis=0)
    return result


@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("points", [50, 9000])
def test_an_index_that_is_broadcast_moves_whole_rows(device, rng, reduce, include_self, points):
    x = rng.normal(size=(3000, 17)).astype("f4")
    keys = rng.integers(0, 3000, points)
    values = rng.normal(size=(points, 17)).astype("f4")
    values[7, 3], values[9, 4] = np.nan, -np.inf
    ours, index, source = on(device, x, keys, values)
    index = index[:, None].broadcast_to(values.shape)
    result = rc.scatter_reduce(ours, 0, index, source, reduce, include_self=include_self)
    expected = reduce_with_numpy(x, keys, values, reduce, include_self)
    np.testing.assert_allclose(host(result), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("reduce", ["prod", "mean", "amax"])
@pytest.mark.parametrize("width", [3, 4])
def test_a_broadcast_index_has_the_gradients_of_its_copy(device, rng, reduce, width):
    x, keys, values = on(
        device,
        rng.normal(size=(5, 4)).astype("f4"),
        rng.integers(0, 5, (9, 1)),
        rng.normal(size=(10, 4)).astype("f4"),
    )

    def gradients(index):
        def loss(x, values):
            return rc.sin(rc.scatter_reduce(x, 0, index, values, reduce)).sum()

        return np.concatenate([host(each) for each in rc.grad(loss, (0, 1))(x, values)])

    index = keys.broadcast_to((9, width))
    np.testing.assert_allclose(gradients(index), gradients(index.copy()), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_only_the_last_value_of_a_scatter_gets_a_gradient(device, dtype):
    x, keys, values, seed = on(
        device,
        np.ones((2, 3), dtype),
        np.array([[2, 0, 2]]),
        np.ones((2, 4), dtype),
        np.arange(1, 7, dtype=dtype).reshape(2, 3),
    )
    of_x, of_values = rc.vjp(lambda x, v: rc.scatter(x, 1, keys, v), x, values)[1](seed)
    assert host(of_x).tolist() == [[0, 2, 0], [4, 5, 6]]
    assert host(of_values).tolist() == [[0, 1, 3, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("numbering", "expected"),
    [
        ("(max) last[k[n]] = n", [20, 30, -1]),
        ("(min) last[k[n]] = n", [10, 30, -1]),
        ("(max) last[k[n]] = n if v[n] != 20", [10, 30, -1]),
        ("(max) last[other[n]] = n", [-1, -1, -1]),
        ("(max) last[k[n]] = n; last[0] = 0", [10, 30, -1]),
        ("(max) last[k[n]] = n; k[n] = other[n]", [-1, -1, -1]),
    ],
)
def test_a_filter_is_dropped_only_if_it_picks_the_last(device, numbering, expected):
    given = [-1, -1, -1], [0, 0, 1], [1, 1, 0], [10, 20, 30]
    ours = dict(zip(["y", "k", "other", "v"], on(device, *map(np.array, given)), strict=True))
    text = f"last[c] := -1 (c in 0:3); {numbering}; y[k[n]] = v[n] if last[k[n]] == n"
    rc.Formula(text)(**{name: x for name, x in ours.items() if f"{name}[" in text})
    assert host(ours["y"]).tolist() == expected


@pytest.mark.parametrize("density", [0.002, 0.5, 1])
@pytest.mark.parametrize("shape", [(1,), (31,), (32,), (33,), (70, 129), (3, 5, 7)])
def test_nonzero_finds_each_bit_of_each_word(device, rng, shape, density):
    mask = rng.random(shape) < density
    [ours] = on(device, mask)
    np.testing.assert_array_equal(host(rc.nonzero(ours)), np.argwhere(mask))
    np.testing.assert_array_equal(host(rc.nonzero(ours[::-1] * 2.5)), np.argwhere(mask[::-1]))


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize(("rows", "points"), [(5, 40), (3000, 7), (50, 9000)])
def test_the_gradients_of_many_lookups_add_up(device, rng, rows, points, dtype):
    keys = rng.integers(-rows, rows, (4, points))
    weights = rng.integers(-1, 2, (4, points, 16)).astype("f4")
    expected = np.full((rows, 16), 2.0)
    np.add.at(expected, keys, weights)

    def total(table, keys, weights):
        found = [(table[k] * w).sum() for k, w in zip(keys, weights, strict=True)]
        return found[0] + found[1] + (table * table).sum() + found[2] + found[3]

    given = [rc.ones((rows, 16), dtype), rc.asarray(keys), rc.asarray(weights, dtype)]
    found = rc.jit(rc.grad(total))(*(x.to(device) for x in given))
    np.testing.assert_array_equal(found.to("cpu").astype("f32"), expected)


def test_many_lookups_share_one_gradient():
    slope = rc.jit(rc.grad(lambda table, keys: sum(table[k].sum() for k in keys)))
    plan = slope.explain(rc.ones((7001, 4)), rc.zeros((6, 10), "i64"))
    assert plan.count("in 0:28004") == 1


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("width", [5, 7, 9, 15, 21, 31, 33, 45])
def test_rows_that_fill_no_whole_vectors_are_added_once(width, dtype, rng):
    rows, terms = rng.integers(0, 700, 9000), rng.integers(-3, 4, (9000, width)).astype(dtype)
    expected = np.ones((700, width + 2), dtype)
    table = rc.asarray(expected).copy()
    np.add.at(expected[:, 1:-1], rows, terms)
    table[:, 1:-1].index_add_(0, rc.asarray(rows), rc.asarray(terms))
    np.testing.assert_array_equal(table, expected)
    expected[:, 1:-1] += terms[:700]
    table[:, 1:-1] += rc.asarray(terms[:700])
    np.testing.assert_array_equal(table, expected)


@pytest.mark.parametrize("batch", [2, 3, 16, 41])
def test_each_row_of_a_batch_scatters_into_its_own(batch, rng):
    places = rng.integers(0, 5000, (batch, 4500))
    terms = rng.integers(-3, 4, places.shape).astype("float32")
    sums, tops = np.zeros((2, batch, 5000), "float32")
    np.add.at(sums, (np.arange(batch)[:, None], places), terms)
    np.maximum.at(tops, (np.arange(batch)[:, None], places), terms)
    zeros, places, terms = rc.zeros((batch, 5000)), rc.asarray(places), rc.asarray(terms)
    np.testing.assert_array_equal(zeros.scatter_add(1, places, terms), sums)
    np.testing.assert_array_equal(zeros.scatter_reduce(1, places, terms, "amax"), tops)


@pytest.mark.parametrize("cores", [2, 16])
def test_rows_are_scattered_alike_on_few_cores_and_on_many(run_script, cores):
    printed = run_script(
        f"""
import os
os.environ["RICCI_CORES"] = "{cores}"
import numpy as np
import ricci as rc
rows = np.arange(9000) ** 2 % 701
x = (np.arange(9000 * 128) % 5).astype(np.float32).reshape(9000, 128)
expected = np.zeros((701, 128), np.float32)
np.add.at(expected, rows, x)
found = rc.grad(lambda table: (table[rows] * x).sum())(rc.zeros((701, 128)))
print(np.array_equal(found.numpy(), expected))
"""
    )
    assert printed.strip() == "True"
