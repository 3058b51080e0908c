"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ricci._errors import Error


class _Leaf:
    def __repr__(self) -> str:
        return "*"


_LEAF = _Leaf()


def _like(model: Any, items: list[Any]) -> Any:
    """A container of the type of `model`, with `items` in the place of its values."""
    if isinstance(model, dict):
        pairs = zip(model, items, strict=True)
        if isinstance(model, defaultdict):
            return defaultdict(model.default_factory, pairs)
        return OrderedDict(pairs) if isinstance(model, OrderedDict) else dict(pairs)
    if hasattr(model, "_fields"):
        return type(model)(*items)
    return items if isinstance(model, list) else tuple(items)


def _values(tree: Any) -> Iterable[Any]:
    values: Iterable[Any] = tree.values() if isinstance(tree, dict) else tree
    return values


def _is_branch(node: Any) -> bool:
    return isinstance(node, list | tuple | dict)


# None of these is a closure: one that calls itself would keep tensors until the collector runs.


def _strip(node: Any, leaves: list[Any]) -> Any:
    if _is_branch(node):
        return _like(node, [_strip(child, leaves) for child in _values(node)])
    if node is None:
        return None
    leaves.append(node)
    return _LEAF


def _build(node: Any, leaves: Iterator[Any]) -> Any:
    if _is_branch(node):
        return _like(node, [_build(child, leaves) for child in _values(node)])
    return None if node is None else next(leaves)


def _match(node: Any, given: Any, leaves: list[Any]) -> bool:
    if not _is_branch(node):
        leaves += [] if node is None else [given]
        return True
    if given is None:
        return all(_match(child, None, leaves) for child in _values(node))
    if isinstance(node, dict):
        is_alike = isinstance(given, dict) and node.keys() == given.keys()
        return is_alike and all(_match(node[key], given[key], leaves) for key in node)
    is_alike = isinstance(given, list | tuple) and len(node) == len(given)
    return is_alike and all(_match(a, b, leaves) for a, b in zip(node, given, strict=True))


@dataclass(frozen=True)
class Structure:
    """A tree without its leaves. `None` is a branch that has none."""

    skeleton: Any

    def fill(self, leaves: Iterable[Any]) -> Any:
        return _build(self.skeleton, iter(leaves))

    def leaves_of(self, tree: Any, what: str) -> list[Any]:
        """Those of another tree of this structure, in which `None` may stand for any branch."""
        leaves: list[Any] = []
        if not _match(self.skeleton, tree, leaves):
            raise Error(f"{what} must have the structure {self.skeleton}, not {_strip(tree, [])}")
        return leaves


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, Structure(_strip(tree, leaves))
