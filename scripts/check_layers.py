"""Checks that each folder includes only its own headers and those of the folders above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    ["core"],
    ["notation"],
    ["ir"],
    ["diff"],
    ["plan"],
    ["backend"],
    ["runtime"],
    ["api"],
    ["ops", "io"],
    ["random", "fft", "linalg"],
    ["nn"],
    ["train"],
    ["rbm"],
    ["capi"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
# The folders of src/plan, likewise. Its own files come last, but for these headers.
PLAN_LAYERS = [["loop"], ["passes"], ["fusion"], ["codegen"], ["cpu", "gpu"], [""]]
PLAN_DEPTH = {folder: depth for depth, folders in enumerate(PLAN_LAYERS) for folder in folders}
PLAN_VOCABULARY = {
    "plan/target.hpp": "loop",
    "plan/matrix_instruction.hpp": "loop",
    "plan/plan.hpp": "codegen",
}
# These see only the public headers.
USERS = ["cli", "python", "examples", "bench"]
# So do these, although they are part of the library.
ON_PUBLIC_HEADERS = ["rbm", "capi"]
# An opt-in adapter includes the library that it adapts.
ADAPTED = {"include/ricci/adapt/eigen.hpp": "Eigen"}
# Public headers that know nothing of tensors, and so belong to `core`.
VOCABULARY = {f"ricci/{name}.hpp" for name in ("dtype", "error", "export", "number", "shape")}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def plan_folder(path: str) -> str:
    """The folder of src/plan that a path under src/ counts in."""
    parts = path.split("/")
    return PLAN_VOCABULARY.get(path, parts[1] if len(parts) > 2 else "")


def plan_fault(file: str, header: str) -> str | None:
    own, other = plan_folder(file), plan_folder(header)
    if own not in PLAN_DEPTH:
        return f"src/plan/{own} has no layer"
    if other != own and PLAN_DEPTH.get(other, len(PLAN_LAYERS)) >= PLAN_DEPTH[own]:
        return f"src/plan/{other} is not above src/plan/{own}"
    return None


def fault(file: Path, header: str) -> str | None:
    """Why `file`, relative to the root, may not include `header`."""
    folder = header.split("/")[0] if "/" in header else None
    if ".." in header.split("/"):
        return "a path must not climb out of its folder"
    if file.parts[0] == "include":
        if header.startswith("ricci/adapt/") and "adapt" not in file.parts:
            return "an adapter is opt-in"
        is_standard = folder is None and "." not in header
        is_allowed = folder in ("ricci", ADAPTED.get(file.as_posix(), "ricci"))
        return None if is_standard or is_allowed else "a public header shows no other"
    if file.parts[0] in USERS:
        return "only include/ricci is public" if folder in [*DEPTH, "src"] else None

    own = file.parts[1]
    if own not in DEPTH:
        return f"src/{own} has no layer"
    if own in ON_PUBLIC_HEADERS and folder in DEPTH and folder != own:
        return "it is written on include/ricci alone"
    if header == "ricci.h" and own != "capi":
        return "only src/capi knows the C ABI"
    if folder == "ricci" and header not in VOCABULARY and DEPTH[own] < DEPTH["api"]:
        return "nothing above src/api knows the public classes"
    if folder in DEPTH and folder != own and DEPTH[folder] >= DEPTH[own]:
        return f"src/{folder} is not above src/{own}"
    if folder == own == "plan":
        return plan_fault(file.relative_to("src").as_posix(), header)
    return None


def faults(root: Path) -> Iterator[str]:
    for top in ["include", "src", *USERS]:
        for path in sorted((root / top).rglob("*.[ch]pp")):
            file = path.relative_to(root)
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (reason := fault(file, match[1])):
                    yield f"{file}:{number}: includes {match[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or 0)
