"""Optimisers, schedules, clipping and batches."""

import numpy as np
import pytest

import ricci as rc
from ricci import nn, optim
from ricci.train import Batches


def test_momentum_and_adam_take_their_known_steps(device):
    def path(make):
        p = nn.Parameter(rc.ones(1, device=device))
        optimizer = make([p])
        return [
            (optimizer.step([rc.full((1,), g, device=device)]), p.value.item())[1]
            for g in (2.0, -4.0)
        ]

    assert path(lambda p: optim.SGD(p, 0.25, momentum=0.5)) == [0.5, 1.25]
    assert path(lambda p: optim.SGD(p, lambda step: 0.5**step)) == [-1, 1]
    second = 0.9 + 0.1 * (0.22 / 0.19) / np.sqrt(0.019996 / 0.001999)
    assert path(lambda p: optim.Adam(p, 0.1)) == pytest.approx([0.9, second], rel=1e-5)
    assert path(lambda p: optim.AdamW(p, 0.1, weight_decay=1))[0] == pytest.approx(0.8)


def test_an_update_stores_nothing_and_compiles_nothing(device):
    p = nn.Parameter(rc.ones(1 << 16, device=device))
    optimizer = optim.AdamW([p], optim.cosine_decay(0.1, 10))
    gradients = [rc.ones_like(p.value)]
    optimizer.step(gradients)
    rc.reset_stats()
    held = rc.stats()["peak_bytes"]
    optimizer.step(gradients)
    launches = 3 if device == "reference" else 1
    assert (rc.stats()["kernels_compiled"], rc.stats()["launches"]) == (0, launches)
    assert rc.stats()["peak_bytes"] - held < 1 << 16


def test_adam_keeps_wide_moments_for_halves(device):
    p = nn.Parameter(rc.ones(1, "f16", device))
    optim.Adam([p], 0.125).step([rc.full((1,), 1e-4, "f16", device)])
    assert p.value.item() == 0.875


def test_an_optimisers_state_follows_its_model():
    model = nn.Linear(1, 1)
    optimizer = optim.Adam(model.parameters())
    for device in ("cpu", "reference"):
        model.to(device)
        optimizer.minimize(lambda x: model(x).sum(), rc.ones(1, device=device))
    assert optimizer.steps == 2


def test_a_refused_step_changes_nothing():
    first, second = nn.Parameter([1.0]), nn.Parameter([1.0])
    optimizer = optim.SGD([first, second], 1)
    for gradients, words in [
        ([[1.0]], "1 gradients"),
        ([[1.0], [1.0, 2.0]], "gradient 1 has shape"),
    ]:
        with pytest.raises(rc.Error, match=words):
            optimizer.step(gradients)
    assert (first.value.item(), optimizer.steps) == (1, 0)


def test_schedules():
    assert [optim.step_decay(8, 2, 0.5)(n) for n in range(5)] == [8, 8, 4, 4, 2]
    rates = [optim.cosine_decay(4, 4, 2, warmup=2)(n) for n in range(6)]
    assert rates == pytest.approx([2, 4, 4, 3, 2, 2])


def test_clipping_stays_on_the_device(device):
    gradients = [rc.full((1,), 300.0, "f16", device), rc.full((2, 2), 200.0, device=device)]
    rc.reset_stats()
    norm = optim.clip_grad_norm_(gradients, 5)
    assert rc.stats()["bytes_transferred"] == 0
    assert (norm.item(), gradients[0].item()) == (500, 3)
    assert optim.clip_grad_norm_(gradients, 100).item() == pytest.approx(5)
    optim.clip_grad_value_(gradients, 2.5)
    assert [g.max().item() for g in gradients] == pytest.approx([2.5, 2])


def test_clipping_keeps_the_direction_of_a_gradient_whose_squares_overflow():
    gradient = rc.asarray([3e30, 4e30])
    assert optim.clip_grad_norm_([gradient], 5).item() == pytest.approx(5e30)
    assert gradient.tolist() == pytest.approx([3, 4])


def test_an_epoch_has_each_sample_once_in_an_order_of_its_own(device):
    samples = rc.arange(10, device=device)
    batches = Batches([samples, samples.broadcast_to((2, 10)).T * 2], 4, rc.random.key(0))
    rc.reset_stats()
    epochs = [list(batches.epoch(n)) for n in (0, 1)]
    assert rc.stats()["bytes_transferred"] == 0
    orders = [[n for x, _ in epoch for n in x.tolist()] for epoch in epochs]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(10)) != orders[0] != orders[1]
    assert all((y[:, 1] == 2 * x).all() for x, y in epochs[0])
    assert batches(1)[0].tolist() == orders[0][4:8]


def test_ranks_share_the_batch_of_one_process():
    samples, key = rc.arange(11), rc.random.key(0)
    whole = Batches([samples], 4, key, drop_last=True)
    parts = [Batches([samples], 2, key, rank=rank, ranks=2) for rank in (0, 1)]
    assert len(whole) == len(parts[0]) == 2
    for step in range(5):
        assert whole(step)[0].tolist() == parts[0](step)[0].tolist() + parts[1](step)[0].tolist()
    assert Batches([samples], 4)(2)[0].tolist() == [8, 9, 10]


def test_a_warm_step_compiles_nothing_moves_only_the_loss_and_keeps_no_memory(device):
    model = nn.Sequential(
        nn.Conv1d(1, 2, 3),
        nn.BatchNorm1d(2),
        nn.MaxPool1d(2),
        nn.Dropout(),
        nn.Flatten(),
        nn.Linear(4, 3),
    ).to(device)
    data = [
        rc.random.normal(rc.random.key(0), (10, 1, 6), device=device),
        rc.arange(10, device=device) % 3,
    ]
    batches = Batches(data, 4, rc.random.key(1))
    optimizer = optim.AdamW(model.parameters(), optim.cosine_decay(1e-2, 3000))

    def run(steps):
        rc.reset_stats()
        for _ in range(steps):
            x, labels = batches(optimizer.steps)
            loss, gradients = nn.value_and_grad(
                model.parameters(),
                lambda x, labels: nn.functional.cross_entropy(model(x), labels),
                x,
                labels,
            )
            optim.clip_grad_norm_(gradients, 1)
            optimizer.step(gradients)
            loss.item()
        return rc.stats()

    run(6)
    steps = 2001 if device == "cpu" else 12
    early, late = run(6), run(steps)
    assert late["kernels_compiled"] == 0
    assert late["peak_bytes"] == early["peak_bytes"]
    assert late["bytes_transferred"] <= 4 * steps


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda p: optim.SGD([]), "SGD: there is no parameter"),
        (lambda p: optim.SGD([p, p]), "twice"),
        (lambda p: optim.SGD([p], -1), "SGD: lr"),
        (lambda p: optim.SGD([p], nesterov=True), "nesterov needs"),
        (lambda p: optim.Adam([p], betas=(0.9, 1)), "Adam: betas"),
        (lambda p: optim.cosine_decay(1, 0), "cosine_decay: steps"),
        (lambda p: optim.clip_grad_norm_([p.value], -1), "max_norm"),
        (lambda p: Batches([[1, 2], [1]]), "Batches: "),
        (lambda p: Batches([[1, 2]], 3, drop_last=True), "do not fill one batch"),
        (lambda p: Batches([[1, 2]], 1, rank=2, ranks=2), "no rank 2"),
    ],
)
def test_a_bad_argument_is_refused(call, words):
    with pytest.raises(rc.Error, match=words):
        call(nn.Parameter([1.0]))
