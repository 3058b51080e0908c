"""Saving a run, and going on with it."""

import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest

import ricci as rc
from ricci import nn
from ricci.train import Batches, load_checkpoint, save_checkpoint

VERSION_1 = Path(__file__).parents[2] / "tests/data/checkpoint_1.safetensors"


def new_run(seed, device="cpu"):
    nn.manual_seed(seed)
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.25), nn.Linear(4, 1)).to(
        device
    )
    return model, rc.optim.AdamW(model.parameters(), rc.optim.cosine_decay(0.1, 10))


def train(model, optimizer, key, steps):
    x = rc.random.normal(rc.random.key(5), (12, 3), device=model[0].weight.device)
    batches = Batches([x], 4, key)
    return [
        optimizer.minimize(lambda x: (model(x) ** 2).mean(), *batches(step)).item()
        for step in steps
    ]


def contents(path):
    return {name: (x.dtype, x.tolist()) for name, x in rc.io.load_all(path).items()}


def test_a_resumed_run_repeats_an_unbroken_one_bit_for_bit(device, tmp_path):
    first, key = new_run(1, device), rc.random.key(7)
    train(*first, key, range(4))
    save_checkpoint(tmp_path / "run.safetensors", *first, 4, key)
    second = new_run(2, device)
    step, loaded_key = load_checkpoint(tmp_path / "run.safetensors", *second)
    assert train(*second, loaded_key, range(step, 9)) == train(*first, key, range(4, 9))
    save_checkpoint(tmp_path / "first.safetensors", *first)
    save_checkpoint(tmp_path / "second.safetensors", *second)
    assert contents(tmp_path / "first.safetensors") == contents(tmp_path / "second.safetensors")


def test_a_file_of_version_1_opens_whole(tmp_path):
    model, optimizer = new_run(2)
    step, key = load_checkpoint(VERSION_1, model, optimizer)
    assert (step, key.item(), optimizer.steps, model[1].num_batches_tracked.item()) == (4, 7, 4, 4)
    save_checkpoint(tmp_path / "again.safetensors", model, optimizer, step, key)
    counts = {f"optimizer.{name}.step": (rc.i64, 4) for name, _ in model.named_parameters()}
    assert contents(tmp_path / "again.safetensors") == contents(VERSION_1) | counts
    unbroken = train(*new_run(1), key, range(7))
    assert train(model, optimizer, key, range(4, 7)) == pytest.approx(unbroken[4:], rel=1e-2)


def test_other_readers_see_the_version_and_the_names():
    with import_module("safetensors").safe_open(VERSION_1, "numpy") as file:
        assert file.metadata() == {"ricci.checkpoint": "1"}
        assert file.get_tensor("optimizer.0.weight.exp_avg_sq").shape == (4, 3)
        assert file.get_tensor("model.1.running_mean").shape == (4,)


def test_a_model_loads_without_its_optimiser():
    model, _ = new_run(2)
    load_checkpoint(VERSION_1, model)
    assert model[0].weight.tolist() == rc.io.load(VERSION_1, "model.0.weight").tolist()


def test_a_misfit_is_named_and_changes_nothing(tmp_path):
    tensors = rc.io.load_all(VERSION_1)
    del tensors["optimizer.3.bias.exp_avg"]
    tensors |= {"model.4.weight": [1.0], "model.0.bias": [1.0]}
    rc.io.save(tmp_path / "odd.safetensors", tensors, metadata=rc.io.metadata(VERSION_1))
    run = new_run(2)
    save_checkpoint(tmp_path / "before.safetensors", *run)
    with pytest.raises(rc.Error) as refusal:
        load_checkpoint(tmp_path / "odd.safetensors", *run)
    for words in (
        "missing: optimizer.3.bias.exp_avg",
        "extra: model.4.weight",
        "model.0.bias has shape",
    ):
        assert words in str(refusal.value)
    save_checkpoint(tmp_path / "after.safetensors", *run)
    assert contents(tmp_path / "after.safetensors") == contents(tmp_path / "before.safetensors")


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("3", "has version 3, but"),
        ("9" * 30, "newer release"),
        ("x", "damaged"),
        ("0", "damaged"),
        (None, "no checkpoint"),
    ],
)
def test_another_version_is_refused(tmp_path, version, words):
    metadata = version and {"ricci.checkpoint": version}
    rc.io.save(tmp_path / "other.safetensors", rc.io.load_all(VERSION_1), metadata=metadata)
    with pytest.raises(rc.Error, match=words):
        load_checkpoint(tmp_path / "other.safetensors", *new_run(2))


def test_several_optimisers_share_a_checkpoint(tmp_path):
    def made():
        model = nn.Linear(1, 1)
        weight, bias = model.parameters()
        return model, [rc.optim.Adam([weight]), rc.optim.SGD([bias], momentum=0.5)]

    first, second = made(), made()
    first[1][1].step([[3.0]])
    save_checkpoint(tmp_path / "run.safetensors", *first)
    load_checkpoint(tmp_path / "run.safetensors", *second)
    assert [optimizer.steps for optimizer in second[1]] == [0, 1]
    for _, optimizers in (first, second):
        optimizers[1].step([[0.0]])
    assert first[0].bias.item() == second[0].bias.item()


def test_an_optimiser_of_another_model_is_refused(tmp_path):
    with pytest.raises(rc.Error, match="not in the model"):
        save_checkpoint(tmp_path / "run.safetensors", new_run(1)[0], new_run(1)[1])


SAVER = """
import itertools, sys
import ricci as rc
model = rc.nn.Linear(1000, 1000)
for step in itertools.count():
    model.weight[...] = step
    rc.train.save_checkpoint(sys.argv[1], model, step=step)
    print(flush=True)
"""


@pytest.mark.parametrize("delay", [0, 0.003, 0.011])
def test_a_kill_leaves_a_whole_checkpoint(tmp_path, delay):
    path = tmp_path / "run.safetensors"
    with subprocess.Popen([sys.executable, "-c", SAVER, path], stdout=subprocess.PIPE) as saver:
        saver.stdout.readline()
        time.sleep(delay)
        saver.send_signal(signal.SIGKILL)
    model = nn.Linear(1000, 1000)
    step = load_checkpoint(path, model).step
    assert (model.weight == step).all()
