"""Norms, convolutions, pools and losses.

The gradient of an op is that of Ricci's own. A program drops the forward pass that this implies
wherever the gradient does not need it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ricci as rc
from ricci import Tensor
from ricci.nn import functional
from ricci.torch._aten.table import Site, lowers, plain, require, widened

_REDUCTIONS = ("none", "mean", "sum")


def _gradients(function: Callable[..., Tensor], cotangent: Tensor, *inputs: Tensor) -> Any:
    result, pullback = rc.vjp(function, *inputs)
    return pullback(cotangent.astype(result.dtype))


def _wanted(gradients: Sequence[Any], mask: Sequence[bool]) -> list[Any]:
    return [each if is_wanted else None for each, is_wanted in zip(gradients, mask, strict=True)]


def _statistics(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    mean = x.mean(axes, True)
    return mean, rc.abs2(x - mean).mean(axes, True)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    scaled = x if weight is None else x * weight
    return scaled if bias is None else scaled + bias


def _through_statistics(cotangent: Tensor, unit: Tensor, axes: Sequence[int]) -> Tensor:
    return cotangent - cotangent.mean(axes, True) - unit * (cotangent * unit).mean(axes, True)


@lowers("native_layer_norm")
def _layer_norm(site: Site, x: Tensor, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    mean, variance = _statistics(x := widened(x), range(x.ndim - len(shape), x.ndim))
    scale = rc.rsqrt(variance + eps)
    return _affine((x - mean) * scale, weight, bias), mean, scale


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    site: Site,
    cotangent: Tensor,
    x: Tensor,
    shape: Any,
    mean: Tensor,
    scale: Tensor,
    weight: Any,
    _: Any,
    mask: Any,
) -> Any:
    outer, inner = range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)
    cotangent, unit = widened(cotangent), (widened(x) - mean) * scale
    of_x = _through_statistics(_affine(cotangent, weight, None), unit, inner) * scale
    return _wanted((of_x, (cotangent * unit).sum(outer), cotangent.sum(outer)), mask)


def _by_channel(x: Tensor, *vectors: Tensor | None) -> list[Any]:
    shape = (-1, *[1] * (x.ndim - 2))
    return [None if each is None else widened(each).reshape(shape) for each in vectors]


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm_in_eval(
    site: Site,
    x: Tensor,
    weight: Any,
    bias: Any,
    mean: Tensor,
    variance: Tensor,
    _: float,
    eps: float,
) -> Any:
    y = functional.batch_norm(x, mean, variance, weight, bias, eps=eps)
    if site.node.meta["val"][1].numel():
        return y, mean.copy(), rc.rsqrt(widened(variance) + eps)
    return y, *(rc.zeros(0, device=site.device) for _ in range(2))


@lowers("_native_batch_norm_legit _native_batch_norm_legit_functional")
def _batch_norm(site: Site, x: Tensor, weight: Any, bias: Any, *options: Any) -> Any:
    *running, training, momentum, eps = options
    require(training and len(site.node.meta["val"]) == 3 + len(running))
    mean, variance = _statistics(x := widened(x), [0, *range(2, x.ndim)])
    scale = rc.rsqrt(variance + eps)
    y = _affine((x - mean) * scale, *_by_channel(x, weight, bias))
    count = x.size // x.shape[1]
    require(count > 1)
    latest = (mean.ravel(), variance.ravel() * (count / (count - 1)))
    updated = [
        widened(old) * (1 - momentum) + new * momentum
        for old, new in zip(running, latest, strict=False)
    ]
    return y, mean.ravel(), scale.ravel(), *updated


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    site: Site, cotangent: Tensor, x: Tensor, weight: Any, *options: Any
) -> Any:
    running_mean, running_variance, mean, scale, training, eps, mask = options
    if not training:
        mean, scale = running_mean, rc.rsqrt(widened(running_variance) + eps)
    mean, scale, weight = _by_channel(x, mean, scale, weight)
    axes = [0, *range(2, x.ndim)]
    cotangent, unit = widened(cotangent), (widened(x) - mean) * scale
    of_weight, of_bias = (cotangent * unit).sum(axes), cotangent.sum(axes)
    if training:
        along, level = _by_channel(
            x, *(each / (x.size // x.shape[1]) for each in (of_weight, of_bias))
        )
        cotangent = cotangent - level - unit * along
    return _wanted((cotangent * _affine(scale, weight, None), of_weight, of_bias), mask)


@lowers("native_group_norm")
def _group_norm(site: Site, x: Tensor, weight: Any, bias: Any, *options: Any) -> Any:
    *_, groups, eps = options
    mean, variance = _statistics(widened(x).reshape(len(x), groups, -1), [2])
    y = functional.group_norm(x, groups, weight, bias, eps)
    return y, mean[..., 0], rc.rsqrt(variance + eps)[..., 0]


def _one_or_each(values: Any) -> Any:
    return values[0] if not isinstance(values, int) and len(values) == 1 else values


def _convolve(x: Tensor, weight: Tensor, bias: Any, *options: Any) -> Any:
    stride, padding, dilation, is_transposed, extra, groups = map(_one_or_each, options)
    if is_transposed:
        function = getattr(functional, f"conv_transpose{weight.ndim - 2}d")
        return function(x, weight, bias, stride, padding, extra, groups, dilation)
    return getattr(functional, f"conv{weight.ndim - 2}d")(
        x, weight, bias, stride, padding, dilation, groups
    )


plain("convolution", _convolve)


@lowers("convolution_backward")
def _convolution_backward(
    site: Site, cotangent: Tensor, x: Tensor, weight: Tensor, _: Any, *options: Any
) -> Any:
    gradients = _gradients(lambda x, w: _convolve(x, w, None, *options[:-1]), cotangent, x, weight)
    return _wanted((*gradients, cotangent.sum([0, *range(2, x.ndim)])), options[-1])


def _pool(function: Any, x: Tensor, kernel: Any, stride: Any = (), *options: Any) -> Any:
    listed = (
        each if each is None else _one_or_each(each) for each in (kernel, stride or None, *options)
    )
    return function(x, *listed)


def _max_pool_backward(dims: int, cotangent: Tensor, x: Tensor, *options: Any) -> Tensor:
    planes = x.new_zeros(*x.shape[:-dims], math.prod(x.shape[-dims:]))
    places, terms = (each.flatten(-dims) for each in (options[-1], cotangent))
    return rc.scatter_add(planes, -1, places, terms).reshape(x.shape)


def _backward_of(
    function: Callable[..., Tensor], cotangent: Tensor, x: Tensor, *options: Any
) -> Any:
    return _gradients(lambda given: function(given, *options), cotangent, x)[0]


for _dims in (2, 3):
    _average = partial(_pool, getattr(functional, f"avg_pool{_dims}d"))
    _adaptive = getattr(functional, f"adaptive_avg_pool{_dims}d")
    plain(
        f"max_pool{_dims}d_with_indices",
        partial(_pool, getattr(functional, f"max_pool{_dims}d_with_indices")),
    )
    plain(f"max_pool{_dims}d_with_indices_backward", partial(_max_pool_backward, _dims))
    plain(f"avg_pool{_dims}d", _average)
    plain(f"avg_pool{_dims}d_backward", partial(_backward_of, _average))
    plain(f"_adaptive_avg_pool{_dims}d", _adaptive)
    plain(
        f"_adaptive_avg_pool{_dims}d_backward",
        lambda cotangent, x, pool=_adaptive, dims=_dims: _backward_of(
            pool, cotangent, x, cotangent.shape[-dims:]
        ),
    )


def _nll(x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int, *_: Any) -> Tensor:
    return functional.nll_loss(
        x, target, weight, ignore_index=ignored, reduction=_REDUCTIONS[reduction]
    )


@lowers("nll_loss_forward nll_loss2d_forward")
def _nll_with_weight(
    site: Site, x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int
) -> Any:
    counts = rc.full(x.shape, -1, x.dtype, x.device)
    return _nll(x, target, weight, reduction, ignored), _nll(counts, target, weight, 2, ignored)


plain("nll_loss_backward nll_loss2d_backward", partial(_backward_of, _nll))
