"""PyTorch's formulations of the generated cases."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from bench.generated.cases import Case, Contraction, Convolution, Stencil
from bench.generated.side import (
    CaseSide,
    Functions,
    Prepared,
    Values,
    broadcast_terms,
    reduced_axes,
    shifted_terms,
)
from bench.rows import cotangent

_DTYPES = {"f32": torch.float32, "f64": torch.float64, "bf16": torch.bfloat16}
_MODES = {"pad": "constant", "clamp": "replicate", "mod": "circular", "reflect": "reflect"}
_REDUCERS = {
    "+": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
    "logsumexp": torch.logsumexp,
    "argmax": lambda x, axes: x.argmax(axes[0]),
}


def _contractions(work: Contraction) -> Functions:
    def broadcast(*inputs: Any) -> Any:
        terms, axes = broadcast_terms(work, list(inputs), torch.permute), reduced_axes(work)
        return _REDUCERS[work.reducer](terms, axes) if axes else terms

    if (work.term, work.reducer) != ("product", "+"):
        return {"broadcast": broadcast}
    functions: Functions = {
        "einsum": partial(torch.einsum, f"{','.join(work.inputs)}->{work.output}")
    }
    # The terms are then no more than an operand or the result holds.
    if max(map(len, [*work.inputs, work.output])) == len(set("".join(work.inputs))):
        functions["broadcast"] = broadcast
    return functions


def _stencils(work: Stencil, counts: list[int]) -> Functions:
    dims, margins = len(work.window), work.margins()

    def image(x: Any) -> Any:
        return x[:, None] if work.has_batch else x[None, None]

    def plain(y: Any) -> Any:
        return y[:, 0] if work.has_batch else y[0, 0]

    def padded(x: Any) -> Any:
        widths = [m for m in reversed(margins) for _ in range(2)]
        return functional.pad(image(x), widths, _MODES[work.edge]) if any(widths) else image(x)

    def shifts(x: Any, w: Any) -> Any:
        terms = shifted_terms(work, plain(padded(x)), w, counts)
        return reduce(torch.add if work.reducer == "+" else torch.maximum, terms)

    def convolved(x: Any, w: Any) -> Any:
        x, padding = (image(x), margins) if work.edge == "pad" else (padded(x), 0)
        op = getattr(functional, f"conv{dims}d")
        return plain(op(x, w[None, None], None, work.stride, padding, work.dilation))

    return {"shifts": shifts} | ({"conv": convolved} if work.reducer == "+" else {})


def _convolutions(work: Convolution) -> Functions:
    op = getattr(functional, work.op)
    if work.mode == "zeros":
        return {"op": partial(op, **work.options())}
    widths, options = [work.padding] * 2 * work.dims, work.options() | {"padding": 0}
    return {"op": lambda x, w: op(functional.pad(x, widths, work.mode), w, **options)}


def _in_f32(function: Callable[..., Any], *inputs: Any) -> Any:
    result = function(*(x.float() for x in inputs))
    return result.bfloat16() if result.is_floating_point() else result


class EagerCases(CaseSide):
    def case_functions(self, case: Case) -> Functions:
        work = case.work
        if isinstance(work, Stencil):
            functions = _stencils(work, work.counts(case.operands[0].shape))
        else:
            functions = (
                _contractions(work) if isinstance(work, Contraction) else _convolutions(work)
            )
        if case.dtype != "bf16":
            return functions
        # Without instructions for bf16, that is often far faster.
        return functions | {f"{name}, in f32": partial(_in_f32, f) for name, f in functions.items()}

    def finish(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def prepare(self, case: Case, function: Callable[..., Any]) -> Prepared:
        flips = [operand.flipped for operand in case.operands]
        inputs = [
            torch.tensor(x, dtype=_DTYPES[case.dtype]).permute(operand.permutation)
            for x, operand in zip(case.stored(), case.operands, strict=True)
        ]

        def flipping(*given: Any) -> Any:
            # PyTorch has no negative strides.
            return function(
                *(x.flip(axes) if axes else x for x, axes in zip(given, flips, strict=True))
            )

        whole = self.finish(flipping if any(flips) else function)
        call: Callable[[], Any] = partial(
            whole, *(x.requires_grad_(case.has_gradients) for x in inputs)
        )
        result = call().detach()
        if case.has_gradients:
            seed = torch.empty_like(result).copy_(torch.from_numpy(cotangent(tuple(result.shape))))

            def call() -> Any:
                return torch.autograd.grad(whole(*inputs), inputs, seed)

        def values() -> Values:
            pairs = zip(call(), flips, strict=True) if case.has_gradients else []
            return [
                result.double().numpy(),
                *(np.flip(g.double().numpy(), axes) for g, axes in pairs),
            ]

        return Prepared(call, values)


class CompiledCases(EagerCases):
    def case_functions(self, case: Case) -> Functions:
        """It leaves products and convolutions to the kernels that the eager side times."""
        torch.compiler.reset()
        functions = super().case_functions(case)
        wanted = [name for name in functions if name in ("shifts", "broadcast")]
        return {name: functions[name] for name in wanted}

    def finish(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = torch.compile(function, dynamic=False)
        return compiled
