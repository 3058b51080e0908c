"""`jit` over trees of arguments. The extension traces, compiles and runs."""

from __future__ import annotations

import functools
import inspect
import traceback
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error
from ricci._numbers import TracedNumber, is_array, plain
from ricci._tree import Structure, flatten

# How many structures and static values a function keeps programs for.
_CACHED_KEYS = 64


class _Static(NamedTuple):
    """Keeps 1, 1.0 and True apart."""

    kind: type
    value: Any


class _Whole:
    """A static argument, as one leaf."""

    def __init__(self, value: Any) -> None:
        self.value = value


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
        return number
    return _core.asarray(leaf) if is_array(leaf) else None


class _Arguments:
    """Those of one call."""

    __slots__ = ("_fun", "_is_as_given", "_tree", "inputs", "key")

    def __init__(self, fun: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]):
        self._fun, self._tree, self._is_as_given = fun, (args, kwargs), True
        self.inputs: list[Any] = []
        self.key = self._gather(args), self._gather(kwargs) if kwargs else None

    def _gather(self, node: Any) -> Hashable:
        """Adds the leaves that may change freely to `inputs`, and gives a key of all else."""
        if type(node) is Tensor:
            self.inputs.append(node)
            return None
        if isinstance(node, tuple | list):
            return type(node), *[self._gather(child) for child in node]
        if isinstance(node, dict):
            return type(node), tuple(node), *[self._gather(child) for child in node.values()]
        if (leaf := _as_input(node)) is not None:
            self._is_as_given &= leaf is node
            self.inputs.append(leaf)
            return None
        value = node.value if isinstance(node, _Whole) else node
        self._is_as_given &= value is node
        return _Static(type(value), value)

    def call_untraced(self) -> Any:
        args, kwargs = self._tree
        return self._fun(*args, **kwargs) if self._is_as_given else self.call(self.inputs)

    def call(self, inputs: Iterable[Any]) -> Any:
        leaves, structure = flatten(self._tree)
        given = iter(inputs)
        args, kwargs = structure.fill(
            leaf.value
            if isinstance(leaf, _Whole)
            else leaf
            if _as_input(leaf) is None
            else next(given)
            for leaf in leaves
        )
        return self._fun(*args, **kwargs)

    def trace(self, stand_ins: list[Tensor]) -> tuple[list[Any], _Result]:
        pairs = zip(stand_ins, self.inputs, strict=True)
        return _take_apart(
            self.call(own if type(x) is Tensor else TracedNumber(own, x) for own, x in pairs)
        )


def _name_the_line(error: Error) -> None:
    """Adds the last line of the user's that led to one of `jit`'s own refusals."""
    package = Path(__file__).parent
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if package not in Path(frame.filename).parents
    ]
    first, _, rest = str(error).partition("\n")
    if frames and first.startswith("jit: ") and not rest.startswith("  at "):
        last = frames[-1]
        error.args = (f"{first}\n  at {last.filename}, line {last.lineno}: {last.line}\n{rest}",)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, int | str) else list(given or ())


class Jitted:
    """A function that runs as one program."""

    def __init__(
        self,
        fun: Callable[..., Any],
        static_argnums: int | Sequence[int],
        static_argnames: str | Sequence[str],
    ) -> None:
        if not callable(fun):
            raise Error(f"jit: it takes a function, but got a value of type {type(fun).__name__}")
        functools.update_wrapper(self, fun, updated=())
        self._fun = fun
        self._numbers, self._names = set(_listed(static_argnums)), set(_listed(static_argnames))
        if self._numbers or self._names:
            self._pair_names_with_numbers()
        self._programs_for: Callable[[Hashable], _core._Programs] = functools.lru_cache(
            _CACHED_KEYS
        )(lambda _: _core._Programs())

    def _pair_names_with_numbers(self) -> None:
        """An argument is static whether it is passed by position or by name."""
        parameters = inspect.signature(self._fun).parameters
        kinds = {each.kind for each in parameters.values()}
        listed = [name for name, each in parameters.items() if each.kind < each.VAR_POSITIONAL]
        if inspect.Parameter.VAR_KEYWORD not in kinds and (strays := self._names - {*parameters}):
            raise Error(f"jit: static_argnames has {min(strays)!r}, which the function lacks")
        if inspect.Parameter.VAR_POSITIONAL not in kinds:
            if strays_by_number := [
                n for n in self._numbers if not -len(listed) <= n < len(listed)
            ]:
                raise Error(
                    f"jit: static_argnums has {strays_by_number[0]}, but the function has "
                    f"{len(listed)} positional parameters"
                )
            self._numbers = {n % len(listed) for n in self._numbers}
        for number, name in enumerate(listed):
            if number in self._numbers or name in self._names:
                self._numbers.add(number)
                self._names.add(name)

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_Arguments, _core._Programs]:
        if self._numbers or self._names:
            is_static = [bool({n, n - len(args)} & self._numbers) for n in range(len(args))]
            args = tuple(_Whole(x) if flag else x for x, flag in zip(args, is_static, strict=True))
            kwargs = {name: _Whole(x) if name in self._names else x for name, x in kwargs.items()}
        arguments = _Arguments(self._fun, args, kwargs)
        try:
            return arguments, self._programs_for(arguments.key)
        except TypeError as error:
            raise Error(
                f"jit: an argument that is no tensor and no number must be hashable ({error})\n"
                "  pass a tuple for a static list, and tensors in lists, tuples or dicts"
            ) from None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments, programs = self._prepare(args, kwargs)
        try:
            done = programs.call(arguments.trace, arguments.inputs)
            if done is None:
                return _core._call_untraced(arguments.call_untraced)
        except Error as error:
            _name_the_line(error)
            raise
        return done[1].fill(done[0])

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """The kernels for these arguments, and the fate of each intermediate. It runs nothing."""
        arguments, programs = self._prepare(args, kwargs)
        return programs.explain(arguments.trace, arguments.inputs, False)

    def explain_passes(self, *args: Any, **kwargs: Any) -> str:
        """The statements after each pass of the compiler."""
        arguments, programs = self._prepare(args, kwargs)
        return programs.explain(arguments.trace, arguments.inputs, True)


class _Method(NamedTuple):
    function: Jitted
    instance: object

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(self.instance, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.function, name)
        return types.MethodType(member, self.instance) if name.startswith("explain") else member


def jit(
    fun: Callable[..., Any] | None = None,
    static_argnums: int | Sequence[int] = (),
    static_argnames: str | Sequence[str] = (),
) -> Any:
    """Compiles `fun` whole, once for each set of types, shapes, layouts and devices.

    What it captures, and the state of modules and optimisers, is read and written at each call.
    Numbers among the arguments may change freely. A static argument, which may be any hashable
    value, reaches `fun` as it is, and each new value of it traces `fun` again.
    """
    if fun is None:
        return functools.partial(
            jit, static_argnums=static_argnums, static_argnames=static_argnames
        )
    return Jitted(fun, static_argnums, static_argnames)
