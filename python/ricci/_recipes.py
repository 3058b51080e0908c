"""A formula, or a transform of one, in one string. python/src/hosts/step.hpp has the format."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ricci import _core
from ricci._dtype import DType


def header_of(formula: _core.Formula[Any], returns_tuple: bool) -> str:
    outputs = formula.outputs if returns_tuple else ()
    return f"base {formula.base}\noutputs {' '.join(outputs)}"


def recipe_of(
    header: str, text: str, fixed: dict[str, Any], floats: Iterable[str], tensors: Iterable[str]
) -> str:
    lines = [header, *[f"number {name} {str(value).lower()}" for name, value in fixed.items()]]
    lines += ["floats " + " ".join(floats), "tensors " + " ".join(tensors)]
    return "\n".join(lines) + "\n\n" + text


@lru_cache(1024)
def transformed(
    recipe: str, kind: str, inputs: tuple[int, ...], outputs: tuple[int, ...] = ()
) -> str:
    words = " ".join(map(str, (kind, *inputs, ":", *outputs)))
    return recipe.replace("\n\n", f"\n{words}\n\n", 1)


def mapped(recipe: str, axes: Sequence[int | None]) -> str:
    return transformed(recipe, "vmap", tuple(-1 if axis is None else axis for axis in axes))


def last_transform(recipe: str) -> tuple[str, str, tuple[int, ...], tuple[int, ...]]:
    """Undoes `transformed`. The kind is empty for a plain formula."""
    header, _, text = recipe.partition("\n\n")
    before, _, line = header.rpartition("\n")
    if line.startswith("tensors"):
        return recipe, "", (), ()
    (kind, *inputs), outputs = map(str.split, line.split(":"))
    return f"{before}\n\n{text}", kind, tuple(map(int, inputs)), tuple(map(int, outputs))


def result_types(
    recipe: str, floats: int, tensors: Iterable[tuple[DType, Sequence[int]]]
) -> list[tuple[DType, tuple[int, ...]]]:
    stand_ins = [_core.empty((), dtype).broadcast_to(shape) for dtype, shape in tensors]
    return list(_core._result_types(recipe, [1.0] * floats + stand_ins))


def spread(values: Sequence[Any], places: Sequence[int], others: Sequence[Any]) -> list[Any]:
    """`others`, with `values` at `places`."""
    merged = list(others)
    for place, value in zip(places, values, strict=True):
        merged[place] = value
    return merged
