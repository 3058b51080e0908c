"""Scans and sorts: their arguments, and their results beside NumPy's and PyTorch's."""

from importlib import import_module

import numpy as np
import pytest

import ricci as rc

SCANS = ["cumsum", "cumprod", "logcumsumexp"]


def test_dim_and_axis_are_one_argument(device):
    array = np.array([[3, 1, 2], [0, 5, 4]], np.float32)
    x = rc.asarray(array, device=device)
    for y in [rc.cumsum(x, 0), rc.cumsum(x, dim=0), rc.cumsum(input=x, axis=-2), x.cumsum(0)]:
        assert y.tolist() == array.cumsum(0).tolist()
    assert x[0].cumprod(dtype="i32").numpy().dtype == np.int32
    assert x.argsort().tolist() == array.argsort().tolist()
    with pytest.raises(rc.Error, match="sort: multiple values for argument 'dim'"):
        rc.sort(x, 0, axis=0)
    with pytest.raises(rc.Error, match="cumsum: the input has 2 axes"):
        rc.cumsum(x)


def test_sorts_give_named_pairs(device):
    x = rc.asarray([3.0, 1.0, 2.0], device=device)
    values, indices = rc.sort(x, descending=True, stable=True)
    assert (values.tolist(), indices.tolist()) == ([3, 2, 1], [0, 2, 1])
    least = rc.topk(x, 2, largest=False, sorted=False)
    assert isinstance(least, rc.Sorted)
    assert (least.values.tolist(), least.indices.tolist()) == ([1, 2], [1, 2])
    assert rc.grad(lambda t: t.topk(2).values.sum())(x).tolist() == [1, 0, 1]


@pytest.mark.parametrize("name", [*SCANS, "sort", "argsort", "topk"])
def test_they_are_neural_network_ops_too(name):
    assert getattr(rc.nn.functional, name) is getattr(rc, name)


def random_view(rng, draw):
    """An array with its axes permuted, reversed and stepped at random, and one of its axes."""
    shape = [int(rng.choice([1, 2, 5, 17])) for _ in range(rng.integers(1, 4))]
    shape[0] = int(rng.choice([1, 7, 33, 300, 2500]))
    steps = rng.choice([1, 1, -1, 2], len(shape))
    array = draw([size * abs(step) for size, step in zip(shape, steps, strict=True)])
    array = array[tuple(slice(None, None, step) for step in steps)]
    return array.transpose(rng.permutation(len(shape))), int(rng.integers(len(shape)))


@pytest.mark.peers
@pytest.mark.parametrize("name", SCANS)
def test_scans_and_two_orders_of_gradients_agree_with_pytorch(name, rng):
    torch = import_module("torch")

    def draw(shape):
        values = rng.uniform(0.9, 1.1, shape) * rng.choice([-1, 1], shape)
        # PyTorch's second derivative of logcumsumexp takes the logarithm of the cotangent, and is
        # wrong where a result of 0 makes that 0.
        return np.where(rng.random(shape) < 0.01, 0.5 if name == "logcumsumexp" else 0, values)

    for _ in range(20):
        array, axis = random_view(rng, draw)
        weights = rng.normal(size=array.shape)

        def slope(x, axis=axis, weights=weights):
            return rc.grad(lambda t: (getattr(rc, name)(t, axis) ** 2 * weights).sum())(x)

        x = rc.asarray(array)
        ours = [getattr(rc, name)(x, axis), slope(x)]
        peer = torch.tensor(array.copy(), requires_grad=True)
        y = getattr(torch, name)(peer, axis)
        [first] = torch.autograd.grad((y**2 * torch.tensor(weights)).sum(), peer, create_graph=True)
        theirs = [y, first]
        # With a zero among its factors, PyTorch takes quadratic time.
        if array.shape[axis] <= 33:
            ours.append(rc.grad(lambda t, slope=slope: (slope(t) ** 2).sum())(x))
            theirs += torch.autograd.grad((first**2).sum(), peer)
        for actual, expected in zip(ours, theirs, strict=True):
            scale = float(expected.detach().abs().max())
            np.testing.assert_allclose(actual.numpy(), expected.detach(), 1e-9, 1e-11 * scale)


@pytest.mark.peers
@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "int64", "float16", "float32", "float64"]
)
def test_sorts_agree_with_pytorch(dtype, rng):
    torch = import_module("torch")

    def draw(shape):
        values = rng.integers(-1000, 1000, shape).astype(dtype)
        if dtype.startswith("float"):
            oddities = rng.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
            values = np.where(rng.random(shape) < 0.1, oddities, values / 7).astype(dtype)
        return values

    for _ in range(20):
        array, axis = random_view(rng, draw)
        descending = bool(rng.integers(2))
        expected = torch.tensor(array.copy()).sort(dim=axis, descending=descending, stable=True)
        k = int(min(rng.choice([1, 3, 40, 200]), array.shape[axis]))
        for actual, count in [
            (rc.sort(array, axis, descending), array.shape[axis]),
            (rc.topk(array, k, axis, descending), k),
        ]:
            for ours, theirs in zip(actual, expected, strict=True):
                np.testing.assert_array_equal(
                    ours.numpy(), theirs.narrow(axis, 0, count), strict=True
                )
