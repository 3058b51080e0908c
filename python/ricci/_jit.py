"""`jit` over trees of arguments. The extension traces, compiles and runs."""

from __future__ import annotations

import functools
import inspect
import traceback
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ricci import _core
from ricci._captures import Captures
from ricci._errors import Error
from ricci._jit_arguments import Arguments, Whole

# How many structures and static values a function keeps programs for.
_CACHED_KEYS = 64


class _Traces:
    """Those of one structure of arguments and one set of static values."""

    def __init__(self) -> None:
        self.programs = _core._Programs()
        self.captures: Captures | None = None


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
        self._traces_for = functools.lru_cache(_CACHED_KEYS)(lambda _: _Traces())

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

    def _prepare(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Arguments, _Traces]:
        if self._numbers or self._names:
            is_static = [bool({n, n - len(args)} & self._numbers) for n in range(len(args))]
            args = tuple(Whole(x) if flag else x for x, flag in zip(args, is_static, strict=True))
            kwargs = {name: Whole(x) if name in self._names else x for name, x in kwargs.items()}
        arguments = Arguments(self._fun, args, kwargs)
        try:
            return arguments, self._traces_for(arguments.key)
        except TypeError as error:
            raise Error(
                f"jit: an argument that is no tensor and no number must be hashable ({error})\n"
                "  pass a tuple for a static list, and tensors in lists, tuples or dicts"
            ) from None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments, traces = self._prepare(args, kwargs)
        if traces.captures and not traces.captures.hold():
            traces.programs, traces.captures = _core._Programs(), None
        try:
            done = traces.programs.call(arguments.trace, arguments.inputs)
            if done is None:
                return _core._call_untraced(arguments.call_untraced)
        except Error as error:
            _name_the_line(error)
            raise
        finally:
            traces.captures = arguments.captures or traces.captures
        return arguments.finish(done[1].fill(done[0]))

    def __getattr__(self, name: str) -> Any:
        """So that a module under `jit` still has its parameters and methods."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fun, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """The kernels for these arguments, and the fate of each intermediate. It runs nothing."""
        arguments, traces = self._prepare(args, kwargs)
        return traces.programs.explain(arguments.trace, arguments.inputs, False)

    def explain_passes(self, *args: Any, **kwargs: Any) -> str:
        """The statements after each pass of the compiler."""
        arguments, traces = self._prepare(args, kwargs)
        return traces.programs.explain(arguments.trace, arguments.inputs, True)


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
