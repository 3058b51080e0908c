"""The arguments of a call under `jit`, taken apart into inputs and a key, and its results."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ricci import _core
from ricci._captures import Captures
from ricci._core import Tensor
from ricci._numbers import TracedNumber, is_array, plain
from ricci._tree import Structure, containers_in, flatten


class _Static(NamedTuple):
    """Keeps 1, 1.0 and True apart."""

    kind: type
    value: Any


class Whole:
    """A static argument, as one leaf."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(argument: Any) -> Any:
    return argument.value if isinstance(argument, Whole) else argument


def _entries(container: list[Any] | dict[Any, Any]) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _with_values(container: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(container, dict):
        return {key: change(value) for key, value in container.items()}
    return list(map(change, container))


@dataclass(frozen=True)
class _Place:
    """Stands for one of the caller's own lists and dicts."""

    number: int


class _Changed(NamedTuple):
    """A result, with the new content of some lists and dicts among the arguments, by number."""

    result: Any
    containers: dict[int, Any]


class _Result(NamedTuple):
    """What a trace returned, but for its tensors and traced numbers."""

    structure: Structure
    # For each leaf: None for a tensor, the type of a traced number, or the leaf itself.
    leaves: list[type | _Static | None]
    is_plain: bool

    def fill(self, outputs: list[Any]) -> Any:
        if self.is_plain:
            return self.structure.fill(outputs)
        given = iter(outputs)
        return self.structure.fill(
            each.value if isinstance(each, _Static) else each(next(given)) if each else next(given)
            for each in self.leaves
        )


def _take_apart(result: Any) -> tuple[list[Any], _Result]:
    leaves, structure = flatten(result)
    kinds: list[type | _Static | None] = []
    outputs = []
    for leaf in leaves:
        if isinstance(leaf, Tensor | TracedNumber):
            outputs.append(leaf)
            kinds.append(type(leaf.example) if isinstance(leaf, TracedNumber) else None)
        else:
            kinds.append(_Static(type(leaf), leaf))
    return outputs, _Result(structure, kinds, not any(kinds))


def _as_input(leaf: Any) -> Any:
    if type(number := plain(leaf)) in (int, float, TracedNumber):
        # No traced number holds a larger integer, which is therefore static.
        return number if type(number) is not int or -(2**63) <= number < 2**63 else None
    return _core.asarray(leaf) if is_array(leaf) else None


class Arguments:
    """Those of one call."""

    __slots__ = ("_fun", "_is_as_given", "_statics", "_tree", "captures", "inputs", "key")

    def __init__(self, fun: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]):
        self._fun, self._tree, self._is_as_given = fun, (args, kwargs), True
        self.inputs: list[Any] = []
        self._statics: list[Any] = []
        # Set if the call is traced.
        self.captures: Captures | None = None
        self.key = _core._outline(self._tree if kwargs else [args], self.inputs, self._describe)

    def _describe(self, node: Any) -> Hashable:
        """Adds a leaf that may change freely to `inputs`, and gives a key of any other."""
        if (leaf := _as_input(node)) is not None:
            self._is_as_given &= leaf is node
            self.inputs.append(leaf)
            return None
        self._statics.append(value := _unwrap(node))
        self._is_as_given &= value is node
        return _Static(type(value), value)

    def call_untraced(self) -> Any:
        if self._is_as_given:
            return self._fun(*self._tree[0], **self._tree[1])
        return self.finish(self._call(self.inputs))

    def _call(self, inputs: Iterable[Any]) -> Any:
        """The function gets copies of the lists and dicts. Those that it changes are results."""
        leaves, structure = flatten(self._tree)
        given = iter(inputs)
        tree = structure.fill(leaf if _as_input(leaf) is None else next(given) for leaf in leaves)
        containers = containers_in(tree)
        before = [_entries(each) for each in containers]
        args, kwargs = tree
        result = self._fun(*map(_unwrap, args), **{name: _unwrap(x) for name, x in kwargs.items()})
        places = {id(each): _Place(n) for n, each in enumerate(containers)}
        changed = {
            n: _with_values(each, lambda value: places.get(id(value), value))
            for n, (each, old) in enumerate(zip(containers, before, strict=True))
            if list(map(id, _entries(each))) != list(map(id, old))
        }
        return _Changed(result, changed) if changed else result

    def finish(self, result: Any) -> Any:
        if type(result) is not _Changed:
            return result
        own = containers_in(self._tree)
        for n, content in result.containers.items():
            container = own[n]
            new = _with_values(content, lambda x: own[x.number] if isinstance(x, _Place) else x)
            container.clear()
            container.update(new) if isinstance(container, dict) else container.extend(new)
        return result.result

    def trace(self, stand_ins: list[Tensor]) -> tuple[list[Any], _Result]:
        pairs = zip(stand_ins, self.inputs, strict=True)
        self.captures = Captures(self._fun, self._statics)
        result = self._call(own if type(x) is Tensor else TracedNumber(own, x) for own, x in pairs)
        self.captures.drop_changed()
        return _take_apart(result)
