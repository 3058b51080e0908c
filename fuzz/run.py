"""Seeds and runs the fuzzers. Their corpora and findings stay in the build folder."""

import argparse
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS


def fuzz(name: str, build: Path, seconds: int) -> bool:
    """Whether the fuzzer found nothing."""
    corpus = build / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)

    limits = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=4096"]
    command = [f"{build}/bin/fuzz_{name}", *limits, f"-artifact_prefix={corpus}-", str(corpus)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    shown = done.stderr.splitlines()[-80 if done.returncode else -1 :]
    print(f"{name}:", "\n".join(shown), flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder built with RICCI_FUZZ")
    parser.add_argument("--seconds", type=int, default=15, help="for each fuzzer")
    parser.add_argument("--only", nargs="+", choices=list(SEEDS), default=list(SEEDS))
    options = parser.parse_args()
    failed = [name for name in options.only if not fuzz(name, options.build, options.seconds)]
    sys.exit(f"faults found by: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
