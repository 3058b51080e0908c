"""Times the candidate plans of one row at a few sizes, and prints a record of each."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import ricci as rc
from bench.gpu_rows import GPU_ROWS

# A size grows by this until the best plan takes so long. The first sizes teach what a launch costs.
GROWTH = 16
ENOUGH_SECONDS = 2e-4
MOST_SIZES = 5


def main(device: str, name: str) -> None:
    row = GPU_ROWS[name]
    # A plain product would go to the library, and leave no plans to compare.
    os.environ["RICCI_CUBLAS_LIBRARY"] = "none"
    for size in range(MOST_SIZES):
        shapes = row.shapes(GROWTH**size)
        tensors = {key: rc.empty(shape, row.dtype, device) for key, shape in shapes.items()}
        with TemporaryDirectory() as folder:
            path = Path(folder, "records")
            path.touch()
            os.environ["RICCI_PLAN_RECORDS"] = str(path)
            rc.Formula(row.formula).explain(**tensors, **row.numbers)
            records = [json.loads(line) for line in path.read_text().splitlines()]
        workload = {"formula": row.formula, "dtype": row.dtype, "shapes": list(shapes.items())}
        workload |= {"numbers": list(row.numbers), "card": rc.Device(device).description}
        for record in records:
            print(json.dumps(workload | record), flush=True)
        if min((record["seconds"] for record in records), default=0) >= ENOUGH_SECONDS:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
