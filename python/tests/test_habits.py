"""What people type who come from PyTorch."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc
from ricci import nn, optim


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.ReLU())
        self.again = self.layers[0]
        self.scale = nn.Parameter(rc.ones(3))
        self.notes = ["plain", "data"]

    def forward(self, x):
        return self.again(self.layers(x)) * self.scale


X = np.random.default_rng(0).normal(size=(5, 3)).astype("f4")


def train(model, optimizer, steps=2):
    for _ in range(steps):
        optimizer.minimize(lambda: (model(X) ** 2).mean())


def test_keywords_of_either_library():
    x = rc.asarray(X)
    assert_array_equal(x.sum(dim=1, keepdim=True), x.sum(axis=1, keepdims=True))
    assert_allclose(x.var(dim=0, correction=1), X.var(0, ddof=1), 1e-6)
    assert rc.cat([x, x], dim=1).shape == (5, 6)
    assert x.to(rc.f64).dtype == x.double().dtype == np.float64


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.var(dim=0), "correction=1"),
        (lambda x: x.max(dim=0), "amax"),
        (lambda x: x.sum(axs=0), "sum: there is no argument axs; did you mean axis?"),
        (lambda x: x.sum(0, dim=0), "sum: multiple values for argument 'axis'"),
        (lambda x: rc.tril(x, "one"), "tril: for k, expected an integer"),
        (lambda x: rc.roll(x), "roll: missing a required argument"),
        (lambda x: nn.functional.relu(x, 1, 2), "relu: too many positional arguments"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(rc.Error, match=message):
        call(rc.asarray(X))


def test_a_parameter_acts_as_its_tensor():
    p = nn.Parameter(X)
    assert p.shape == (5, 3)
    assert_allclose(2 * rc.exp(p).T @ p[:, 0], 2 * np.exp(X).T @ X[:, 0], 1e-5)
    _, [slope] = nn.value_and_grad([p], lambda: (p * p).sum())
    assert_allclose(slope, 2 * X)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_of_a_module_is_equal_and_apart(clone):
    model = Tied()
    train(model, optim.SGD(model.parameters(), 0.1))
    twin = clone(model.eval())
    before = model(X)
    assert_array_equal(twin(X), before)
    assert twin.again is twin.layers[0]
    assert twin.notes == model.notes
    assert twin.notes is not model.notes
    train(twin, optim.SGD(twin.parameters(), 0.1))
    assert_array_equal(model(X), before)
    assert not rc.allclose(twin(X), before)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (nn.Conv1d(5, 2, 2, padding=1, bias=False), X),
        lambda: (nn.Embedding(4, 2), [1, 3]),
        lambda: (nn.LSTM(3, 2), X[:, None]),
        lambda: (nn.LayerNorm(3, bias=False), X),
    ],
)
def test_layers_pickle(make):
    layer, x = make()
    assert_array_equal(pickle.loads(pickle.dumps(layer.eval()))(x)[0], layer(x)[0])


def test_groups_have_their_own_settings():
    a, b = nn.Parameter(rc.ones(1)), nn.Parameter(rc.ones(1))
    optimizer = optim.SGD([{"params": [a]}, {"params": [b], "lr": 0.5}], lr=0.25)
    loss, extra = optimizer.minimize(lambda: ((a + b).sum(), {"seen": 3}), has_aux=True)
    assert (loss, extra, a.item(), b.item()) == (2, {"seen": 3}, 0.75, 0.5)
    optimizer.param_groups[1]["lr"] = 0.125
    optimizer.minimize(lambda: (a + b).sum())
    assert (a.item(), b.item()) == (0.5, 0.375)


def test_training_goes_on_from_an_optimisers_state():
    model = Tied()
    optimizer = optim.AdamW(model.parameters(), 0.01)
    train(model, optimizer)
    twin = copy.deepcopy(model)
    resumed = optim.AdamW(twin.parameters(), 0.01)
    resumed.load_state_dict(pickle.loads(pickle.dumps(optimizer.state_dict())))
    train(model, optimizer)
    train(twin, resumed)
    assert_array_equal(twin(X), model(X))


def test_a_functional_call_gives_gradients_for_each_example():
    layer = nn.Linear(3, 1, bias=False)
    before = layer.weight.copy()

    def loss(weights, x):
        y = nn.functional_call(layer, weights, x)
        return y.sum(), y

    slopes, ys = rc.vmap(rc.grad(loss, has_aux=True), (None, 0))({"weight": rc.ones((1, 3))}, X)
    assert_array_equal(slopes["weight"][:, 0], X)
    assert_allclose(ys[:, 0], X.sum(1), 1e-5)
    assert_array_equal(layer.weight, before)


def test_a_notebook_shows_the_shape_and_the_elements():
    text = rc.arange(3)._repr_html_()
    assert "shape=(3,)" in text
    assert "[0, 1, 2]" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.T.view(6), "use reshape"),
        (lambda x: x.sum_to_size(4, 2, 3), "does not broadcast"),
        (lambda x: x.repeat(2), "a count for each of 2 axes"),
    ],
)
def test_methods_refuse_a_wrong_shape(call, message):
    with pytest.raises(rc.Error, match=message):
        call(rc.ones((2, 3)))
