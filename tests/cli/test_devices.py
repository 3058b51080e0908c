"""`ricci devices`, `check` and `bench`, and formulas on GPUs."""

import re
import subprocess

import numpy as np
import pytest

DRIVERS = {"opencl": "OPENCL", "cuda": "CUDA", "metal": "METAL"}
FEW_CHECKS = "formula/scatter,formula/stray,type/f64-cast,function/erfinv"


def test_each_absent_kind_says_why(ricci, refusal, monkeypatch):
    for kind, driver in DRIVERS.items():
        monkeypatch.setenv(f"RICCI_{driver}_LIBRARY", f"no-{kind}-driver.so")
    listing = ricci("devices")
    assert re.findall(r"^\w+", listing, re.MULTILINE) == ["cpu", "reference", *DRIVERS]
    for kind in DRIVERS:
        assert re.search(rf"^{kind} +absent: .*no-{kind}-driver\.so", listing, re.MULTILINE)
        for command in ("check", "bench"):
            assert f"no-{kind}-driver.so" in refusal(command, "--device", kind)


def test_run_and_explain_take_a_gpu(ricci, gpu):
    arguments = ["y[i] := u[i+a] * v[a]", "u=[1.0,2,4]", "v=[-1.0,10]", "--device", gpu]
    assert (
        ricci("run", *arguments) == f"y = tensor(f32, shape=(2,), device={gpu}:0)\n[19.0, 38.0]\n"
    )
    ricci("run", *arguments, "--grad", "v", "-o", "dv.npy")
    assert np.load("dv.npy").tolist() == [3, 6]
    assert "kernel 1" in ricci("explain", *arguments)


def test_the_cpu_passes_the_whole_check(ricci):
    count = len(ricci("check", "--list").split())
    assert count > 100
    assert ricci("check").endswith(f"cpu agrees with reference in {count} of {count} checks\n")


def test_a_gpu_passes_a_few_checks(ricci, gpu):
    assert "in 5 of 5 checks" in ricci("check", "--device", gpu, "--only", FEW_CHECKS)


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize(
    ("words", "report"),
    [
        (
            ["check", "--only", "formula/shift"],
            r"formula/shift DIFFERS(.|\n)*y on dense inputs: \d+ of 95",
        ),
        (
            ["bench", "--only", "transpose", "--small", "--seconds", "0"],
            r"add-transpose .* WRONG B: ",
        ),
    ],
)
def test_a_device_that_loses_work_is_found_out(build, gpu, monkeypatch, words, report):
    monkeypatch.setenv("RICCI_MOCK_DROPS_GROUP", "1")
    command = [build / "bin" / "ricci", *words, "--device", gpu]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert re.search(report, done.stdout)
    assert re.match(r"error: .*1 of 1", done.stderr)


@pytest.mark.parametrize("command", ["check", "bench"])
def test_a_name_that_matches_nothing_is_refused(refusal, command):
    assert "--list" in refusal(command, "--only", "matmul,abacus")


def rows_of(table):
    return [line.split() for line in table.splitlines()[2:]]


def test_bench_has_the_rows_of_the_python_benchmark(ricci, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    from bench.network_rows import NETWORK_ROWS
    from bench.rows import GRADIENT_FLOORS, ROWS

    rows = rows_of(ricci("bench", "--small", "--seconds", "0"))
    gradients = [f"{name}-f+b" for name in GRADIENT_FLOORS]
    assert [row[0] for row in rows] == [*ROWS, *gradients, *NETWORK_ROWS]
    assert all(row[-1] == "ok" and float(row[1]) > 0 for row in rows)


def test_bench_runs_on_a_gpu(ricci, gpu):
    table = ricci("bench", "--small", "--seconds", "0", "--device", gpu, "--only", "transpose")
    assert [(row[0], row[-1]) for row in rows_of(table)] == [("add-transpose", "ok")]


@pytest.mark.devices
def test_a_gpu_passes_the_whole_check_and_every_row(ricci, gpu):
    # In parts, since PoCL compiles for minutes in all.
    names = ricci("check", "--list").split()
    for start in range(0, len(names), 5):
        part = ",".join(names[start : start + 5])
        assert "agrees with reference" in ricci("check", "--device", gpu, "--only", part)
    rows = rows_of(ricci("bench", "--small", "--seconds", "0", "--device", gpu))
    assert {row[-1] for row in rows} == {"ok"}
