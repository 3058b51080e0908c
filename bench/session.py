"""The state of one run: its options, the sides' processes, and what earlier runs left."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.environment import STATE
from bench.worker import Worker


@dataclass
class Session:
    patterns: list[str]
    sides: list[str]
    threads: int
    rounds: int
    # Seconds over which one median is taken.
    budget: float
    # Of the generated cases.
    seed: int
    cases: Sequence[int]
    device: str = "cpu"
    torch_device: str = "cpu"
    # The one whose modules the sides' processes serve.
    package: str = "bench.sides"
    # The figures that are below their floors.
    misses: list[str] = field(default_factory=list)
    # By row, against its fastest peer. A row's other spellings and layouts do not count.
    ratios: dict[str, float] = field(default_factory=dict)
    _measured: dict[str, Any] = field(default_factory=dict)
    _workers: dict[str, Worker] = field(default_factory=dict)

    def select(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if any(matches(each, name) for each in self.patterns)]

    def ask(self, side: str, method: str, *arguments: object) -> Any:
        if side not in self._workers:
            self._workers[side] = Worker(side, self.threads, self.package)
        return self._workers[side].ask(method, *arguments)

    def end(self, side: str) -> None:
        """Ends the side's process, so that the next question goes to a fresh one."""
        if worker := self._workers.pop(side, None):
            worker.close()

    def save(self, key: str, value: Any, best: Callable[[Any, Any], Any] = min) -> None:
        """Notes a figure. Later runs that do not measure it get the best one ever noted."""
        self._measured[key] = value
        saved = self._saved()
        saved[key] = best(value, saved.get(key, value))
        # Other runs may read it meanwhile.
        draft = STATE / f"saved-{os.getpid()}.draft"
        draft.write_text(json.dumps(saved, indent=1))
        draft.replace(STATE / f"saved-{self.threads}.json")

    def saved(self, key: str) -> Any:
        return (self._saved() | self._measured).get(key)

    def _saved(self) -> dict[str, Any]:
        path = STATE / f"saved-{self.threads}.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def judge_row(self, row: str, what: str, ratio: float | None, floor: float) -> str:
        """Like `judge`, and the first ratio of each row counts in the mean."""
        if ratio is not None:
            self.ratios.setdefault(row, ratio)
        return self.judge(what, ratio, floor)

    def judge(self, what: str, ratio: float | None, floor: float) -> str:
        """The table cell for a ratio, marked if it is below its floor."""
        if ratio is None:
            return "-"
        if ratio >= floor:
            return f"{ratio:.2f}"
        self.misses.append(what)
        return f"{ratio:.2f} !"


def matches(pattern: str, name: str) -> bool:
    """A pattern is a part of the name, in which ^ is its start and $ its end."""
    return pattern in f"^{name}$"


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:#.3g}"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown that also lines up in a terminal."""
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for cells in [header, ["-" * width for width in widths], *rows]:
        padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)
