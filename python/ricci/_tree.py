"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ricci._core import Tensor
from ricci._errors import Error


class _Leaf:
    def __repr__(self) -> str:
        return "*"


_LEAF = _Leaf()
_BRANCHES = (list, tuple, dict)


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
    return isinstance(node, _BRANCHES)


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


def _spread(node: Any, prefix: Any, values: list[Any]) -> bool:
    if not _is_branch(prefix):
        values += [prefix] * len(flatten(node)[0])
        return True
    if isinstance(prefix, dict):
        is_alike = isinstance(node, dict) and node.keys() == prefix.keys()
        return is_alike and all(_spread(node[key], prefix[key], values) for key in node)
    is_alike = isinstance(node, list | tuple) and len(node) == len(prefix)
    return is_alike and all(_spread(a, b, values) for a, b in zip(node, prefix, strict=True))


class Structure(NamedTuple):
    """A tree without its leaves. `None` is a branch that has none."""

    skeleton: Any
    # A plain tuple of leaves, as most arguments are. It spares a small gradient the walk.
    is_flat: bool = False

    def fill(self, leaves: Iterable[Any]) -> Any:
        if self.is_flat:
            return tuple(leaves)
        if self.skeleton is _LEAF:
            return next(iter(leaves))
        return _build(self.skeleton, iter(leaves))

    def spread(self, prefix: Any, what: str) -> list[Any]:
        """A value for each leaf, from a tree in which one value may stand for a whole branch."""
        values: list[Any] = []
        if not _spread(self.skeleton, prefix, values):
            raise Error(f"{what} is {prefix}, which does not fit the structure {self.skeleton}")
        return values

    def leaves_of(self, tree: Any, what: str) -> list[Any]:
        """Those of another tree of this structure, in which `None` may stand for any branch."""
        if self.skeleton is _LEAF:
            return [tree]
        leaves: list[Any] = []
        if not _match(self.skeleton, tree, leaves):
            raise Error(f"{what} must have the structure {self.skeleton}, not {_strip(tree, [])}")
        return leaves


_SINGLE = Structure(_LEAF)


def containers_in(tree: Any) -> list[list[Any] | dict[Any, Any]]:
    """Those that can be changed, each before those inside it."""
    if not _is_branch(tree):
        return []
    inner = [each for child in _values(tree) for each in containers_in(child)]
    return inner if isinstance(tree, tuple) else [tree, *inner]


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    if type(tree) is Tensor:
        return [tree], _SINGLE
    if type(tree) is tuple and set(map(type, tree)) == {Tensor}:
        return list(tree), Structure((_LEAF,) * len(tree), True)
    leaves: list[Any] = []
    return leaves, Structure(_strip(tree, leaves))
