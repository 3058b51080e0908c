"""`roll` and the edges that turn back, alone, fused and under gradients."""

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc


def whole_numbers(rng, shape, dtype=np.float32):
    return rng.integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64", "complex64"])
@pytest.mark.parametrize(("length", "traced"), [(1, False), (7, True), (33, False), (150, True)])
def test_a_roll_moves_elements_by_any_distance(device, rng, dtype, length, traced):
    def roll(x, *moves):
        return rc.jit(lambda x: rc.roll(x, *moves))(x) if traced else rc.roll(x, *moves)

    x = whole_numbers(rng, (3, length), dtype)
    t = rc.asarray(x, device=device)
    for shift in (0, 1, -5, length // 2, 2**62 + 3):
        assert_same(roll(t, shift, 1), np.roll(x, shift % length, 1), shift)
    assert_same(roll(t.T[::-1], (2, 1, 1), (0, 1, 0)), np.roll(x.T[::-1], (3, 1), (0, 1)))
    assert_same(roll(t, 4), np.roll(x, 4))


@pytest.mark.parametrize("shape", [(5, 9), (40, 70), (16, 256)])
def test_steps_of_a_periodic_stencil_fuse_to_the_same_values(device, rng, shape):
    def steps(xp, u, row):
        for _ in range(2):
            flux = xp.roll(u * row, -1, 1) - xp.roll(xp.roll(u, 3, 0), (1, 2), (0, 1))
            u = u + flux - xp.roll(flux, 1, 0) + xp.roll(u[:, :1] * 2, 1, 1)
        return xp.roll(xp.concatenate([u[:, 1:], u[:, :1]], 1)[1:] + 1, (-1, 4), (0, 1))

    u, row = whole_numbers(rng, shape), whole_numbers(rng, shape[1])
    traced = rc.jit(lambda u, row: steps(rc, u, row))
    assert_same(traced(*(rc.asarray(x, device=device) for x in (u, row))), steps(np, u, row))


def test_a_rolled_value_keeps_its_own_position(device):
    f = rc.Formula("t[i] := x[i] + i; y[i] := t[mod(i - 3)] (i in 0:size(x, 0))")
    x = np.arange(40, dtype=np.float32) * 100
    assert_same(f(x=rc.asarray(x, device=device)), np.roll(x + np.arange(40, dtype="f4"), 3))


@pytest.mark.parametrize("traced", [False, True])
def test_the_gradient_of_a_roll_rolls_back(device, rng, traced):
    x, weights = (whole_numbers(rng, (6, 50)) for _ in range(2))
    gradient = rc.grad(lambda x, w: (rc.roll(x * x, (2, -21), (0, 1)) * w).sum())
    found = (rc.jit(gradient) if traced else gradient)(
        *(rc.asarray(each, device=device) for each in (x, weights))
    )
    assert_same(found, 2 * x * np.roll(weights, (-2, 21), (0, 1)))


@pytest.mark.parametrize("size", [8, 37, 64])
def test_lanes_may_go_round_many_times_and_under_a_padded_row(device, rng, size):
    x = whole_numbers(rng, (4, size))
    f = rc.Formula("y[r,i] := x[pad(r - 1), mod(i - 200)] (r in 0:6, i in 0:500)")
    expected = np.pad(x, ((1, 1), (0, 0)))[:, (np.arange(500) - 200) % size]
    assert_same(f(x=rc.asarray(x, device=device)), expected)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("size", [8, 19, 70])
@pytest.mark.parametrize(("edge", "mode"), [("clamp", "edge"), ("reflect", "reflect")])
def test_lanes_that_turn_at_an_edge_stay_in_one_run(rng, dtype, size, edge, mode):
    x = rng.integers(0, 99, (9, size)).astype(dtype)
    far = size - 1
    padded = np.pad(x, [(0, 0), (far, far)], mode)
    for position, expected in [("j - far", padded), ("2 * far - j", padded[:, ::-1])]:
        formula = rc.Formula(f"y[i,j] := x[i, {edge}({position})] (j in 0:3*far+1)")
        np.testing.assert_array_equal(formula(x=x, far=far), expected)
