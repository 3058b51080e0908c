"""How any side prepares, checks and times a program."""

from abc import ABC, abstractmethod
from typing import Any

from bench import turns
from bench.programs.everyday import EVERYDAY
from bench.programs.factorisations import FACTORISATIONS
from bench.programs.formulas import FORMULAS
from bench.programs.fourier import FOURIER
from bench.programs.networks import NETWORKS
from bench.programs.numerics import NUMERICS
from bench.programs.program import Program
from bench.rows import Array
from bench.timing import Call, median_seconds, seconds_once

PROGRAMS = NETWORKS | NUMERICS
ALL = PROGRAMS | EVERYDAY | FORMULAS | FOURIER | FACTORISATIONS


class ProgramSide(ABC):
    def __init__(self, threads: int) -> None:
        self._calls: dict[tuple[str, str], Call] = {}
        turns.join()

    def names_for(self, program: Program) -> list[str]:
        """The ways in which this side can run it."""
        return ["plain"]

    @abstractmethod
    def prepare(self, program: Program, name: str, device: str) -> Call:
        """A call that waits, and gives the result, the gradients or the loss in a list."""

    @abstractmethod
    def to_numpy(self, tensor: Any) -> Array: ...

    def forget(self) -> None:  # noqa: B027 (most sides keep nothing)
        """Drops what it has compiled, as far as a first call must."""

    def formulations(self, row: str) -> list[str]:
        return self.names_for(ALL[row])

    def results(self, row: str, name: str, device: str) -> list[Array]:
        """Prepares the program for `seconds`. A training step gives its third loss."""
        call = self._calls[row, name] = self.prepare(ALL[row], name, device)
        for _ in range(2 if ALL[row].kind == "train" else 0):
            call()
        tensors: Any = call()
        return [self.to_numpy(tensor) for tensor in tensors]

    def seconds(self, row: str, name: str, budget: float) -> float:
        with turns.alone():
            return median_seconds(self._calls[row, name], budget)

    def first_call(self, row: str, name: str, device: str) -> float:
        self.forget()
        return seconds_once(self.prepare(ALL[row], name, device))

    def drop(self) -> None:
        self._calls.clear()
