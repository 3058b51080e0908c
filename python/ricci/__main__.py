"""Starts the `ricci` command that a wheel carries, or with `--cmake-dir` tells CMake its place."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    if sys.argv[1:] == ["--cmake-dir"]:
        print(Path(__file__).parent / "lib" / "cmake" / "ricci")
        return
    # Python ignores it, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "ricci", ["ricci", *sys.argv[1:]])


if __name__ == "__main__":
    main()
