"""JAX's formulations of the generated cases. It has no views, so they are part of its function."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.generated.cases import Case, Contraction, Convolution, Operand, Stencil
from bench.generated.side import (
    CaseSide,
    Functions,
    Prepared,
    Values,
    broadcast_terms,
    reduced_axes,
    shifted_terms,
)
from bench.rows import cotangent

_DTYPES = {"f32": jnp.float32, "f64": jnp.float64, "bf16": jnp.bfloat16}
_MODES = {"clamp": "edge", "replicate": "edge", "mod": "wrap", "circular": "wrap"}
_MODES |= {"reflect": "reflect", "pad": "constant", "valid": "constant"}
_REDUCERS = {
    "+": jnp.sum,
    "mean": jnp.mean,
    "max": jnp.max,
    "min": jnp.min,
    "logsumexp": jax.nn.logsumexp,
    "argmax": lambda x, axes: x.argmax(axes[0]),
}


def _contraction(work: Contraction, *inputs: Any) -> Any:
    if (work.term, work.reducer) == ("product", "+"):
        return jnp.einsum(f"{','.join(work.inputs)}->{work.output}", *inputs)
    return _REDUCERS[work.reducer](
        broadcast_terms(work, list(inputs), jnp.transpose), reduced_axes(work)
    )


def _stencil(work: Stencil, stores_padding: bool, x: Any, w: Any) -> Any:
    padded = jnp.pad(x, [(m, m) for m in [0] * work.has_batch + work.margins()], _MODES[work.edge])
    if stores_padding:
        padded = jax.lax.optimization_barrier(padded)
    terms = shifted_terms(work, padded, w, work.counts(x.shape))
    return reduce(jnp.add if work.reducer == "+" else jnp.maximum, terms)


def _convolution(work: Convolution, x: Any, w: Any) -> Any:
    dims, padding = work.dims, work.padding
    strides, spacing = [work.stride] * dims, [1] * dims
    if work.mode != "zeros":
        x, padding = jnp.pad(x, [(0, 0)] * 2 + [(padding, padding)] * dims, _MODES[work.mode]), 0
    if work.is_transposed:
        by_group = w.reshape(work.groups, -1, *w.shape[1:]).swapaxes(1, 2)
        w = jnp.flip(by_group.reshape(-1, *by_group.shape[2:]), range(2, dims + 2))
        strides, spacing, padding = spacing, strides, work.dilation * (w.shape[2] - 1) - padding
    widths, dilation = [(padding, padding)] * dims, [work.dilation] * dims
    return jax.lax.conv_general_dilated(x, w, strides, widths, spacing, dilation, None, work.groups)


def _in_f32(function: Callable[..., Any], *inputs: Any) -> Any:
    result = function(*(x.astype(jnp.float32) for x in inputs))
    return result.astype(jnp.bfloat16) if result.dtype == jnp.float32 else result


def _view(stored: Any, operand: Operand, library: Any = jnp) -> Any:
    return library.flip(stored.transpose(operand.permutation), operand.flipped)


class JaxCases(CaseSide):
    def case_functions(self, case: Case) -> Functions:
        jax.clear_caches()
        jax.config.update("jax_enable_x64", case.dtype == "f64")
        work = case.work
        functions: Functions
        if isinstance(work, Stencil):
            functions = {"shifts": partial(_stencil, work, False)}
            if work.edge != "valid":
                functions["shifts of a padded copy"] = partial(_stencil, work, True)
        elif isinstance(work, Contraction):
            functions = {"plain": partial(_contraction, work)}
        else:
            functions = {"op": partial(_convolution, work)}
        if case.dtype != "bf16":
            return functions
        return {f"{name}, in f32": partial(_in_f32, f) for name, f in functions.items()}

    def prepare(self, case: Case, function: Callable[..., Any]) -> Prepared:
        inputs = [jnp.array(x, _DTYPES[case.dtype]) for x in case.stored()]
        # A convolution's result lies as its input does.
        order = case.operands[0].order if isinstance(case.work, Convolution) else None

        def forward(*stored: Any) -> Any:
            result = function(*map(_view, stored, case.operands))
            return result.transpose(order) if order else result

        def both(seed: Any, *stored: Any) -> Any:
            result, pullback = jax.vjp(forward, *stored)
            return result, *pullback(seed)

        def upright(result: Any) -> Any:
            return result.transpose(np.argsort(order)) if order else result

        if case.has_gradients:
            seed = cotangent(upright(np.empty(jax.eval_shape(forward, *inputs).shape)).shape)
            inputs.insert(0, jnp.array(seed.transpose(order) if order else seed, inputs[0].dtype))
        compiled = jax.jit(both if case.has_gradients else lambda *x: (forward(*x),))

        def values() -> Values:
            result, *gradients = (np.asarray(x).astype(np.float64) for x in compiled(*inputs))
            return [upright(result), *map(partial(_view, library=np), gradients, case.operands)]

        return Prepared(lambda: compiled(*inputs)[0].block_until_ready(), values)
