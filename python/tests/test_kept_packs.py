"""Under jit, packed weights stay from call to call, and are never stale."""

import gc

import numpy as np
import pytest

import ricci as rc
from ricci.nn import functional as F


def own(array):
    return rc.asarray(array.astype(np.float32)).copy()


def assert_product(y, x, w):
    np.testing.assert_allclose(y.numpy(), x @ w.T, rtol=0, atol=2e-4)


def live_bytes():
    rc.reset_stats()
    return rc.stats()["peak_bytes"]


def launches(call):
    rc.reset_stats()
    call()
    return rc.stats()["launches"]


@pytest.mark.parametrize("outputs", [5, 96, 101])
def test_every_kind_of_write_reaches_the_next_call(outputs, rng):
    x, w = rng.normal(size=(200, 130)), rng.normal(size=(2 * outputs, 130))
    rows, weights = own(x), own(w)
    layer, clear = rc.jit(F.linear), rc.jit(lambda a: a.__setitem__(0, 0))

    def check():
        for half in (slice(outputs), slice(outputs, None)) * 3:
            assert_product(layer(rows, weights[half]), x, w[half])

    check()
    weights[1] = w[1] = 2
    check()
    clear(weights)
    w[0] = 0
    check()
    shared = weights.numpy()
    for value in (1, -1):
        shared[2] = w[2] = value
        check()


def test_weights_are_packed_twice_and_their_pack_ends_with_them(rng):
    rows = own(rng.normal(size=(200, 256)))
    layer = rc.jit(F.linear)
    gc.collect()
    before = live_bytes()
    weights = own(rng.normal(size=(384, 256)))
    counts = [launches(lambda w=weights: layer(rows, w))]
    assert live_bytes() == before + weights.nbytes
    counts += [launches(lambda w=weights: layer(rows, w)) for _ in range(2)]
    assert counts[0] == counts[1] > counts[2]
    del weights
    assert live_bytes() == before


def test_weights_that_grow_with_each_call_are_packed_in_full(rng):
    x, w = rng.normal(size=(40, 32)), rng.normal(size=(90, 32))
    rows, layer = own(x), rc.jit(F.linear)
    for length in range(60, 74):
        assert_product(layer(rows, own(w[:length])), x, w[:length])


@pytest.mark.parametrize("stride", [1, 2])
def test_a_chain_of_convolutions_gives_what_eager_code_gives(stride, rng):
    def network(x, first, second):
        y = F.max_pool2d(F.relu(F.conv2d(x, first, None, 1, 1)), 2)
        z = F.batch_norm(F.conv2d(y, second, None, stride, 1), None, None, training=True)
        return y.reshape(3, -1)[:, ::7].sum() + (z.flip(1) * rc.tanh(z)).sum(), z

    inputs = [
        own(0.3 * rng.normal(size=s)) for s in [(3, 3, 18, 14), (32, 3, 3, 3), (32, 32, 3, 3)]
    ]
    both = rc.value_and_grad(lambda *a: network(*a)[0], argnums=(0, 1, 2))
    for function in (network, lambda *a: both(*a)[1]):
        compiled = rc.jit(function)
        for _ in range(3):
            for actual, expected in zip(compiled(*inputs), function(*inputs), strict=True):
                assert actual.strides == expected.strides
                assert abs(actual - expected).max() <= 1e-4 * abs(expected).max()
