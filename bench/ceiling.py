"""Builds and runs ceiling.cpp."""

import os
import platform
import subprocess
from pathlib import Path

from bench.environment import STATE

_SOURCE = Path(__file__).with_suffix(".cpp")
_PROGRAM = STATE / "ceiling"


def fma_rate(threads: int) -> float:
    """Fused multiply-adds per second."""
    return _run(threads)


def bandwidth(threads: int, working_set: int) -> float:
    """Bytes per second. It depends on which cache holds the `working_set` bytes."""
    return _run(threads, working_set)


def _run(*arguments: int) -> float:
    if not _PROGRAM.exists() or _PROGRAM.stat().st_mtime < _SOURCE.stat().st_mtime:
        native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
        flags = ["-std=c++20", "-O2", native, "-ffp-contract=fast", "-pthread"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, _SOURCE, "-o", _PROGRAM], check=True)
    return float(subprocess.check_output([_PROGRAM, *map(str, arguments)]))
