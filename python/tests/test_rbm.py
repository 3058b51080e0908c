"""Boltzmann machines against enumeration and quadrature in NumPy."""

import numpy as np
import pytest
from machines import (
    DISCRETE,
    KEY,
    KINDS,
    PATTERNS,
    SKEWED,
    Small,
    Units,
    assert_frequencies,
    close,
    host,
    new_machine,
    on,
)

import ricci as rc
from ricci import rbm


@pytest.mark.parametrize("kind", KINDS)
def test_a_layer_has_the_moments_of_its_energy_and_its_samples_have_them(rng, device, kind):
    units = Units(rng, kind, 4, device)
    inputs = rng.normal(size=(2, *units.shape)) * 3
    layer, given = units.layer, on(device, inputs)
    cgf, mean, var, mode = units.statistics(inputs)
    close(layer.cgf(given), cgf)
    close(layer.mean(given), mean)
    close(layer.var(given), var, 1e-4)
    close(layer.mode(given), mode, 0.011)
    close(layer.mean(), units.statistics(0 * inputs)[1][0])
    close(rc.grad(lambda x: layer.cgf(x).sum())(given), mean, 1e-4)

    count = 4000
    drawn = layer.sample(KEY, given.broadcast_to((count, *inputs.shape)))
    x = host(drawn).astype(float)
    # Five deviations, and two draws of a state too rare for those: a spin is 2 from its mean then.
    for values, expected, rare in ((x, mean, 2), ((x - mean) ** 2, var, 4)):
        assert (
            abs(values.mean(0) - expected) < 5 * values.std(0) / count**0.5 + 2 * rare / count
        ).all()
    close(layer.energy(drawn[0]), units.energy(x[0]))


@pytest.mark.parametrize("depth", [10, 1e3, 1e6])
def test_a_rectified_unit_stays_accurate_far_into_the_tail(device, depth):
    layer = rbm.ReLU(on(device, [-depth]), on(device, [1]))
    y = np.linspace(0, 60, 60001)
    density = np.exp(-y - (y / depth) ** 2 / 2)
    total, first, second = (np.trapezoid(density * y**n, y) for n in range(3))
    close(layer.mean() * depth, first / total)
    close(layer.var() * depth**2, second / total - (first / total) ** 2)
    close(layer.cgf(), np.log(total / depth))
    x = np.sort(host(layer.sample(KEY, rc.zeros((4000, 1), device=device)))[:, 0]) * depth
    shares = np.interp(x, y, np.cumsum(density) / density.sum())
    assert abs(shares - np.arange(4000) / 4000).max() < 0.03


PAIRS = [
    ("binary", "binary"),
    ("spin", "gaussian"),
    ("potts", "drelu"),
    ("binary", "potts"),
    ("spin", "relu"),
    ("potts", "spin"),
    ("binary", "prelu"),
    ("spin", "xrelu"),
]
EACH_PAIR = pytest.mark.parametrize(("visible", "hidden"), PAIRS)


@EACH_PAIR
def test_energies_and_likelihoods_are_those_of_enumeration(rng, device, visible, hidden):
    small = Small(rng, visible, hidden, device)
    machine, states = small.machine, small.visible.states()
    v, free = on(device, states), small.free_energy(states)
    close(machine.free_energy(v), free)
    close(machine.free_energy(v, beta=0.5), small.free_energy(states, 0.5))
    close(
        machine.mean_h_from_v(v, beta=2), small.hidden.statistics(small.inputs(states), 2)[1], 1e-4
    )
    h = machine.sample_h_from_v(KEY, v)
    coupling = (small.inputs(states) * host(h)).reshape(len(states), -1).sum(1)
    close(
        machine.energy(v, h), small.visible.energy(states) + small.hidden.energy(host(h)) - coupling
    )
    assert rbm.log_partition(machine) == pytest.approx(small.log_z(), abs=2e-5)
    close(rbm.log_likelihood(machine, v), np.log(small.chances()))

    table = np.exp(-free).reshape([len(small.visible.site_states()[0])] * 3)
    conditionals = [np.log(table / table.sum(axis, keepdims=True)) for axis in range(3)]
    close(rbm.log_pseudolikelihood(machine, v), np.mean(conditionals, 0).ravel())
    # Each draw is that of one site, and each site is drawn as often.
    sampled = host(rbm.log_pseudolikelihood(machine, v.broadcast_to((300, *v.shape)), KEY))
    gaps = abs(sampled - np.reshape(conditionals, (3, 1, -1)))
    assert gaps.min(0).max() < 2e-5
    assert_frequencies(gaps.argmin(0).ravel(), np.arange(3), np.full(3, 1 / 3))


