"""How evenly each program's kernels divide among more cores than the machine has.

The plans are made for that many cores, and their tasks then run one after another.
"""

import re
import subprocess
import sys
from math import ceil

from bench.environment import side_variables
from bench.programs.side import PROGRAMS
from bench.session import Session, print_table

CORES = (16, 64)
_LAUNCH = re.compile(r" in (\d+) tasks, ([\d.]+) us")
_MARK = "a steady call"


def _launches(row: str, cores: int) -> list[tuple[int, float]]:
    """The tasks and the least time of each."""
    variables = side_variables("ricci", 1) | {"RICCI_CORES": str(cores), "RICCI_DEBUG": "1"}
    command = [sys.executable, "-m", "bench.programs.division", row]
    log = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stderr
    calls = [_LAUNCH.findall(call) for call in log.split(_MARK)[1:]]
    return [
        (int(same[0][0]), min(float(us) for _, us in same)) for same in zip(*calls, strict=True)
    ]


def run(session: Session) -> None:
    lines = []
    for row in session.select(PROGRAMS):
        alone = sum(time for _, time in _launches(row, 1))
        lines.append([row])
        for cores in CORES:
            launches = _launches(row, cores)
            in_turn = sum(time * ceil(tasks / cores) / max(tasks, 1) for tasks, time in launches)
            work = sum(time for _, time in launches)
            lines[-1] += [f"{work / in_turn / cores:.0%}", f"{alone / in_turn:.1f}"]
    header = [f"{what} on {cores}" for cores in CORES for what in ("Busy", "Speed-up")]
    print_table("Programs on many cores, if memory kept up", ["Row", *header], lines)


if __name__ == "__main__":
    from bench.programs.with_ricci import Ricci

    call = Ricci(1).prepare(PROGRAMS[sys.argv[1]], "plain", "cpu")
    for number in range(5):
        if number >= 2:
            print(_MARK, file=sys.stderr, flush=True)
        call()
