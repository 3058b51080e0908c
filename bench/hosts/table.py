"""The backend beside eager PyTorch and its default compiler, and formulas inside the hosts."""

import statistics
import sys
from dataclasses import replace
from tempfile import TemporaryDirectory

from bench.hosts.models import ROWS
from bench.rows import disagreement
from bench.session import Session, milliseconds, print_table

_SIDES = ("ricci", "eager", "compile")
# A gradient passes through thousands of rectifiers, of which rounding flips a few.
_TOLERANCE = 1e-2


def _own_processes(session: Session) -> Session:
    return replace(session, package="bench.hosts", _workers={})


def _measure(session: Session, row: str) -> None:
    sides = [side for side in _SIDES if side in session.sides]
    expected = None
    for side in sides:
        print(f"{row}, {side} ...", file=sys.stderr)
        with TemporaryDirectory() as cache:
            session.save(f"{row} {side} first", session.ask(side, "first_call", row, cache))
        result = session.ask(side, "result")
        expected = result if expected is None else expected
        if fault := disagreement(result, expected, 0.999, _TOLERANCE):
            sys.exit(f"{row}: the result of {side} is {fault}")
    rounds = [
        [session.ask(s, "seconds", session.budget) for s in sides] for _ in range(session.rounds)
    ]
    for side, times in zip(sides, zip(*rounds, strict=True), strict=True):
        session.save(f"{row} {side}", min(times))
        session.end(side)


def backend(session: Session) -> None:
    own, lines, ratios = _own_processes(session), [], []
    for row in session.select(ROWS):
        _measure(own, row)
        ours, *peers = (own.saved(f"{row} {side}") for side in _SIDES)
        first, _, peers_first = (own.saved(f"{row} {side} first") for side in _SIDES)
        ratio = min(filter(None, peers)) / ours if ours and any(peers) else None
        ratios += [ratio] if ratio else []
        sooner = session.judge(
            f"{row} first call", first and peers_first and peers_first / first, 3
        )
        times = [*map(milliseconds, (ours, *peers)), session.judge(row, ratio, 0.95)]
        lines.append([row, *times, milliseconds(first), milliseconds(peers_first), sooner])
    mean = f" Geometric mean: {statistics.geometric_mean(ratios):.2f}." if ratios else ""
    header = ["Row", *_SIDES, "Ratio", "ricci, first call", "compile, first call", "Ratio"]
    print_table(f"Models through torch.compile, in ms.{mean}", header, lines)


def formulas(session: Session) -> None:
    own, hosts = _own_processes(session), ("ricci", "torch", "jax")
    small = [own.ask("ricci", "small_calls") for _ in range(session.rounds)]
    rounds = [
        [own.ask("ricci", "stencil", h, session.budget) for h in hosts]
        for _ in range(session.rounds)
    ]
    own.end("ricci")
    alone, *inside = map(min, zip(*rounds, strict=True))
    ours, theirs = map(min, zip(*small, strict=True))
    lines = [
        ["16 elements in torch", milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}"]
    ]
    for host, seconds in zip(hosts[1:], inside, strict=True):
        row = f"stencil in {host}"
        lines.append(
            [
                row,
                milliseconds(seconds),
                milliseconds(alone),
                session.judge(row, alone / seconds, 0.8),
            ]
        )
    title = (
        "A formula with its gradients inside a host, in ms, against PyTorch's op or Ricci alone."
    )
    print_table(title, ["Row", "Inside", "Against", "Ratio"], lines)