@EACH_PAIR
def test_gibbs_frequencies_are_those_of_the_exact_distribution(rng, device, visible, hidden):
    small = Small(rng, visible, hidden, device)
    states = small.visible.states()
    start = on(device, states[0]).broadcast_to((3000, *small.visible.shape))
    assert_frequencies(
        host(small.machine.sample_v_from_v(KEY, start, 15, beta=0.7)), states, small.chances(0.7)
    )

    fixed = np.zeros(small.visible.shape, bool)
    fixed.flat[0] = True
    agrees = (states[:, 0] == states[0, 0]).reshape(len(states), -1).all(1)
    samples = small.machine.sample_v_from_v(KEY, start, 15, fixed=on(device, fixed, "bool"))
    assert_frequencies(
        host(samples), states[agrees], small.chances()[agrees] / small.chances()[agrees].sum()
    )


@EACH_PAIR
def test_the_likelihoods_gradient_is_the_enumerated_one(rng, visible, hidden):
    small = Small(rng, visible, hidden, dtype="f8")
    machine, states, chances = small.machine, small.visible.states(), small.chances()
    data = states[rng.integers(len(states), size=5)]
    _, gradients = rc.nn.value_and_grad(
        machine.parameters(),
        lambda: (machine.free_energy(states) * chances).sum() - machine.free_energy(data).mean(),
    )
    arrays = [small.w, *small.visible.arrays, *small.hidden.arrays]
    for array, gradient in zip(arrays, gradients, strict=True):
        direction = rng.normal(size=array.shape)
        values = []
        for step in (1e-5, -2e-5, 1e-5):
            array += step * direction
            values.append(-small.free_energy(data).mean() - small.log_z())
        assert (host(gradient) * direction).sum() == pytest.approx(
            (values[0] - values[1]) / 2e-5, abs=1e-5
        )


@pytest.mark.parametrize(
    ("visible", "hidden"),
    [*PAIRS, ("gaussian", "binary"), ("drelu", "spin"), ("relu", "potts"), ("xrelu", "binary")],
)
def test_annealing_comes_near_the_exact_log_z_both_ways(rng, visible, hidden):
    small = Small(rng, visible, hidden, sites=(4, 3))
    machine, exact = small.machine, small.log_z()
    assert rbm.log_partition(machine) == pytest.approx(exact, abs=1e-4)
    samples = machine.sample_v_from_v(
        KEY, machine.visible.sample(KEY, rc.zeros((400, *small.visible.shape))), 100
    )
    for log_z, error in (
        rbm.ais(machine, KEY, 400, steps=100),
        rbm.ais(machine, KEY, 400, steps=100, data=samples),
        rbm.reverse_ais(machine, rc.random.key(1), samples, steps=100),
        rbm.ais(
            machine,
            KEY,
            400,
            betas=np.linspace(0, 1, 100) ** 2,
            sweeps=2,
            start=Units(rng, visible, 4).layer,
        ),
    ):
        assert abs(log_z - exact) < min(0.05, 5 * error)


@EACH_PAIR
def test_metropolis_tempers_the_visible_marginal(rng, device, visible, hidden):
    small = Small(rng, visible, hidden, device)
    states = small.visible.states()
    start = on(device, states[0]).broadcast_to((3000, *small.visible.shape))
    for beta in (0.5, 1.6):
        chances = small.chances() ** beta
        samples = small.machine.metropolis(KEY, start, 60, beta)
        assert_frequencies(host(samples), states, chances / chances.sum())


@pytest.mark.parametrize("kind", ["gaussian", "drelu", *SKEWED])
def test_a_layer_of_another_kind_has_the_same_energy(rng, device, kind):
    units, x = Units(rng, kind, 4, device), rng.normal(size=(9, 4))
    for wanted in (rbm.dReLU, rbm.pReLU, rbm.xReLU):
        layer = units.layer.as_kind(wanted.__name__.lower())
        assert type(layer) is wanted
        close(layer.energy(on(device, x)), units.energy(x))


def test_the_slope_of_an_xrelu_is_right_where_xi_starts():
    layer = rbm.xReLU([0.0], [1.0], [0.0], [0.0])
    _, gradients = rc.nn.value_and_grad(layer.parameters(), lambda: layer.energy([2.0]))
    close(gradients[3], -2)


