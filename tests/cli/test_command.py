"""The command line: arguments, options, outputs and refusals."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SQUARES = "s[] := x[i]^2"
TWO_TARGETS = "(max) m[] := x[i]; y[i] := x[i] - m"


def last_line(text):
    return text.splitlines()[-1]


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_formula_runs_on_a_file_and_a_list(ricci, device):
    signal = np.arange(9, dtype="f4") ** 2
    np.save("signal.npy", signal)
    arguments = ["y[i] := u[i+a] * v[a]", "u=signal.npy", "v=[-1,0,10]", "--device", device]
    assert ricci("run", *arguments, "-o", "y.npy") == ""
    assert_array_equal(np.load("y.npy"), 10 * signal[2:] - signal[:-2], strict=True)
    assert f"y = tensor(f32, shape=(7,), device={device})" in ricci("run", *arguments)


def test_options_may_stand_anywhere(ricci):
    ricci("run", "-o", "y.npy", "y[i] := x[i] * a", "-t", "1", "x=[1,2]", "-r", "y", "a=-3")
    assert np.load("y.npy").tolist() == [-3, -6]


def test_a_formula_needs_no_arguments(ricci):
    assert last_line(ricci("run", "y[i] := i^2 (i in 1:3)", "--base", "1")) == "[1, 4, 9]"


def test_origins_shift_an_argument(ricci):
    shown = ricci("run", "y[i] := x[i] * i", "x=[1,1,1]", "--origin", "x=-1")
    assert "origin=(-1,)" in shown
    assert last_line(shown) == "[-1,  0,  1]"


@pytest.mark.parametrize(("number", "dtype"), [("2", "i64"), ("2.5", "f32"), ("true", "i64")])
def test_numbers_keep_their_kind(ricci, number, dtype):
    assert f"tensor({dtype}," in ricci("run", "y[i] := x[i] * a", "x=[1]", f"a={number}")


def test_a_formula_comes_from_a_file_as_people_save_it(ricci):
    text = "\ufeff# squares\r\nt[i] := x[i] × x[i]\r\ns[] :=\u00a0t[i]\r\n"
    Path("f.txt").write_bytes(text.encode())
    assert last_line(ricci("run", "-f", "f.txt", "x=[1,2,3]")) == "14"
    assert last_line(ricci("run", "x=[1,2,3]", "-f", "-", input=text)) == "14"


def test_a_formula_in_utf16_is_refused(refusal):
    Path("f.txt").write_text(SQUARES, encoding="utf-16")
    assert "UTF-16" in refusal("run", "-f", "f.txt", "x=[1]")


def test_a_tensor_comes_through_a_pipe(ricci):
    np.save("x.npy", np.arange(4))
    with subprocess.Popen(["cat", "x.npy"], stdout=subprocess.PIPE) as cat:
        assert last_line(ricci("run", SQUARES, "x=/dev/stdin", stdin=cat.stdout)) == "14"


def test_a_member_is_picked_by_name(ricci, refusal):
    np.savez("a:b.npz", **{"x": [1], "w:0": [2]})
    assert last_line(ricci("run", SQUARES, "x=a:b.npz")) == "1"
    assert last_line(ricci("run", SQUARES, "x=a:b.npz:w:0")) == "4"
    assert "'x', 'w:0'" in refusal("run", SQUARES, "x=a:b.npz:z")
    assert "q=a:b.npz:MEMBER" in refusal("run", "s[] := q[i]", "q=a:b.npz")


@pytest.mark.parametrize("name", ["x(1).npy", "[1].npy", "é ü.npy", "a=b.npy", "3.npy"])
def test_odd_file_names_work(ricci, name):
    ricci("run", "y[i] := x[i]", "x=[3]", "-o", f"./{name}")
    assert last_line(ricci("run", SQUARES, f"x={name}")) == "9"


def test_targets_go_to_files_of_their_own_or_to_one_archive(ricci):
    ricci("run", TWO_TARGETS, "x=[1,5]", "-o", "m=m.npy", "-o", "y=y.npy")
    assert (np.load("m.npy").tolist(), np.load("y.npy").tolist()) == (5, [-4, 0])
    ricci("run", TWO_TARGETS, "x=[1,5]", "--results", "m,y", "-o", "all.npz")
    assert {k: v.tolist() for k, v in np.load("all.npz").items()} == {"m": 5, "y": [-4, 0]}


def test_a_result_that_goes_to_no_file_is_printed(ricci):
    assert last_line(ricci("run", TWO_TARGETS, "x=[1,5]", "-r", "m", "-o", "y=y.npy")) == "5"


def test_writing_in_place_changes_a_file_only_when_it_is_the_output(ricci):
    np.save("h.npy", np.zeros(3, "i8"))
    arguments = ["H[bin[n]] += 1", "H=h.npy", "bin=[0,2,2]"]
    assert last_line(ricci("run", *arguments)) == "[1, 0, 2]"
    assert np.load("h.npy").tolist() == [0, 0, 0]
    ricci("run", *arguments, "-o", "h.npy")
    assert np.load("h.npy").tolist() == [1, 0, 2]


def test_explain_shows_the_ranges_and_writes_nothing(ricci):
    assert "0:3" in ricci("explain", SQUARES, "x=[1,2,3]", "-o", "s.npy")
    assert os.listdir() == []


def test_explain_lists_the_statements_after_each_pass(ricci):
    text = ricci("explain", "t[i] := x[i] + 1; y[i] := 2 * t[i]", "x=[1,2,3]", "--passes")
    before, after = text.split("after inline_statements\n")
    assert "t[i]" in before
    assert "t[i]" not in after


def test_stats_go_to_standard_error(build):
    command = [build / "bin" / "ricci", "run", SQUARES, "x=[1,2,3]", "--stats"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert last_line(done.stdout) == "14"
    assert "peak_bytes: " in done.stderr


def test_a_profile_goes_to_standard_error_and_a_trace_to_its_file(build, tmp_path):
    trace = tmp_path / "trace.json"
    command = [build / "bin" / "ricci", "run", SQUARES, "x=[1,2,3]", "--profile", "--trace", trace]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert last_line(done.stdout) == "14"
    assert "GFLOP/s" in done.stderr
    [event] = json.loads(trace.read_text())["traceEvents"]
    assert event["args"]["formula"] == f"`{SQUARES}`"


@pytest.mark.parametrize(
    ("trace", "fault"),
    [("s.npy", "end in .json"), ("--profile", "end in .json"), ("no/t.json", "no folder no")],
)
def test_a_bad_name_for_a_trace_is_refused_before_the_work(build, tmp_path, trace, fault):
    command = [build / "bin" / "ricci", "run", SQUARES, "x=[1]", "-o", "s.npy", "--trace", trace]
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=tmp_path)
    assert done.returncode != 0
    assert fault in done.stderr
    assert not list(tmp_path.iterdir())


def test_devices_are_listed(ricci):
    assert [line.split()[0] for line in ricci("devices").splitlines()][:2] == ["cpu", "reference"]


def test_help_and_version(ricci):
    commands = ("run", "explain", "devices", "check", "bench")
    assert all(command in ricci("--help") for command in commands)
    assert "FILE:MEMBER" in ricci("run", "--help")
    assert ricci("--version").startswith("ricci 0.")


@pytest.mark.parametrize("words", [[], ["walk"], ["run", "--fast"], ["run", "--base", "one"]])
def test_a_wrong_command_line_points_to_the_help(refusal, words):
    assert "--help" in refusal(*words, status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no formula"),
        (["-f", "none.txt"], "none.txt: No such file"),
        (["-f", "."], "cannot read ."),
        (["-f", "/dev/zero"], "too long"),
        (["y[i] := x[i", "x=[1]"], "y[i] := x[i"),
        (["y[i] := x[i] + z[i]", "x=[1]", "z=[1,2]"], "two ranges"),
        (["y[i] := x[k[i]]", "x=[1]", "k=[5]"], "5"),
        ([f"y[i] := i (i in 0:{2**55})"], "memory"),
        ([SQUARES, "x"], "NAME=VALUE"),
        ([SQUARES, "x="], "NAME=VALUE"),
        ([SQUARES, SQUARES], "second formula"),
        ([SQUARES, "x=[1]", "extra=2"], "extra"),
        ([SQUARES, "x=[1]", "x=[2]"], "twice"),
        ([SQUARES, "x=none.npy"], "argument x: cannot read none.npy: No such file"),
        ([SQUARES, "x=."], "folder"),
        ([SQUARES, "x=/dev/zero"], "device"),
        ([SQUARES, "x=[1 2]"], "expected ',' or ']'"),
        ([SQUARES, "x=99999999999999999999"], "64 bits"),
        ([SQUARES, "x=[1]", "--base", "2"], "base"),
        ([SQUARES, "x=[1]", "--device", "abacus"], "abacus"),
        ([SQUARES, "x=[1]", "--threads", "-1"], "-1"),
        ([SQUARES, "x=[1]", "--origin", "z=1"], "--origin names z"),
        ([SQUARES, "x=[1]", "--origin", "x=1,2"], "origin"),
        ([SQUARES, "x=[1]", "-o", "s.csv"], "must end in .npy"),
        ([SQUARES, "x=[1]", "-o", "nope=s.npy"], "nope"),
        ([SQUARES, "x=[1]", "-o", "none/s.npy"], "none/s.npy: No such file"),
        ([SQUARES, "x=[1]", "-o", "s.png"], "shape ()"),
        ([TWO_TARGETS, "x=[1]", "-r", "m,y"], "holds one tensor"),
        ([TWO_TARGETS, "x=[1]", "-o", "m=./old.npy"], "two outputs"),
    ],
)
def test_bad_input_gets_a_message_and_the_old_output_stays(refusal, words, message):
    Path("old.npy").write_bytes(b"old")
    assert message in refusal("run", "-o", "old.npy", *words)


def test_a_write_that_fails_halfway_leaves_the_old_file(refusal):
    Path("y.npy").write_bytes(b"old")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    message = refusal("run", "y[i] := i (i in 0:1000)", "-o", "y.npy", preexec_fn=limit_files)
    assert "cannot write y.npy" in message


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error(refusal):
    with open("/dev/full", "w") as full:
        assert "standard output" in refusal("run", SQUARES, "x=[1]", stdout=full)
