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


def test_pytorchs_positional_arguments_mean_the_same():
    x, y = np.array([[0.0, 0.0], [1.0, 1.0]]), np.zeros((2, 2))
    assert F.cross_entropy(x, [0, 1], None, None, 1, None, "sum").item() == pytest.approx(np.log(2))
    assert F.cross_entropy(x[0], [1]).item() == pytest.approx(np.log(2))
    assert F.mse_loss(x, y, False).item() == 2
    assert F.l1_loss(x, y, None, False).tolist() == x.tolist()
    assert F.softmax(x).tolist() == F.softmax(x, 1, 3, None).tolist() == [[0.5, 0.5]] * 2
    assert F.embedding([1], x, None, None, 2.0, False, False).tolist() == [[1, 1]]
    assert F.linear(x, x, [[1.0], [2.0]]).tolist() == [[1, 1], [2, 4]]
    assert F.bmm(x[None], x[None]).tolist() == [[[0, 0], [1, 1]]]


def test_a_scatters_values_take_the_type_of_its_input(device):
    for dtype in ("f16", "i32"):
        x = rc.ones((1, 3), dtype, device)
        assert rc.scatter(x, 1, [[2, 2]], [[4, 5]]).tolist() == [[1, 1, 5]]
        assert rc.scatter(x, 1, [[2, 2]], value=-3).tolist() == [[1, 1, -3]]
        assert rc.scatter_add(x, 1, [[2, 2]], [[4, 5]]).tolist() == [[1, 1, 10]]
    slopes = rc.grad(lambda x: rc.scatter(x, 0, [1], 7.0).sum())(rc.ones(3, device=device))
    assert slopes.tolist() == [1, 0, 1]


def test_later_writes_leave_a_gradient_what_it_needs(device):
    x, weights = rc.ones((2, 1, 1), device=device), [[[1.0]], [[1.0]]]

    def recurrent(x):
        return F.relu(F.rnn(x, None, weights, nonlinearity="relu")[0], inplace=True).sum()

    assert rc.grad(recurrent)(x).reshape(2).tolist() == [2, 1]
    mean, var = rc.zeros(1, device=device), rc.full((1,), 4.0, device=device)

    def evaluated_and_trained(x):
        y = F.batch_norm(x, mean, var, eps=0)
        F.batch_norm(x, mean, var, training=True)
        return y.sum()

    assert rc.grad(evaluated_and_trained)(x).reshape(2).tolist() == [0.5, 0.5]


IMAGE = np.ones((1, 1, 3, 3), "f4")
WINDOWS = np.lib.stride_tricks.as_strided(np.ones(4, "f4"), (2, 3), (4, 4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: F.conv2d(IMAGE, IMAGE, padding=2**40), "conv2d: .* overflows"),
        (lambda: F.one_hot([1] * 4, 2**62), "one_hot: .* overflows"),
        (lambda: F.nll_loss(rc.zeros((1, 0)), [-100]), "nll_loss: .* no class"),
        (lambda: F.embedding([7], rc.zeros((3, 0))), "embedding: input holds 7"),
        (lambda: F.embedding([0], IMAGE[0, 0], max_norm=1.0), "embedding: max_norm is not"),
        (lambda: F.interpolate(IMAGE, 2, antialias=True), "interpolate: antialias is only"),
        (lambda: F.relu(WINDOWS, inplace=True), "relu: .* overlap"),
        (
            lambda: F.batch_norm(IMAGE, [0.0], [1.0], training=True),
            "a list cannot be written in place",
        ),
        (lambda: F.bmm(IMAGE[0], IMAGE[0, 0]), "bmm: mat2"),
        (lambda: F.pad(rc.ones(2, "u8"), (1, 1), value=300), "pad: value is 300, which u8"),
        (lambda: rc.scatter(rc.ones(2, "i32"), 0, [0], np.nan), "scatter: src is nan"),
        (lambda: rc.scatter(rc.ones(2), 0, [0]), "scatter: give either"),
    ],
)
def test_a_refusal_shows_no_formula(call, words):
    with pytest.raises(rc.Error, match=words) as refusal:
        call()
    assert ":=" not in str(refusal.value)
    assert "^" not in str(refusal.value)
