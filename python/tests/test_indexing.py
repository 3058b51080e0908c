"""Indexing by arrays and masks, and writes that have gradients, against NumPy."""

import numpy as np
import pytest
from arrays import CASES, assert_same
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc


def draw_key(rng, shape):
    """Any mix of what NumPy takes, with at most one mask."""
    key, axis, has_mask = [], 0, False
    common = tuple(rng.integers(1, 4, rng.integers(1, 3)))
    arrays = rng.choice(["integers", "mask"])
    while axis < len(shape) and rng.random() < 0.85:
        size, kind = shape[axis], rng.choice(["int", "slice", "new", arrays, arrays])
        if kind == "new":
            key.append(None)
            continue
        taken = 1
        if kind == "int":
            key.append(int(rng.integers(-size, size)))
        elif kind == "integers":
            sizes = [n if rng.random() < 0.7 else 1 for n in common][rng.integers(len(common)) :]
            places = rng.integers(-size, size, sizes)
            key.append(places.tolist() if rng.random() < 0.3 else places)
        elif kind == "mask" and not has_mask:
            taken, has_mask = int(rng.integers(1, len(shape) - axis + 1)), True
            key.append(rng.random(shape[axis : axis + taken]) < 0.6)
        else:
            key.append(
                slice(*rng.integers(-size, size + 1, 2).tolist(), int(rng.choice([1, 2, -1])))
            )
        axis += taken
    return tuple(key)


def cases(rng):
    for _ in range(CASES // 3):
        x = rng.normal(size=rng.integers(1, 5, rng.integers(1, 5))).astype("f4")
        yield x, draw_key(rng, x.shape)


def test_reads_and_their_gradients(device, rng):
    for x, key in cases(rng):
        y, pullback = rc.vjp(lambda t, key=key: t[key], rc.asarray(x, device=device))
        assert y.shape == x[key].shape, (x.shape, key)
        assert_array_equal(y.to("cpu"), x[key])
        expected = np.zeros_like(x)
        np.add.at(expected, key, x[key])
        assert_allclose(pullback(y)[0].to("cpu"), expected, 1e-6)


def test_writes(device, rng):
    for x, key in cases(rng):
        # Equal places get equal values, so that their order does not matter.
        for value in (7, rng.normal(size=x.shape).astype("f4")[key]):
            t, expected = rc.asarray(x, device=device).copy(), x.copy()
            t[key], expected[key] = rc.asarray(value, device=device), value
            assert_array_equal(t.to("cpu"), expected, str((x.shape, key)))


def test_the_last_of_repeated_places_wins():
    x = rc.zeros(3)
    x[[0, 2, 0]] = [1.0, 2.0, 3.0]
    x[[1, 1]] += 1
    assert x.tolist() == [3, 1, 2]


@pytest.mark.parametrize("key", [[0, 3], [-4], (0, [2]), np.ones(2, bool), [0.5]])
def test_a_bad_index_is_refused_and_writes_nothing(key):
    x = rc.ones((3, 2))
    with pytest.raises(rc.Error) as refusal:
        x[key].tolist()
    assert "pad(" not in str(refusal.value)
    with pytest.raises(rc.Error):
        x[key] = 0
    assert x.sum() == 6


def shifted(x, w):
    y = x * w
    y[1:] = y[:-1] * y[1:]
    return y


def row_by_row(x, w):
    y = rc.zeros_like(x)
    y[0] = w
    for row in range(1, len(x)):
        y[row] = rc.tanh(y[row - 1] * w) + x[row]
    return y


def through_a_view(x, w):
    y = rc.exp(x)
    column, before = y.T[1], y * y
    column *= w[0]
    y[0] += w
    return y * column[:, None] + before


def by_arrays_and_masks(x, w):
    y = x * x
    y[[2, 0], 1:] = w[1:]
    y[y > 1] = w[0]
    return y * x


WRITES = [shifted, row_by_row, through_a_view, by_arrays_and_masks]


@pytest.mark.parametrize("function", WRITES)
def test_a_write_has_gradients_of_two_orders(function, rng):
    rc.check_gradients(function, [rng.normal(size=(4, 3)), rng.normal(size=3)], order=2)


@pytest.mark.parametrize("function", WRITES)
def test_a_write_has_the_same_gradient_within_transforms(function, device, rng):
    x, w = (rc.asarray(rng.normal(size=n), "f32", device) for n in [(2, 4, 3), 3])
    slope = rc.grad(lambda x: (function(x, w) ** 2).sum())
    expected = rc.stack([slope(each) for each in x]).to("cpu")
    assert_allclose(rc.jit(slope)(x[0]).to("cpu"), expected[0], 1e-4, 1e-6)
    assert_allclose(rc.vmap(slope)(x).to("cpu"), expected, 1e-4, 1e-6)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "float32"])
