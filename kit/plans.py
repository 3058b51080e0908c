"""Times the candidate plans of some workloads, and prints a record of each."""

import json
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import ricci as rc
from bench import turns
from kit.workloads import WORKLOADS, Workload


def _record(device: str, workload: Workload) -> None:
    shapes, dtype = workload.shapes, workload.dtype
    tensors = {name: rc.empty(shape, dtype, device) for name, shape in shapes.items()}
    with NamedTemporaryFile(dir=os.getenv(turns.VARIABLE)) as file:
        os.environ["RICCI_PLAN_RECORDS"] = file.name
        rc.Formula(workload.formula).explain(**tensors, **workload.numbers)
        lines = Path(file.name).read_text().splitlines()
    facts = {"formula": workload.formula, "dtype": dtype, "shapes": list(shapes.items())}
    facts |= {"numbers": list(workload.numbers), "card": rc.Device(device).description}
    if records := [json.loads(line) for line in lines]:
        seconds = {each["choice"]: float(f"{each['seconds']:.3g}") for each in records}
        print(json.dumps(facts | {"target": records[0]["target"], "seconds": seconds}), flush=True)


def main(device: str, *numbers: str) -> None:
    # A plain product would go to the library, and leave no plans to compare.
    os.environ["RICCI_CUBLAS_LIBRARY"] = "none"
    for number in numbers:
        _record(device, WORKLOADS[int(number)])


if __name__ == "__main__":
    main(*sys.argv[1:])