def test_the_batches_of_an_energy_broadcast(rng):
    machine = binary_machine(rng, "cpu", (4,), (3,))
    v, h = rng.random((5, 1, 4)) < 0.5, rng.random((2, 3)) < 0.5
    coupling = -np.einsum("ai,ij,bj->ab", v[:, 0], host(machine.w), h)
    close(machine.interaction_energy(v, h), coupling)
    alone = v @ host(machine.visible.theta) + h @ host(machine.hidden.theta)
    close(machine.energy(v, h), coupling - alone)


def test_two_gaussian_layers_have_a_closed_form(rng):
    small = Small(rng, "gaussian", "gaussian", dtype="f8")
    precision = np.block(
        [
            [np.diag(abs(small.visible.gammas[0])), -small.w],
            [-small.w.T, np.diag(abs(small.hidden.gammas[0]))],
        ]
    )
    theta = np.r_[small.visible.thetas[0], small.hidden.thetas[0]]
    expected = (
        theta @ np.linalg.solve(precision, theta) - np.linalg.slogdet(precision / (2 * np.pi))[1]
    ) / 2
    assert rbm.log_partition(small.machine) == pytest.approx(expected, rel=1e-12)


def binary_machine(rng, device, visible=(5, 7), hidden=(20,)):
    a, b, w = (
        on(device, rng.normal(size=shape) / 2) for shape in (visible, hidden, visible + hidden)
    )
    return rbm.RBM(rbm.Binary(a), rbm.Binary(b), w)


def test_a_sweep_is_two_launches_with_no_transfer_and_one_chain_everywhere(device):
    ours, theirs = (
        binary_machine(np.random.default_rng(0), each) for each in (device, "reference")
    )
    start = np.random.default_rng(1).random((2, 9, 5, 7)) < 0.5
    expected = host(theirs.sample_v_from_v(KEY, on("reference", start, "bool"), 10))
    # What checks the domain. `reference` does not fuse its steps, and a GPU keeps the verdict for
    # its next wait by a launch of its own.
    check = {"reference": 3, "cpu": 1}.get(device, 2)
    for dtype, checks in (("bool", 0), ("u8", check), ("f32", check)):
        v = on(device, start, dtype)
        rc.reset_stats()
        chain = ours.sample_v_from_v(KEY, v, 10)
        assert (rc.stats()["launches"], rc.stats()["bytes_transferred"]) == (20 + checks, 0)
        np.testing.assert_array_equal(host(chain), expected, strict=True)
    view = on(device, start[::-1].T.copy(), "u8").T[::-1]
    np.testing.assert_array_equal(host(ours.sample_v_from_v(KEY.to(device), view, 10)), expected)
    assert ours.free_energy(view[0, 0]).shape == ()
    assert ours.sample_v_from_v(KEY, view[:0]).shape == (0, 9, 5, 7)


def test_a_gradient_flows_through_sweeps_of_gaussian_units(rng):
    small = Small(rng, "gaussian", "gaussian", dtype="f8")
    there, back = small.w / abs(small.hidden.gammas[0]), small.w.T / abs(small.visible.gammas[0])
    slope = rc.grad(lambda v: small.machine.sample_v_from_v(KEY, v, 3).sum())
    close(slope(rc.zeros((2, 3), "f64"))[1], np.linalg.matrix_power(there @ back, 3).sum(1))


def test_reconstruction(rng):
    machine, v = binary_machine(rng, "cpu", (4,), (3,)), np.array([[1.0, 0, 0, 1]], "f4")
    h = host(machine.mean_h_from_v(v))
    close(
        machine.reconstruct(v),
        1 / (1 + np.exp(-host(machine.visible.theta) - h @ host(machine.w).T)),
    )
    close(
        machine.reconstruction_error(KEY, v, 3),
        abs(host(machine.sample_v_from_v(KEY, v, 3)) - v).mean(1),
    )


@pytest.mark.parametrize("hidden", ["potts", "drelu"])
def test_the_zero_sum_gauge_changes_no_probability(rng, hidden):
    small = Small(rng, "potts", hidden)
    rbm.zerosum(small.machine)
    close(small.machine.w.sum(1), 0)
    close(small.machine.visible.theta.sum(1), 0)
    close(rbm.log_likelihood(small.machine, small.visible.states()), np.log(small.chances()))


@pytest.mark.parametrize("kind", [*DISCRETE, "gaussian", *SKEWED])
def test_initialising_gives_the_weighted_means_of_the_data(rng, kind):
    units = Units(rng, kind, 3)
    data, weights = host(units.layer.sample(KEY, rc.zeros((2000, *units.shape)))), rng.random(2000)
    machine = new_machine(kind, units.shape)
    rbm.initialize(machine, KEY, data, weights)
    close(machine.visible.mean(), np.average(data, 0, weights), 2e-3)
    assert 0 < abs(machine.w).max().item() < 0.5
    rbm.initialize(machine, KEY, data, weights, epsilon=1e-6)
    close(machine.visible.mean(), np.average(data, 0, weights))
    rbm.initialize(machine, KEY)
    close(machine.visible.theta, 0)


