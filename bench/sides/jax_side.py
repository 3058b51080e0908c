"""JAX, through jit."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from bench.generated.with_jax import JaxCases
from bench.network_rows import (
    FIRST,
    GIBBS_SWEEPS,
    LAST,
    LENET_LABELS,
    LENET_RATE,
    NetworkRow,
    channels_last,
)
from bench.rows import EPS, SCALE, SHIFT, Array, cotangent
from bench.sides import peer
from bench.sides.network import Layer, Sampler, Trainer
from bench.sides.peer import Formulation, Formulations, Peer, second_transposed
from bench.timing import Call, seconds_once


def _layer_norm(x: Any, g: Any, b: Any) -> Any:
    centred = x - x.mean(1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(1, keepdims=True) + EPS) * g + b


def _convolution(row: NetworkRow, images: str, weights: str) -> Callable[..., Any]:
    axes, strides = (images, weights, images), (row.stride, row.stride)
    if row.op == "conv2d":
        padding = [(row.padding, row.padding)] * 2
        return lambda x, w: jax.lax.conv_general_dilated(
            x, w, strides, padding, dimension_numbers=axes, feature_group_count=row.groups
        )
    # JAX counts the padding of the convolution that it runs, and not of the one that it transposes.
    padding = [(k - 1 - row.padding, k - 1 - row.padding) for k in row.shapes["w"][2:]]
    return lambda x, w: jax.lax.conv_transpose(
        x, w, strides, padding, dimension_numbers=axes, transpose_kernel=True
    )


def _attention(q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.swapaxes(2, 3) / q.shape[3] ** 0.5
    return jax.nn.softmax(jnp.where(jnp.tri(q.shape[2], dtype=bool), scores, -jnp.inf)) @ v


def _lstm(x: Any, h: Any, c: Any, w_ih: Any, w_hh: Any, b_ih: Any, b_hh: Any) -> Any:
    def step(state: Any, projected: Any) -> Any:
        i, f, g, o = jnp.split(projected + state[0] @ w_hh.T, 4, axis=1)
        cell = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
        return (hidden, cell), hidden

    return jax.lax.scan(step, (h[0], c[0]), x @ w_ih.T + (b_ih + b_hh))[1]


def _lenet_loss(weights: list[Any], x: Any) -> Any:
    axes = ("NHWC", "OIHW", "NHWC")
    for w, b in (weights[:2], weights[2:4]):
        x = jax.nn.relu(
            jax.lax.conv_general_dilated(x, w, (1, 1), "VALID", dimension_numbers=axes) + b
        )
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    x = jax.nn.relu(x.transpose(0, 3, 1, 2).reshape(len(x), -1) @ weights[4].T + weights[5])
    logs = jax.nn.log_softmax(x @ weights[6].T + weights[7])
    return -logs[jnp.arange(len(x)), jnp.array(LENET_LABELS)].mean()


def _train_lenet(inputs: list[Array]) -> Callable[[], float]:
    x, weights = jnp.array(channels_last(inputs[0])), [jnp.array(w) for w in inputs[1:]]

    def update(old: list[Any], x: Any) -> Any:
        loss, gradients = jax.value_and_grad(_lenet_loss)(old, x)
        return loss, [w - LENET_RATE * g for w, g in zip(old, gradients, strict=True)]

    compiled = jax.jit(update, donate_argnums=0)

    def step() -> float:
        loss, weights[:] = jax.block_until_ready(compiled(weights, x))
        return float(loss)

    return step


def _gibbs(generator: str, inputs: list[Array]) -> Call:
    def draw(key: Any, field: Any) -> Any:
        return jax.random.bernoulli(key, jax.nn.sigmoid(field)).astype(field.dtype)

    def sweeps(key: Any, v: Any, w: Any, a: Any, b: Any) -> Any:
        for there, back in jax.random.split(key, (GIBBS_SWEEPS, 2)):
            v = draw(back, draw(there, v @ w + b) @ w.T + a)
        return v

    arguments = [jax.random.key(0, impl=generator), *map(jnp.array, inputs)]
    compiled = jax.jit(sweeps)
    return lambda: compiled(*arguments).block_until_ready()


class Jax(Peer, JaxCases):
    table: ClassVar[Formulations] = {
        "matmul-1024": peer.MATMUL,
        "matmul-small": peer.MATMUL,
        "qk-slices": peer.QK
        | {"einsum": Formulation(lambda x: jnp.einsum("bihd,bjhd->bhij", x[:, :, 0], x[:, :, 1]))},
        "batched-8x8": peer.BATCHED | peer.FUSED_BATCHED,
        "stencil": {
            "shifts": Formulation(peer.stencil_by_shifts),
            "conv": Formulation(
                lambda n, k: jax.lax.conv(n[None, None], k[None, None], (1, 1), "VALID")[0, 0]
            ),
        },
        "causal-conv": {
            "shifts": Formulation(
                lambda u, v: peer.convolution_by_shifts(jnp.pad(u, (len(v) - 1, 0)), v)
            ),
            "shifts of a padded copy": Formulation(
                lambda u, v: peer.convolution_by_shifts(
                    jax.lax.optimization_barrier(jnp.pad(u, (len(v) - 1, 0))), v
                )
            ),
            "convolve": Formulation(lambda u, v: jnp.convolve(u, v)[: len(u)]),
        },
        "min-plus": {
            "broadcast": Formulation(lambda a, b: (a[:, :, None] + b).min(1)),
            "broadcast, B transposed": second_transposed(lambda a, b: (a[:, None] + b).min(2)),
        },
        "l1-distances": peer.FUSED_L1,
        "gaussian-sum": {
            "unrolled, y transposed": second_transposed(
                lambda x, y, b: (jnp.exp(-peer.squared_distances(x, y)) * b).sum(1)
            ),
            "matmul": Formulation(
                lambda x, y, b: jnp.exp(-peer.squared_distances_by_matmul(x, y)) @ b
            ),
        },
        "add-transpose": peer.ADD_TRANSPOSE,
        "tanh-sigmoid": {
            "plain": Formulation(lambda x: jnp.tanh(SCALE * x + SHIFT) * jax.nn.sigmoid(x))
        },
        "softmax": {"softmax": Formulation(jax.nn.softmax)},
        "layer-norm": {"plain": Formulation(_layer_norm)},
    }

    def __init__(self, threads: int) -> None:
        # XLA takes as many threads as the process has cores, and the driver has set those.
        super().__init__()
        jax.jit(lambda x: x * x)(jnp.ones(4096)).block_until_ready()

    def bind(self, function: Callable[..., Any], inputs: list[Array]) -> Call:
        arrays = jax.block_until_ready([jnp.array(x) for x in inputs])
        compiled = jax.jit(function)
        return lambda: compiled(*arrays).block_until_ready()

    def bind_gradients(
        self, function: Callable[..., Any], inputs: list[Array], seed: Array | None = None
    ) -> Call:
        def both(seed: Any, *arrays: Any) -> Any:
            result, pullback = jax.vjp(function, *arrays)
            return result, pullback(seed)

        if seed is None:
            seed = cotangent(jax.eval_shape(function, *inputs).shape)
        arrays = jax.block_until_ready([jnp.array(x) for x in [seed, *inputs]])
        compiled = jax.jit(both)
        return lambda: jax.block_until_ready(compiled(*arrays))[1]

    def layers(self, row: NetworkRow) -> dict[str, Layer]:
        if row.op == "lstm":
            return {"scan": Layer(_lstm)}
        if row.op == "attention":
            library = partial(jax.nn.dot_product_attention, is_causal=True)
            return {
                "plain": Layer(_attention),
                "library": Layer(library, lambda x: x.swapaxes(1, 2)),
            }
        layers = {
            FIRST: Layer(_convolution(row, "NCHW", "OIHW")),
            LAST: Layer(
                _convolution(row, "NHWC", "HWIO"), channels_last, lambda w: w.transpose(2, 3, 1, 0)
            ),
        }
        return {layout: layers[layout] for layout in row.layouts}

    def trainers(self) -> dict[str, Trainer]:
        return {LAST: _train_lenet}

    def samplers(self) -> dict[str, Sampler]:
        return {name: partial(_gibbs, name) for name in ("threefry2x32", "unsafe_rbg")}

    def first_call(self, row: str, name: str) -> float:
        jax.clear_caches()
        return seconds_once(self.fresh_call(row, name))
