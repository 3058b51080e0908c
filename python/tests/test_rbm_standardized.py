"""Centred and standardised Boltzmann machines against the definition of their energy."""

import numpy as np
import pytest
from machines import KEY, PATTERNS, Small, assert_frequencies, close, host, new_machine, on

import ricci as rc
from ricci import rbm

EACH_PAIR = pytest.mark.parametrize(
    ("visible", "hidden"), [("binary", "spin"), ("potts", "potts"), ("potts", "xrelu")]
)
EACH_FORM = pytest.mark.parametrize("count", [2, 4], ids=["centred", "standardised"])
NAMES = ("offset_v", "offset_h", "scale_v", "scale_h")


def drawn_four(rng, small):
    shapes = (small.visible.shape, small.hidden.shape)
    return [rng.uniform(*span, shape) for span in ((-0.5, 0.8), (0.7, 1.5)) for shape in shapes]


class Shifted(Small):
    """With `count` of the offsets and scales, and the others at 0 and 1."""

    def __init__(self, rng, visible, hidden, count, device="cpu", dtype="f4"):
        super().__init__(rng, visible, hidden, device, dtype)
        four = [x if n < count else 1 + 0 * x for n, x in enumerate(drawn_four(rng, self))]
        self.offset_v, self.offset_h, self.scale_v, self.scale_h = four
        given = {
            name: rc.asarray(x.astype(dtype), device=device)
            for name, x in zip(NAMES[:count], four, strict=False)
        }
        self.machine = rbm.RBM(self.visible.layer, self.hidden.layer, self.machine.w, **given)

    def inputs(self, v):
        return super().inputs((v - self.offset_v) / self.scale_v) / self.scale_h

    def coupling(self, v, h):
        return -(self.inputs(v) * (h - self.offset_h)).reshape(len(v), -1).sum(1)

    def free_energy(self, v, beta=1):
        return super().free_energy(v, beta) + self.coupling(v, 0)


def assert_distribution(machine, small):
    v = on(machine.w.device, small.visible.states())
    close(rbm.log_likelihood(machine, v), np.log(small.chances()))


@EACH_PAIR
@EACH_FORM
def test_all_that_it_computes_follows_from_its_energy(rng, device, visible, hidden, count):
    small = Shifted(rng, visible, hidden, count, device)
    machine, states = small.machine, small.visible.states()
    v = on(device, states)
    h = machine.sample_h_from_v(KEY, v)
    coupling = small.coupling(states, host(h))
    close(machine.interaction_energy(v, h), coupling)
    close(
        machine.energy(v, h), small.visible.energy(states) + small.hidden.energy(host(h)) + coupling
    )
    close(machine.inputs_h_from_v(v), small.inputs(states))
    moved = host(machine.inputs_v_from_h(h)) * (states - small.offset_v)
    np.testing.assert_allclose(-moved.reshape(len(states), -1).sum(1), coupling, 2e-5, 2e-5)
    close(machine.free_energy(v, 0.5), small.free_energy(states, 0.5))
    assert rbm.log_partition(machine) == pytest.approx(small.log_z(), abs=2e-5)

    samples = machine.sample_v_from_v(KEY, v[0].broadcast_to((3000, *small.visible.shape)), 30)
    assert_frequencies(host(samples), states, small.chances())
    for log_z, error in (
        rbm.ais(machine, KEY, 400, steps=100),
        rbm.reverse_ais(machine, rc.random.key(1), samples[:400], steps=100),
    ):
        assert abs(log_z - small.log_z()) < min(0.05, 5 * error)


@EACH_PAIR
@EACH_FORM
def test_no_change_of_gauge_changes_a_probability(rng, device, visible, hidden, count):
    small = Shifted(rng, visible, hidden, count, device)
    machine, four = small.machine, [on(device, x) for x in drawn_four(rng, small)]
    for other in (
        rbm.plain(machine),
        rbm.center(machine, *four[:2]),
        rbm.standardize(machine, *four),
    ):
        assert_distribution(other, small)
    close(other.scale_h, host(four[3]))
    close(machine.w, small.w, 0)

    rbm.set_standardization(machine, **dict(zip(NAMES[:count], four, strict=False)))
    close(machine.offset_v, host(four[0]), 0)
    assert rbm.rescale_hidden(machine, four[3]) == (hidden == "xrelu")
    rbm.zerosum(machine)
    if rbm.rescale_weights(machine):
        close((rbm.plain(machine).w ** 2).sum((0, 1)), 1)
    assert_distribution(machine, small)
    if visible == "potts":
        bare = rbm.plain(machine)
        close(bare.w.sum(1), 0)
        close(bare.visible.theta.sum(1), 0)


def test_fitting_gives_the_weighted_moments_of_both_layers(rng, device):
    small = Shifted(rng, "binary", "xrelu", 4, device)
    data, weights = 1.0 * (rng.random((50, 3)) < [0.3, 0.6, 1]), rng.random(50)
    _, means, variances, _ = small.hidden.statistics(small.inputs(data))
    middle = np.average(means, 0, weights)
    spread = np.average(variances + (means - middle) ** 2, 0, weights)
    machine, share = small.machine, np.average(data, 0, weights)
    rbm.fit_standardization(
        machine, on(device, data), weights=on(device, weights), damping=0.25, epsilon_h=0.5
    )
    close(machine.offset_v, share)
    # The last unit is constant.
    close(machine.scale_v, [*np.sqrt(share[:2] * (1 - share[:2])), 1])
    close(machine.offset_h, 0.75 * small.offset_h + 0.25 * middle)
    close(machine.scale_h, np.sqrt(0.75 * small.scale_h**2 + 0.25 * (spread + 0.5)))
    assert_distribution(machine, small)


