"""`vmap`, `checkpoint` and `scan` over trees of tensors, with JAX's signatures."""

import functools
from collections.abc import Callable
from typing import Any

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error
from ricci._numbers import is_array
from ricci._tree import Structure, flatten

Function = Callable[..., Any]


def vmap(fun: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """Maps `fun` over an axis of its arguments. It runs once, and each op gets one more index.

    `in_axes` is an axis, or None for an argument that all examples share, or a tuple with one for
    each argument, nested as far as need be. Keyword arguments are mapped along their first axis.
    """

    @functools.wraps(fun, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = flatten((args, kwargs))
        axes = flatten(args)[1].spread(in_axes, "vmap: in_axes")
        axes += [0] * (len(leaves) - len(axes))
        places = [n for n, axis in enumerate(axes) if axis is not None]
        for n in places:
            if not is_array(leaves[n]):
                raise Error(
                    f"vmap: a value of type {type(leaves[n]).__name__} has no axis to map\n"
                    "  give None for it in in_axes"
                )
        outward = Structure(None)

        def for_one(examples: list[Tensor]) -> tuple[list[Any], list[Any]]:
            nonlocal outward
            given = dict(zip(places, examples, strict=True))
            own_args, own_kwargs = structure.fill(given.get(n, x) for n, x in enumerate(leaves))
            outputs, outward = flatten(fun(*own_args, **own_kwargs))
            return outputs, outward.spread(out_axes, "vmap: out_axes")

        outputs = _core._vmap(for_one, [leaves[n] for n in places], [axes[n] for n in places])
        return outward.fill(outputs)

    return mapped


def checkpoint(fun: Function) -> Function:
    """Under a gradient, keeps none of the tensors that `fun` makes, but computes them again.

    `fun` itself runs only once, so it draws the same numbers and updates its state once.
    """

    @functools.wraps(fun, updated=())
    def lean(*args: Any, **kwargs: Any) -> Any:
        return _core._checkpoint(lambda: fun(*args, **kwargs))

    return lean


def _first_carry(leaf: Any, inputs: list[Tensor]) -> Any:
    """A number takes the device of the inputs, and a float their type too."""
    if is_array(leaf) or not inputs:
        return leaf
    floats = [x.dtype for x in inputs if x.dtype.name.startswith(("f", "bf", "c"))]
    is_float = isinstance(getattr(leaf, "example", leaf), float)
    return _core.asarray(leaf, floats[0] if is_float and floats else None, inputs[0].device)


def scan(
    f: Function, init: Any, xs: Any = None, length: int | None = None, reverse: bool = False
) -> tuple[Any, Any]:
    """Takes `carry, y = f(carry, x)` along the first axis of `xs`.

    Returns the last carry and the stacked `y`. The carry keeps its structure, types and shapes.
    """
    # So `scan(f, init, xs, True)` reverses too.
    steps, reverse = (None, length) if isinstance(length, bool) else (length, reverse)
    first, carried = flatten(init)
    leaves, inward = flatten(xs)
    inputs = [_core.asarray(leaf) for leaf in leaves]
    outward: Structure | None = None

    def step(carry: list[Tensor], x: list[Tensor]) -> tuple[list[Any], list[Any]]:
        nonlocal outward
        pair = f(carried.fill(carry), inward.fill(x))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise Error("scan: the function must return a pair (carry, y), where y may be None")
        outward = outward or flatten(pair[1])[1]
        return (
            carried.leaves_of(pair[0], "scan: the new carry"),
            outward.leaves_of(pair[1], "scan: each y"),
        )

    start = [_first_carry(leaf, inputs) for leaf in first]
    last, outputs = _core._scan(step, start, inputs, reverse, steps)
    assert outward is not None
    return carried.fill(last), outward.fill(outputs)
