"""The examples that train. The quick tests give them small files of their own."""

import importlib.util
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

DATA = Path(os.environ.get("RICCI_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
MPIRUN = [
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,vader",
    "-n",
    "2",
]


@pytest.fixture
def example(build):
    def run(name, *arguments, status=0, launcher=()):
        command = [*launcher, build / "bin" / name, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def stripes():
    """Images of 16 by 18 in which one of three rows, and one of three columns, is bright."""
    rng = np.random.default_rng(0)
    for part, count in (("train", 640), ("t10k", 60)):
        labels = rng.integers(0, 3, count, "u1")
        images = rng.integers(0, 100, (count, 16, 18), "u1")
        images[np.arange(count), 3 + 4 * labels] = 255
        images[np.arange(count), :, 3 + 4 * labels] = 255
        for name, x in (
            (f"{part}-images.idx3-ubyte", images),
            (f"{part}-labels-idx1-ubyte", labels),
        ):
            Path(name).write_bytes(
                struct.pack(f">{1 + x.ndim}I", 0x800 + x.ndim, *x.shape) + x.tobytes()
            )
    return "."


def accuracies(done):
    return [float(figure) for figure in re.findall(r"([0-9.]+)% of the test set", done.stdout)]


@pytest.mark.parametrize("name", ["mlp", "lenet"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("opencl", marks=pytest.mark.devices)])
def test_a_classifier_learns_and_shows_its_progress(example, stripes, name, device):
    done = example(name, stripes, "--epochs", 8, "--device", device)
    assert accuracies(done)[7] == 100
    assert re.search(r"\d+/\d+ steps, [0-9.]+ a second, took 0:\d\d, loss", done.stderr)


def test_lenet_resumes_bit_for_bit_and_shares_its_batches(example, stripes):
    example("lenet", stripes, "--epochs", 2, "--checkpoint", "whole.safetensors")
    for epochs in (1, 2):
        done = example("lenet", stripes, "--epochs", epochs, "--checkpoint", "broken.safetensors")
        assert len(accuracies(done)) == 1
    assert Path("whole.safetensors").read_bytes() == Path("broken.safetensors").read_bytes()

    example(
        "lenet",
        stripes,
        "--epochs",
        2,
        "--batch",
        64,
        "--checkpoint",
        "two.safetensors",
        launcher=MPIRUN,
    )
    load_file = importlib.import_module("safetensors.numpy").load_file
    alone, shared = (
        load_file(f"{name}.safetensors")["model.0.weight"] for name in ("whole", "two")
    )
    np.testing.assert_allclose(shared, alone, rtol=0, atol=1e-4)


def test_regression_reaches_the_least_squares_error(example):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 3)) * [1, 100, 0.01]
    y = x @ [1, 0.02, 50] + 7 + rng.normal(size=50)
    np.savetxt(
        "table.csv",
        np.c_[x, y],
        delimiter=",",
        newline="\r\n",
        header="a,b,c,y",
        encoding="utf-8-sig",
    )
    least = np.linalg.lstsq(np.c_[x, np.ones(50)], y)[1][0] / 50
    printed = example("housing", "table.csv", "--epochs", 200).stdout
    assert float(printed.split()[3]) == pytest.approx(least, rel=1e-3)


def test_the_character_model_learns_a_refrain(example):
    Path("text").write_text("row, row, row your boat\n" * 100)
    assert "your boat\nrow, " in example("char_lstm", "text", "--steps", 60, "--length", 100).stdout


SCRIPTS = {"k_nearest": 85, "time_warping": 75, "graph_network": 80, "state_space": 80}


def run_script(name, *arguments):
    script = Path(__file__).parents[2] / "examples" / f"{name}.py"
    command = [sys.executable, script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.parametrize("device", ["cpu", pytest.param("opencl", marks=pytest.mark.devices)])
def test_the_formulas_of_a_script_tell_stripes_apart(stripes, name, device):
    done = run_script(name, stripes, "--device", device)
    assert done.returncode == 0, done.stderr
    assert accuracies(done)[-1] >= 95
    assert "has no file train-images" in run_script(name, "absent").stderr


@pytest.mark.training
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_classifies_fashion_mnist(name):
    assert accuracies(run_script(name, DATA))[-1] >= SCRIPTS[name]


def test_bad_input_gets_a_message(example):
    Path("text").write_text("a,b\n")
    assert "train-images-idx3-ubyte" in example("lenet", ".", status=1).stderr
    assert "too short" in example("char_lstm", "text", status=1).stderr
    assert example("housing", "text", status=1).stderr.startswith("error: ")
    assert "--device cpu" in example("mlp", ".", "--devise", "cpu", status=2).stderr


@pytest.mark.training
def test_lenet_reaches_87_percent_on_fashion_mnist(example):
    assert max(accuracies(example("lenet", DATA, "--epochs", 6))) >= 87


@pytest.mark.training
def test_a_boltzmann_machine_reaches_its_likelihood_on_fashion_mnist(example):
    images, tests = (DATA / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    example("ricci", "rbm", "train", images, "-o", "m.safetensors", "--threshold", 128)
    report = example("ricci", "rbm", "evaluate", "m.safetensors", tests, "--threshold", 128).stdout
    both_ways = [float(each) for each in re.findall(r"log-likelihood, .*: (\S+)", report)]
    assert len(both_ways) == 2
    assert min(both_ways) >= -260


@pytest.mark.training
@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_housing_ends_near_the_published_error(example, device):
    table = Path(importlib.util.find_spec("mlxtend").origin).parent / "data/data/boston_housing.csv"
    printed = example("housing", table, "--device", device).stdout
    assert "over 506 rows" in printed
    assert float(printed.split()[3]) == pytest.approx(22.9, abs=0.3)
