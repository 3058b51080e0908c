"""Arithmetic that takes another way through the compiler once there are enough elements."""

import itertools

import numpy as np
import pytest
from arrays import assert_same
from numpy import inf, nan

import ricci as rc

SPECIAL = np.array([0.0, -0.0, 1, -1, 1e-45, inf, -inf, nan], np.float32)


def dividends(rng, dtype):
    limits = np.iinfo(dtype)
    modest = rng.integers(max(limits.min, -(2**49)), min(limits.max, 2**49), 192, dtype)
    ends = np.array([limits.min, limits.max, 0, 1] * 4, dtype)
    return np.concatenate([modest, modest // 1000 * 1000, modest // 49 * 49 - 1, ends, modest])


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_integers_divide_exactly(device, rng, dtype):
    a = dividends(rng, dtype)
    t = rc.asarray(a, device=device)
    signs = [1] if dtype == "uint32" else [1, -1]
    with np.errstate(all="ignore"):
        for size, sign in itertools.product([0, 1, 3, 49, 1000, 2**31 - 1], signs):
            assert_same(t // (size * sign), a // (size * sign), size * sign)
            assert_same(t % (size * sign), a % (size * sign), size * sign)
        b = rng.permutation(a) >> rng.integers(0, 30, a.size).astype(dtype)
        assert_same(t // rc.asarray(b, device=device), a // b)
        assert_same(t % rc.asarray(b, device=device), a % b)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32"])
def test_narrow_integers_wrap_at_each_op_of_a_fused_chain(device, rng, dtype):
    def chain(xp, a, b):
        mixed = (a ^ (a >> 5)) * b + (b << 3) - (-a >> 0)
        return xp.where(a < mixed, mixed >> 7, a * a) | (b & mixed), (a + b) // 3 + (a * b > a)

    limits = np.iinfo(dtype)
    a, b = (rng.integers(limits.min, limits.max, 200, dtype, endpoint=True) for _ in range(2))
    found = rc.jit(lambda a, b: chain(rc, a, b))(*(rc.asarray(x, device=device) for x in (a, b)))
    for ours, expected in zip(found, chain(np, a, b), strict=True):
        assert_same(ours, expected)


def test_a_sum_that_is_both_narrowed_and_compared_keeps_its_high_bits(device):
    a = np.array([2**31 - 1, -(2**31), 5] * 20, np.int32)
    f = rc.Formula("y[i] := i64(i32(a[i] + a[i])) + (a[i] + a[i] > 2^31 ? 100 : 0)")
    assert f(a=rc.asarray(a, device=device)).tolist() == [98, 0, 10] * 20


def test_floats_saturate_as_u32(device):
    x = np.array([-1, nan, 0.9, 2**31 - 128, 2**31, 2**32 - 256, 2**32, inf] * 8, np.float32)
    expected = [0, 0, 0, 2**31 - 128, 2**31, 2**32 - 256, 2**32 - 1, 2**32 - 1] * 8
    assert rc.asarray(x, device=device).astype("u32").tolist() == expected


@pytest.mark.parametrize("op", [rc.maximum, rc.minimum])
def test_one_limit_for_all_elements_treats_zeros_and_nans_as_many_do(device, op):
    x = rc.asarray(np.tile(SPECIAL, 8), device=device)
    for limit in SPECIAL:
        expected = op(x, rc.asarray(np.full(x.shape, limit), device=device)).numpy()
        for found in (op(x, float(limit)).numpy(), op(float(limit), x).numpy()):
            np.testing.assert_array_equal(found, expected)
            is_zero = expected == 0
            assert (np.signbit(found) == np.signbit(expected))[is_zero].all()


@pytest.mark.parametrize("exponent", [-16, -6, -2.5, -2, -1.5, -0.5, 0, 1, 1.5, 2.5, 3.5, 12])
def test_a_small_exponent_gives_what_any_other_would(device, rng, exponent):
    x = np.concatenate([np.delete(SPECIAL, 4), rng.uniform(-3, 9, 93).astype(np.float32)])
    t = rc.asarray(x, device=device)
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.float64), np.full(x.shape, float(exponent)))
    np.testing.assert_allclose((t**exponent).numpy(), expected, rtol=2e-6)
    base = np.abs(x[7:]) + 0.5
    slope = rc.grad(lambda x: (x**exponent).sum())(rc.asarray(base, device=device))
    np.testing.assert_allclose(slope.numpy(), exponent * base ** (exponent - 1.0), rtol=3e-6)


@pytest.mark.parametrize(
    "power",
    ["-x*x", "-0.5*x*x", "-abs(x)/4 - y*y", "-(x*x + y*y)", "-x*y", "-x*x/y", "-x*x + y*y", "x*x"],
)
def test_an_exponential_is_right_whether_or_not_its_sign_is_known(device, power):
    x, y = (np.linspace(-9, 9, 72, dtype=np.float32) for _ in range(2))
    y = np.roll(y, 20) / 2
    text = power.replace("x", "x[i]").replace("y", "y[i]")
    f = rc.Formula(f"p[i] := {text} + 0*y[i]; e[i] := exp({text})", outputs=["p", "e"])
    powers, found = (t.numpy() for t in f(x=rc.asarray(x, device=device), y=y.tolist()))
    with np.errstate(over="ignore"):
        expected = np.exp(powers.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=1e-37)


def test_a_long_filter_has_its_taps_gradient_in_order(device, rng):
    u, g = (rng.integers(-3, 4, 700).astype(np.float32) for _ in range(2))
    f = rc.Formula("dv[a] := g[i] * u[pad(i - a)] |> _ + a (a in 0:43)")
    expected = [g[a:] @ u[: 700 - a] + a for a in range(43)]
    assert f(g=rc.asarray(g, device=device), u=rc.asarray(u, device=device)).tolist() == expected


@pytest.mark.parametrize("shape", [(40001,), (3, 5003), (9001, 3)])
@pytest.mark.parametrize("bins", [5, 300000])
def test_colliding_points_with_computed_positions_all_count(device, rng, shape, bins):
    x = rng.integers(0, 1000, shape).astype(np.float32)
    counts = rc.zeros(bins, device=device)
    f = rc.Formula("H[i64(floor(x[...] / 2 + 1)) % size(H, 0)] += abs(x[...] - 3) % 4 + 1")
    f(H=counts, x=rc.asarray(x, device=device))
    expected = np.bincount(
        (x.astype(int).ravel() // 2 + 1) % bins, abs(x.ravel() - 3) % 4 + 1, bins
    )
    assert_same(counts, expected.astype(np.float32))