@EACH_FORM
def test_the_gradient_is_that_of_its_own_parameters(rng, count):
    small = Shifted(rng, "potts", "prelu", count, dtype="f8")
    machine, v = small.machine, small.visible.states()[::5]
    _, gradients = rc.nn.value_and_grad(
        machine.parameters(), lambda: rbm.log_likelihood(machine, v).sum()
    )
    arrays = [small.w, *small.visible.arrays, *small.hidden.arrays]
    for array, gradient in zip(arrays, gradients, strict=True):
        direction, values = rng.normal(size=array.shape), []
        for step in (1e-5, -2e-5, 1e-5):
            array += step * direction
            values.append(-(small.free_energy(v) + small.log_z()).sum())
        slope = (values[0] - values[1]) / 2e-5
        assert (host(gradient) * direction).sum() == pytest.approx(slope, abs=1e-5)


@pytest.mark.parametrize("penalize_plain", [True, False])
def test_the_penalties_have_their_slopes(penalize_plain):
    def stepped(**penalties):
        small = Shifted(np.random.default_rng(0), "binary", "binary", 4, dtype="f8")
        machine, data = small.machine, small.visible.states()
        rbm.fit_standardization(machine, data, hidden=False)
        before = rbm.plain(machine) if penalize_plain else machine
        w, theta = host(before.w).copy(), host(before.visible.theta).copy()
        optimizer = rc.optim.SGD(machine.parameters(), 1)
        rbm.train(
            machine,
            KEY,
            data,
            optimizer,
            steps=1,
            damping=0,
            penalize_plain=penalize_plain,
            **penalties,
        )
        return small, w, theta, machine

    small, w, theta, free = stepped()
    held = stepped(l2=0.2, l2_fields=0.3)[3]
    close(free.visible.theta - held.visible.theta, 0.3 * theta)
    through_plain = (0.2 * w - 0.3 * np.outer(theta, small.offset_h)) / (0.5 * small.scale_h)
    close(free.w - held.w, through_plain if penalize_plain else 0.2 * w)


@pytest.mark.parametrize(
    ("convert", "hidden"),
    [
        (rbm.plain, "xrelu"),
        (rbm.center, "binary"),
        (rbm.center, "prelu"),
        (rbm.standardize, "xrelu"),
    ],
)
def test_it_learns_and_is_resumed_and_loaded(device, tmp_path, convert, hidden):
    # With noise, so that chains cross between the two patterns.
    noisy = np.tile(PATTERNS, (4, 1)) ^ (np.random.default_rng(0).random((256, 6)) < 0.1)
    data, shares = on(device, noisy, "u8"), np.unique(noisy, axis=0, return_counts=True)[1] / 256

    def run(name, steps):
        machine = convert(new_machine("binary", (6,), hidden, device))
        rbm.initialize(machine, KEY, data)
        optimizer = rc.optim.Adam(machine.parameters(), rc.optim.cosine_decay(0.03, 120))
        options = {"batch_size": 32, "sweeps": 3, "rescale": True, "resume": True}
        rbm.train(machine, KEY, data, optimizer, steps=steps, checkpoint=tmp_path / name, **options)
        return machine

    def contents(machine):
        return {name: x.tolist() for name, x in machine.state_dict().items()}

    machine = run("whole.safetensors", 120)
    best = shares @ np.log(shares)
    assert rbm.log_likelihood(machine, data).mean().item() > best - 0.3 > 6 * np.log(0.5) + 1
    if convert is not rbm.plain:
        close(machine.offset_v, noisy.mean(0))
    if convert is rbm.standardize:
        close(machine.scale_h, 1)
    assert contents(rbm.load(tmp_path / "whole.safetensors", device)) == contents(machine)
    run("broken.safetensors", 115)
    assert contents(run("broken.safetensors", 120)) == contents(machine)


def test_a_batch_without_weight_moves_no_offset():
    machine = rbm.standardize(new_machine("binary", (6,), "xrelu"))
    rbm.initialize(machine, KEY, PATTERNS)
    optimizer = rc.optim.SGD(machine.parameters(), 0)
    options = {"steps": 1, "batch_size": 1, "shuffle": False, "damping": 1}
    rbm.train(machine, KEY, PATTERNS, optimizer, weights=[0, 1] * 32, **options)
    close(machine.offset_h, host(machine.mean_h_from_v(PATTERNS[1])))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: rbm.center(m, [0.0]), r"offset_v has shape \(1,\)"),
        (lambda m: rbm.standardize(m, scale_h=[1, 0, 1]), "scale_h must be finite, and not 0"),
        (lambda m: rbm.RBM(m.visible, m.hidden, m.w, offset_v=[0, np.nan]), "offset_v must be"),
        (lambda m: rbm.set_standardization(rbm.center(m), scale_v=[1, 1]), "has no scale_v"),
        (lambda m: rbm.fit_standardization(m, [[0, 1]]), "has no offsets"),
        (lambda m: rbm.fit_standardization(rbm.center(m), [[0, 1]], damping=2), "from 0 to 1"),
        (lambda m: rbm.rescale_hidden(m, [1, -1, 1]), "above 0"),
    ],
)
def test_a_bad_argument_is_refused(call, words):
    with pytest.raises(rc.Error, match=words):
        call(new_machine("binary", (2,), "relu"))
