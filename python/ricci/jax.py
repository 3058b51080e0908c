"""Formulas as operations of JAX. Only this module imports JAX."""

import numbers
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ricci import _core
from ricci._errors import ArgumentTypeError
from ricci._recipes import (
    header_of,
    last_transform,
    mapped,
    recipe_of,
    result_types,
    spread,
    transformed,
)

__all__ = ["Formula"]

_NAME = "ricci_formula"
_step = Primitive(_NAME)
_step.multiple_results = True


def _types(*arrays: Any, recipe: str) -> list[Any]:
    types = result_types(recipe, 0, [(_core.promote(x.dtype, x.dtype), x.shape) for x in arrays])
    names = {"u": "uint", "i": "int", "f": "float", "bf": "bfloat", "c": "complex", "bool": "bool"}
    results = []
    for dtype, shape in types:
        kind = dtype.name.rstrip("0123456789")
        own = jnp.dtype(dtype.name.replace(kind, names[kind], 1))
        # Without `jax_enable_x64`, a result is narrowed as it is stored.
        results.append(jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(own)))
    return results


def _is_inexact(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _push_forward(primals: Sequence[Any], tangents: Sequence[Any], recipe: str) -> Any:
    results = _step.bind(*primals, recipe=recipe)
    varied = tuple(n for n, each in enumerate(tangents) if type(each) is not ad.Zero)
    inexact = tuple(n for n, each in enumerate(results) if _is_inexact(each))
    zeros = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in results]
    if not varied or not inexact:
        return results, zeros
    derived = transformed(recipe, "jvp", varied, inexact)
    slopes = _step.bind(*primals, *[tangents[n] for n in varied], recipe=derived)
    return results, spread(slopes, inexact, zeros)


def _pull_back(cotangents: Sequence[Any], *inputs: Any, recipe: str) -> list[Any]:
    """The transpose of a step that is linear in its undefined inputs."""
    absent = [None] * len(inputs)
    linear = tuple(n for n, x in enumerate(inputs) if ad.is_undefined_primal(x))
    seeded = tuple(n for n, each in enumerate(cotangents) if type(each) is not ad.Zero)
    if not seeded:
        return absent
    inner, kind, varied, outputs = last_transform(recipe)
    count = len(inputs) - len(varied)
    if kind == "jvp" and min(linear) >= count:
        wanted = tuple(varied[n - count] for n in linear)
        derived = transformed(inner, "vjp", wanted, tuple(outputs[n] for n in seeded))
        given = list(inputs[:count])
    else:
        derived = transformed(recipe, "vjp", linear, seeded)
        given = spread([ad.zeros_like_aval(inputs[n].aval) for n in linear], linear, inputs)
    # Ricci's gradients of complex numbers are the conjugates of JAX's.
    gradients = _step.bind(*given, *[jnp.conj(cotangents[n]) for n in seeded], recipe=derived)
    return spread([jnp.conj(each) for each in gradients], linear, absent)


def _map_over(arrays: Sequence[Any], axes: Sequence[int | None], recipe: str) -> Any:
    results = _step.bind(*arrays, recipe=mapped(recipe, axes))
    return results, [0] * len(results)


_step.def_abstract_eval(_types)
_step.def_impl(jax.jit(_step.bind, static_argnames="recipe"))
ad.primitive_jvps[_step] = _push_forward
ad.primitive_transposes[_step] = _pull_back
batching.primitive_batchers[_step] = _map_over
for _platform in ("cpu", "CUDA"):
    jax.ffi.register_ffi_target(_NAME, _core._xla_handler(_platform == "CUDA"), _platform)
    mlir.register_lowering(_step, jax.ffi.ffi_lowering(_NAME), _platform.lower())


class Formula:
    """A `ricci.Formula` that takes and returns JAX's arrays, under any of JAX's transforms.

    Call it with arrays and numbers by name. It returns its last target, or with `outputs` a tuple
    of the targets named there.
    """

    def __init__(self, text: str, base: int = 0, outputs: Sequence[str] | None = None) -> None:
        listed: Any = outputs
        self._formula = _core.Formula(text, base, outputs=listed)
        self._returns_tuple = outputs is not None

    def __repr__(self) -> str:
        return f"ricci.jax.{self._formula!r}"

    def __call__(self, /, **arguments: Any) -> Any:
        arrays, fixed = {}, {}
        for name, value in arguments.items():
            if isinstance(value, jax.Array | np.ndarray):
                arrays[name] = jnp.asarray(value)
            elif isinstance(value, numbers.Real):
                fixed[name] = value
            else:
                raise ArgumentTypeError(
                    f"argument {name} must be an array or a number, not {type(value).__name__}\n"
                    "  convert it with jnp.asarray"
                )
        # A number that JAX traces is an array, but like any number it must not widen the others.
        strong = [x for x in arrays.values() if not x.weak_type and _is_inexact(x)]
        for name, x in arrays.items():
            if strong and x.weak_type and _is_inexact(x):
                arrays[name] = x.astype(jnp.result_type(x, *(each.real for each in strong)))
        header = header_of(self._formula, self._returns_tuple)
        recipe = recipe_of(header, self._formula.text, fixed, (), arrays)
        results = _step.bind(*arrays.values(), recipe=recipe)
        return tuple(results) if self._returns_tuple else results[0]
