"""Programs and everyday ops beside the peers, in alternation."""

import os
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

from bench.formula_table import PEERS, Times, further_round
from bench.programs.everyday import EVERYDAY
from bench.programs.factorisations import FACTORISATIONS
from bench.programs.formulas import FORMULAS
from bench.programs.fourier import FOURIER
from bench.programs.program import Program
from bench.programs.side import ALL, PROGRAMS
from bench.rows import disagreement
from bench.session import Session, milliseconds, print_table
from bench.worker import SIDES

# How much quicker than JAX's a first call is to be.
_FIRST_CALL_FLOOR = 3
_GPU_FLOOR = 1


@contextmanager
def _own_processes(session: Session) -> Iterator[Session]:
    sides = [s for s in session.sides if session.device == "cpu" or s not in ("jax", "numpy")]
    own = replace(session, sides=sides, package="bench.programs", _workers={})
    try:
        yield own
    finally:
        for side in sides:
            own.end(side)


def _device_of(session: Session, side: str) -> str:
    return session.device if side == "ricci" else session.torch_device


def _measure(session: Session, row: str) -> Times:
    """Each formulation is checked against the first."""
    times: Times = {}
    expected = None
    for side in session.sides:
        if side not in ("ricci", *(ALL[row].peers or PEERS)):
            continue
        for name in session.ask(side, "formulations", row):
            print(f"{row}, {side}: {name} ...", file=sys.stderr)
            results = session.ask(side, "results", row, name, _device_of(session, side))
            expected = expected or results
            for pair in zip(results, expected, strict=True):
                if fault := disagreement(*pair, 0.999, ALL[row].tolerance):
                    sys.exit(f"{row}: a result of {side} ({name}) is {fault}")
            times[side, name] = session.ask(side, "seconds", row, name, session.budget)
    for _ in range(session.rounds - 1):
        further_round(session, row, times)
    for side in session.sides:
        session.ask(side, "drop")
    return times


def _run(session: Session, title: str, programs: dict[str, Program]) -> None:
    lines, ratios = [], []
    with _own_processes(session) as own:
        for row in session.select(programs):
            times = _measure(own, row)
            best = {
                side: min((t for (s, _), t in times.items() if s == side), default=None)
                for side in SIDES
            }
            for side in PEERS:
                key = f"{row} {side} on {session.device}"
                if seconds := best[side]:
                    session.save(key, seconds)
                best[side] = session.saved(key)
            peer = min(filter(None, map(best.get, PEERS)), default=None)
            ratio = peer / best["ricci"] if peer and best["ricci"] else None
            ratios += [ratio] if ratio else []
            floor = programs[row].floor if session.device == "cpu" else _GPU_FLOOR
            cells = [milliseconds(best[side]) for side in SIDES]
            lines.append([row, *cells, session.judge(row, ratio, floor), f"{floor:g}"])
    mean = f" Geometric mean: {statistics.geometric_mean(ratios):.2f}." if ratios else ""
    print_table(
        f"{title} on {session.device}, in ms.{mean}", ["Row", *SIDES, "Ratio", "Floor"], lines
    )


def programs(session: Session) -> None:
    _run(session, "Whole programs", PROGRAMS)


def everyday(session: Session) -> None:
    _run(session, "Everyday ops", EVERYDAY)


def notation(session: Session) -> None:
    _run(session, "Recurrences and ragged ranges", FORMULAS)


def fourier(session: Session) -> None:
    _run(session, "Fourier transforms", FOURIER)


def linalg(session: Session) -> None:
    _run(session, "Factorisations", FACTORISATIONS)


def _first_call_from_disk(session: Session, row: str) -> float:
    """In a second process, which finds the kernels that a first one has left."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, RICCI_CACHE_DIR=folder):
        for _ in range(2):
            session.end("ricci")
            seconds: float = session.ask("ricci", "first_call", row, "plain", session.device)
    return seconds


def first_calls(session: Session) -> None:
    lines = []
    with _own_processes(session) as own:
        for row in session.select(PROGRAMS):
            times: dict[str, list[float]] = {"ricci": [], "jax": []}
            for side in [side for side in times if side in own.sides] * session.rounds:
                own.end("ricci")  # Programs share kernels, so each needs a fresh process.
                times[side].append(own.ask(side, "first_call", row, "plain", session.device))
            if times["jax"]:
                session.save(f"{row} first call", min(times["jax"]))
            ours, theirs = min(times["ricci"], default=None), session.saved(f"{row} first call")
            ratio = theirs / ours if ours and theirs else None
            judged = session.judge(f"{row} first call", ratio, _FIRST_CALL_FLOOR)
            cached = milliseconds(_first_call_from_disk(own, row))
            lines.append([row, milliseconds(ours), milliseconds(theirs), judged, cached])
    title = f"First call of a program in ms, against JAX's. The floor is {_FIRST_CALL_FLOOR}."
    print_table(title, ["Row", "ricci", "jax", "Ratio", "ricci, from the cache on disk"], lines)


def growth(session: Session) -> None:
    lines = []
    with _own_processes(session) as own:
        for what, figure, most in own.ask("ricci", "growth"):
            session.misses += [what] if figure > most else []
            lines.append([what, f"{figure:.1f}{' !' * (figure > most)}", f"{most:g}"])
    print_table("How the cost of programs grows", ["Row", "ricci", "At most"], lines)
