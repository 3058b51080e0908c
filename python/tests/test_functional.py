"""How Python's values reach the layers, norms and losses."""

import numpy as np
import pytest
from arrays import assert_close, assert_same

import ricci as rc
import ricci.nn.functional as F


def test_lists_go_to_the_device_of_the_tensors(device):
    x = rc.asarray([[1.0, 2.0]], device=device)
    results = [
        (F.linear(x, [[10, 1]], [0.5]), [[12.5]]),
        (F.nll_loss(x, [1], [1.0, 3.0], reduction="sum"), -6),
        (F.embedding([0], x), [[1, 2]]),
        (rc.gather(x, 1, [[1, 1]]), [[2, 2]]),
        (rc.scatter(x, 1, [[0]], 7), [[7, 2]]),
        (rc.scatter(x, 1, [[0]], [[7.0]]), [[7, 2]]),
        (rc.scatter_add(x, 1, [[0]], [[7.0]]), [[8, 2]]),
        (F.scaled_dot_product_attention(x, x, x, [[False]]), [[0, 0]]),
    ]
    for result, expected in results:
        assert result.device == x.device
        assert result.tolist() == expected


def test_numpy_arrays_are_updated_in_place():
    x, mean, var = np.array([[-2.0], [6.0]]), np.zeros(1), np.zeros(1)
    F.batch_norm(x, mean, var, training=True, momentum=0.5)
    F.relu(x, inplace=True)
    assert (x.tolist(), mean.tolist(), var.tolist()) == ([[0], [6]], [1], [16])


def test_lstm_takes_a_pair_or_none_and_any_iterable_of_weights(rng):
    x, zeros = rng.normal(size=(3, 2, 4)), np.zeros((1, 2, 5))
    weights = {"ih": rng.normal(size=(20, 4)), "hh": rng.normal(size=(20, 5))}
    y, h, c = F.lstm(x, None, weights.values())
    assert_same(h[0], y[-1].numpy())
    assert_close(F.lstm(x, [zeros, zeros], iter(weights.values()))[2], c.numpy())
    with pytest.raises(rc.Error, match=r"a pair \(h, c\)"):
        F.lstm(x, zeros, weights.values())
    with pytest.raises(rc.Error, match="None"):
        F.lstm(x, (zeros, None), weights.values())


def test_a_missing_tensor_is_refused():
    with pytest.raises(rc.Error, match="None"):
        F.linear(rc.ones(2), None)
