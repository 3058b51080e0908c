"""The command line."""

import argparse
import os
import statistics
import sys
from collections.abc import Callable

from bench import formula_table, gradient_table, network_table, other_tables, turns
from bench.environment import STATE, torch_name
from bench.generated import draw
from bench.generated import table as generated_table
from bench.gpu_rows import GPU_ROWS
from bench.hosts import table as host_table
from bench.network_rows import NETWORK_ROWS
from bench.programs import division
from bench.programs import table as program_table
from bench.programs.side import ALL as PROGRAMS
from bench.rows import MEMORY_ROWS, ROWS
from bench.session import Session, matches
from bench.worker import SIDES

Table = Callable[[Session], None]

ON_ANY_DEVICE: dict[str, Table] = {
    "programs": program_table.programs,
    "everyday": program_table.everyday,
    "fourier": program_table.fourier,
}
WITH_PEERS: dict[str, Table] = ON_ANY_DEVICE | {
    "notation": program_table.notation,
    "linalg": program_table.linalg,
    "formula": formula_table.run,
    "gradient": gradient_table.against_peers,
    "network": network_table.run,
    "generated": generated_table.run,
    "first-call": other_tables.first_call,
    "first-program-call": program_table.first_calls,
    "small-call": other_tables.small_call,
    "backend": host_table.backend,
    "hosts": host_table.formulas,
}
RICCI_ALONE: dict[str, Table] = {
    "gradient-cost": gradient_table.against_forward,
    "views": other_tables.views,
    "odd-sizes": other_tables.odd_sizes,
    "threads": other_tables.threads,
    "division": division.run,
    "memory": other_tables.memory,
    "growth": program_table.growth,
}
TABLES = WITH_PEERS | RICCI_ALONE


def _parse() -> argparse.Namespace:
    names = [*ROWS, *MEMORY_ROWS, *NETWORK_ROWS, *PROGRAMS]
    epilog = f"rows: {', '.join(names)}. On a GPU: {', '.join(GPU_ROWS)}."
    parser = argparse.ArgumentParser(prog="python3 -m bench", epilog=epilog)
    add = parser.add_argument
    add("rows", nargs="*", default=[""], help="parts of rows' names; ^ is the start and $ the end")
    add("-t", "--tables", nargs="+", choices=TABLES, help="the default is all")
    add("-s", "--sides", nargs="+", choices=SIDES, help="the others get their best saved times")
    add("-q", "--quick", action="store_true", help="Ricci alone, briefly, on the formula table")
    variants = ["dense", "odd", "long", *other_tables.LAYOUTS]
    add("-e", "--explain", nargs="?", const="dense", choices=variants, help="print the rows' plans")
    add(
        "-d",
        "--device",
        default="cpu",
        help="a GPU gets its own table, or those of programs, beside PyTorch",
    )
    add("--torch-device", help="PyTorch's name for that GPU, if it is not cuda or mps")
    add("--seed", type=int, default=0, help="of the generated cases")
    add("--cases", type=int, nargs="+", default=range(draw.COUNT), help="their numbers")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.device != "cpu" and not options.tables:
        names = list(GPU_ROWS)
    for pattern in options.rows:
        if not any(matches(pattern, name) for name in names):
            parser.error(f"no row's name holds {pattern!r}")
    if options.device != "cpu" and (
        options.explain or {*(options.tables or ())} - {*ON_ANY_DEVICE}
    ):
        parser.error(
            f"a GPU has only the tables {', '.join(ON_ANY_DEVICE)}, and `ricci explain` gives "
            "its plans"
        )
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return options


def _run(session: Session, options: argparse.Namespace) -> None:
    if options.device != "cpu" and not options.tables:
        # Only this table loads the libraries into the process that directs the run.
        from bench import gpu_table

        gpu_table.run(session)
        return
    if options.explain and "generated" in (options.tables or ()):
        for case in (draw.draw_case(options.seed, n) for n in options.cases):
            print(f"== {case.number}: {case}\n{session.ask('ricci', 'explain_case', case)}")
        return
    if options.explain:
        for row in session.select(ROWS | MEMORY_ROWS):
            print(f"== {row}\n{session.ask('ricci', 'explain', row, options.explain)}")
        return
    for table in options.tables or (["formula"] if options.quick else TABLES):
        if table == "generated" and options.rows != [""]:
            continue
        if table in WITH_PEERS or "ricci" in session.sides:
            TABLES[table](session)
    if ratios := session.ratios.values():
        mean = statistics.geometric_mean(ratios)
        print(f"\nGeometric mean of {len(ratios)} rows: {mean:.2f}. The least: {min(ratios):.2f}.")
    if session.misses:
        print(f"\nBelow the floor (!): {', '.join(session.misses)}")


def main() -> None:
    options = _parse()
    turns.join()
    STATE.mkdir(parents=True, exist_ok=True)
    if sys.platform == "linux" and options.device == "cpu":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    session = Session(
        patterns=options.rows,
        sides=options.sides or (["ricci"] if options.quick else list(SIDES)),
        threads=options.threads,
        rounds=options.rounds,
        budget=0.02 if options.device != "cpu" else 0.06 if options.quick else 0.2,
        seed=options.seed,
        cases=options.cases,
        device=options.device,
        torch_device=options.torch_device or torch_name(options.device),
    )
    try:
        _run(session, options)
    finally:
        for side in SIDES:
            session.end(side)


if __name__ == "__main__":
    main()
