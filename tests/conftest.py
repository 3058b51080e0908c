"""What the tests of the built programs share."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

# These need the onnx package. `make test-onnx` names them.
collect_ignore = ["onnx_nodes"]

os.environ.setdefault("RICCI_CACHE_DIR", "")


@pytest.fixture(scope="session")
def build() -> Path:
    return Path(os.environ.get("RICCI_BUILD_DIR", Path(__file__).parent.parent / "build")).resolve()


@pytest.fixture(params=["opencl", "cuda", "metal"])
def gpu(request: pytest.FixtureRequest, build: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    """The name of a kind of GPU, which for CUDA and Metal leads to the mock."""
    for line in (build / "tests" / "mocks.env").read_text().splitlines():
        monkeypatch.setenv(*line.split("=", 1))
    return str(request.param)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def _run(command: list[Any], **options: Any) -> subprocess.CompletedProcess[str]:
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        command, stderr=subprocess.PIPE, encoding="utf-8", timeout=300, check=False, **options
    )


def _files() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def ricci(build: Path) -> Callable[..., str]:
    """Runs the command, which must succeed in silence on standard error, and gives its output."""

    def run(*words: str, **options: Any) -> str:
        done = _run([build / "bin" / "ricci", *words], **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture
def refusal(build: Path) -> Callable[..., str]:
    """Runs the command, which must fail and leave every file as it was, and gives its message."""

    def run(*words: str, status: int = 1, **options: Any) -> str:
        before = _files()
        done = _run([build / "bin" / "ricci", *words], **options)
        assert done.returncode == status, done.stderr
        assert done.stderr.startswith("error: ")
        assert "a fault in Ricci" not in done.stderr
        assert not done.stdout
        assert _files() == before
        return done.stderr

    return run
