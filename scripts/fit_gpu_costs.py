"""Fits the constants of the GPU's cost model to recorded timings, and rewrites their header.

A quarter of the workloads is kept out of the fit. The header changes only if those gain.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

HEADER = Path(__file__).resolve().parent.parent / "src/plan/gpu/costs.hpp"
CONSTANT = re.compile(r"(  double (\w+) = )([\d.e+-]+);")
# What doubling one constant costs, beside a mean squared error of logarithms.
STIFFNESS = 2e-4
# The ranks within a workload matter more than its level, which only decides what is fused.
WEIGHT_OF_LEVEL = 0.25

Groups = list[list[int]]


class Model:
    """The planner's own estimates, from the program that the tests build."""

    def __init__(self, program: str, records: list[dict[str, object]]) -> None:
        self._process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.is_usable: list[bool] = self._ask(records)

    def _ask(self, question: object) -> list[Any]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return list(json.loads(self._process.stdout.readline()))

    def cycles(self, constants: list[float]) -> list[float]:
        return [math.inf if each is None else each for each in self._ask(constants)]

    def close(self) -> None:
        self._process.communicate()


def error_of(cycles: list[float], seconds: list[float], groups: Groups) -> float:
    gaps = [[math.log(cycles[n] / seconds[n]) for n in group] for group in groups]
    if not all(math.isfinite(gap) for group in gaps for gap in group):
        return math.inf
    within = statistics.fmean(statistics.pvariance(group) for group in gaps)
    return within + WEIGHT_OF_LEVEL * statistics.pvariance([statistics.fmean(g) for g in gaps])


def regret_of(cycles: list[float], seconds: list[float], groups: Groups) -> float:
    """How much longer the plan that the model picks takes than the best one."""
    return statistics.geometric_mean(
        seconds[min(group, key=cycles.__getitem__)] / min(seconds[n] for n in group)
        for group in groups
    )


def fit(
    model: Model, start: list[float], seconds: list[float], groups: Groups, rounds: int
) -> list[float]:
    def loss(constants: list[float]) -> float:
        drift = sum(math.log2(new / old) ** 2 for new, old in zip(constants, start, strict=True))
        return error_of(model.cycles(constants), seconds, groups) + STIFFNESS * drift

    best, least = start, loss(start)
    for number in range(rounds):
        step = 2 ** (0.7**number)
        for place in range(len(start)):
            for factor in (step, 1 / step):
                while (
                    value := loss(
                        trial := [*best[:place], best[place] * factor, *best[place + 1 :]]
                    )
                ) < least:
                    best, least = trial, value
    return [float(f"{value:.3g}") for value in best]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the tests' gpu_costs")
    parser.add_argument("records", nargs="+", type=Path, help="plans.jsonl of the kit")
    parser.add_argument("--header", type=Path, default=HEADER)
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    lines = [
        line
        for path in options.records
        for line in path.read_text(encoding="utf-8-sig").splitlines()
    ]
    records = [
        workload | {"choice": choice, "seconds": seconds}
        for workload in map(json.loads, filter(str.strip, lines))
        for choice, seconds in workload["seconds"].items()
    ]
    model = Model(options.program, records)
    by_workload: dict[str, list[int]] = {}
    for n, record in enumerate(records):
        if model.is_usable[n]:
            key = json.dumps([record[key] for key in ("card", "formula", "dtype", "shapes")])
            by_workload.setdefault(key, []).append(n)
    groups = list(by_workload.values())
    usable = sum(model.is_usable)
    print(f"{usable} of {len(records)} records still describe a plan, of {len(groups)} workloads.")
    if len(groups) < 8:
        sys.exit("error: a fit needs 8 workloads at least")
    unseen, seen = groups[3::4], [group for n, group in enumerate(groups) if n % 4 != 3]

    text = options.header.read_text()
    old = [float(match[3]) for match in CONSTANT.finditer(text)]
    seconds = [record["seconds"] for record in records]
    new = fit(model, old, seconds, seen, options.rounds)
    errors = []
    for label, constants in (("Before", old), ("After", new)):
        cycles = model.cycles(constants)
        errors.append(error_of(cycles, seconds, unseen))
        regret = regret_of(cycles, seconds, unseen)
        print(
            f"{label}, on unseen workloads: error {math.sqrt(errors[-1]):.3f}, regret {regret:.3f}."
        )
    model.close()
    if errors[1] >= errors[0]:
        sys.exit("The fit is no better, and the header stays as it is.")
    values = iter(new)
    options.header.write_text(CONSTANT.sub(lambda match: f"{match[1]}{next(values):g};", text))


if __name__ == "__main__":
    main()
