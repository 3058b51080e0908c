"""The stubs say what the extension does."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_stubs.py"))


@pytest.mark.parametrize("name", SCRIPT["MODULES"])
def test_the_stubs_are_current(name):
    assert SCRIPT["stub_of"](name) == (SCRIPT["PACKAGE"] / name).read_text(), "run `make stubs`"
