"""Lets processes that share a GPU compile at once, and still be timed one at a time.

They meet in the folder that RICCI_BENCH_TURNS names. Without that variable nothing happens.
"""

import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

VARIABLE = "RICCI_BENCH_TURNS"
# For the kernels that the others had queued.
SETTLING_SECONDS = 0.01


@cache
def join() -> IO[str] | None:
    """From now on this process stands still in the turns of others. Its lock shows it is alive."""
    if VARIABLE not in os.environ:
        return None
    with _lock(Path(os.environ[VARIABLE])):
        mark = Path(os.environ[VARIABLE], f"{os.getpid()}.pid").open("w")  # noqa: SIM115
        fcntl.flock(mark, fcntl.LOCK_SH)
    return mark


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    with (folder / "turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield


def _signal_others(folder: Path, number: int) -> None:
    for path in folder.glob("*.pid"):
        with path.open() as mark:
            try:
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
            except BlockingIOError:
                if int(path.stem) != os.getpid():
                    with suppress(ProcessLookupError):
                        os.kill(int(path.stem), number)


@contextmanager
def alone() -> Iterator[None]:
    if VARIABLE not in os.environ:
        yield
        return
    folder = Path(os.environ[VARIABLE])
    with _lock(folder):
        try:
            _signal_others(folder, signal.SIGSTOP)
            time.sleep(SETTLING_SECONDS)
            yield
        finally:
            _signal_others(folder, signal.SIGCONT)


def resume() -> None:
    """Wakes the others, after a process may have died in its turn."""
    with alone():
        pass