@pytest.mark.parametrize(
    ("persistent", "hidden"),
    [(True, "binary"), (False, "binary"), (True, "drelu")],
)
def test_training_learns_what_independent_units_cannot(persistent, hidden):
    machine, reports = new_machine("binary", (6,), hidden), []
    rbm.initialize(machine, KEY, PATTERNS)
    optimizer = rc.optim.Adam(machine.parameters(), rc.optim.cosine_decay(0.05, 300))
    chains = rbm.train(
        machine,
        KEY,
        PATTERNS,
        optimizer,
        steps=300,
        batch_size=32,
        sweeps=5,
        persistent=persistent,
        l2=1e-3,
        callback=reports.append,
    )
    assert rbm.log_likelihood(machine, PATTERNS).mean().item() > -1.5 > 6 * np.log(0.5)
    assert [report.step for report in reports] == list(range(1, 301))
    assert reports[-1].chains.tolist() == chains.tolist()


def test_a_sample_without_weight_is_not_learnt():
    machine = new_machine("binary", (6,))
    rbm.train(
        machine,
        KEY,
        PATTERNS,
        rc.optim.Adam(machine.parameters(), 0.1),
        steps=100,
        weights=[3, 0] * 32,
    )
    first, second = host(rbm.log_likelihood(machine, PATTERNS[:2]))
    assert first > -0.5 > -10 > second


def test_the_penalties_have_their_slopes(rng):
    def stepped(**penalties):
        machine = binary_machine(np.random.default_rng(0), "cpu", (6,), (3,))
        rbm.train(
            machine, KEY, PATTERNS, rc.optim.SGD(machine.parameters(), 1), steps=1, **penalties
        )
        return machine.w

    w = host(binary_machine(np.random.default_rng(0), "cpu", (6,), (3,)).w)
    close(
        stepped() - stepped(l1=0.1, l2=0.2, l2l1=0.3),
        0.1 * np.sign(w) + 0.2 * w + 0.3 * np.sign(w) * abs(w).mean(0),
    )


def test_training_takes_its_first_chains_and_its_order_from_the_caller():
    # So steep that a sweep repeats its start.
    machine = rbm.RBM(rbm.Spin(rc.zeros(6)), rbm.Spin(rc.zeros(6)), 30 * np.eye(6, dtype="f4"))
    data, reports = 2 * np.eye(6) - 1, []
    optimizer = rc.optim.SGD(machine.parameters(), 0)
    options = {"steps": 3, "batch_size": 2, "shuffle": False, "callback": reports.append}
    close(rbm.train(machine, KEY, data, optimizer, start=data[1:], **options), data[1:])
    close(rc.concatenate([report.batch for report in reports]), data)


def test_an_eta_that_leaves_its_range_is_undone():
    machine = new_machine("binary", (6,), "prelu")
    rbm.initialize(machine, KEY, PATTERNS)
    with pytest.raises(rc.Error, match=r"(?s)diverged after step 0.*xReLU"):
        rbm.train(machine, KEY, PATTERNS, rc.optim.Adam(machine.parameters(), 2), steps=1)
    close(machine.hidden.eta, 0)


def test_a_resumed_run_has_its_chains_and_repeats_an_unbroken_one(device, tmp_path):
    data = on(device, np.eye(3)[PATTERNS[:, 2:4]], "bool")

    def run(name, steps):
        machine = new_machine("potts", (2, 3), "relu", device)
        chains = rbm.train(
            machine,
            KEY,
            data,
            rc.optim.Adam(machine.parameters(), 0.1),
            steps=steps,
            batch_size=16,
            chains=5,
            checkpoint=tmp_path / name,
            resume=True,
        )
        return chains.tolist(), machine.w.tolist()

    run("broken.safetensors", 3)
    chains, w = run("whole.safetensors", 7)
    assert run("broken.safetensors", 7) == (chains, w)
    assert rc.io.load(tmp_path / "whole.safetensors", "model.chains").tolist() == chains
    loaded = rbm.load(tmp_path / "whole.safetensors", device)
    assert (type(loaded.visible), loaded.hidden.kind, loaded.w.tolist()) == (rbm.Potts, "relu", w)
    close(loaded.w.sum(1), 0)


