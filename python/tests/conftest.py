import os
import subprocess
import sys
import textwrap
import zlib
from collections.abc import Callable

import numpy as np
import pytest

import ricci as rc

# Tests count the kernels that they compile.
os.environ.setdefault("RICCI_CACHE_DIR", "")


@pytest.fixture(params=(os.environ.get("RICCI_TEST_DEVICES") or "cpu,reference").split(","))
def device(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def real(device: str) -> str:
    """NumPy's name for the widest float of the device."""
    return "float64" if rc.Device(device).supports("f64") else "float32"


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def _restore_threads(request: pytest.FixtureRequest) -> None:
    count = rc.num_threads()
    request.addfinalizer(lambda: rc.set_num_threads(count))


@pytest.fixture
def run_script() -> Callable[[str], str]:
    """Runs code in a fresh interpreter, which must exit cleanly, and gives what it printed."""

    def run(code: str) -> str:
        command = [sys.executable, "-c", textwrap.dedent(code)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
