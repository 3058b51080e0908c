"""The main table: each row on every side, in alternation."""

import sys

import numpy as np

from bench import ceiling
from bench.environment import STATE
from bench.rows import ROWS, Array, disagreement
from bench.session import Session, milliseconds, print_table
from bench.worker import SIDES

PEERS = SIDES[1:]
# A formulation that is so many times slower than the best peer's gets no further rounds.
HOPELESS = 3

# The lowest median so far, by side and formulation.
Times = dict[tuple[str, str], float]


def run(session: Session) -> None:
    times = {row: _first_round(session, row) for row in session.select(ROWS)}
    for _ in range(session.rounds - 1):
        for row in times:
            further_round(session, row, times[row])
    for row in times:
        for side in set(PEERS) & set(session.sides):
            session.save(f"{row} {side}", _best(times[row], side))
    if not times:
        return
    rate = _ceiling(session, "fma")
    print_table(
        f"Times in ms. Threads: {session.threads}. FMA ceiling: {2e-9 * rate:.0f} GFLOP/s.",
        ["Row", *SIDES, "Fastest peer", "Ratio", "Floor", "Share of ceiling"],
        [
            _cells(session, row, label, times[row].get(("ricci", label)), rate)
            for row in times
            for label in ROWS[row].spellings()
        ],
    )


def _first_round(session: Session, row: str) -> Times:
    """Checks and times every formulation."""
    if len(session.sides) > 1:
        print(f"{row} ...", file=sys.stderr)
    times = {}
    expected = _expected(session, row)
    for side in session.sides:
        for name in session.ask(side, "formulations", row):
            if fault := disagreement(session.ask(side, "result", row, name), expected):
                sys.exit(f"{row}: the result of {side} ({name}) is {fault}, against NumPy's")
            times[side, name] = session.ask(side, "seconds", row, name, session.budget)
    return times


def further_round(
    session: Session, row: str, times: Times, method: str = "seconds", budget: float | None = None
) -> None:
    budget = budget or session.budget
    best_peer = min((t for (side, _), t in times.items() if side != "ricci"), default=0)
    for (side, name), seconds in times.items():
        if side == "ricci" or seconds <= HOPELESS * best_peer:
            times[side, name] = min(seconds, session.ask(side, method, row, name, budget))


def _expected(session: Session, row: str) -> Array:
    """NumPy's result, which is kept for runs that leave NumPy out."""
    path = STATE / f"{row}.npy"
    if "numpy" in session.sides or not path.exists():
        name = session.ask("numpy", "formulations", row)[0]
        np.save(path, session.ask("numpy", "result", row, name))
    expected: Array = np.load(path, mmap_mode="r")
    return expected


def _best(times: Times, side: str) -> list[object]:
    """The time and the formulation, as JSON holds them."""
    return list(min((t, name) for (s, name), t in times.items() if s == side))


def _ceiling(session: Session, row: str, working_set: int = 0) -> float:
    """The best rate seen so far: on a shared machine, one measurement may be far too low."""
    key = f"ceiling {row}"
    if session.sides != ["ricci"] or not session.saved(key):
        threads = session.threads
        rate = ceiling.bandwidth(threads, working_set) if working_set else ceiling.fma_rate(threads)
        session.save(key, max(rate, session.saved(key) or 0), best=max)
    return float(session.saved(key))


def _share(session: Session, row: str, seconds: float | None, fma_rate: float) -> str:
    """Ricci's share of whichever ceiling binds the row."""
    moved = ROWS[row].input_bytes() + np.load(STATE / f"{row}.npy", mmap_mode="r").nbytes
    bandwidth = _ceiling(session, row, moved)
    least, limit = max(
        (ROWS[row].work() / fma_rate, "FMA"), (moved / bandwidth, f"{bandwidth / 1e9:.0f} GB/s")
    )
    return (
        f"{least / seconds:.0%} of {limit}" if seconds else f"{milliseconds(least)} ms at {limit}"
    )


def _cells(session: Session, row: str, label: str, seconds: float | None, rate: float) -> list[str]:
    peers = {side: best for side in PEERS if (best := session.saved(f"{row} {side}"))}
    fastest = min(peers, key=lambda side: peers[side][0], default=None)
    ratio = peers[fastest][0] / seconds if fastest and seconds else None
    return [
        label,
        milliseconds(seconds),
        *(milliseconds(peers[side][0] if side in peers else None) for side in PEERS),
        f"{fastest}: {peers[fastest][1]}" if fastest else "-",
        session.judge_row(row, label, ratio, ROWS[row].floor),
        f"{ROWS[row].floor:g}",
        _share(session, row, seconds, rate),
    ]
