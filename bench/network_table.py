"""Neural-network ops beside the peers, in alternation."""

import sys

from bench.formula_table import Times, further_round
from bench.gradient_table import PEERS
from bench.network_rows import NETWORK_ROWS
from bench.session import Session, milliseconds, print_table


def run(session: Session) -> None:
    times = {row: _first_round(session, row) for row in session.select(NETWORK_ROWS)}
    for _ in range(session.rounds - 1):
        for row in times:
            further_round(session, row, times[row], "network_seconds")
    print_table(
        "Neural-network ops, in ms. With f+b, the gradients of all inputs are included.",
        ["Row", "ricci", *PEERS, "Fastest peer", "Ratio", "Floor"],
        [line for row in times for line in _lines(session, row, times[row])],
    )


def _first_round(session: Session, row: str) -> Times:
    """Checks every formulation against Ricci's first, and times it."""
    times = {}
    expected = session.ask("ricci", "network_results", row)
    for side in ["ricci", *(side for side in PEERS if side in session.sides)]:
        for name in session.ask(side, "network_formulations", row):
            print(f"{row}, {side}: {name} ...", file=sys.stderr)
            if fault := session.ask(side, "check_network", row, name, expected):
                sys.exit(f"{row}: a result of {side} ({name}) is {fault}, against Ricci's")
            times[side, name] = session.ask(side, "network_seconds", row, name, session.budget)
    return times


def _lines(session: Session, row: str, times: Times) -> list[list[str]]:
    """One for each of Ricci's layouts."""
    for side in PEERS:
        if own := [[t, name] for (s, name), t in times.items() if s == side]:
            session.save(f"{row} {side}", min(own))
    peers = {side: best for side in PEERS if (best := session.saved(f"{row} {side}"))}
    fastest = min(peers, key=lambda side: peers[side][0], default=None)
    ours = {name: seconds for (side, name), seconds in times.items() if side == "ricci"}
    floor = NETWORK_ROWS[row].floor
    lines: list[list[str]] = []
    for name, seconds in ours.items():
        label = f"{row}, {name}" if lines else row
        lines.append(
            [
                label,
                milliseconds(seconds),
                *(milliseconds(peers[side][0] if side in peers else None) for side in PEERS),
                f"{fastest}: {peers[fastest][1]}" if fastest else "-",
                session.judge_row(
                    row, label, peers[fastest][0] / seconds if fastest else None, floor
                ),
                f"{floor:g}",
            ]
        )
    return lines
