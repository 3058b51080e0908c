"""JAX, with one `jit` around each program."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.programs.program import RATE, Inputs, Program
from bench.programs.side import ProgramSide
from bench.rows import EPS, Array, cotangent
from bench.timing import Call


def _standardised(x: Any, axes: Any) -> Any:
    centred = x - x.mean(axes, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(axes, keepdims=True) + EPS)


def _by_channel(x: Any) -> Any:
    return x[:, None, None]


def _batch_norm(x: Any, mean: Any, variance: Any, scale: Any, shift: Any, training: bool) -> Any:
    if training:
        return _standardised(x, (0, 2, 3)) * _by_channel(scale) + _by_channel(shift)
    factor = scale * jax.lax.rsqrt(variance + EPS)
    return x * _by_channel(factor) + _by_channel(shift - mean * factor)


def _group_norm(x: Any, groups: int, scale: Any, shift: Any) -> Any:
    y = _standardised(x.reshape(len(x), groups, -1), 2).reshape(x.shape)
    return y * _by_channel(scale) + _by_channel(shift)


def _conv2d(x: Any, w: Any, _: None, stride: int, padding: int, __: int, groups: int) -> Any:
    return jax.lax.conv_general_dilated(
        x, w, (stride, stride), [(padding, padding)] * 2, feature_group_count=groups
    )


def _max_pool2d(x: Any, size: int, stride: int, padding: int) -> Any:
    edges = [(0, 0)] * 2 + [(padding, padding)] * 2
    window, steps = (1, 1, size, size), (1, 1, stride, stride)
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, steps, edges)


def _attention(q: Any, k: Any, v: Any, is_causal: bool) -> Any:
    scores = q @ k.swapaxes(2, 3) * q.shape[-1] ** -0.5
    if is_causal:
        scores = jnp.where(jnp.tri(*scores.shape[2:], dtype=bool), scores, -jnp.inf)
    return jax.nn.softmax(scores) @ v


def _cross_entropy(logits: Any, labels: Any) -> Any:
    picked = jnp.take_along_axis(logits, labels[:, None], 1)[:, 0]
    return (jax.nn.logsumexp(logits, 1) - picked).mean()


LIBRARY = SimpleNamespace(
    **{name: getattr(jnp, name) for name in ["concatenate", "exp", "fft", "log", "sqrt"]},
    **{name: getattr(jax.nn, name) for name in ["logsumexp", "relu", "relu6", "sigmoid"]},
    erf=jax.lax.erf,
    gelu=partial(jax.nn.gelu, approximate=False),
    scan=jax.lax.scan,
    permute=jnp.transpose,
    dense=lambda x: x,
    pad_with_zeros=lambda x: jnp.pad(x, 1),
    sorted=jnp.sort,
    top=lambda x, k: jax.lax.top_k(x, k)[0],
    double=lambda x: jax.image.resize(x, (*x.shape[:2], *(2 * n for n in x.shape[2:])), "linear"),
    add_rows=lambda x, rows, terms: x.at[rows].add(terms),
    linear=lambda x, w, bias=0: x @ w.T + bias,
    embedding=lambda rows, table: table[rows],
    layer_norm=lambda x, _, scale, shift: _standardised(x, -1) * scale + shift,
    batch_norm=_batch_norm,
    group_norm=_group_norm,
    conv2d=_conv2d,
    max_pool2d=_max_pool2d,
    scaled_dot_product_attention=_attention,
    cross_entropy=_cross_entropy,
)


def _training(program: Program, inputs: Inputs) -> Call:
    """AdamW with PyTorch's defaults."""
    weights = {name: inputs.pop(name) for name in program.varied()}

    @partial(jax.jit, donate_argnums=0)
    def step(state: Any, given: Inputs) -> Any:
        w, m, v, count = state
        loss, g = jax.value_and_grad(lambda own: program.function(LIBRARY, own | given))(w)
        count += 1
        m = {name: 0.9 * m[name] + 0.1 * g[name] for name in w}
        v = {name: 0.999 * v[name] + 0.001 * g[name] ** 2 for name in w}
        first, second = 1 / (1 - 0.9**count), 1 / (1 - 0.999**count)
        ways = {name: first * m[name] / (jnp.sqrt(second * v[name]) + 1e-8) for name in w}
        return (
            {name: x - RATE * (0.01 * x + ways[name]) for name, x in w.items()},
            m,
            v,
            count,
        ), loss

    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in "mv"), jnp.zeros(()))

    def call() -> list[Any]:
        nonlocal state
        state, loss = jax.block_until_ready(step(state, inputs))
        return [loss]

    return call


class Jax(ProgramSide):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        jax.jit(lambda x: x * x)(np.ones(4096, np.float32))

    def prepare(self, program: Program, name: str, device: str) -> Call:
        inputs = jax.block_until_ready({key: jnp.array(x) for key, x in program.inputs().items()})
        if program.kind == "train":
            return _training(program, inputs)
        names = program.varied() if program.kind == "f+b" else []
        varied = {key: inputs.pop(key) for key in names}
        seed = jnp.array(cotangent(program.result_shape))

        def run(given: Inputs, others: Inputs, seed: Any) -> list[Any]:
            if not names:
                return [program.function(LIBRARY, others)]
            result, pullback = jax.vjp(lambda own: program.function(LIBRARY, own | others), given)
            gradients = pullback(seed)[0]
            return [result, *(gradients[key] for key in names)]

        compiled = jax.jit(run)
        return lambda: jax.block_until_ready(compiled(varied, inputs, seed))

    def forget(self) -> None:
        jax.clear_caches()

    def to_numpy(self, tensor: Any) -> Array:
        array = np.asarray(tensor)
        return array.astype(np.int64) if array.dtype == np.int32 else array
