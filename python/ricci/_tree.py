"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ricci import _core
from ricci._errors import Error


class _Leaf:
    def __repr__(self) -> str:
        return "*"


_LEAF = _Leaf()
_BRANCHES = (list, tuple, dict)


def subclass_like(model: Any, items: list[Any]) -> Any:
    """A container like `model`, with `items` in the place of its values. The extension calls it."""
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

    def fill(self, leaves: Iterable[Any]) -> Any:
        return _core._refill(self.skeleton, leaves)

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
            given = flatten(tree)[1].skeleton
            raise Error(f"{what} must have the structure {self.skeleton}, not {given}")
        return leaves


def containers_in(tree: Any) -> list[list[Any] | dict[Any, Any]]:
    """Those that can be changed, each before those inside it."""
    if not _is_branch(tree):
        return []
    inner = [each for child in _values(tree) for each in containers_in(child)]
    return inner if isinstance(tree, tuple) else [tree, *inner]


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves, skeleton = _core._strip(tree, _LEAF)
    return leaves, Structure(skeleton)
