"""Compiles the library's and the command's sources for macOS on Arm, with Zig's Clang and headers.

Usage: compile_for_macos.py ZIG COMPILE_COMMANDS. Nothing is linked, as the libraries are missing.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
# The headers of other libraries, without those of this system's C library around them.
BORROWED = ["CL", "CLI", "dlpack", "fmt", "nlohmann", "png*.h", "utf8proc.h", "zconf.h", "zlib.h"]


def compile_one(zig: str, entry: dict[str, str], borrowed: Path) -> str:
    words = shlex.split(entry["command"])
    flags = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    flags += [f"-isystem{words[n + 1]}" for n, word in enumerate(words) if word == "-isystem"]
    command = [
        zig,
        "c++",
        "-target",
        "aarch64-macos.13.3",
        "-O0",
        "-g0",
        "-fno-sanitize=all",
        *flags,
    ]
    output = borrowed / f"{abs(hash(entry['file']))}.o"
    command += [f"-isystem{borrowed}", "-c", entry["file"], "-o", str(output)]
    variables = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(borrowed / "cache")}
    done = subprocess.run(command, capture_output=True, text=True, env=variables, check=False)
    return done.stderr if done.returncode != 0 else ""


def main(zig: str, commands: str) -> None:
    entries = {entry["file"]: entry for entry in reversed(json.loads(Path(commands).read_text()))}
    own = [
        entry
        for file, entry in entries.items()
        if file.startswith((f"{ROOT}/src/", f"{ROOT}/cli/"))
    ]
    with TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        for pattern in BORROWED:
            for path in Path("/usr/include").glob(pattern):
                Path(folder, path.name).symlink_to(path)
        errors = [
            text
            for text in pool.map(lambda entry: compile_one(zig, entry, Path(folder)), own)
            if text
        ]
    print(*errors, f"{len(own) - len(errors)} passed, {len(errors)} failed", sep="\n")
    sys.exit(bool(errors) or not own)


if __name__ == "__main__":
    main(*sys.argv[1:])
