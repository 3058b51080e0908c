"""Reductions, scans and products."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ricci as rc
from ricci import Tensor, _core
from ricci.nn import functional
from ricci.torch import _op
from ricci.torch._aten.table import LOWERINGS, Site, lowers, plain, require, widened
from ricci.torch._sharing import threads

Dims = int | Sequence[int] | None


def _axes(x: Tensor, dim: Dims) -> Dims:
    """To ATen, no axes means all of them."""
    return dim if x.ndim and (isinstance(dim, int) or dim) else None


def _reduce(
    function: Callable[..., Tensor], site: Site, x: Tensor, dim: Dims = None, keepdim: bool = False
) -> Tensor:
    return function(widened(x.astype(site.dtype)), _axes(x, dim), keepdim)


for _name, _function in {
    "sum": rc.sum,
    "mean": rc.mean,
    "prod": rc.prod,
    "amax": rc.max,
    "amin": rc.min,
    "logsumexp": rc.logsumexp,
}.items():
    lowers(_name)(partial(_reduce, _function))
plain("any", lambda x, dim=None, keepdim=False: rc.any(x, dim, keepdim))
plain("all", lambda x, dim=None, keepdim=False: rc.all(x, dim, keepdim))
plain("argmax", lambda x, dim=None, keepdim=False: rc.argmax(x, dim, keepdim))
plain("argmin", lambda x, dim=None, keepdim=False: rc.argmin(x, dim, keepdim))


def _extreme(
    value: Any, position: Any, site: Site, x: Tensor, dim: Any = None, keepdim: bool = False
) -> Any:
    require(site.overload in ("default", "dim"))
    return value(x) if dim is None else (value(x, dim, keepdim), position(x, dim, keepdim))


lowers("max")(partial(_extreme, rc.max, rc.argmax))
lowers("min")(partial(_extreme, rc.min, rc.argmin))


@lowers("var var_mean")
def _variance(
    site: Site, x: Tensor, dim: Dims = None, *, correction: Any = None, keepdim: bool = False
) -> Any:
    require(site.overload == "correction")
    variance = rc.var(x, _axes(x, dim), keepdim, 1 if correction is None else correction)
    has_mean = isinstance(site.node.meta["val"], list | tuple)
    return (variance, rc.mean(x, _axes(x, dim), keepdim)) if has_mean else variance


lowers("linalg_vector_norm")(
    lambda site, x, ord=2, dim=None, keepdim=False: rc.linalg.vector_norm(
        x.astype(site.dtype), ord=ord, axis=_axes(x, dim), keepdims=keepdim
    )
)
lowers("cumsum")(lambda site, x, dim: rc.cumsum(x, dim, dtype=site.dtype))
lowers("cumprod")(lambda site, x, dim: rc.cumprod(x, dim, dtype=site.dtype))
plain("sort", lambda x, dim=-1, descending=False, stable=None: rc.sort(x, dim, descending))
plain("topk", rc.topk)
lowers("_softmax")(lambda site, x, dim, _: functional.softmax(x.astype(site.dtype), dim))
lowers("_log_softmax")(lambda site, x, dim, _: functional.log_softmax(x.astype(site.dtype), dim))


@lowers("_softmax_backward_data")
def _softmax_backward(site: Site, cotangent: Tensor, y: Tensor, dim: int, _: Any) -> Tensor:
    cotangent, y = widened(cotangent), widened(y)
    return y * (cotangent - (cotangent * y).sum(dim, True))


@lowers("_log_softmax_backward_data")
def _log_softmax_backward(site: Site, cotangent: Tensor, y: Tensor, dim: int, _: Any) -> Tensor:
    return widened(cotangent) - rc.exp(widened(y)) * widened(cotangent).sum(dim, True)


plain("mm bmm mv dot", lambda a, b: rc.matmul(a, b))


@lowers("addmm baddbmm addmv")
def _add_product(
    site: Site, x: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1
) -> Tensor:
    require(rc.is_float(x.dtype))
    if alpha == beta == 1 and x.shape == b.shape[1:] and b.ndim == 2:
        return functional.linear(a, b.T, x)
    product: Tensor = widened(a @ b) * alpha
    return product if beta == 0 else product + widened(x) * beta


def _formula(site: Site, recipe: str, tensors: Any, floats: Any) -> Any:
    return _core._run_step(recipe, [*floats, *tensors], threads())


LOWERINGS[_op.formula.overloadpacket] = _formula
