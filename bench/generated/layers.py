"""Draws short programs of the kind that networks are made of, for the fit of the CPU's costs."""

from collections.abc import Callable
from random import Random
from typing import Any

import ricci as rc
from ricci.nn import functional as F

# A function, and the shapes of its arguments. The first is the data, and the rest are weights.
Layers = tuple[Callable[..., Any], list[tuple[int, ...]]]


def _convolutions(rng: Random) -> Layers:
    wide = rng.choice([16, 32, 48, 64, 96, 128, 256])
    narrow, stride = rng.choice([wide, wide, wide // 2]), rng.choice([1, 1, 2])
    side = rng.choice([n for n in (7, 8, 12, 14, 16, 20, 28, 32, 40, 56) if n * wide <= 4096])
    batch = max(round(rng.choice([2e7, 6e7, 1.5e8]) / (9 * (side * wide) ** 2)), 1)

    def block(x: Any, first: Any, second: Any, third: Any) -> Any:
        x = F.relu(F.conv2d(F.relu(F.conv2d(x, first, None, 1, 1)), second, None, stride, 1))
        return F.conv2d(x, third, None, 1, 1).mean((2, 3))

    image = (batch, 3, side * stride, side * stride)
    return block, [image, (narrow, 3, 3, 3), (wide, narrow, 3, 3), (wide, wide, 3, 3)]


def _separable(rng: Random) -> Layers:
    narrow, side = rng.choice([16, 24, 32, 64, 96]), rng.choice([14, 20, 28, 40, 56])
    wide, taps = narrow * rng.choice([2, 4, 6]), rng.choice([3, 3, 5])

    def block(x: Any, up: Any, each: Any, down: Any) -> Any:
        y = F.conv2d(F.relu(F.conv2d(x, up)), each, None, 1, taps // 2, 1, wide)
        return x + F.conv2d(F.relu(y), down)

    image = (max(round(6e5 / (wide * side**2)), 1), narrow, side, side)
    return block, [image, (wide, narrow, 1, 1), (wide, 1, taps, taps), (narrow, wide, 1, 1)]


def _perceptron(rng: Random) -> Layers:
    width = rng.choice([128, 192, 256, 320, 512, 640, 768])
    rows = max(round(rng.choice([1e7, 1e8, 3e8]) / (4 * width**2)), 1)

    def block(x: Any, scale: Any, up: Any, down: Any) -> Any:
        return x + F.linear(F.gelu(F.linear(F.layer_norm(x, (width,), scale), up)), down)

    return block, [(rows, width), (width,), (4 * width, width), (width, 4 * width)]


def _attention(rng: Random) -> Layers:
    tokens, depth = rng.choice([48, 128, 200, 384, 1024]), rng.choice([32, 48, 64, 128])
    heads, is_causal = max(round(5e7 / (tokens**2 * depth)), 2), rng.random() < 0.5

    def block(x: Any) -> Any:
        q, k, v = x.permute(1, 2, 0, 3)
        return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)

    return block, [(tokens, 3, heads, depth)]


def _rows(rng: Random) -> Layers:
    width, axis = rng.choice([40, 100, 256, 1000, 4096, 30000]), rng.choice([0, 1, 1])
    function: Any = rng.choice([F.softmax, F.log_softmax, rc.logsumexp])
    return lambda x: function(x, axis), [(round(rng.choice([2e5, 3e6]) / width), width)]


_KINDS = [_convolutions, _perceptron, _convolutions, _separable, _attention, _rows]


def draw_layers(seed: int, number: int) -> tuple[Callable[[], Any], list[rc.Tensor]]:
    """A call, which may take gradients, and those of its tensors that change from call to call."""
    rng = Random(f"layers {seed} {number}")
    function, shapes = _KINDS[number % len(_KINDS)](rng)
    keys = rc.random.split(rc.random.key(number), len(shapes))
    inputs = [0.1 * rc.random.normal(key, shape) for key, shape in zip(keys, shapes, strict=True)]
    if rng.random() < 0.5:
        return lambda: function(*inputs), inputs[:1]

    def both() -> Any:
        result, pullback = rc.vjp(function, *inputs)
        return pullback(result)

    return both, inputs
