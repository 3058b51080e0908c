"""Norms, activations, indexing and losses against PyTorch, on random arguments and layouts."""

from functools import partial
from importlib import import_module

import numpy as np
import pytest
from beside_torch import ROUNDS, agree, maybe, pick, sizes

import ricci as rc

pytestmark = pytest.mark.peers


def agree_on(rng, name, *arrays, constants=None, **options):
    """`constants` are keyword arguments that are arrays."""

    def call(side, *tensors):
        named = {key: side.constant(value) for key, value in (constants or {}).items()}
        return getattr(side.F, name)(*tensors, **named, **options)

    # Even in f64, PyTorch's slope of hardsigmoid is 1/6 rounded to f32.
    dtype = np.float32 if name == "hardsigmoid" else None
    agree(rng, call, *arrays, note=(name, options), dtype=dtype)


def agree_with_sizes(rng, name, x, argument, *affine, **options):
    def call(side, x, *affine):
        return getattr(side.F, name)(x, argument, *affine, **options)

    agree(rng, call, x, *affine, note=(name, argument, options))


def random_floats(rng, least_rank=0):
    return rng.normal(size=sizes(rng, rng.integers(least_rank, 5), pick(rng, 4, 12))) * 3


def random_axis(rng, x):
    return int(rng.integers(-max(x.ndim, 1), max(x.ndim, 1)))


def test_batched_products(rng):
    def multiply(side, a, b):
        return (side.torch if side.is_torch else side.F).matmul(a, b)

    for _ in range(ROUNDS):
        batch, (rows, inner, columns) = sizes(rng, rng.integers(4)), sizes(rng, 3, 12)
        left, right = ([pick(rng, n, n, 1) for n in batch[rng.integers(2) :]] for _ in range(2))
        a, b = rng.normal(size=(*left, rows, inner)), rng.normal(size=(*right, inner, columns))
        agree(rng, multiply, a, b)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(rng, name):
    for _ in range(ROUNDS):
        x = random_floats(rng) + pick(rng, 0, 1e4)
        agree_on(rng, name, x, dim=random_axis(rng, x))


def test_normalize(rng):
    for _ in range(ROUNDS):
        x = random_floats(rng, 1)
        x[0] *= pick(rng, 0, 1)
        options = {"p": pick(rng, 1, 2, 3.5, np.inf), "eps": pick(rng, 1e-3, 4)}
        agree_on(rng, "normalize", x, dim=random_axis(rng, x), **options)


def test_layer_rms_and_group_norm(rng):
    for _ in range(ROUNDS):
        x = random_floats(rng, 1)
        last = x.shape[rng.integers(x.ndim) :]
        agree_with_sizes(rng, "layer_norm", x, last, maybe(rng, last), maybe(rng, last), eps=0.1)
        agree_with_sizes(rng, "rms_norm", x, last, maybe(rng, last), eps=0.1)
        groups, batch = sizes(rng, 2)
        channels = groups * pick(rng, 2, 3)
        x = rng.normal(size=(batch, channels, *sizes(rng, rng.integers(3))))
        weight = maybe(rng, channels)
        bias = None if weight is None else maybe(rng, channels)
        agree_with_sizes(rng, "group_norm", x, groups, weight, bias, eps=0.1)


def normalise_channels(side, x, weight, bias, *, name, statistics, is_training):
    running = [side.constant(each) for each in statistics]
    y = getattr(side.F, name)(x, *running, weight, bias, is_training, 0.3, 0.01)
    return y, *(each for each in running if each is not None)


@pytest.mark.parametrize(("name", "least_rank"), [("batch_norm", 2), ("instance_norm", 3)])
def test_norms_with_running_statistics(rng, name, least_rank):
    for _ in range(ROUNDS):
        x = rng.normal(size=np.add(sizes(rng, rng.integers(least_rank, 5)), 1)) + 2
        channels, is_training = x.shape[1], pick(rng, True, False)
        statistics = rng.normal(size=channels), rng.random(channels)
        if is_training:
            statistics = pick(rng, statistics, (None, None))
        call = partial(
            normalise_channels, name=name, statistics=statistics, is_training=is_training
        )
        agree(rng, call, x, maybe(rng, channels), maybe(rng, channels), note=is_training)


PLAIN = "relu relu6 leaky_relu elu celu selu gelu silu mish sigmoid tanh softplus softsign"
MORE = "hardtanh hardsigmoid hardswish logsigmoid tanhshrink softshrink hardshrink glu"
ACTIVATIONS = [
    *((name, {}) for name in f"{PLAIN} {MORE}".split()),
    ("leaky_relu", {"negative_slope": 2}),
    ("elu", {"alpha": 0.3}),
    ("celu", {"alpha": 2}),
    ("gelu", {"approximate": "tanh"}),
    ("softplus", {"beta": 2, "threshold": 3}),
    ("hardtanh", {"min_val": -3, "max_val": 0.5}),
    ("softshrink", {"lambd": 1}),
    ("hardshrink", {"lambd": 3}),
    ("threshold", {"threshold": 1, "value": -7}),
    ("glu", {"dim": 0}),
]


