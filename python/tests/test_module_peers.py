"""Modules and optimisers against PyTorch's, from the same weights."""

from importlib import import_module

import numpy as np
import pytest

import ricci as rc

pytestmark = pytest.mark.peers


def leaves(result):
    if isinstance(result, tuple):
        return [leaf for part in result for leaf in leaves(part)]
    return [] if result is None else [result]


def assert_same_modules(make, *inputs, **options):
    """In training and then in evaluation: names, results, gradients and buffers."""
    torch = import_module("torch")
    torch.manual_seed(0)
    ours, theirs = make(rc.nn), make(torch.nn)
    assert {name: x.shape for name, x in ours.state_dict().items()} == {
        name: x.shape for name, x in theirs.state_dict().items()
    }
    assert [name for name, _ in ours.named_parameters()] == [
        name for name, _ in theirs.named_parameters()
    ]
    for name, x in theirs.state_dict().items():
        if x.numel() > 200 or x.float().var(correction=0) == 0:
            size = float(rc.mean(ours.state_dict()[name].astype("f32") ** 2))
            assert size == pytest.approx(float((x.float() ** 2).mean()), rel=0.3), name
    ours.load_state_dict(theirs.state_dict())
    given = {id(x): (rc.asarray(x), torch.tensor(x)) for x in inputs}
    named = {key: torch.tensor(x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
    for mode in (True, False):
        expected = leaves(theirs.train(mode)(*(given[id(x)][1] for x in inputs), **named))
        actual = []

        def loss(mode=mode, actual=actual):
            actual += leaves(ours.train(mode)(*(given[id(x)][0] for x in inputs), **options))
            return sum(rc.sin(y).sum() for y in actual)

        if ours.parameters():
            gradients = rc.nn.value_and_grad(ours.parameters(), loss)[1]
            expected += torch.autograd.grad(
                sum(y.sin().sum() for y in expected), list(theirs.parameters())
            )
            actual += gradients
        else:
            loss()
        actual += ours.state_dict().values()
        expected += theirs.state_dict().values()
        for a, e in zip(actual, expected, strict=True):
            np.testing.assert_allclose(a.numpy(), e.detach().numpy(), 1e-3, 2e-4, strict=True)


LAYERS = [
    ("Linear", (30, 20), {}, (2, 3, 30)),
    ("Conv1d", (4, 6, 3, 2, 1, 1, 2, False), {}, (2, 4, 9)),
    ("Conv2d", (6, 8, (3, 2)), {"padding": 1, "padding_mode": "reflect"}, (2, 6, 5, 5)),
    ("Conv3d", (2, 3, 2), {}, (2, 3, 3, 3)),
    ("ConvTranspose1d", (4, 6, 3, 2, 1, 1, 2), {}, (2, 4, 5)),
    ("ConvTranspose2d", (3, 12, 3, 2), {"dilation": 2}, (2, 3, 3, 3)),
    ("MaxPool2d", (3, 2, 1), {"ceil_mode": True}, (2, 2, 6, 6)),
    ("AvgPool3d", (2, None, 1, False, False), {}, (1, 2, 3, 4, 5)),
    ("LPPool1d", (2, 3), {}, (2, 2, 7)),
    ("AdaptiveAvgPool2d", ((2, None),), {}, (2, 2, 5, 3)),
    ("AdaptiveMaxPool1d", (3,), {}, (2, 2, 7)),
    ("BatchNorm1d", (3,), {"momentum": 0.5}, (5, 3)),
    ("BatchNorm2d", (3,), {"affine": False}, (2, 3, 2, 2)),
    ("BatchNorm3d", (2,), {"track_running_stats": False}, (2, 2, 2, 2, 2)),
    ("InstanceNorm1d", (3,), {}, (3, 5)),
    ("InstanceNorm2d", (3,), {"affine": True, "track_running_stats": True}, (2, 3, 2, 2)),
    ("LayerNorm", ((2, 3),), {"bias": False}, (4, 2, 3)),
    ("RMSNorm", (3,), {}, (4, 3)),
    ("GroupNorm", (2, 4), {}, (2, 4, 3)),
    ("Flatten", (1, 2), {}, (2, 3, 4, 5)),
    ("GELU", ("tanh",), {}, (9,)),
    ("LeakyReLU", (0.2,), {}, (9,)),
    *((name, (), {}, (9,)) for name in ("Identity", "ReLU", "SiLU", "Sigmoid", "Tanh")),
    ("RNN", (3, 4, 2, "relu", False), {}, (5, 2, 3)),
    ("GRU", (3, 4, 2), {"bidirectional": True}, (5, 3)),
    ("LSTM", (3, 10, 2), {"bidirectional": True, "batch_first": True}, (2, 5, 3)),
]


@pytest.mark.parametrize(
    ("name", "arguments", "options", "shape"), LAYERS, ids=[row[0] for row in LAYERS]
)
def test_layer(rng, name, arguments, options, shape):
    assert_same_modules(
        lambda nn: getattr(nn, name)(*arguments, **options), rng.normal(size=shape).astype("f4")
    )


def test_embedding():
    assert_same_modules(lambda nn: nn.Embedding(30, 9, 1), np.array([[0, 1], [4, 0]]))


@pytest.mark.parametrize("batch_first", [False, True])
def test_attention(rng, batch_first):
    def tokens(count, width):
        return rng.normal(size=(2, count, width) if batch_first else (count, 2, width)).astype("f4")

    def check(*inputs, made=None, **masks):
        assert_same_modules(
            lambda nn: nn.MultiheadAttention(12, 3, batch_first=batch_first, **made or {}),
            *inputs,
            need_weights=False,
            **masks,
        )

    x, padding = tokens(4, 12), np.array([[False] * 5, [False] * 3 + [True] * 2])
    check(x, x, x, attn_mask=np.triu(np.ones((4, 4), bool), 1), is_causal=True)
    check(
        x,
        tokens(5, 12),
        tokens(5, 12),
        key_padding_mask=padding,
        attn_mask=np.eye(4, 5, dtype=bool),
    )
    check(
        x,
        tokens(5, 7),
        tokens(5, 2),
        made={"kdim": 7, "vdim": 2, "bias": False},
        attn_mask=rng.normal(size=(6, 4, 5)).astype("f4"),
    )
    check(x[0], x[1], x[1], key_padding_mask=np.arange(len(x[1])) == 0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "dampening": 0.3}),
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("Adam", {"weight_decay": 0.1, "eps": 0.01}),
        ("AdamW", {"betas": (0.5, 0.9), "weight_decay": 0.3}),
    ],
)
def test_optimizer_with_clipping_and_a_schedule(rng, name, options):
    torch = import_module("torch")
    start = [rng.normal(size=shape) for shape in [(3, 4), (), (5,)]]
    ours, theirs = (
        [rc.nn.Parameter(x) for x in start],
        [torch.tensor(x, requires_grad=True) for x in start],
    )
    optimizer = getattr(rc.optim, name)(ours, rc.optim.cosine_decay(0.1, 8, 0.01), **options)
    peer = getattr(torch.optim, name)(theirs, 0.1, **options)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(peer, 8, 0.01)
    for _ in range(8):
        gradients = [rc.asarray(rng.normal(size=x.shape)) for x in start]
        for p, g in zip(theirs, gradients, strict=True):
            p.grad = torch.tensor(g.numpy())
        norm = torch.nn.utils.clip_grad_norm_(theirs, 4)
        assert rc.optim.clip_grad_norm_(gradients, 4).item() == pytest.approx(norm.item())
        optimizer.step(gradients)
        peer.step()
        schedule.step()
    for a, e in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.value.numpy(), e.detach().numpy(), 1e-9)
