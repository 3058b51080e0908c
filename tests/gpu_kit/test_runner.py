import sys
import time
from pathlib import Path

import pytest

from kit.runner import Job, Results, run_stage


def job(name, code, **options):
    return Job(name, [sys.executable, "-c", code], **options)


def outcomes(results):
    return {name: line["outcome"] for (_, name), line in results.jobs().items()}


def test_no_job_stops_another():
    results = Results(Path("out"))
    jobs = [
        job("hangs", "import time; time.sleep(600)"),
        job("dies", "import os; os.abort()"),
        Job("absent", ["no-such-program"]),
        job("works", "print('noise'); print('| row |')", saves_to="table.md"),
    ]
    run_stage("stage", jobs, 9, 4, results)
    assert outcomes(results) == {
        "hangs": "out of time",
        "dies": "failed",
        "absent": "failed",
        "works": "passed",
    }
    assert Path("out/table.md").read_text() == "| row |\n"
    assert "ended by signal 6" in Path("out/failures.log").read_text()


def test_a_failure_is_repeated_alone_with_its_kernels():
    code = "import os, sys; print(sys.argv[1:], os.getenv('RICCI_DEBUG')); sys.exit(1)"
    run_stage("stage", [job("a", code, narrow=lambda _: ["alone"])], 60, 1, Results(Path("out")))
    assert "['alone'] 3" in Path("out/failures.log").read_text()


def test_a_second_run_goes_on_with_what_is_left(monkeypatch):
    results = Results(Path("out"))
    jobs = [job(name, f"print('| {name}')", saves_to="log") for name in "ab"]
    run_stage("stage", jobs[:1], 60, 1, results)
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: 0)
        run_stage("stage", jobs, 0, 1, results)
    assert outcomes(results) == {"a": "passed", "b": "not started"}
    run_stage("stage", jobs, 60, 1, results)
    assert Path("out/log").read_text() == "| a\n| b\n"


TICKING = """
import time
from pathlib import Path
from bench import turns
turns.join()
while not Path("{0}/done").exists():
    with open("{0}/ticks", "a") as ticks:
        ticks.write(".")
    time.sleep(0.001)
"""
TIMED = """
import os, time
from pathlib import Path
from bench import turns
ticks = Path("{0}/ticks")
while not ticks.exists():
    time.sleep(0.01)
with turns.alone():
    time.sleep(0.2)
    before = ticks.read_text()
    time.sleep(0.1)
    print("|", ticks.read_text() == before, flush=True)
    Path("{0}/done").touch()
    {1}
"""


@pytest.mark.parametrize("ending", ["pass", "os.abort()"])
def test_others_stand_still_in_a_turn_and_go_on_however_it_ends(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("RICCI_BENCH_TURNS", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    results = Results(Path("out"))
    jobs = [
        job("ticks", TICKING.format(tmp_path)),
        job("timed", TIMED.format(tmp_path, ending), saves_to="log"),
    ]
    run_stage("stage", jobs, 60, 2, results)
    assert outcomes(results)["ticks"] == "passed"
    assert "| True" in Path("out/log" if ending == "pass" else "out/failures.log").read_text()