def test_a_machine_saved_in_version_1_opens(pytestconfig):
    machine = rbm.load(pytestconfig.rootpath / "tests/data/machine_1.safetensors")
    assert (machine.visible.kind, machine.hidden.kind) == ("potts", "drelu")
    assert (machine.w.tolist(), machine.hidden.gamma_n.tolist()) == ([[[7], [8]]], [6])


def test_training_that_diverges_says_so_and_keeps_what_was_good(rng, tmp_path):
    machine, path = new_machine("gaussian", (4,), "gaussian"), tmp_path / "run.safetensors"
    data = rng.normal(size=(64, 4))
    rbm.initialize(machine, KEY, data)
    optimizer = rc.optim.SGD(machine.parameters(), lambda step: 1e-3 if step < 20 else 1e6)
    with pytest.raises(rc.Error, match="diverged after step 20"):
        rbm.train(
            machine, KEY, data, optimizer, steps=200, sweeps=5, checkpoint=path, checkpoint_every=10
        )
    assert rbm.load(path).w.tolist() == machine.w.tolist()
    assert rc.io.load(path, "step").item() == 20
    with pytest.raises(rc.Error, match="exists"):
        rbm.train(machine, KEY, data, optimizer, checkpoint=path)


@pytest.mark.parametrize(
    ("kind", "v", "words"),
    [
        ("binary", [[0, 1], [0.5, 1]], r"v holds 0.5 at \(1, 0\), but .* 0 or 1"),
        ("spin", [1, 0], "-1 or 1"),
        ("potts", [[0, 1], [1, 1]], r"at \(1, 0\), but .* one-hot"),
        ("potts", [0, 0], "one-hot"),
        ("gaussian", [0, np.nan], "holds nan"),
        ("relu", [0, -1], "at least 0"),
        ("drelu", [np.inf, 0], "finite"),
        ("binary", [0, 1, 1], r"shape \(3,\), which does not end in"),
    ],
)
def test_data_outside_a_layers_domain_is_refused(device, kind, v, words):
    machine = new_machine(kind, (2,), device=device)
    for call in (machine.free_energy, lambda v: machine.sample_v_from_v(KEY, v)):
        with pytest.raises(rc.Error, match=words):
            call(v)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.free_energy(rc.zeros(30, device="reference")), r"v.to\("),
        (lambda m: m.free_energy(rc.zeros(30), beta=0), "beta"),
        (lambda m: m.sample_v_from_v(rc.zeros(30), KEY), "key is f32"),
        (lambda m: m.sample_v_from_v(KEY, rc.zeros(30), -1), "steps"),
        (lambda m: m.sample_v_from_v(KEY, rc.zeros(30), fixed=[True, False]), "fixed has shape"),
        (rbm.log_partition, r"too large to enumerate.*2\^30"),
        (lambda m: rbm.RBM(m.visible, m.hidden, rc.zeros((40, 30))), r"needs .* \(30, 40\)"),
        (lambda m: rbm.Gaussian([0.0], [0.0]), "gamma must be finite, and not 0"),
        (lambda m: rbm.initialize(m, KEY, rc.zeros((2, 30)), [1, -0.5]), "weights must"),
        (lambda m: rbm.pReLU([0.0], [1.0], [0.0], [1.0]), "eta must be between -1 and 1"),
        (lambda m: m.visible.as_kind("drelu"), "cannot become"),
        (lambda m: m.metropolis(KEY, rc.zeros(30), beta=-1), "beta must be finite and at least 0"),
        (lambda m: m.energy(rc.zeros((2, 30)), rc.zeros((3, 40))), r"batch of \(2,\)"),
        (lambda m: rbm.ais(m, KEY, betas=[0, 0.7, 0.6, 1]), "rise from 0 to 1"),
        (lambda m: rbm.ais(m, KEY, start=m.hidden), r"starts from has shape \(40,\)"),
        (lambda m: rbm.ais(m, KEY, start=rbm.Spin(rc.zeros(30))), "from a spin layer"),
        (lambda m: rbm.ais(m, KEY, start=rc.zeros(30)), "must be a layer"),
        (lambda m: rbm.initialize(m, KEY, epsilon=1), "epsilon must"),
        (lambda m: rbm.initialize(m, KEY, rc.zeros((0, 30))), "no sample"),
        (lambda m: rbm.log_pseudolikelihood(new_machine("relu", (2,)), [0, 0]), "visible ones"),
    ],
)
def test_a_bad_argument_is_refused(rng, call, words):
    with pytest.raises(rc.Error, match=words):
        call(binary_machine(rng, "cpu", (30,), (40,)))
