"""A side in a process of its own, which stands still while another side is timed."""

import contextlib
import importlib
import os
import pickle
import signal
import subprocess
import sys
from typing import Any

from bench import environment

# The library and the class of each.
_SIDES = {
    "ricci": ("ricci", "Ricci"),
    "eager": ("torch", "Eager"),
    "compile": ("torch", "Compiled"),
    "jax": ("jax", "Jax"),
    "numpy": ("numpy", "NumPy"),
}
_MODULES = {"bench.sides": "{}_side", "bench.programs": "with_{}", "bench.hosts": "with_{}"}
SIDES = tuple(_SIDES)


class EndedError(SystemExit):
    """A side's process has died. Unless a table catches this, so does the run."""

    def __init__(self, side: str, how: str) -> None:
        super().__init__(f"{side} ended {how}")
        self.side = side


class Worker:
    def __init__(self, side: str, threads: int, package: str) -> None:
        self._side = side
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", side, str(threads), package],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment.side_variables(side, threads),
        )

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of the side."""
        process = self._process
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            call = f"{method}{arguments}"[:200]
            raise EndedError(self._side, f"with status {process.wait()} in {call}") from None
        # Idle OpenMP threads spin for 200 ms, which would take a core from the next side.
        process.send_signal(signal.SIGSTOP)
        return reply

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(BrokenPipeError):
            self._process.communicate()


def _serve(name: str, threads: int, package: str) -> None:
    # A stopped process in a group of its own gets a hang-up if its parent dies.
    os.setpgid(0, 0)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    library, kind = _SIDES[name]
    module = importlib.import_module(f"{package}.{_MODULES[package].format(library)}")
    side = getattr(module, kind)(threads)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(side, method)(*arguments), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]), sys.argv[3])
