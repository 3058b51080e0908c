"""The CTC loss, against a list of all alignments."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc

F = rc.nn.functional
TARGETS = [[1, 2, 1], [2, 2, -7], [1, 99, 99], [0, 0, 0], [1, 1, 1], [0, 0, 0]]
STEPS, LENGTHS = [5, 4, 1, 3, 4, 0], [3, 2, 1, 0, 3, 0]
IMPOSSIBLE = 4


def by_alignments(log_probs, target, blank=0):
    """The loss, and its gradient."""
    steps = np.arange(len(log_probs))
    total, uses = 0.0, np.zeros_like(log_probs)
    for path in itertools.product(range(log_probs.shape[1]), repeat=len(steps)):
        if [each for each, _ in itertools.groupby(path) if each != blank] == target:
            chance = np.exp(log_probs[steps, list(path)].sum())
            total += chance
            uses[steps, list(path)] += chance
    return (-np.log(total), -uses / total) if total else (np.inf, uses)


@pytest.fixture
def batch(rng):
    log_probs = np.log(rng.dirichlet(np.ones(3), (5, len(STEPS))))
    losses, gradient = np.zeros(len(STEPS)), np.zeros_like(log_probs)
    for n, (steps, length) in enumerate(zip(STEPS, LENGTHS, strict=True)):
        losses[n], gradient[:steps, n] = by_alignments(log_probs[:steps, n], TARGETS[n][:length])
        log_probs[steps:, n] = np.nan
    return log_probs, losses, gradient


@pytest.mark.parametrize("are_rows", [True, False])
def test_losses_and_gradients(batch, are_rows, device):
    log_probs, losses, gradient = batch
    log_probs = rc.asarray(log_probs, "f32", device)
    joined = [each for row, length in zip(TARGETS, LENGTHS, strict=True) for each in row[:length]]

    def loss(x, **options):
        return F.ctc_loss(x, TARGETS if are_rows else joined, STEPS, LENGTHS, **options)

    assert_allclose(loss(log_probs, reduction="none").tolist(), losses, rtol=1e-5)
    losses[IMPOSSIBLE] = 0
    mean = (losses / np.maximum(LENGTHS, 1)).mean()
    assert_allclose(loss(log_probs, zero_infinity=True).item(), mean, rtol=1e-5)
    total = rc.grad(lambda x: loss(x, reduction="sum"))
    assert_allclose(total(log_probs).tolist(), gradient, atol=1e-5)


def test_one_sequence_with_another_blank_under_jit(rng):
    log_probs = np.log(rng.dirichlet(np.ones(3), 6))
    expected, gradient = by_alignments(log_probs, [0, 0, 1], blank=2)
    step = rc.jit(rc.value_and_grad(lambda x: F.ctc_loss(x, [0, 0, 1], 6, 3, 2, "none")))
    loss, found = step(log_probs)
    assert_allclose(loss.item(), expected)
    assert_allclose(found.numpy(), gradient, atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": [[1, 3]]}, "targets holds 3"),
        ({"targets": [[1.0, 2.0]]}, "targets"),
        ({"input_lengths": [5]}, "input_lengths holds 5"),
        ({"target_lengths": [3]}, "target_lengths holds 3"),
        ({"target_lengths": [1, 1]}, "one for each sequence"),
        ({"blank": 3}, "blank is 3"),
    ],
)
def test_refusals(changes, message):
    arguments = {"targets": [[1, 2]], "input_lengths": [4], "target_lengths": [2]} | changes
    with pytest.raises(rc.Error, match="ctc_loss: .*" + message):
        F.ctc_loss(rc.zeros((4, 1, 3)), **arguments)
