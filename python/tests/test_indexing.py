"""Indexing by arrays and masks, and writes that have gradients, against NumPy."""

import numpy as np
import pytest
from arrays import CASES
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
