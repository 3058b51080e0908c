"""Whole matrices of derivatives, with JAX's signatures."""

import functools
from collections.abc import Sequence
from typing import Any

from ricci import _core
from ricci._grad import Function, _Flat, _over, _positions


def _jacobian(op: str, fun: Function, argnums: int | Sequence[int], has_aux: bool) -> Function:
    @functools.wraps(fun, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        positions = _positions(op, argnums, len(args))
        partial = _over(functools.partial(fun, **kwargs), args, positions)
        flat = _Flat(op, partial, [args[n] for n in positions], has_aux)
        blocks = iter(_core._jacobian(flat, flat.inputs, op == "jacfwd"))

        def row() -> Any:
            by_argument = flat.input_structure.fill([next(blocks) for _ in flat.inputs])
            return by_argument if isinstance(argnums, Sequence) else by_argument[0]

        outputs = flat.output_structure
        result = outputs.fill([row() for _ in outputs.spread(None, op)])
        return (result, flat.aux) if has_aux else result

    return jacobian


def jacrev(fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """A function that returns the Jacobian of `fun`: the result's axes, then the argument's.

    It takes one backward pass for all rows together, and so suits few results.
    """
    return _jacobian("jacrev", fun, argnums, has_aux)


def jacfwd(fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """Like `jacrev`, but by columns, which suits few inputs."""
    return _jacobian("jacfwd", fun, argnums, has_aux)


def hessian(fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """A function that returns the second derivatives of `fun`."""
    return jacfwd(jacrev(fun, argnums, has_aux), argnums, has_aux)
