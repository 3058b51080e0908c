"""The examples of the README and the manual run, and print what the pages say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pages
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
USUAL_HEADERS = ["cassert", "iostream", "ricci/ricci.hpp", "vector"]


def pages_where(wanted):
    chosen = [page for page in PAGES if any(map(wanted, pages.blocks_of(page)))]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def run_scripts(page, build, *options):
    path = [str(build / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    variables = os.environ | {"PATH": os.pathsep.join(path), "PYTHONPATH": str(build / "python")}
    command = [sys.executable, pages.__file__, page, *options]
    return subprocess.run(command, env=variables, timeout=600, check=False).returncode


def compile_and_run(command, build):
    flags = [f"-I{ROOT}/include", f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lricci"]
    subprocess.run([*command, *flags], check=True)
    return subprocess.check_output(["./a.out"], encoding="utf-8", timeout=600)


def run_cpp(source, build):
    Path("example.cpp").write_text(source, encoding="utf-8")
    eigen = [f"-I{prefix}/include/eigen3" for prefix in ("/usr", "/usr/local", "/opt/homebrew")]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", *eigen, "example.cpp"]
    return compile_and_run(command, build)


def as_one_program(fragments):
    """Each fragment ends its output with a form feed."""
    lines = [f"#include <{header}>" for header in USUAL_HEADERS]
    lines += [line for block in fragments for line in INCLUDE.findall(block.code)]
    lines.append("int main() {")
    for block in fragments:
        lines += [f'#line {block.line} "{block.page}"', INCLUDE.sub("", block.code)]
        lines.append(r"std::cout << '\f';")
    return "\n".join([*lines, "}"])


@pages_where(lambda block: block.language in ("python", "pycon", "console"))
def test_python_and_commands(page, build):
    assert run_scripts(page, build) == 0


@pytest.mark.peers
@pages_where(lambda block: block.needs_peers)
def test_python_with_peers(page, build):
    assert run_scripts(page, build, "--peers") == 0


@pages_where(lambda block: block.language == "cpp")
def test_cpp(page, build):
    blocks = [block for block in pages.blocks_of(page) if block.language == "cpp"]
    programs = [block for block in blocks if "int main" in block.code]
    for block in programs:
        pages.require_output(block, block.output, run_cpp(block.code, build))
    if fragments := [block for block in blocks if block not in programs]:
        outputs = run_cpp(as_one_program(fragments), build).split("\f")[:-1]
        for block, printed in zip(fragments, outputs, strict=True):
            pages.require_output(block, block.output, printed)


@pages_where(lambda block: block.language == "c")
def test_c(page, build):
    for block in (block for block in pages.blocks_of(page) if block.language == "c"):
        command = [os.environ.get("CC", "cc"), "-std=c99", "-pedantic-errors", "example.c"]
        Path("example.c").write_text(block.code, encoding="utf-8")
        pages.require_output(block, block.output, compile_and_run(command, build))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`]*`", "", pages.FENCE.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n```\n\n```output\n2\n```\n",
        "```python\n>>> 1\n2\n```\n",
        "```console\n$ echo 1\n2\n```\n",
        "```console\n$ false\n```\n",
    ],
)
def test_a_wrong_example_fails(text):
    Path("page.md").write_text(text)
    with pytest.raises(AssertionError):
        pages.run_page(Path("page.md"), with_peers=False)
