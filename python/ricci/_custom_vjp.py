"""Gradients that the user supplies."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error
from ricci._grad import Function, _as_tensors, _forms_of, _over, _positions
from ricci._tree import flatten


class custom_vjp:
    """A decorator that gives a function a gradient of your own, through `defvjp(fwd, bwd)`.

    `fwd(*args)` returns `(result, residuals)`. `bwd(residuals, cotangent)` returns a tuple with a
    gradient, or `None`, for each argument. Those at `nondiff_argnums` may be any objects: they get
    no gradient, and come first in the call of `bwd`.
    """

    def __init__(self, fun: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun)
        self._fun = fun
        self._nondiff_argnums = nondiff_argnums
        self._rules: tuple[Function, Function] | None = None

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        self._rules = (fwd, bwd)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._rules is None:
            raise Error("custom_vjp: the function has no rules yet\n  call its defvjp(fwd, bwd)")
        bound = inspect.signature(self._fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs:
            raise Error(f"custom_vjp: {', '.join(bound.kwargs)} cannot be passed by position")
        leaves = flatten(bound.args)[0]
        if not any(isinstance(leaf, Tensor) and _core.is_traced(leaf) for leaf in leaves):
            return self._fun(*bound.args)
        return self._call_traced(bound.args, *self._rules)

    def _call_traced(self, args: tuple[Any, ...], fwd: Function, bwd: Function) -> Any:
        fixed = sorted(_positions("custom_vjp", self._nondiff_argnums, len(args)))
        positions = [n for n in range(len(args)) if n not in fixed]
        constants = [args[n] for n in fixed]
        inputs = _Tensors(tuple(args[n] for n in positions))
        forms = _forms_of(inputs.tensors)
        tensors = inputs.take()
        # The tape keeps `backward`, which must not keep the arguments.
        outputs, residuals = _Tensors(None), _Tensors(None)

        def plain(given: list[Tensor]) -> list[Tensor]:
            return outputs.reset(_over(self._fun, args, positions)(*inputs.fill(given)))

        def forward(given: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            pair = _over(fwd, args, positions)(*inputs.fill(given))
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise Error("custom_vjp: fwd must return a pair (result, residuals)")
            return outputs.reset(pair[0]), residuals.reset(pair[1])

        def backward(kept: list[Tensor], cotangents: list[Tensor]) -> list[Any]:
            gradients = bwd(*constants, residuals.fill(kept), outputs.fill(cotangents))
            return _as_tensors(inputs.pick(gradients, "custom_vjp: the result of bwd"), forms)

        return outputs.fill(_core._call_custom(plain, forward, backward, tensors))


class _Tensors:
    """A tree whose arrays can be taken out and replaced, while its other leaves stay."""

    def __init__(self, tree: Any) -> None:
        leaves, self._structure = flatten(tree)
        self._is_array = [hasattr(leaf, "__dlpack__") for leaf in leaves]
        pairs = list(zip(leaves, self._is_array, strict=True))
        self.tensors = [_core.asarray(leaf) for leaf, is_array in pairs if is_array]
        self._others = [leaf for leaf, is_array in pairs if not is_array]

    def take(self) -> list[Tensor]:
        tensors, self.tensors = self.tensors, []
        return tensors

    def reset(self, tree: Any) -> list[Tensor]:
        vars(self).update(vars(_Tensors(tree)))
        return self.take()

    def fill(self, tensors: list[Tensor]) -> Any:
        arrays, others = iter(tensors), iter(self._others)
        return self._structure.fill(next(arrays if flag else others) for flag in self._is_array)

    def pick(self, tree: Any, what: str) -> list[Any]:
        """The leaves of another tree that stand where this one has arrays."""
        leaves = self._structure.leaves_of(tree, what)
        return [leaf for leaf, flag in zip(leaves, self._is_array, strict=True) if flag]
