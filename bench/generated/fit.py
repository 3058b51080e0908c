"""Fits the constants of the CPU's cost model to timings, and rewrites their header.

It changes one constant at a time, and keeps the change if the plans that follow are clearly
quicker. Each plan is timed once, in turns with the present one, and that time is recorded. The
header changes only if the cases of another seed gain too.
"""

import argparse
import hashlib
import json
import math
import os
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ricci as rc
from bench.environment import ROOT
from bench.generated.draw import draw_case
from bench.generated.layers import draw_layers
from bench.generated.with_ricci import RicciCases, bind
from bench.timing import seconds_once

HEADER = ROOT / "src/plan/cpu/costs.hpp"
CONSTANT = re.compile(r"(  double (\w+) = )([\d.e+-]+);")
# The error of one logarithm of a ratio of times, and the least sum of those that is worth a change.
NOISE, LEAST_GAIN = 0.04, 0.15

Costs = dict[str, float]


class Trial:
    """One case, under any constants."""

    def __init__(self, name: str, call: Callable[[], Any], changing: list[rc.Tensor]) -> None:
        self.name, self._call = name, call
        for tensor in changing:
            tensor.__dlpack__()  # Ricci keeps no packs of a tensor whose address is out.
        self._first: tuple[str, Callable[[], Any]] | None = None

    def seconds(self, costs: Costs, records: dict[str, float]) -> float:
        os.environ["RICCI_CPU_COSTS"] = " ".join(map(str, costs.values()))
        program = rc.jit(self._call)
        key = f"{self.name} {hashlib.sha256(program.explain().encode()).hexdigest()[:8]}"
        if self._first is None:
            program()
            self._first = key, program
            records.setdefault(key, min(seconds_once(program) for _ in range(8)))
        if key not in records:
            records[key] = records[self._first[0]] * _ratio(program, self._first[1])
        return records[key]


def _ratio(trial: Callable[[], Any], first: Callable[[], Any]) -> float:
    for _ in range(2):
        trial()
    calls = min(math.ceil(1e-3 / seconds_once(trial)), 20) + 1

    def least(call: Callable[[], Any]) -> float:
        return min(seconds_once(call) for _ in range(calls))

    return statistics.median(least(trial) / least(first) for _ in range(3))


def _trials(seed: int, formulas: int, layers: int) -> list[Trial]:
    trials = [Trial(f"{seed} layers {n}", *draw_layers(seed, n)) for n in range(layers)]
    for n in range(formulas):
        case = draw_case(seed, n)
        [function] = RicciCases().case_functions(case).values()
        trials.append(Trial(f"{seed} case {n}", *bind(case, function)))
    return trials


def _logarithms(trials: list[Trial], costs: Costs, records: dict[str, float]) -> list[float]:
    return [math.log(trial.seconds(costs, records)) for trial in trials]


def fit(trials: list[Trial], costs: Costs, records: dict[str, float], names: list[str]) -> Costs:
    present = _logarithms(trials, costs, records)
    for name in names:
        is_factor = name.startswith("doubt") or name == "remote_windows"
        step = 1.06 if is_factor else 1.5 if name == "cache_share" else 2
        for factor in (step, 1 / step):
            start = costs
            while True:
                tried = costs | {name: float(f"{costs[name] * factor:.3g}")}
                times = _logarithms(trials, tried, records)
                gains = [old - new for old, new in zip(present, times, strict=True) if old != new]
                print(
                    f"{name} {tried[name]:g}: {len(gains)} plans gain {sum(gains):.2f}", flush=True
                )
                if sum(gains) < LEAST_GAIN + 2 * NOISE * math.sqrt(len(gains)):
                    break
                costs, present = tried, times
            if costs is not start:
                break
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("constants", nargs="*", help="the ones to fit; the default is all")
    add("--records", type=Path, default=ROOT / "bench/records/cpu.json", help="of one processor")
    add("--header", type=Path, default=HEADER)
    add("--seed", type=int, default=1, help="of the cases; the next one judges the fit")
    add("--formulas", type=int, default=160)
    add("--layers", type=int, default=48)
    options = parser.parse_args()

    text = options.header.read_text()
    old = {match[2]: float(match[3]) for match in CONSTANT.finditer(text)}
    if unknown := set(options.constants) - set(old):
        parser.error(f"there is no constant {min(unknown)}")
    records = json.loads(options.records.read_text()) if options.records.exists() else {}
    try:
        seen = _trials(options.seed, options.formulas, options.layers)
        new = fit(seen, old, records, options.constants or list(old))
        unseen = _trials(options.seed + 1, options.formulas, options.layers)
        before, after = (_logarithms(unseen, costs, records) for costs in (old, new))
    finally:
        options.records.parent.mkdir(exist_ok=True)
        short = {key: float(f"{seconds:.4g}") for key, seconds in sorted(records.items())}
        options.records.write_text(json.dumps(short, indent=0) + "\n")

    gains = sorted(math.exp(a - b) for a, b in zip(before, after, strict=True))
    mean = statistics.geometric_mean(gains)
    print(f"Unseen cases run {mean:.3f} times as fast, from {gains[0]:.2f} to {gains[-1]:.2f}.")
    if mean <= 1:
        sys.exit("The fit is no better, and the header stays as it is.")
    options.header.write_text(CONSTANT.sub(lambda match: f"{match[1]}{new[match[2]]:g};", text))


if __name__ == "__main__":
    main()
