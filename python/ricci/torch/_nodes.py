"""One node of a graph: whether Ricci can compute it, and its value."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from ricci import _core, random
from ricci._core import Device, Tensor
from ricci._errors import Error
from ricci.torch._aten import LOWERINGS, VIEWS, Site
from ricci.torch._sharing import CPU, DTYPES

_aten = torch.ops.aten
_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)


def _packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_hollow(node: Node) -> bool:
    """Whether it only states what the graph's guards ensure."""
    return _packet(node) is _aten._assert_tensor_metadata


def is_random(node: Node) -> bool:
    is_attention = "scaled_dot_product" in str(node.target)
    return (
        torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and not is_attention
    )


def is_free(node: Node) -> bool:
    """Whether it is a view, or arithmetic on sizes."""
    if node.op != "call_function":
        return False
    if _packet(node) is None:
        return node.target is operator.getitem or isinstance(node.meta.get("val"), _SYMBOLS)
    return _packet(node) in VIEWS and can_lower(node)


def lower(node: Node, value_of: Callable[[Node], Any], site: Site) -> Any:
    args, kwargs = map_arg((node.args, node.kwargs), value_of)
    if _packet(node) is None:
        function: Any = node.target
        return function(*args, **kwargs)
    kwargs = {name: each for name, each in kwargs.items() if name not in _IMPLIED}
    value = LOWERINGS[_packet(node)](site, *args, **kwargs)
    if _packet(node) is _aten._scaled_dot_product_flash_attention_for_cpu:
        # PyTorch announces `f32` for the logsumexp, but its own is `f64` beside such inputs.
        return value[0].astype(site.dtype), value[1]
    return _typed(value, node.meta["val"])


# The type, device and layout that PyTorch has worked out for the result say all that these do.
_IMPLIED = ("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking")


def _typed(value: Any, like: Any) -> Any:
    if isinstance(like, list | tuple):
        return [_typed(*pair) for pair in zip(value, like, strict=True)]
    if isinstance(like, torch.Tensor) and value is not None:
        return value.astype(DTYPES[like.dtype])
    return value


def hint(size: Any) -> Any:
    if not isinstance(size, _SYMBOLS):
        return size
    if size.node.hint is None:
        raise Error("a size depends on data")
    return size.node.hint


def device_of(node: Node) -> torch.device:
    found = (x.device for x in tree_leaves(node.meta.get("val")) if isinstance(x, torch.Tensor))
    return next(found, torch.device("cpu"))


def _holds(tensor: torch.Tensor, device: torch.device, takes_complex: bool) -> bool:
    return bool(
        tensor.device == device
        and device.type in ("cpu", "cuda")
        and tensor.layout is torch.strided
        and tensor.dtype in DTYPES
        and (takes_complex or not tensor.is_complex())
    )


class _Tried(Exception):
    pass


def can_lower(node: Node) -> bool:
    """It tries the op in a trace, which computes nothing."""
    sources = [node, *node.all_input_nodes]
    if _packet(node) not in LOWERINGS or any("val" not in each.meta for each in sources):
        return False
    leaves = tree_leaves([each.meta["val"] for each in sources])
    tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
    is_formula = _packet(node) is torch.ops.ricci.formula
    if not all(_holds(x, tensors[0].device, is_formula) for x in tensors):
        return False
    if is_random(node) and torch._inductor.config.fallback_random:
        return False

    def stand_in(source: Node) -> Any:
        like = source.meta["val"]
        if not isinstance(like, torch.Tensor):
            return hint(like)
        return _core.empty([*map(hint, like.shape)], DTYPES[like.dtype])

    def attempt(_: Any) -> None:
        results = lower(node, stand_in, site_of(node, CPU, lambda: random.key(0)))
        for ours, theirs in zip(tree_leaves(results), tree_leaves(node.meta["val"]), strict=True):
            if (
                isinstance(ours, Tensor)
                and theirs is not None
                and ours.shape != tuple(map(hint, theirs.shape))
            ):
                raise Error("the shape differs")
        raise _Tried

    try:
        _core._Programs().explain(attempt, [], False)
    except _Tried:
        return True
    except (Error, NotImplementedError, TypeError):
        pass
    return False


def site_of(node: Node, device: Device, draw_key: Callable[[], Tensor]) -> Site:
    first = next(iter(tree_leaves(node.meta.get("val"))), None)
    return Site(node, DTYPES.get(getattr(first, "dtype", None)), device, draw_key)
