"""Ricci gets the plain formula or op, on views."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ricci as rc
from bench.generated.cases import Case, Convolution, Operand
from bench.generated.side import CaseSide, Functions, Prepared, Values
from bench.rows import cotangent


def _view(stored: Any, operand: Operand, dtype: str) -> rc.Tensor:
    view = rc.asarray(stored, dtype).copy().permute(operand.permutation)
    return view.flip(operand.flipped) if operand.flipped else view


def bind(case: Case, function: Callable[..., Any]) -> tuple[Callable[[], Any], list[rc.Tensor]]:
    """The call that is timed, and its inputs, which end with the cotangent if it has one."""
    inputs = [_view(x, o, case.dtype) for x, o in zip(case.stored(), case.operands, strict=True)]
    if not case.has_gradients:
        return partial(function, *inputs), inputs
    result = function(*inputs)
    order = sorted(range(result.ndim), key=lambda axis: -result.strides[axis])
    like = Operand(result.shape, tuple(order))
    seed = _view(cotangent(result.shape).transpose(order), like, case.dtype)
    return lambda: rc.vjp(function, *inputs)[1](seed), [*inputs, seed]


class RicciCases(CaseSide):
    def case_functions(self, case: Case) -> Functions:
        if isinstance(work := case.work, Convolution):
            op = getattr(rc.nn.functional, work.op)
            return {"op": partial(op, **work.options(), padding_mode=work.mode)}
        formula = rc.Formula(case.text())
        by_count: list[Callable[..., Any]] = [
            lambda a: formula(A=a),
            lambda a, b: formula(A=a, B=b),
            lambda a, b, c: formula(A=a, B=b, C=c),
        ]
        return {"formula": by_count[len(case.operands) - 1]}

    def prepare(self, case: Case, function: Callable[..., Any]) -> Prepared:
        call, inputs = bind(case, function)

        def values() -> Values:
            results = [
                function(*inputs[: len(case.operands)]),
                *(call() if case.has_gradients else []),
            ]
            return [x.astype("f64").numpy() for x in results]

        return Prepared(call, values)

    def explain_case(self, case: Case) -> str:
        [function] = self.case_functions(case).values()
        call, inputs = bind(case, function)
        for x in inputs:
            x.__dlpack__()  # As outside jit, no packs are then kept.
        return str(rc.jit(call).explain())
