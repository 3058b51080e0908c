"""The packed kit, away from the source and the build. `make test-kit` runs these."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.kit

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def kit(build, tmp_path_factory):
    """Runs the kit with only the CUDA mock's settings, and gives its status and its jobs."""
    folder = tmp_path_factory.mktemp("kit")
    with tarfile.open(build / "gpu-kit.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    lines = (build / "tests" / "mocks.env").read_text().splitlines()
    settings = dict(line.split("=", 1) for line in lines if "mock_cuda" in line)
    settings |= {"PATH": "/usr/bin:/bin", "HOME": str(folder)}

    def run(*words, **variables):
        command = [os.environ["KIT_TORCH_PYTHON"], folder / "gpu-kit", "--torch-device", "cpu"]
        done = subprocess.run([*command, *words], env=settings | variables, check=False)
        lines = Path("gpu-results/jobs.jsonl").read_text().splitlines()
        return done.returncode, [json.loads(line) for line in lines]

    return run


def test_every_stage_passes_on_both_kinds(kit):
    only = r"check 0|devices_test 3|cases_test 0|test_ctc|^\w+$|softmax$|perceptron-step|cuda 16$"
    status, jobs = kit("--only", only, "--seconds", "600")
    assert {job["outcome"] for job in jobs} == {"passed"}
    assert (status, len(jobs)) == (0, 15)
    report = Path("gpu-results/report.md").read_text()
    assert report.count("| softmax") == report.count("| perceptron-step") == 2


def test_a_faulty_device_leaves_the_formula_and_the_kernel(kit):
    status, _ = kit("--stages", "check", "--only", "cuda check 0", RICCI_MOCK_DROPS_GROUP="1")
    log = Path("gpu-results/failures.log").read_text()
    assert status == 1
    assert ":=" in log
    assert "__global__" in log


def test_the_records_fit_the_cost_model(kit, build):
    words = ["--stages", "plans", "--devices", "opencl", "--seconds", "600"]
    # The jobs whose workloads are small enough for a CPU.
    assert kit(*words, "--only", r" (2|3|16)$")[0] == 0
    header = Path(shutil.copy(ROOT / "src/plan/gpu/costs.hpp", "."))
    before = header.read_text()
    script = [sys.executable, ROOT / "scripts/fit_gpu_costs.py", build / "tests/gpu_costs"]
    subprocess.run([*script, "gpu-results/plans.jsonl", "--header", header], check=True)
    assert header.read_text() != before
