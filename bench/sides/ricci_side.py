"""Ricci: the plain formula of each row, with the allocation of its result included."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import ricci as rc
from bench.generated.with_ricci import RicciCases
from bench.network_rows import (
    FIRST,
    GIBBS_SWEEPS,
    LENET_LABELS,
    LENET_RATE,
    NETWORK_ROWS,
    NetworkRow,
)
from bench.rows import MEMORY_ROWS, ROWS, Array, cotangent, disagreement, random_inputs
from bench.sides.network import (
    Layer,
    NetworkSide,
    Sampler,
    Trainer,
    first_losses,
    layers_by_name,
    lenet,
)
from bench.sides.numpy_side import NumPy
from bench.timing import Call, median_seconds, seconds_once, statement_seconds

Tensors = dict[str, rc.Tensor]


def _owned(x: Array) -> rc.Tensor:
    return rc.asarray(x).copy()


def _as_view(x: Array, layout: str) -> rc.Tensor:
    """A view that holds the values of `x`."""
    if layout == "flipped":
        return _owned(np.flip(x))[(slice(None, None, -1),) * x.ndim]
    if layout == "permuted":
        return _owned(x.T).permute(list(reversed(range(x.ndim))))
    if layout == "stepped":
        return _owned(np.repeat(x, 2, axis=-1))[..., ::2]
    return _owned(np.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 2)]))[..., 1:-2]


@cache
def _dense(row: str, odd: bool = False) -> Tensors:
    return {name: _owned(x) for name, x in ROWS[row].inputs(odd).items()}


def _bind(row: str, tensors: Tensors, label: str | None = None) -> Callable[[], rc.Tensor]:
    formula = rc.Formula(ROWS[row].spellings()[label or row])
    arguments: dict[str, rc.Tensor | float] = {**tensors, **ROWS[row].numbers}
    return lambda: formula(**arguments)


def _require_same(what: str, result: rc.Tensor, expected: Array) -> None:
    if fault := disagreement(result.numpy(), expected):
        raise SystemExit(f"{what}: the result is {fault}")


def _alternate(calls: list[Call], rounds: int, budget: float) -> list[float]:
    """The lowest median of each call."""
    medians = [[median_seconds(call, budget) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*medians, strict=True)]


def _train_lenet(inputs: list[Array]) -> Callable[[], float]:
    model, x, labels = lenet(rc.nn), _owned(inputs[0]), rc.asarray(LENET_LABELS)
    model.load_state_dict(dict(zip(model.state_dict(), inputs[1:], strict=True)))
    optimizer = rc.optim.SGD(model.parameters(), LENET_RATE)
    return lambda: optimizer.minimize(
        lambda: rc.nn.functional.cross_entropy(model(x), labels)
    ).item()


def _gibbs(inputs: list[Array]) -> Callable[[], rc.Tensor]:
    v, w, a, b = map(_owned, inputs)
    machine, key = rc.rbm.RBM(rc.rbm.Binary(a), rc.rbm.Binary(b), w), rc.random.key(0)
    return lambda: machine.sample_v_from_v(key, v, GIBBS_SWEEPS)


class Ricci(NetworkSide, RicciCases):
    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads = threads
        self._calls: dict[str, Callable[[], rc.Tensor]] = {}
        self._gradient_calls: dict[str, Call] = {}
        rc.set_num_threads(threads)
        # Starts the compiler, as the JAX side does before its first calls are timed.
        rc.Formula("y[i] := x[i] * x[i]")(x=np.ones(4096, np.float32))

    def formulations(self, row: str) -> list[str]:
        return list(ROWS[row].spellings())

    def result(self, row: str, name: str) -> Array:
        self._calls[name] = _bind(row, _dense(row), name)
        return self._calls[name]().numpy()

    def seconds(self, row: str, name: str, budget: float) -> float:
        return median_seconds(self._calls[name], budget)

    def gradients(self, row: str) -> list[Array]:
        tensors = _dense(row)
        formula, numbers = rc.Formula(ROWS[row].formula), ROWS[row].numbers
        seed = _owned(cotangent(formula(**tensors, **numbers).shape))

        def both() -> Tensors:
            gradients: Tensors = rc.vjp(lambda x: formula(**x, **numbers), tensors)[1](seed)[0]
            return gradients

        self._gradient_calls[row] = both
        return [gradient.numpy() for gradient in both().values()]

    def gradient_seconds(self, row: str, name: str, budget: float) -> float:
        return median_seconds(self._gradient_calls[name], budget)

    def gradients_against_forward(
        self, row: str, label: str, rounds: int, budget: float
    ) -> tuple[float, dict[str, float]]:
        tensors = _dense(row)
        forward = _bind(row, tensors, label)
        seed = _owned(cotangent(forward().shape))

        def backward(name: str) -> Call:
            pullback = rc.vjp(lambda x: _bind(row, tensors | {name: x}, label)(), tensors[name])[1]
            return lambda: pullback(seed)

        first, *others = _alternate([forward, *map(backward, tensors)], rounds, budget)
        return first, dict(zip(tensors, others, strict=True))

    def explain(self, row: str, variant: str) -> str:
        if row in MEMORY_ROWS and (variant == "long" or row not in ROWS):
            memory = MEMORY_ROWS[row]
            length = memory.length * (10 if variant == "long" else 1)
            return rc.Formula(memory.formula).explain(**random_inputs(memory.shapes(length)))
        if variant in ("dense", "odd", "long"):
            tensors = _dense(row, variant == "odd")
        else:
            tensors = {name: _as_view(x, variant) for name, x in ROWS[row].inputs().items()}
        formulas = map(rc.Formula, ROWS[row].spellings().values())
        return "\n".join(f.explain(**tensors, **ROWS[row].numbers) for f in formulas)

    def first_call(self, row: str) -> float:
        tensors = _dense(row)
        return seconds_once(lambda: _bind(row, tensors)())

    def small_calls(self) -> dict[str, float]:
        f = rc.Formula("y[i] := a[i] + b[i]")
        a, b = random_inputs({"a": (16,), "b": (16,)}).values()
        return {
            "formula on tensors": statement_seconds("f(a=a, b=b)", f=f, a=_owned(a), b=_owned(b)),
            "formula on NumPy arrays": statement_seconds("f(a=a, b=b)", f=f, a=a, b=b),
            "operator on tensors": statement_seconds("a + b", a=_owned(a), b=_owned(b)),
        }

    def view_against_copy(self, row: str, layout: str, rounds: int, budget: float) -> list[float]:
        inputs = {name: x.numpy() for name, x in _dense(row).items()}
        views = {name: _as_view(x, layout) for name, x in inputs.items()}
        direct = _bind(row, views)
        _require_same(f"{row}, {layout}", direct(), _bind(row, _dense(row))().numpy())
        formula, numbers = rc.Formula(ROWS[row].formula), ROWS[row].numbers

        def copied() -> rc.Tensor:
            return formula(**{name: view.copy() for name, view in views.items()}, **numbers)

        return _alternate([direct, copied], rounds, budget)

    def odd_against_even(self, row: str, rounds: int, budget: float) -> list[float]:
        odd = _bind(row, _dense(row, odd=True))
        in_numpy = next(iter(NumPy.table[row].values())).function
        expected = in_numpy(*(x.numpy() for x in _dense(row, odd=True).values()))
        _require_same(f"{row}, odd sizes", odd(), expected)
        return _alternate([odd, _bind(row, _dense(row))], rounds, budget)

    def threads_against_one(self, row: str, rounds: int, budget: float) -> list[float]:
        call = _bind(row, _dense(row))
        medians: dict[int, list[float]] = {1: [], self._threads: []}
        for _ in range(rounds):
            for threads, times in medians.items():
                rc.set_num_threads(threads)
                times.append(median_seconds(call, budget))
        return [min(medians[self._threads]), min(medians[1])]

    def extra_bytes(self, row: str, length: int) -> int:
        """The most memory that a call holds beyond its inputs and its result."""
        inputs = random_inputs(MEMORY_ROWS[row].shapes(length))
        rc.reset_stats()
        before = rc.stats()["peak_bytes"]
        result = rc.Formula(MEMORY_ROWS[row].formula)(**inputs)
        return rc.stats()["peak_bytes"] - before - result.numpy().nbytes

    def bind(self, function: Callable[..., Any], inputs: list[Array]) -> Call:
        tensors = [_owned(x) for x in inputs]
        return lambda: function(*tensors)

    def bind_gradients(
        self, function: Callable[..., Any], inputs: list[Array], seed: Array | None = None
    ) -> Call:
        tensors = [_owned(x) for x in inputs]
        given = _owned(cotangent(function(*tensors).shape) if seed is None else seed)
        return lambda: rc.vjp(function, *tensors)[1](given)

    def layers(self, row: NetworkRow) -> dict[str, Layer]:
        if row.op == "lstm":
            return {"lstm": Layer(lambda x, h, c, *w: rc.nn.functional.lstm(x, (h, c), w)[0])}
        return layers_by_name(row, rc.nn.functional)

    def trainers(self) -> dict[str, Trainer]:
        return {"modules": _train_lenet}

    def samplers(self) -> dict[str, Sampler]:
        return {"machine": _gibbs}

    def network_results(self, name: str) -> list[Array]:
        """In row-major order: the result, and then the gradients if the row has them."""
        row = NETWORK_ROWS[name]
        if row.op == "lenet":
            return [first_losses(_train_lenet(row.inputs()))]
        if row.op == "rbm":
            return [_gibbs(row.inputs())().numpy()]
        [layer] = self.layers(replace(row, layouts=(FIRST,))).values()
        results: Any = [self.bind(layer.function, row.inputs())()]
        if row.has_gradients:
            results += self.bind_gradients(layer.function, row.inputs())()
        return [result.numpy() for result in results]