@pytest.mark.parametrize("size", [100, 256, 300])
def test_computed_keys_count_from_the_end(device, rng, size, dtype):
    table = rng.normal(size=(70, size)).astype("f4")
    keys = rng.integers(0 if dtype == "uint8" else -99, 99, (70, 9)).astype(dtype)

    def look_up(xp, table, keys):
        keys, rows = keys.astype("int64"), xp.arange(70)[:, None]
        if xp is rc:
            rows = rows.to(device)
        return table[rows, keys + 1] - table[rows - 35, keys] * table[69 - rows, rows]

    traced = rc.jit(lambda *arrays: look_up(rc, *arrays))
    found = traced(*(rc.asarray(x, device=device) for x in (table, keys)))
    np.testing.assert_allclose(found.to("cpu"), look_up(np, table, keys), 1e-6, 1e-6)


@pytest.mark.parametrize("key", [50, -51, 2**32, 2**32 - 1, -(2**32), 2**63 - 1, -(2**63)])
def test_a_key_is_checked_in_all_its_bits(key):
    keys = np.arange(-50, 50)
    keys[77] = key
    for look_up in (lambda x, k: x[k], rc.jit(lambda x, k: x[k] * 2)):
        with pytest.raises(rc.Error, match=f"subscript {key} is outside"):
            look_up(rc.ones(50), rc.asarray(keys))


def test_keys_with_known_bounds_are_refused_once_they_pass_the_table():
    table = rc.arange(40.0)
    first = rc.jit(lambda x: table[rc.arange(len(x))] + x)
    for length in range(20, 41):
        assert first(rc.zeros(length)).tolist() == list(range(length))
    assert "checks" not in first.explain(rc.zeros(40))
    with pytest.raises(rc.Error, match="subscript 40 is outside"):
        first(rc.zeros(41))
    with pytest.raises(rc.Error, match="subscript 200 is outside"):
        rc.jit(lambda k: table[k.astype("i64")])(rc.asarray([3, 200], "u8"))


@pytest.mark.parametrize("channels", [5, 24])
def test_padded_gathers_of_many_channels(device, rng, channels):
    x = rng.integers(-9, 9, (channels, 3000)).astype(np.float32)
    at = rng.uniform(-200, 3200, (1500, 6)).astype(np.float32)
    f = rc.Formula("y[c,p] := x[c, pad(i64(floor(at[p,t])) + 1)] * (t + 1)")
    places = np.floor(at).astype(int) + 1
    terms = np.where((places >= 0) & (places < 3000), x[:, np.clip(places, 0, 2999)], 0)
    found = f(x=rc.asarray(x, device=device), at=rc.asarray(at, device=device))
    assert_same(found, terms @ np.arange(1, 7, dtype=np.float32))


def test_a_padded_gather_from_nothing_gives_the_padding(device):
    f = rc.Formula("y[p] := x[pad(at[p])] pad=4")
    found = f(x=rc.zeros(0, device=device), at=rc.arange(-20, 20, device=device))
    assert found.tolist() == [4] * 40
