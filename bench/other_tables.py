"""Compile time, call overhead, views, odd sizes, threads and memory."""

from bench.rows import MEMORY_ROWS, ROWS
from bench.session import Session, milliseconds, print_table

LAYOUTS = ("flipped", "permuted", "stepped", "cropped")


def first_call(session: Session) -> None:
    rows = []
    for row in session.select(ROWS):
        ricci, jax = [], []
        for _ in range(session.rounds):
            if "ricci" in session.sides:
                session.end("ricci")  # Rows share kernels, so each needs a fresh process.
                ricci.append(session.ask("ricci", "first_call", row))
            if "jax" in session.sides:
                names = session.ask("jax", "formulations", row)
                jax += [session.ask("jax", "first_call", row, name) for name in names]
        if jax:
            session.save(f"{row} first call", min(jax))
        ours, theirs = min(ricci, default=None), session.saved(f"{row} first call")
        ratio = session.judge(f"{row} first call", theirs / ours if ours and theirs else None, 1)
        rows.append([row, milliseconds(ours), milliseconds(theirs), ratio])
    title = "First call in ms, compiling included, against JAX's quickest. The floor is 1."
    print_table(title, ["Row", "ricci", "jax", "Ratio"], rows)


def small_call(session: Session) -> None:
    ricci, eager = [], []
    for _ in range(session.rounds):
        if "ricci" in session.sides:
            ricci.append(session.ask("ricci", "small_calls"))
        if "eager" in session.sides:
            eager.append(session.ask("eager", "small_call"))
    if eager:
        session.save("small call", min(eager))
    theirs = session.saved("small call")
    rows = [["PyTorch eager", f"{theirs * 1e6:.2f}", "-"]] if theirs else []
    for call in ricci[0] if ricci else []:
        ours = min(times[call] for times in ricci)
        ratio = session.judge(call, theirs / ours if theirs else None, 0.5)
        rows.append([call, f"{ours * 1e6:.2f}", ratio])
    print_table("Adding 16 elements. The floor is 0.5.", ["Call", "µs", "Ratio"], rows)


def views(session: Session) -> None:
    rows = []
    for row in session.select(ROWS):
        cells = [row]
        has_matrix = any(len(shape) > 1 for shape in ROWS[row].shapes(*ROWS[row].sizes).values())
        for layout in LAYOUTS:
            if layout == "permuted" and not has_matrix:
                cells.append("-")
                continue
            direct, copied = session.ask(
                "ricci", "view_against_copy", row, layout, session.rounds, session.budget / 2
            )
            ratio = session.judge(f"{row} {layout}", copied / direct, 0.95)
            cells.append(f"{ratio} ({milliseconds(direct)})")
        rows.append(cells)
    title = "Views against copying them first: the ratio (and the time in ms). The floor is 0.95."
    print_table(title, ["Row", *LAYOUTS], rows)


def odd_sizes(session: Session) -> None:
    rows = []
    for row in session.select(ROWS):
        odd, even = session.ask("ricci", "odd_against_even", row, session.rounds, session.budget)
        ratio = (ROWS[row].work(odd=True) / odd) / (ROWS[row].work() / even)
        sizes = " × ".join(map(str, ROWS[row].odd_sizes))
        rows.append([row, sizes, milliseconds(odd), session.judge(f"{row} odd sizes", ratio, 0.75)])
    title = "Odd sizes: work per second against the original's. The floor is 0.75."
    print_table(title, ["Row", "Sizes", "ms", "Ratio"], rows)


def threads(session: Session) -> None:
    floor = 0.85 * session.threads
    rows = []
    for row in session.select(name for name in ROWS if ROWS[name].compute_bound):
        many, one = session.ask("ricci", "threads_against_one", row, session.rounds, session.budget)
        ratio = session.judge(f"{row} threads", one / many, floor)
        rows.append([row, milliseconds(one), milliseconds(many), ratio])
    title = f"Compute-bound rows in ms, by the number of threads. The floor is {floor:g}."
    print_table(title, ["Row", "1", str(session.threads), "Ratio"], rows)


def memory(session: Session) -> None:
    rows = []
    for row in session.select(MEMORY_ROWS):
        session.end("ricci")  # Scratch space that an earlier call left must not hide any.
        length = MEMORY_ROWS[row].length
        short, long = (session.ask("ricci", "extra_bytes", row, n) for n in (length, 10 * length))
        linear = long <= 10 * short
        if not linear:
            session.misses.append(f"{row} memory")
        sizes = [f"{size / 1024:.0f}" for size in (short, long)]
        rows.append([row, str(length), *sizes, "yes" if linear else "no !"])
    title = "Memory beyond inputs and results, in KiB."
    print_table(title, ["Row", "Length", "At that length", "At ten times", "At most linear"], rows)
