"""The variables that a function reaches by name. A trace holds only while they mean the same."""

import dis
import functools
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ricci._numbers import is_array

# These bound the time that each call takes to look.
_LONGEST_CONTAINER = 1024
_MOST_OBJECTS = 4096

_MISSING = object()
_SCALARS = (bool, int, float, str)
_PACKAGE = str(Path(__file__).parent)
_LIBRARIES = (_PACKAGE, *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


@dataclass
class _Names:
    """Those that some code reads."""

    variables: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    # The attributes that it only calls.
    methods: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)

    def add(self, other: "_Names") -> None:
        for kind, names in vars(self).items():
            names |= getattr(other, kind)


@functools.lru_cache(1024)
def _names_in(code: CodeType) -> _Names:
    names = _Names(strings={each for each in code.co_consts if isinstance(each, str)})
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names.variables.add(each.argval)
        elif each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            is_called = each.opname == "LOAD_METHOD" or "NULL" in each.argrepr
            (names.methods if is_called else names.attributes).add(each.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names.add(_names_in(inner))
    return names


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _is_same(now: Any, then: Any) -> bool:
    return now is then or (type(now) is type(then) and type(now) in _SCALARS and now == then)


def _is_single(value: Any) -> bool:
    return (
        value is None
        or type(value) in _SCALARS
        or (is_array(value) and getattr(value, "shape", 0) == ())
    )


def _is_same_list(now: list[Any], then: list[Any]) -> bool:
    return len(now) == len(then) and all(map(_is_same, now, then))


class Captures:
    """The closures and globals of a function and of those that it names, and their items and
    attributes. Libraries are not looked into, and a module notes its own changes."""

    def __init__(self, function: Any, arguments: Iterable[Any] = ()) -> None:
        self._cells: list[tuple[CellType, Any]] = []
        self._items: list[tuple[dict[Any, Any], Any, Any]] = []
        self._lists: list[tuple[list[Any], list[Any]]] = []
        self._seen: set[int] = set()
        self._names = _Names(methods={"__call__", "forward"})
        self._pending = [*arguments, function]
        self._own_file = getattr(getattr(function, "__code__", None), "co_filename", None)
        # Which of their members count is known only once the code that names them has been met.
        self._objects: list[tuple[Any, set[Any]]] = []
        while self._pending and len(self._seen) < _MOST_OBJECTS:
            self._visit(self._pending.pop())
            for is_dict in (False, True):
                for owner, done in () if self._pending else self._objects:
                    if isinstance(owner, dict) == is_dict:
                        self._visit_members(owner, done)

    def hold(self) -> bool:
        for mapping, key, value in self._items:
            if mapping.get(key, _MISSING) is not value and not _is_same(mapping.get(key), value):
                return False
        for cell, value in self._cells:
            if (now := _content(cell)) is not value and not _is_same(now, value):
                return False
        return not self._lists or all(_is_same_list(*pair) for pair in self._lists)

    def drop_changed(self) -> None:
        """What the function itself has changed, such as a count of calls, is its own business."""
        self._cells = [(cell, x) for cell, x in self._cells if _is_same(_content(cell), x)]
        self._items = [(d, k, x) for d, k, x in self._items if _is_same(d.get(k, _MISSING), x)]
        self._lists = [pair for pair in self._lists if _is_same_list(*pair)]

    def _watch(self, mapping: dict[Any, Any], keys: Iterable[Any]) -> None:
        items = [(mapping, key, mapping[key]) for key in keys]
        self._items += items
        self._pending += [value for _, _, value in items]

    def _visit(self, value: Any) -> None:
        if type(value) in _SCALARS or id(value) in self._seen or is_array(value):
            return
        self._seen.add(id(value))
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, MethodType):
            self._pending += [value.__self__, value.__func__]
        elif isinstance(value, functools.partial):
            self._pending += [value.func, value.args, value.keywords]
        elif isinstance(value, list | tuple | dict):
            self._visit_container(value)
        elif isinstance(getattr(value, "__dict__", None), dict) and not _is_library(value):
            self._objects.append((value, set()))
            self._pending.append(vars(value).get("__wrapped__"))

    def _visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        cells = [(cell, _content(cell)) for cell in function.__closure__ or ()]
        # A library's wrapper, such as that of `grad`, has the user's function in its closure.
        self._pending += [value for _, value in cells]
        if code.co_filename.startswith(_LIBRARIES) and code.co_filename != self._own_file:
            return
        self._cells += cells
        names = _names_in(code)
        self._names.add(names)
        self._pending += [function.__defaults__, function.__kwdefaults__]
        self._watch(function.__globals__, names.variables & function.__globals__.keys())

    def _visit_container(self, container: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> None:
        if len(container) > _LONGEST_CONTAINER:
            return
        if isinstance(container, dict):
            self._objects.append((container, set()))
            return
        self._pending += container
        if isinstance(container, list):
            self._lists.append((container, list(container)))

    def _visit_members(self, owner: Any, done: set[Any]) -> None:
        names = self._names
        if isinstance(owner, dict):
            # Beside keys that the code names, single numbers are taken for the caller's own notes.
            own, keys = owner, names.strings & owner.keys() or set(owner)
            keys |= {key for key, value in own.items() if not _is_single(value)}
        else:
            own = vars(owner)
            keys = names.attributes & own.keys()
            keys |= {name for name in names.methods & own.keys() if callable(own[name])}
            for kind in map(vars, type(owner).__mro__):
                found = [kind[name] for name in (names.methods | names.attributes) & kind.keys()]
                members = (getattr(each, "fget", each) for each in found)
                self._pending += [
                    each
                    for each in members
                    if isinstance(each, FunctionType) and id(each) not in self._seen
                ]
        self._watch(own, keys - done)
        done |= keys


def _is_library(value: Any) -> bool:
    if not isinstance(value, ModuleType):
        return False
    return (vars(value).get("__file__") or _PACKAGE).startswith(_LIBRARIES)
