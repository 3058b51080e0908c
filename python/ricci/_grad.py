"""Derivatives of Python functions, with JAX's signatures. The extension does the work."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ricci import _core
from ricci._core import Device, Tensor
from ricci._dtype import DType
from ricci._errors import Error
from ricci._tree import Structure, flatten

Function = Callable[..., Any]


class _Flat:
    """A function of trees as one of a list of tensors. It notes the structure of its result."""

    output_structure = Structure(None)

    def __init__(self, op: str, fun: Function, args: Sequence[Any], has_aux: bool = False) -> None:
        self._op, self._fun, self._has_aux = op, fun, has_aux
        self.inputs, self.input_structure = flatten(tuple(args))
        self.aux: Any = None

    def __call__(self, tensors: list[Tensor]) -> list[Any]:
        result = self._fun(*self.input_structure.fill(tensors))
        if self._has_aux:
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise Error(f"{self._op}: with has_aux, the function must return a pair")
            result, self.aux = result
        leaves, self.output_structure = flatten(result)
        return leaves


# What a derivative must be like. It keeps no tensor alive.
_Form = tuple[DType, Device, tuple[int, ...]]


def _forms_of(tensors: list[Tensor]) -> list[_Form]:
    return [(tensor.dtype, tensor.device, tensor.shape) for tensor in tensors]


def _as_tensor(leaf: Any, form: _Form) -> Any:
    """None is zeros. A number or a list takes the type and the device of the form."""
    if type(leaf) is Tensor:
        return leaf
    dtype, device, shape = form
    if leaf is None:
        return _core.zeros((), dtype, device).broadcast_to(shape)
    return _core.asarray(leaf, dtype, device) if isinstance(leaf, float | int | list) else leaf


def _as_tensors(leaves: list[Any], forms: list[_Form]) -> list[Any]:
    return list(map(_as_tensor, leaves, forms))


def _positions(op: str, numbers: int | Sequence[int], count: int) -> list[int]:
    listed = list(numbers) if isinstance(numbers, Sequence) else [numbers]
    if any(not -count <= number < count for number in listed):
        raise Error(f"{op}: argnums is {numbers}, but the call has {count} positional arguments")
    positions = [number % count for number in listed]
    if len(set(positions)) < len(positions):
        raise Error(f"{op}: argnums names an argument twice: {numbers}")
    return positions


def _over(fun: Function, args: Sequence[Any], positions: list[int]) -> Function:
    """`fun` of the arguments at `positions` alone, with the others as they are in `args`."""

    def partial(*chosen: Any) -> Any:
        replaced = dict(zip(positions, chosen, strict=True))
        return fun(*(replaced.get(n, arg) for n, arg in enumerate(args)))

    return partial


def value_and_grad(
    fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the new function returns `(value, gradient)`.

    With `has_aux` it returns `((value, aux), gradient)`.
    """

    @functools.wraps(fun)
    def with_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        positions = _positions("grad", argnums, len(args))
        partial = _over(functools.partial(fun, **kwargs), args, positions)
        flat = _Flat("grad", partial, [args[n] for n in positions], has_aux)

        def scalar(tensors: list[Tensor]) -> list[Any]:
            leaves = flat(tensors)
            if len(leaves) != 1 or isinstance(flat.output_structure.skeleton, tuple | list | dict):
                raise Error(
                    f"grad: the result must be a float scalar, not {flat.output_structure.skeleton}"
                    "\n  to return more beside it, pass has_aux=True"
                )
            return leaves

        value, leaves = _core._value_and_grad(scalar, flat.inputs)
        gradients = flat.input_structure.fill(leaves)
        return (
            (value, flat.aux) if has_aux else value,
            gradients if isinstance(argnums, Sequence) else gradients[0],
        )

    return with_gradient


def grad(fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """A function that returns the gradient of `fun`, whose result must be a float scalar.

    The gradient is for the argument at `argnums`, or a tuple for several, and has its structure.
    With `has_aux`, `fun` returns `(scalar, aux)` and the new function `(gradient, aux)`.
    """
    both = value_and_grad(fun, argnums, has_aux)

    @functools.wraps(fun)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def vjp(fun: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Returns `(result, pullback)`, and with `has_aux` also `aux`.

    The pullback takes a cotangent shaped as the result, and returns a gradient for each primal.
    """
    flat = _Flat("vjp", fun, primals, has_aux)
    outputs, pull = _core._vjp(flat, flat.inputs)
    inward, outward = flat.input_structure, flat.output_structure
    forms = _forms_of(outputs)

    def pullback(cotangent: Any) -> Any:
        leaves = outward.leaves_of(cotangent, "vjp: the cotangent")
        return inward.fill(pull(_as_tensors(leaves, forms)))

    result = outward.fill(outputs)
    return (result, pullback, flat.aux) if has_aux else (result, pullback)


def jvp(
    fun: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Returns the result and its derivative along `tangents`, and with `has_aux` also `aux`."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise Error("jvp: primals and tangents must be tuples or lists, with one entry an argument")
    flat = _Flat("jvp", fun, primals, has_aux)
    inputs = [_core.asarray(leaf) for leaf in flat.inputs]
    given = flat.input_structure.leaves_of(tangents, "jvp: the tangents")
    directions = _as_tensors(given, _forms_of(inputs))
    values = _core._jvp(flat, inputs, directions)
    results = tuple(map(flat.output_structure.fill, values))
    return (*results, flat.aux) if has_aux else results


def check_gradients(
    fun: Function,
    args: Sequence[Any],
    order: int = 1,
    step: float | None = None,
    tolerance: float | None = None,
) -> None:
    """Compares the gradients of `fun(*args)` up to `order` with central differences.

    Raises `ricci.Error` where they differ. It counts inputs by their place among the leaves.
    """
    if not isinstance(args, tuple | list):
        raise Error("check_gradients: args must be a tuple or a list, with one entry an argument")
    flat = _Flat("check_gradients", fun, args)
    _core._check_gradients(flat, flat.inputs, order, step, tolerance)
