"""Several ranks under mpirun."""

import json
import subprocess
import sys

import pytest

import ricci as rc

START = """
import json, sys
import ricci as rc
from ricci import distributed, nn
rank, ranks = distributed.rank(), distributed.size()
"""

TRAINING = """
nn.manual_seed(rank)
model = nn.Sequential(nn.Linear(5, 30), nn.Tanh(), nn.Linear(30, 3)).to(sys.argv[1])
distributed.replicate(model)
x = rc.random.normal(rc.random.key(0), (70, 5), device=sys.argv[1])
data = [x, x[:, :3].argmax(1)]
batches = rc.train.Batches(data, 16 // ranks, rc.random.key(1), True, rank, ranks)
optimizer = rc.optim.SGD(model.parameters(), 0.3, momentum=0.9)
losses = []
for step in range(12):
    x, labels = batches(step)
    loss, gradients = nn.value_and_grad(
        model.parameters(), lambda: nn.functional.cross_entropy(model(x), labels)
    )
    loss, *gradients = distributed.average([loss, *gradients], bucket_bytes=500)
    optimizer.step(gradients)
    losses.append(loss.item())
with open(f"{rank} of {ranks}", "w") as file:
    json.dump([losses, model[0].weight.tolist(), model.next_key().item()], file)
"""


def launch(folder, script, *arguments, ranks=2):
    mpirun = [
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "btl",
        "self,vader",
        "-n",
        str(ranks),
    ]
    command = [*(mpirun if ranks > 1 else []), sys.executable, "-c", START + script, *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=200, check=False
    )


def test_two_ranks_give_the_losses_of_one_with_the_doubled_batch(tmp_path, device):
    for ranks in (1, 2):
        done = launch(tmp_path, TRAINING, device, ranks=ranks)
        assert done.returncode == 0, done.stderr
    alone, first, second = (
        json.loads((tmp_path / name).read_text()) for name in ("0 of 1", "0 of 2", "1 of 2")
    )
    assert alone[0][-1] < alone[0][0] / 2
    assert first[0] == pytest.approx(alone[0], rel=1e-4)
    assert first[:2] == second[:2]
    assert first[2] != second[2]


def test_halves_and_doubles_are_averaged_in_their_types(tmp_path):
    script = """
given = [rc.full(2, 60000 + 64 * rank, "f16"), rc.full((), 1e-200 * rank, "f64"), rc.ones((0, 2))]
means = distributed.average(given)
assert [m.dtype for m in means] == [g.dtype for g in given]
assert [m.tolist() for m in means] == [[60032, 60032], 5e-201, []], means
"""
    done = launch(tmp_path, script)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("raise ValueError('no data')", "no data"),
        ("sys.exit(0)", "rank 1 has ended"),
        ("__import__('os').kill(__import__('os').getpid(), 9)", "signal 9"),
        ("distributed.average([rc.ones(3)])", "other shapes"),
    ],
)
def test_a_rank_that_fails_ends_the_job_with_a_message(tmp_path, fault, words):
    done = launch(tmp_path, f"if rank == 1: {fault}\ndistributed.average([rc.ones(2)])")
    assert done.returncode != 0
    assert words in done.stderr


def test_a_ranks_subprocess_is_alone(tmp_path):
    inner = "import ricci; assert ricci.distributed.size() == 1"
    done = launch(
        tmp_path, f"__import__('subprocess').check_call([sys.executable, '-c', {inner!r}])"
    )
    assert done.returncode == 0, done.stderr


def test_without_mpirun_there_is_one_rank():
    assert (rc.distributed.rank(), rc.distributed.size()) == (0, 1)
    assert rc.distributed.average([rc.ones(2)])[0].tolist() == [1, 1]
