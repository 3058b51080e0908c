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


@dataclass(frozen=True)
class Structure:
    """A tree without its leaves. `None` is a branch that has none."""

    skeleton: Any

    def fill(self, leaves: Iterable[Any]) -> Any:
        remaining = iter(leaves)

        def build(node: Any) -> Any:
            if node is None or node is _LEAF:
                return None if node is None else next(remaining)
            return _like(node, [build(child) for child in _values(node)])

        return build(self.skeleton)

    def leaves_of(self, tree: Any, what: str) -> list[Any]:
        """Those of another tree of this structure, in which `None` may stand for any branch."""

        def walk(node: Any, given: Any) -> Iterator[Any]:
            if node is None:
                return
            if node is _LEAF:
                yield given
            elif given is None:
                for child in _values(node):
                    yield from walk(child, None)
            elif isinstance(node, dict) and isinstance(given, dict) and node.keys() == given.keys():
                for key, child in node.items():
                    yield from walk(child, given[key])
            elif _are_sequences_alike(node, given):
                for child, item in zip(node, given, strict=True):
                    yield from walk(child, item)
            else:
                found = flatten(tree)[1].skeleton
                raise Error(f"{what} must have the structure {self.skeleton}, not {found}")

        return list(walk(self.skeleton, tree))


def _are_sequences_alike(a: Any, b: Any) -> bool:
    return isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b)


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []

    def strip(node: Any) -> Any:
        if node is None:
            return None
        if isinstance(node, list | tuple | dict):
            return _like(node, [strip(child) for child in _values(node)])
        leaves.append(node)
        return _LEAF

    return leaves, Structure(strip(tree))
