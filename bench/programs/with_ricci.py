"""Ricci, with one `jit` around each program."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import ricci as rc
from bench.programs import growth
from bench.programs.program import RATE, Inputs, Program
from bench.programs.side import ProgramSide
from bench.rows import Array, cotangent
from bench.timing import Call
from ricci.nn import functional

LIBRARY = SimpleNamespace(
    **vars(functional)
    | {
        name: getattr(rc, name)
        for name in [
            "concatenate",
            "erf",
            "exp",
            "fft",
            "linalg",
            "log",
            "logsumexp",
            "scan",
            "sqrt",
        ]
    },
    permute=rc.Tensor.permute,
    dense=rc.Tensor.contiguous,
    pad_with_zeros=lambda x: rc.pad(x, 1),
    sorted=lambda x: rc.sort(x)[0],
    top=lambda x, k: rc.topk(x, k)[0],
    double=partial(functional.interpolate, scale_factor=2, mode="bilinear"),
    add_rows=lambda x, rows, terms: rc.scatter_add(
        x, 0, rows[:, None].broadcast_to(terms.shape), terms
    ),
)


def _training(program: Program, inputs: Inputs) -> Call:
    weights = {name: rc.nn.Parameter(inputs.pop(name)) for name in program.varied()}
    optimizer = rc.optim.AdamW(weights.values(), RATE)

    def loss(given: Inputs) -> Any:
        return program.function(LIBRARY, given | {name: w.value for name, w in weights.items()})

    return partial(rc.jit(lambda given: [optimizer.minimize(loss, given)]), inputs)


def _gradients(program: Program, inputs: Inputs, device: str) -> Call:
    varied = {name: inputs.pop(name) for name in program.varied()}
    seed = rc.asarray(cotangent(program.result_shape)).copy().to(device)

    def both(given: Inputs, others: Inputs) -> list[rc.Tensor]:
        result, pullback = rc.vjp(lambda own: program.function(LIBRARY, own | others), given)
        return [result, *pullback(seed)[0].values()]

    return partial(rc.jit(both), varied, inputs)


class Ricci(ProgramSide):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        rc.set_num_threads(threads)
        # Starts the compiler, as the JAX side does before its first calls are timed.
        rc.Formula("y[i] := x[i] * x[i]")(x=np.ones(4096, np.float32))

    def prepare(self, program: Program, name: str, device: str) -> Call:
        inputs = {key: rc.asarray(x).copy().to(device) for key, x in program.inputs().items()}
        if program.formula:
            formula = rc.Formula(program.formula)
            program = replace(program, function=lambda _, given: formula(**given))
        if program.kind == "train":
            call = _training(program, inputs)
        elif program.kind == "f+b":
            call = _gradients(program, inputs, device)
        else:
            call = partial(rc.jit(lambda given: [program.function(LIBRARY, given)]), inputs)
        wait = rc.Device(device).synchronize
        return call if device == "cpu" else lambda: (call(), wait())[0]

    def growth(self) -> list[tuple[str, float, float]]:
        return growth.measure()

    def to_numpy(self, tensor: Any) -> Array:
        array: Array = tensor.to("cpu").numpy()
        return array
