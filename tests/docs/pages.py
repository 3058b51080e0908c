"""Finds the examples in a page of the manual. As a script, it runs a page's Python and commands."""

import contextlib
import doctest
import io
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FENCE = re.compile(r"^( *)```(\S*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PEER_IMPORT = re.compile(r"^(>>> )?(import|from) (torch|jax)\b", re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    output: str = "..."

    @property
    def needs_peers(self) -> bool:
        return bool(PEER_IMPORT.search(self.code))


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    blocks: list[Block] = []
    for fence in FENCE.finditer(text):
        code = textwrap.dedent(fence[3])
        if fence[2] == "output":
            blocks[-1].output = code
        else:
            blocks.append(Block(page, text.count("\n", 0, fence.start(3)) + 1, fence[2], code))
    return blocks


def require_output(block: Block, expected: str, printed: str) -> None:
    assert doctest.OutputChecker().check_output(expected, printed, LOOSELY), (
        f"{block.page}:{block.line}: expected\n{expected}\nbut got\n{printed}"
    )


def run_python(block: Block, names: dict[str, Any]) -> None:
    if ">>> " in block.code:
        page = str(block.page)
        test = doctest.DocTestParser().get_doctest(block.code, names, page, page, block.line - 1)
        assert doctest.DocTestRunner(optionflags=LOOSELY).run(test, clear_globs=False).failed == 0
        names.update(test.globs)
        return
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile("\n" * (block.line - 1) + block.code, block.page, "exec"), names)
    require_output(block, block.output, printed.getvalue())


def run_console(block: Block) -> None:
    """A command goes on after a backslash, and in lines that start with `> `."""
    assert block.code.startswith("$ "), f"{block.page}:{block.line}: a command starts with $"
    for step in re.split(r"^\$ ", block.code, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n(?!> )", step, maxsplit=1)
        shell = ["bash", "-o", "pipefail", "-c", command.replace("\n> ", "\n")]
        done = subprocess.run(
            shell, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", check=False
        )
        require_output(block, expected, done.stdout)
        assert (done.returncode != 0) == expected.startswith("error:"), command


def run_page(page: Path, with_peers: bool) -> None:
    names: dict[str, Any] = {"__name__": "__main__"}
    for block in blocks_of(page):
        if block.language == "console":
            run_console(block)
        elif block.language in ("python", "pycon") and (with_peers or not block.needs_peers):
            run_python(block, names)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]), with_peers="--peers" in sys.argv)
