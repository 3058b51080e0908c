"""`ricci rbm`, on small files of its own."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

MODEL = "m.safetensors"
TRAIN = ("rbm", "train", "x.npy", "-o", MODEL, "--units", "6", "--batch", "32", "--rate", "0.05")
GREY = ("--threshold", "128")


@pytest.fixture
def ricci(build):
    """It allows progress, and nothing else, on standard error."""

    def run(*words):
        done = subprocess.run([build / "bin" / "ricci", *words], capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        assert all(b" a second, " in line for line in done.stderr.splitlines())
        return done.stdout.decode()

    return run


@pytest.fixture
def halves():
    """Images whose left or right half is bright."""
    x = np.full((64, 4, 6), 20, "u1")
    x[::2, :, :3] = x[1::2, :, 3:] = 200
    np.save("x.npy", x)
    return x >= 128


def figure(report, name):
    return float(re.search(f"^{name}: (\\S+)", report, re.MULTILINE)[1])


def test_a_machine_is_trained_sampled_and_evaluated(ricci, halves):
    ricci(*TRAIN, *GREY, "--epochs", "100", "--filters", "filters.png")
    report = ricci("rbm", "evaluate", MODEL, "x.npy", *GREY)
    saved = safetensors.numpy.load_file(MODEL)
    w, a, b = (
        saved[f"model.rbm.{name}"] for name in ("w", "visible.binary.theta", "hidden.binary.theta")
    )
    h = np.array(list(np.ndindex(*[2] * 6)), float)
    log_z = np.logaddexp.reduce(h @ b + np.logaddexp(0, a[..., None] + w @ h.T).sum((0, 1)))
    logs = np.tensordot(halves, a) + np.logaddexp(0, b + np.tensordot(halves, w)).sum(1) - log_z
    assert figure(report, "log-likelihood, exact") == pytest.approx(logs.mean(), abs=1e-3)
    assert logs.mean() > 24 * np.log(0.5) + 5

    ricci("rbm", "sample", MODEL, "-o", "v.npy", "--count", "9", "--filters", "w.npy")
    samples = np.load("v.npy")
    assert (samples[:, None] == halves[:2]).mean((2, 3)).max(1).min() > 0.9
    np.testing.assert_array_equal(np.load("w.npy"), np.moveaxis(w, -1, 0))

    ricci("rbm", "sample", MODEL, "-o", "v.png", "--count", "9")
    sheet = np.asarray(Image.open("v.png"))
    assert sheet.shape == (3 * 5 + 1, 3 * 7 + 1)
    np.testing.assert_array_equal(sheet[1:5, 8:14], 255 * samples[1])
    assert Image.open("filters.png").size == (3 * 7 + 1, 2 * 5 + 1)


def test_a_large_machine_is_annealed(ricci):
    np.save("x.npy", np.random.default_rng(0).random((64, 30)) < 0.5)
    ricci("rbm", "train", "x.npy", "-o", MODEL, "--units", "30", "--epochs", "1")
    report = ricci("rbm", "evaluate", MODEL, "x.npy", "--temperatures", "50", "--sweeps", "5")
    for method in ("AIS", "reverse AIS"):
        assert figure(report, f"log-likelihood, {method}") == pytest.approx(
            30 * np.log(0.5), abs=0.5
        )


@pytest.mark.parametrize(
    ("options", "shape", "values"),
    [
        (("--visible", "spin", "--threshold", "1"), (5,), {-1, 1}),
        (("--visible", "potts", "--classes", "3", "--hidden", "drelu", "--cd"), (5, 3), {0, 1}),
    ],
)
def test_data_are_prepared_for_other_layers(ricci, options, shape, values):
    np.save("x.npy", np.random.default_rng(0).integers(3, size=(40, 5)))
    ricci(*TRAIN, *options)
    ricci("rbm", "sample", MODEL, "-o", "v.npy", "--sweeps", "3")
    assert (np.load("v.npy").shape, set(np.load("v.npy").flat)) == ((100, *shape), values)


def test_a_resumed_run_writes_the_file_of_an_unbroken_one(ricci, refusal, halves):
    ricci(*TRAIN, *GREY, "--constant-rate", "--epochs", "5")
    whole = Path(MODEL).rename("whole").read_bytes()
    ricci(*TRAIN, *GREY, "--constant-rate", "--epochs", "2")
    assert "--resume" in refusal(*TRAIN, *GREY)
    assert "model.rbm.w" in refusal(*TRAIN[:5], *GREY, "--resume")
    ricci(*TRAIN, *GREY, "--constant-rate", "--epochs", "5", "--resume")
    assert Path(MODEL).read_bytes() == whole


def test_bad_data_and_files_are_refused(ricci, refusal, halves):
    assert re.search(r"x.npy holds 200 .*0 or 1\n.*--threshold", refusal(*TRAIN))
    np.save("nan.npy", np.where(halves, np.nan, 0))
    assert "nan" in refusal("rbm", "train", "nan.npy", "-o", MODEL, *GREY)
    assert "absent" in refusal(*TRAIN, *GREY, "--filters", "absent/filters.png")
    ricci(*TRAIN, *GREY)
    np.save("flat.npy", halves.reshape(64, -1))
    assert "(4, 6)" in refusal("rbm", "evaluate", MODEL, "flat.npy")
    assert "no image" in refusal(
        "rbm", "train", "flat.npy", "-o", "n.safetensors", "--filters", "f.png"
    )
    assert MODEL in refusal("rbm", "sample", MODEL, "-o", MODEL)
    safetensors.numpy.save_file({"w": np.zeros(3)}, "other.safetensors")
    assert "other.safetensors" in refusal("rbm", "sample", "other.safetensors", "-o", "v.npy")
