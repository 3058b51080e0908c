"""Sorts that are long enough to leave their positions behind."""

import numpy as np
import pytest

import ricci as rc
import ricci.numpy as rnp


def sample(dtype):
    x = np.random.default_rng(0).integers(-100, 100, (3, 30000)).astype(dtype)
    if x.dtype.kind == "f":
        x[0, :2], x[1, 5:8] = [-0.0, 0.0], np.nan
    return x


@pytest.mark.parametrize("dtype", ["f4", "i8", "u1", "?", "c8"])
def test_distinct_values_and_their_counts(dtype):
    x = sample(dtype)
    for ours, theirs in zip(
        rnp.unique(x, return_counts=True), np.unique(x, return_counts=True), strict=True
    ):
        np.testing.assert_array_equal(ours.numpy(), theirs)
    _, inverse = rc.unique(x[2].repeat(3), return_inverse=True)
    np.testing.assert_array_equal(inverse.numpy(), np.unique(x[2].repeat(3), False, True)[1])


@pytest.mark.parametrize("axis", [0, 1, None])
def test_values_keep_the_order_of_their_zeros(axis):
    x = sample("f4")
    assert rnp.sort(x, axis).numpy().tobytes() == np.sort(x, axis, kind="stable").tobytes()


def test_the_gradient_goes_back_to_each_place():
    x = np.random.default_rng(0).permutation(70000).astype("f4")
    slope = rc.grad(lambda x: (rnp.sort(x) * rc.arange(70000.0)).sum())(rc.asarray(x))
    np.testing.assert_array_equal(slope.numpy(), x)
