"""Which parameters an optimiser changes, how finely, and what releases have saved."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ricci as rc
from ricci import nn, optim, rbm, train

RELEASED = Path(__file__).parents[2] / "tests" / "data" / "released"
MAKERS = [
    lambda p: optim.Adam(p, weight_decay=1e-4),
    optim.AdamW,
    lambda p: optim.SGD(p, momentum=0.9, weight_decay=0.1),
]


class Two(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Parameter(rc.ones(1)), nn.Parameter(rc.ones(1))


@pytest.mark.parametrize("make", MAKERS)
def test_a_parameter_that_the_loss_does_not_reach_stays(make, device):
    model = Two().to(device)
    optimizer = make(model.parameters())
    for _ in range(3):
        _, gradients = nn.value_and_grad(model.parameters(), lambda: model.a.sum())
        assert gradients[1].numpy().tolist() == [0]
        gradients = [(each + each) / 2 for each in gradients]
        optim.clip_grad_norm_(gradients, 0.5)
        optim.clip_grad_value_(gradients, 0.5)
        optimizer.step(rc.distributed.average(gradients))
    assert model.a.item() < model.b.item() == 1
    optimizer.minimize(lambda: (0 * model.b).sum())
    assert model.b.item() < 1


@pytest.mark.parametrize("through_numpy", [False, True])
def test_an_absent_gradient_that_is_written_counts(through_numpy):
    model = Two()
    _, gradients = nn.value_and_grad(model.parameters(), lambda: model.a.sum())
    (gradients[1].numpy() if through_numpy else gradients[1])[:] = 1
    optim.SGD(model.parameters(), 0.5).step(gradients)
    assert model.b.item() == 0.5


def test_a_late_parameter_starts_with_a_first_step(tmp_path):
    model, path = Two(), tmp_path / "run.safetensors"
    optimizer = optim.Adam(model.parameters(), 0.1)
    for _ in range(20):
        optimizer.minimize(lambda: model.a.sum())
    train.save_checkpoint(path, model, optimizer)
    optimizer = optim.Adam(model.parameters(), 0.1)
    train.load_checkpoint(path, model, optimizer)
    optimizer.minimize(lambda: model.b.sum())
    assert model.b.item() == pytest.approx(0.9)


@pytest.mark.parametrize("make", [optim.Adam, optim.SGD])
@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_small_steps_add_up_across_checkpoints(make, dtype, device, tmp_path):
    model, path = Two().to(getattr(rc, dtype)).to(device), tmp_path / "run.safetensors"
    optimizer = make(model.parameters(), 1e-4)
    for step in range(200):
        optimizer.minimize(lambda: model.a.sum())
        if step % 10 == 0:
            train.save_checkpoint(path, model, optimizer)
            optimizer = make(model.parameters(), 1e-4)
            train.load_checkpoint(path, model, optimizer)
    assert model.a.item() == rc.asarray(0.98, dtype).item()
    model.a[...] = 4
    optimizer.minimize(lambda: model.a.sum())
    assert model.a.item() == 4


def test_training_goes_on_from_a_checkpoint_of_version_1():
    path = RELEASED / "checkpoint-1.safetensors"
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.25), nn.Linear(4, 1))
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    step, key = train.load_checkpoint(path, model, optimizer)
    assert (step, key.item(), optimizer.steps) == (5, 7, 5)
    for name, tensor in model.state_dict().items():
        assert tensor.tolist() == rc.io.load(path, f"model.{name}").tolist()
    x = rc.random.normal(rc.random.key(1), (8, 3))

    def loss():
        return ((model(x) - x.sum(1, keepdims=True)) ** 2).mean()

    losses = [optimizer.minimize(loss).item() for _ in range(3)]
    # As the release went on.
    np.testing.assert_allclose(losses, [1.87208283, 1.57685971, 1.72104979], rtol=1e-5)


def test_training_goes_on_from_a_machine_of_version_1(tmp_path):
    path = shutil.copy(RELEASED / "rbm-1.safetensors", tmp_path)
    machine = rbm.load(path)
    assert machine.w.tolist() == rc.io.load(path, "model.rbm.w").tolist()
    data = rc.asarray([[1, 1, 0, 0], [0, 0, 1, 1]] * 4, "f32")
    optimizer = optim.Adam(machine.parameters(), 0.05)
    options = {"steps": 9, "batch_size": 4, "checkpoint": path, "resume": True}
    rbm.train(machine, rc.random.key(0), data, optimizer, **options)
    # As the release went on.
    expected = [-0.04375276, -0.09520625, 0.11902002, 0.34632295]
    np.testing.assert_allclose(machine.w[:, 0].tolist(), expected, rtol=1e-5)


def test_weights_of_a_batch_norm_need_no_count():
    model = nn.Sequential(nn.BatchNorm1d(2))
    weights = {name: 2 * tensor for name, tensor in model.state_dict().items() if tensor.ndim}
    model.load_state_dict(weights)
    assert model[0].running_var.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("variables", "is_alone"),
    [
        ("PMIX_RANK=1 SLURM_NTASKS=4 SLURM_PROCID=1", False),
        ("PMIX_RANK=0 SLURM_NTASKS=4 SLURM_PROCID=0", False),
        ("SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0", False),
        ("WORLD_SIZE=2 RANK=0", False),
        ("PMI_SIZE=2", False),
        ("SLURM_NTASKS=4 SLURM_PROCID=0", True),
        ("SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=0 SLURM_NTASKS=4 SLURM_PROCID=0", True),
    ],
)
def test_one_of_many_tasks_does_not_pass_for_the_only_one(
    variables, is_alone, run_script, monkeypatch
):
    for each in variables.split():
        monkeypatch.setenv(*each.split("="))
    script = """
        import ricci as rc
        try:
            print(rc.distributed.size())
        except rc.Error as error:
            print(error)
    """
    assert run_script(script) == "1" if is_alone else "use mpirun" in run_script(script)
