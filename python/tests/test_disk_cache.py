"""Kernels and tuned plans that outlast their process."""

import platform
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import ricci as rc

SCRIPT = """
import sys
import ricci as rc
x = rc.arange(12.0, device=sys.argv[1]).reshape(3, 4)
f = rc.Formula("y := x[i,j] * x[i,k[j]]")
gradient = rc.grad(lambda x: f(x=x, k=rc.asarray([3, 2, 1, 0], device=x.device)))(x)
assert gradient.tolist() == [[6, 4, 2, 0], [14, 12, 10, 8], [22, 20, 18, 16]]
print(rc.stats()["kernels_compiled"])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RICCI_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start(device="cpu", script=SCRIPT, **options):
    command = [sys.executable, "-c", script, device]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert (process.returncode, errors) == (0, b"")
    return int(output)


def compiled(*arguments, **options):
    return finish(start(*arguments, **options))


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["cpu", "opencl", "cuda", "metal"])
def test_a_second_process_compiles_nothing(kind):
    if reason := rc.absent_devices().get(kind):
        pytest.skip(reason)
    assert compiled(kind) > 0
    assert compiled(kind) == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the cap is for x86-64")
def test_another_instruction_set_has_entries_of_its_own(monkeypatch):
    first = compiled()
    monkeypatch.setenv("RICCI_CPU", "sse")
    assert compiled() == first


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
    ids=["empty", "truncated", "flipped"],
)
def test_a_damaged_entry_is_made_again(folder, damage):
    first = compiled()
    for path in files_in(folder):
        path.write_bytes(damage(path.read_bytes()))
    assert (compiled(), compiled()) == (first, 0)


def test_an_entry_that_others_may_write_is_not_run(folder):
    first = compiled()
    for path in files_in(folder):
        path.chmod(0o666)
    assert compiled() == first


def test_processes_may_race(folder):
    for process in [start() for _ in range(4)]:
        finish(process)
    assert compiled() == 0
    assert {path.suffix for path in files_in(folder)} == {""}


def test_a_full_disk_costs_only_time(folder):
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert compiled(preexec_fn=allow_little) > 0
    assert files_in(folder) == []


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("mine")
    assert compiled() == compiled() > 0
    assert folder.read_text() == "mine"


def test_the_default_is_the_users_cache_and_an_empty_value_is_none(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setenv("RICCI_CACHE_DIR", "")
    assert compiled(cwd=folder.parent) > 0
    assert files_in(folder.parent) == []
    monkeypatch.delenv("RICCI_CACHE_DIR")
    assert compiled() == len(files_in(folder / "ricci"))


def test_old_entries_make_room_and_other_files_stay(folder):
    for digit in "0123456789abcdef":
        shard = folder / "kernels" / digit
        shard.mkdir(parents=True)
        for name in (digit * 64, "notes.txt"):
            with (shard / name).open("wb") as file:
                file.truncate(40 << 20)
    compiled()
    used = {path.parent for path in files_in(folder) if path.stat().st_size < 1 << 20}
    assert used
    for shard in used:
        assert not Path(shard, shard.name * 64).exists()
        assert Path(shard, "notes.txt").exists()
    assert compiled() == 0


@pytest.mark.skipif("cuda:0" not in rc.devices(), reason="there is no CUDA")
def test_tuning_tries_plans_once_and_leaves_the_arguments_alone(monkeypatch):
    script = """
import numpy as np
import ricci as rc
a = np.arange(96 * 80, dtype="f").reshape(96, 80) % 7
c = rc.asarray(np.ones((96, 96), "f"), device="cuda")
rc.Formula("C[i,j] += A[i,k] * A[j,k]")(C=c, A=rc.asarray(a, device="cuda"))
assert c.tolist() == (1 + a @ a.T).tolist()
print(rc.stats()["kernels_compiled"])
"""
    assert compiled("cuda", script) > 0
    monkeypatch.setenv("RICCI_AUTOTUNE", "1")
    assert compiled("cuda", script) > 0
    assert compiled("cuda", script) == 0
