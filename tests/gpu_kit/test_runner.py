import sys
import time
from pathlib import Path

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