@pytest.mark.parametrize(("name", "options"), ACTIVATIONS)
def test_activations_at_their_kinks_too(rng, name, options):
    kinks = [-30, -6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 19, 30]
    for _ in range(3):
        agree_on(rng, name, np.stack([kinks, rng.normal(size=12) * 3]), **options)


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_half_precision_rounds_only_the_result(half):
    torch = import_module("torch")
    x = (torch.linspace(-40, 40, 960).reshape(4, 8, 30).sin() * 9).to(getattr(torch, half))
    classes = torch.arange(120).reshape(4, 30) % 8
    calls = [
        *(lambda F, x, n=name, o=options: getattr(F, n)(x, **o) for name, options in ACTIVATIONS),
        lambda F, x: F.softmax(x, 1),
        lambda F, x: F.log_softmax(x, 1),
        lambda F, x: F.normalize(x * 64),
        lambda F, x: F.layer_norm(x * 64, [30]),
        lambda F, x: F.rms_norm(x / 64, [30]),
        lambda F, x: F.group_norm(x * 64, 2),
        lambda F, x: F.batch_norm(x * 64, None, None, training=True),
        lambda F, x: F.cross_entropy(x * 64, classes, label_smoothing=0.1),
        lambda F, x: F.mse_loss(x * 16, x),
        lambda F, x: F.scaled_dot_product_attention(x * 64, x * 64, x, is_causal=True),
    ]
    for call in calls:
        actual = torch.from_dlpack(call(rc.nn.functional, x))
        torch.testing.assert_close(actual, call(torch.nn.functional, x.float()).to(x.dtype))


def test_prelu(rng):
    for _ in range(ROUNDS):
        x = random_floats(rng)
        agree_on(rng, "prelu", x, rng.normal(size=pick(rng, 1, x.shape[1]) if x.ndim > 1 else 1))


def test_embedding_and_one_hot(rng):
    for _ in range(ROUNDS):
        rows, width = sizes(rng, 2, 20)
        ids = rng.integers(rows, size=sizes(rng, rng.integers(4)))
        padding = pick(rng, None, int(rng.integers(-rows, rows)))
        agree_on(rng, "embedding", ids, rng.normal(size=(rows, width)), padding_idx=padding)
        agree_on(rng, "one_hot", ids, num_classes=pick(rng, -1, rows))


def by_index(side, x, *arguments, name, dim, number=()):
    return getattr(side.torch if side.is_torch else rc, name)(x, dim, *arguments, *number)


def test_gather_and_scatter(rng):
    for _ in range(ROUNDS):
        x = random_floats(rng, 1)
        dim = random_axis(rng, x)
        call = partial(by_index, dim=dim)
        shape = [int(rng.integers(1, size + 1)) for size in x.shape]
        whole = [*shape]
        whole[dim] = x.shape[dim]
        distinct = rng.random(whole).argsort(dim).take(range(shape[dim]), dim)
        agree(rng, partial(call, name="scatter"), x, distinct, rng.normal(size=shape), note=dim)
        shape[dim] = int(rng.integers(1, 15))
        index = rng.integers(x.shape[dim], size=shape)
        agree(rng, partial(call, name="gather"), x, index, note=dim)
        agree(rng, partial(call, name="scatter", number=[2.5]), x, index, note=dim)
        agree(rng, partial(call, name="scatter_add"), x, index, rng.normal(size=shape), note=dim)


def random_reduction(rng):
    return pick(rng, "mean", "sum", "none")


def test_losses_over_classes(rng):
    for _ in range(2 * ROUNDS):
        x = random_floats(rng, 1)
        axis = min(x.ndim - 1, 1)
        count = x.shape[axis]
        ignored = pick(rng, -100, 0)
        classes = rng.integers(count, size=np.delete(x.shape, axis))
        classes = np.where(rng.random(classes.shape) < 0.2, ignored, classes)
        weight = {"weight": pick(rng, None, rng.random(count) + 0.1)}
        options = {"constants": weight, "reduction": random_reduction(rng)}
        agree_on(rng, "nll_loss", x, classes, ignore_index=ignored, **options)
        options["label_smoothing"] = pick(rng, 0.0, 0.2)
        agree_on(rng, "cross_entropy", x, classes, ignore_index=ignored, **options)
        agree_on(rng, "cross_entropy", x, rng.random(x.shape), **options)


@pytest.mark.filterwarnings("ignore:Using a target size")
def test_losses_by_element(rng):
    knees = {"huber_loss": {"delta": 2.0}, "smooth_l1_loss": {"beta": 2.0}}
    for _ in range(ROUNDS):
        x = random_floats(rng)
        tail = x.shape[rng.integers(x.ndim + 1) :]
        for name in ["mse_loss", "l1_loss", *knees]:
            options = pick(rng, {}, knees.get(name, {}))
            agree_on(
                rng, name, x, rng.normal(size=tail), reduction=random_reduction(rng), **options
            )
        agree_on(rng, "smooth_l1_loss", x, rng.normal(size=x.shape), beta=0.0)
        weights = {name: pick(rng, None, rng.random(tail)) for name in ["weight", "pos_weight"]}
        options = {"constants": weights, "reduction": random_reduction(rng)}
        agree_on(rng, "binary_cross_entropy_with_logits", x * 9, rng.random(x.shape), **options)
