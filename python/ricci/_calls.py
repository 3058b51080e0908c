"""Other libraries' keywords, and the errors of a call with wrong arguments.

Every public function stands behind the extension's `_Function`, which asks here once for each set
of keywords, and whenever a call raises a TypeError.
"""

import ast
import difflib
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any, TypeVar, cast

from ricci import _core
from ricci._errors import ArgumentTypeError, Error

_F = TypeVar("_F", bound=Callable[..., Any])

# A keyword that a function lacks stands for the first of these that it has.
ALIASES = {
    "dim": ("axis", "axes"),
    "dims": ("axis", "axes", "reps"),
    "axis": ("dim",),
    "keepdim": ("keepdims",),
    "keepdims": ("keepdim",),
    "dim1": ("axis1",),
    "dim2": ("axis2",),
    "diagonal": ("k",),
    "correction": ("ddof",),
    "unbiased": ("ddof",),
    "min": ("low",),
    "max": ("high",),
    "a_min": ("low",),
    "a_max": ("high",),
    "fill_value": ("value",),
    "input": ("x", "a"),
    "other": ("b",),
    "exponent": ("b",),
    "size": ("shape",),
    "shift": ("shifts",),
    "weight": ("weights",),
    "end": ("stop",),
    "steps": ("num",),
}


def public(function: _F) -> _F:
    return cast(_F, _core._Function(function))


def signature_of(function: Any) -> Signature:
    inner = function.__wrapped__
    if not hasattr(inner, "__nb_signature__"):
        return inspect.signature(inner)
    text, _, defaults = inner.__nb_signature__[0]
    [tree] = ast.parse(
        re.sub(r"\\=?\d+", "...", re.sub(r"(\*\w+) \| None", r"\1", text)) + ": ..."
    ).body
    listed = cast(ast.FunctionDef, tree).args
    without_default = len(listed.posonlyargs + listed.args) - len(listed.defaults)
    has_default = [False] * without_default + [True] * len(listed.defaults)
    has_default += [False] * bool(listed.vararg) + [each is not None for each in listed.kw_defaults]
    kinds: list[tuple[Any, Any]] = [
        (listed.posonlyargs, Parameter.POSITIONAL_ONLY),
        (listed.args, Parameter.POSITIONAL_OR_KEYWORD),
        ([listed.vararg], Parameter.VAR_POSITIONAL),
        (listed.kwonlyargs, Parameter.KEYWORD_ONLY),
        ([listed.kwarg], Parameter.VAR_KEYWORD),
    ]
    values, flags = iter(defaults or ()), iter(has_default)
    return Signature(
        [
            Parameter(
                each.arg, kind, default=next(values) if next(flags, False) else Parameter.empty
            )
            for group, kind in kinds
            for each in group
            if each is not None
        ]
    )


def _refuse_other_meaning(name: str, given: dict[str, Any]) -> None:
    if isinstance(given.get("dim"), Sequence) and not given["dim"]:
        raise Error(
            f"{name}: an empty dim means all axes to PyTorch, but none to NumPy\n"
            "  leave it out for all, or write axis=() for none"
        )
    if name in ("max", "min") and "dim" in given:
        raise Error(
            f"{name}: with dim, PyTorch gives values and indices, but this gives only values\n"
            f"  write a{name}(dim=...) for the values, and arg{name}(dim=...) for the indices"
        )
    says_divisor = not given.keys().isdisjoint(("ddof", "correction", "unbiased"))
    if name in ("var", "std", "stddev") and given.keys() & {"dim", "keepdim"} and not says_divisor:
        raise Error(
            f"{name}: PyTorch divides by n - 1 by default, but this divides by n\n"
            "  add correction=1 for PyTorch's result, or correction=0 for NumPy's"
        )


def route(function: Any, keywords: tuple[str, ...], values: tuple[Any, ...]) -> tuple[str, ...]:
    """The function's own names for the keywords."""
    name, parameters = function.__name__, signature_of(function).parameters
    if any(each.kind == Parameter.VAR_KEYWORD for each in parameters.values()):
        return keywords
    pairs = dict(zip(keywords, values, strict=True))
    if not pairs.keys() <= parameters.keys():
        _refuse_other_meaning(name, pairs)
    chosen: dict[str, str] = {}
    for keyword in keywords:
        candidates = (keyword, *ALIASES.get(keyword, ()))
        own = next((each for each in candidates if each in parameters), None)
        if own is None:
            near = difflib.get_close_matches(keyword, parameters, 1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise ArgumentTypeError(f"{_title(function)}: there is no argument {keyword}{hint}")
        if own in chosen:
            first, second = sorted((chosen[own], keyword), reverse=True)
            raise Error(f"{name}: {first} and {second} are the same argument\n  pass one of them")
        chosen[own] = keyword
    return tuple(map(sys.intern, chosen))


def _title(function: Any) -> str:
    name: str = function.__qualname__
    return name.partition(".")[0] if name.endswith("__") else function.__name__


def _holds(value: Any, address: int, depth: int = 3) -> bool:
    if id(value) == address:
        return True
    is_open = depth > 0 and isinstance(value, list | tuple)
    return is_open and any(_holds(each, address, depth - 1) for each in value)


def reword(function: Any, error: Any, values: tuple[Any, ...], keywords: tuple[str, ...]) -> None:
    """Names the argument in `error`, or raises a better one."""
    title, signature = _title(function), signature_of(function)
    count = len(values) - len(keywords)
    try:
        bound = signature.bind(*values[:count], **dict(zip(keywords, values[count:], strict=True)))
    except TypeError as misfit:
        raise ArgumentTypeError(f"{title}: {misfit}") from None
    if "incompatible function arguments" in str(error):
        kinds = ", ".join(f"{n} of type {type(x).__name__}" for n, x in bound.arguments.items())
        raise ArgumentTypeError(f"{title}: it cannot take {kinds}") from None
    for name, value in bound.arguments.items() if hasattr(error, "culprit") else ():
        if _holds(value, error.culprit) and value is not signature.parameters[name].default:
            reason = vars(error).setdefault("reason", str(error))
            error.args = (f"{title}: for {name}, {reason}",)
            return
