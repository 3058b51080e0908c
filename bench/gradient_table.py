"""A forward pass with its gradients beside the peers, and each gradient beside the forward."""

import sys

from bench.formula_table import further_round
from bench.rows import GRADIENT_FLOORS, ROWS, most_gradient_cost
from bench.session import Session, milliseconds, print_table

PEERS = ("eager", "compile", "jax")


def against_peers(session: Session) -> None:
    rows = []
    for row in session.select(GRADIENT_FLOORS):
        expected = session.ask("ricci", "gradients", row)
        times = {("ricci", row): session.ask("ricci", "gradient_seconds", row, row, session.budget)}
        for side in (side for side in PEERS if side in session.sides):
            for name in session.ask(side, "formulations", row):
                print(f"{row}, {side}: {name} ...", file=sys.stderr)
                if fault := session.ask(side, "check_gradients", row, name, expected):
                    sys.exit(f"{row}: a gradient of {side} ({name}) is {fault}, against Ricci's")
                times[side, name] = session.ask(side, "gradient_seconds", row, name, session.budget)
        for _ in range(session.rounds - 1):
            further_round(session, row, times, "gradient_seconds")
        for side in set(PEERS) & set(session.sides):
            session.save(f"{row} f+b {side}", min(t for (s, _), t in times.items() if s == side))
        ours = times["ricci", row]
        theirs = [session.saved(f"{row} f+b {side}") for side in PEERS]
        best = min(filter(None, theirs), default=None)
        label = f"{row} f+b"
        ratio = session.judge_row(label, label, best / ours if best else None, GRADIENT_FLOORS[row])
        rows.append([row, *map(milliseconds, [ours, *theirs]), ratio, f"{GRADIENT_FLOORS[row]:g}"])
    title = "The forward pass and the gradients of all inputs, in ms."
    print_table(title, ["Row", "ricci", *PEERS, "Ratio", "Floor"], rows)


def against_forward(session: Session) -> None:
    rows = []
    for row in session.select(ROWS):
        for label in ROWS[row].spellings():
            forward, times = session.ask(
                "ricci", "gradients_against_forward", row, label, session.rounds, session.budget / 2
            )
            cells = []
            for name, seconds in times.items():
                is_too_slow = seconds > most_gradient_cost(row) * forward
                if is_too_slow:
                    session.misses.append(f"{label}, gradient for {name}")
                cells.append(f"{name} {seconds / forward:.1f}{' !' if is_too_slow else ''}")
            rows.append([label, milliseconds(forward), ", ".join(cells)])
    title = (
        "Each gradient's time over that of the forward pass. The limit is 3, and 4 for min-plus."
    )
    print_table(title, ["Row", "Forward, ms", "Gradients"], rows)
