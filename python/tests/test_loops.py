"""The loop of a scan: one kernel for short steps, and weights that are packed once."""

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc


def by_hand(step, carry, xs, reverse=False):
    seen = [None] * len(xs)
    for t in reversed(range(len(xs))) if reverse else range(len(xs)):
        carry, seen[t] = step(carry, xs[t])
    return carry, rc.stack(seen)


@pytest.mark.parametrize("dtype", ["f32", "f64", "f16", "bf16", "i8", "u16", "i64", "bool", "c64"])
@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 9, 37])
def test_a_state_of_any_width_and_type(rng, dtype, width):
    xs = rc.asarray(rng.integers(0, 3, (width, 46))).astype(dtype).T[::-2]

    def step(state, x):
        first, second = state
        turned = rc.where(x == first, rc.roll(second, 1), x)
        return (turned, rc.where(turned[0] == x[-1], first.flip(0), second)), first

    for reverse in (False, True):
        last, seen = rc.scan(step, (xs[0], xs[1]), xs, reverse=reverse)
        wanted_last, wanted = by_hand(step, (xs[0], xs[1]), xs, reverse)
        assert [x.tolist() for x in (*last, seen)] == [x.tolist() for x in (*wanted_last, wanted)]


def test_short_steps_take_one_launch_whose_kernel_serves_any_count():
    def step(state, x):
        rates = rc.stack([state[1] - state[0], state[0] * x - state[2], -state[2]])
        return state + 0.125 * rates, (state * state).sum()

    run = rc.jit(lambda xs: rc.scan(step, rc.ones(3), xs))
    run(rc.ones(50))
    rc.reset_stats()
    found = run(rc.ones(500))
    assert rc.stats()["launches"] < 5
    assert rc.stats()["kernels_compiled"] == 0
    for ours, theirs in zip(found, by_hand(step, rc.ones(3), rc.ones(500)), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4)


def test_a_step_looks_up_its_own_row(rng):
    rows = rng.integers(0, 16, (40, 3, 16))
    start = rc.arange(16)

    def step(order, row):
        return row[1][order], row[2][order]

    last, seen = rc.scan(step, start, rc.asarray(rows))
    order = np.arange(16)
    for t, row in enumerate(rows):
        assert_same(seen[t], row[2][order])
        order = row[1][order]
    assert_same(last, order)


@pytest.mark.parametrize(("short", "long", "refused"), [(5, 9, 5), (9, 5, 6), (7, 6, 6), (0, 9, 0)])
def test_the_first_subscript_that_fails_is_the_one_named(short, long, refused):
    def walk(near, far):
        return rc.scan(lambda at, _: (at + 1, near[at] + far[at // 2 * 2]), rc.asarray(0), None, 20)

    with pytest.raises(rc.Error, match=f"subscript {refused} is outside"):
        rc.jit(walk)(rc.ones(short), rc.ones(long))


def recur(weights, xs, scan=rc.scan):
    return scan(lambda h, x: (rc.tanh(h @ weights.T + x), h), xs[0], xs)[1]


@pytest.mark.parametrize(("batch", "width"), [(8, 24), (16, 50), (48, 160)])
def test_each_loop_sees_the_weights_as_they_are_then(rng, batch, width):
    given = rng.normal(size=(width, width)).astype("f") / width**0.5
    xs = rc.asarray(rng.normal(size=(6, batch, width)), "f32")

    def three_times(weights, scan):
        found = [recur(weights, xs, scan), recur(weights, xs, scan)]
        weights *= -0.5
        return [*found, recur(weights, xs, scan)]

    ours, theirs = rc.asarray(given).copy(), rc.asarray(given).copy()
    changing, steady = rc.jit(lambda w: three_times(w, rc.scan)), rc.jit(recur)
    for _ in range(4):
        found = [*changing(ours), *(steady(ours, xs) for _ in range(3))]
        wanted = three_times(theirs, by_hand)
        for each, expected in zip(found, wanted + 3 * wanted[-1:], strict=True):
            np.testing.assert_allclose(each, expected, atol=1e-5)


def test_a_loop_packs_its_weights_once():
    weights, xs = rc.ones((256, 256)), rc.ones((10, 32, 256))
    with rc.Profiler() as profiler:
        recur(weights, xs)
    lines = [each for each in profiler.table().splitlines() if each.endswith(".panels")]
    assert {line.split()[2] for line in lines} == {"1"}
