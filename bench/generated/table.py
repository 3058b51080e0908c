"""The generated cases beside the peers, in alternation."""

import sys
from dataclasses import dataclass
from statistics import geometric_mean

from bench.formula_table import Times, further_round
from bench.generated.cases import Case
from bench.generated.draw import FAMILIES, draw_case
from bench.gradient_table import PEERS
from bench.session import Session, milliseconds, print_table
from bench.worker import EndedError

LEAST_MEAN, LEAST_RATIO = 1.5, 0.6
LISTED = 15


@dataclass(frozen=True)
class Outcome:
    case: Case
    seconds: float
    peer_seconds: float
    peer: str

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def run(session: Session) -> None:
    measured = (_measure(session, draw_case(session.seed, n)) for n in session.cases)
    outcomes = sorted(filter(None, measured), key=lambda outcome: outcome.ratio)
    # The cases change JAX's settings.
    session.end("jax")
    if not outcomes:
        return
    groups = {name: [each for each in outcomes if each.case.family == name] for name in FAMILIES}
    groups |= {t: [each for each in outcomes if each.case.dtype == t] for t in ("f64", "bf16")}
    groups["with gradients"] = [each for each in outcomes if each.case.has_gradients]
    print_table(
        f"Generated cases of seed {session.seed}.",
        ["Kind", "Cases", "Geometric mean", "Least", "Under 1"],
        [_summary(name, group) for name, group in (groups | {"all": outcomes}).items() if group],
    )
    session.judge("the mean of the generated cases", _mean(outcomes), LEAST_MEAN)
    listed = max(LISTED, sum(each.ratio < LEAST_RATIO for each in outcomes))
    print_table(
        "The worst, in ms.",
        ["Case", "ricci", "Peer", "Ratio", "Fastest peer", "What it is"],
        [
            [
                str(each.case.number),
                milliseconds(each.seconds),
                milliseconds(each.peer_seconds),
                session.judge(f"case {each.case.number}", each.ratio, LEAST_RATIO),
                each.peer,
                str(each.case),
            ]
            for each in outcomes[:listed]
        ],
    )


def _mean(outcomes: list[Outcome]) -> float:
    return geometric_mean(each.ratio for each in outcomes)


def _summary(name: str, group: list[Outcome]) -> list[str]:
    losses = sum(each.ratio < 1 for each in group)
    return [name, str(len(group)), f"{_mean(group):.2f}", f"{group[0].ratio:.2f}", str(losses)]


def _time_sides(session: Session, case: Case, peers: list[str]) -> Times:
    """A formulation that disagrees with Ricci is left out, as long as another agrees."""
    expected = session.ask("ricci", "case_values", case) if peers else None
    # The cases are many, and short.
    brief = session.budget / 8
    times: Times = {}
    for side in ["ricci", *peers]:
        for name, fault in session.ask(side, "load_case", case, expected).items():
            if fault:
                print(f"case {case.number}: {side} ({name}) is {fault}, against Ricci")
            else:
                times[side, name] = session.ask(side, "case_seconds", "", name, brief)
    if len(times) == 1 and {"eager", "jax"} & set(peers):
        sys.exit(f"case {case.number}, {case}: no peer agrees with Ricci")
    for _ in range(session.rounds - 1):
        further_round(session, "", times, "case_seconds", brief)
    return times


def _measure(session: Session, case: Case) -> Outcome | None:
    """Has no outcome where no peer has ever been timed."""
    peers = [side for side in PEERS if side in session.sides]
    while True:
        try:
            times = _time_sides(session, case, peers)
            break
        except EndedError as ended:
            # The code that torch.compile writes does crash now and then.
            if ended.side not in peers:
                raise
            print(f"case {case.number}: {ended.side} crashed, and is left out")
            session.end(ended.side)
            peers.remove(ended.side)
    for side in peers:
        if own := [[t, f"{side}: {name}"] for (s, name), t in times.items() if s == side]:
            session.save(f"{case} {side}", min(own))
    best = min(filter(None, (session.saved(f"{case} {side}") for side in PEERS)), default=None)
    if best is None:
        return None
    outcome = Outcome(case, next(iter(times.values())), *best)
    figures = f"{outcome.ratio:.2f}, {milliseconds(outcome.seconds)} ms"
    print(f"{case.number}: {figures}, {outcome.peer}; {case}", file=sys.stderr)
    return outcome
