"""Views, joins and indexing."""

from collections.abc import Sequence
from typing import Any

import ricci as rc
from ricci import Tensor
from ricci.nn import functional
from ricci.torch._aten.table import Site, lowers, plain, require


def _slice(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    return x.slice(dim, start, end, step)


def _squeeze(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    axes = range(x.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    return x.squeeze([axis for axis in axes if x.ndim and x.shape[axis] == 1])


@lowers("view _unsafe_view", is_view=True)
def _view(site: Site, x: Tensor, shape: Sequence[int]) -> Tensor:
    require(site.overload == "default")
    return x.reshape(shape)


_VIEWS: dict[str, Any] = {
    "alias detach": lambda x: x,
    "t": rc.t,
    "transpose": rc.transpose,
    "permute": rc.permute,
    "expand": lambda x, shape, implicit=False: x.expand(shape),
    "squeeze": _squeeze,
    "unsqueeze": rc.unsqueeze,
    "slice": _slice,
    "select": rc.select,
    "diagonal": rc.diagonal,
    "unfold": Tensor.unfold,
    "split split_with_sizes": lambda x, sizes, dim=0: rc.split(x, sizes, dim),
    "unbind": rc.unbind,
    "sym_size": lambda x, dim: x.shape[dim],
    "sym_numel": lambda x: x.size,
}
for _name, _function in _VIEWS.items():
    plain(_name, _function, is_view=True)

plain("flip", lambda x, dims: x.flip(dims).copy())
plain("repeat", rc.tile)
plain("roll", lambda x, shifts, dims=(): rc.roll(x, shifts, dims or None))
plain("tril", rc.tril)
plain("triu", rc.triu)
plain("constant_pad_nd", lambda x, widths, value=0: functional.pad(x, widths, value=value).copy())


@lowers("cat")
def _concatenate(site: Site, tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    # An empty vector may stand among tensors of any rank.
    kept = [x for x in tensors if x.shape != (0,)] or tensors
    return rc.concatenate([x.astype(site.dtype) for x in kept], dim)


lowers("stack")(lambda site, tensors, dim=0: rc.stack([x.astype(site.dtype) for x in tensors], dim))


def _slice_scatter(x: Tensor, source: Tensor, *place: Any) -> Tensor:
    result = x.copy()
    _slice(result, *place).copy_from(source.astype(x.dtype))
    return result


@lowers("slice_backward")
def _slice_backward(site: Site, cotangent: Tensor, shape: Any, dim: int, *bounds: Any) -> Tensor:
    start, _, step = slice(*bounds).indices(shape[dim])
    if step != 1:
        return _slice_scatter(rc.zeros(shape, site.dtype, site.device), cotangent, dim, *bounds)
    widths = [(0, 0)] * len(shape)
    widths[dim] = (start, shape[dim] - start - cotangent.shape[dim])
    return rc.pad(cotangent, widths)


plain("slice_scatter", _slice_scatter)
plain(
    "select_scatter",
    lambda x, source, dim, n: _slice_scatter(x, source.unsqueeze(dim), dim, n, n + 1 or None),
)
plain("gather", lambda x, dim, index, sparse_grad=False: rc.gather(x, dim, index))
plain("scatter", rc.scatter)
plain("scatter_add", rc.scatter_add)
plain("index_select", rc.index_select)
plain("embedding", lambda weight, indices, *_: functional.embedding(indices, weight))


@lowers("embedding_dense_backward")
def _embedding_backward(
    site: Site, cotangent: Tensor, indices: Tensor, rows: int, padding: int, by_frequency: bool
) -> Any:
    require(not by_frequency)
    weight = rc.zeros((rows, cotangent.shape[-1]), site.dtype, site.device)
    skipped = padding if padding >= 0 else None
    return rc.vjp(lambda w: functional.embedding(indices, w, skipped), weight)[1](cotangent)[0]


def _key(indices: Sequence[Tensor | None]) -> tuple[Any, ...]:
    require(all(each is None or each.dtype in (rc.i32, rc.i64) for each in indices))
    return tuple(slice(None) if each is None else each for each in indices)


def _index_put(x: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    result = x.copy()
    (result.add_at if accumulate else result.__setitem__)(_key(indices), values)
    return result


plain("index _unsafe_index", lambda x, indices: x[_key(indices)])
plain("index_put _unsafe_index_put", _index_put)
