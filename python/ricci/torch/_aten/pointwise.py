"""Element-wise ops, constants and random numbers."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.node import map_arg

import ricci as rc
from ricci import Tensor
from ricci.nn import functional
from ricci.torch._aten.table import LOWERINGS, Site, lowers, plain, require, widened
from ricci.torch._sharing import DTYPES


def _promoting(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def lowering(site: Site, *args: Any, **kwargs: Any) -> Tensor:
        cast = [widened(x.astype(site.dtype)) if isinstance(x, Tensor) else x for x in args]
        return function(*cast, **kwargs)

    return lowering


def _comparing(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def lowering(site: Site, *args: Any) -> Tensor:
        likes = map_arg(site.node.args, lambda node: node.meta["val"])
        common = torch.result_type(
            *(like if isinstance(x, Tensor) else x for x, like in zip(args, likes, strict=True))
        )
        return function(*(rc.asarray(x, DTYPES[common], site.device) for x in args))

    return lowering


def _scaled(x: Any, alpha: Any) -> Any:
    return x if alpha == 1 else x * alpha


def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    # PyTorch refuses to divide an integer by 0, which only the data of a tensor could tell.
    require(rc.is_float(a.dtype) or (not isinstance(b, Tensor) and b != 0))
    return rc.div(a, b, rounding_mode=rounding_mode)


def _remainder(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def remainder(a: Any, b: Any) -> Tensor:
        require(rc.is_float(rc.asarray(a).dtype) or (not isinstance(b, Tensor) and b != 0))
        return function(a, b)

    return remainder


def _power(a: Any, b: Any) -> Tensor:
    require(not isinstance(b, Tensor) or rc.is_float(b.dtype))
    return rc.pow(a, b)


def _slope_of(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def backward(cotangent: Tensor, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        gradient: Tensor = rc.vjp(lambda y: function(y, *args, **kwargs), x)[1](cotangent)[0]
        return gradient

    return backward


_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or bitwise_xor ceil
    copysign cos cosh erf erfc erfinv exp exp2 expm1 floor fmax fmin hypot lerp log log10 log1p log2
    maximum minimum neg reciprocal relu rsqrt sigmoid sin sinh sqrt tan tanh trunc
"""
_ACTIVATIONS = "gelu silu mish hardswish hardsigmoid"
_ARITHMETIC: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(rc, name) for name in _SAME_NAME.split()},
    **{name: getattr(functional, name) for name in _ACTIVATIONS.split()},
    **{f"{name}_backward": _slope_of(getattr(functional, name)) for name in ("gelu", "silu")},
    "add": lambda a, b, alpha=1: a + _scaled(b, alpha),
    "sub": lambda a, b, alpha=1: a - _scaled(b, alpha),
    "rsub": lambda a, b, alpha=1: b - _scaled(a, alpha),
    "mul": operator.mul,
    "div true_divide": _divide,
    "floor_divide": lambda a, b: _divide(a, b, "floor"),
    "remainder": _remainder(rc.remainder),
    "fmod": _remainder(rc.fmod),
    "pow": _power,
    "round": lambda x: rc.round(x),
    "sign": lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype),
    "clamp": lambda x, min=None, max=None: rc.clip(x, min, max),
    "clamp_min": rc.maximum,
    "clamp_max": rc.minimum,
    "hardtanh": lambda x, low=-1, high=1: rc.clip(x, low, high),
    "leaky_relu": lambda x, slope=0.01: functional.leaky_relu(x, slope),
    "sigmoid_backward": lambda cotangent, y: cotangent * y * (1 - y),
    "tanh_backward": lambda cotangent, y: cotangent * (1 - y * y),
    "threshold_backward": lambda cotangent, x, threshold: rc.where(x <= threshold, 0, cotangent),
}
for _name, _function in _ARITHMETIC.items():
    lowers(_name)(_promoting(_function))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    lowers(_name)(_comparing(getattr(operator, _name)))
for _name in ("isnan", "isinf", "logical_and", "logical_not", "logical_or", "logical_xor"):
    plain(_name, getattr(rc, _name))


@lowers("where")
def _where(site: Site, condition: Tensor, a: Any, b: Any) -> Tensor:
    return rc.where(condition, *(rc.asarray(x, site.dtype, site.device) for x in (a, b)))


@lowers("masked_fill")
def _masked_fill(site: Site, x: Tensor, mask: Tensor, value: Any) -> Tensor:
    return _where(site, mask, value, x)


@lowers("_to_copy clone lift_fresh_copy")
def _convert(site: Site, x: Tensor) -> Tensor:
    if rc.is_float(x.dtype) and rc.is_integer(site.dtype):
        # A narrow integer wraps in PyTorch, where Ricci would saturate.
        x = x.astype(rc.i64)
    return x.copy() if x.dtype == site.dtype else x.astype(site.dtype)


LOWERINGS[torch.ops.prims.convert_element_type] = lambda site, x, _: _convert(site, x)


@lowers("copy")
def _copy(site: Site, x: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    return _convert(site, source.broadcast_to(x.shape))


@lowers("copy_")
def _write(site: Site, x: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    x.copy_from(source.astype(x.dtype))
    return x


@lowers("full")
def _full(site: Site, shape: Any, value: Any) -> Tensor:
    return rc.full(shape, value, site.dtype, site.device)


lowers("scalar_tensor")(lambda site, value: _full(site, (), value))
lowers("empty zeros")(lambda site, shape: _full(site, shape, 0))
lowers("ones")(lambda site, shape: _full(site, shape, 1))
lowers("empty_like zeros_like")(lambda site, x: _full(site, x.shape, 0))
lowers("ones_like")(lambda site, x: _full(site, x.shape, 1))
lowers("full_like")(lambda site, x, value: _full(site, x.shape, value))
lowers("new_empty new_zeros")(lambda site, x, shape: _full(site, shape, 0))
lowers("new_ones")(lambda site, x, shape: _full(site, shape, 1))
lowers("new_full")(lambda site, x, shape, value: _full(site, shape, value))


@lowers("arange")
def _arange(site: Site, start: Any, stop: Any = None, step: Any = 1) -> Tensor:
    require(rc.is_float(site.dtype) or not any(isinstance(x, float) for x in (start, stop, step)))
    return rc.arange(start, stop, step, site.dtype, site.device)


lowers("rand")(lambda site, shape: rc.random.uniform(site.draw_key(), shape, site.dtype))
lowers("randn")(lambda site, shape: rc.random.normal(site.draw_key(), shape, site.dtype))
lowers("rand_like")(lambda site, x: rc.random.uniform(site.draw_key(), x.shape, site.dtype))
lowers("randn_like")(lambda site, x: rc.random.normal(site.draw_key(), x.shape, site.dtype))


@lowers("native_dropout")
def _dropout(site: Site, x: Tensor, p: float, train: bool | None) -> Any:
    require(train is not False and p < 1)
    kept = rc.random.uniform(site.draw_key(), x.shape) >= p
    return widened(x) * kept * (1 / (1 - p)), kept


plain("native_dropout_backward", lambda cotangent, kept, scale: widened(cotangent) * kept * scale)
