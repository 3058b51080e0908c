"""Small Boltzmann machines, with their references by enumeration and quadrature in NumPy."""

import itertools
import math

import numpy as np

import ricci as rc
from ricci import rbm

KEY = rc.random.key(0)
DISCRETE = ["binary", "spin", "potts"]
SKEWED = ["prelu", "xrelu"]
KINDS = [*DISCRETE, "gaussian", "relu", "drelu", *SKEWED]
CLASSES = 3
PATTERNS = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]] * 32, "u1")


class Units:
    """A layer of `sites`, with its parameters in NumPy."""

    def __init__(self, rng, kind, sites, device="cpu", dtype="f4"):
        self.kind, self.shape = kind, (sites, CLASSES) if kind == "potts" else (sites,)
        count = 2 if kind == "drelu" else 1
        self.thetas = [rng.normal(size=self.shape).astype(dtype) / 2 for _ in range(count)]
        self.gammas = (
            []
            if kind in DISCRETE
            else [
                (rng.uniform(1, 2, sites) * rng.choice([-1, 1], sites)).astype(dtype)
                for _ in range(count)
            ]
        )
        # Delta, and eta or xi.
        self.skews = [
            rng.uniform(-0.6, 0.6, sites).astype(dtype) for _ in range(2 * (kind in SKEWED))
        ]
        self.arrays = self.thetas + self.gammas + self.skews
        self.layer = rbm.Layer(kind, *(rc.asarray(x, device=device) for x in self.arrays))

    def site_states(self):
        """With the measure of each: Simpson's rule, on a grid that has a node at the kink."""
        if self.kind in DISCRETE:
            states = {"binary": [[0.0], [1]], "spin": [[-1.0], [1]], "potts": np.eye(CLASSES)}[
                self.kind
            ]
            return np.array(states), np.ones(len(states))
        grid = np.linspace(0 if self.kind == "relu" else -20, 20, 2001)
        return grid[:, None], np.r_[1, np.tile([4, 2], 1000)[:-1], 1] * (grid[1] - grid[0]) / 3

    def states(self):
        every = itertools.product(self.site_states()[0], repeat=self.shape[0])
        return np.array(list(every)).reshape(-1, *self.shape)

    def unit_energies(self, x):
        if self.kind in DISCRETE:
            return -self.thetas[0] * x
        theta, gamma = (np.where(x > 0, each[0], each[-1]) for each in (self.thetas, self.gammas))
        if self.skews:
            delta, skew = self.skews
            eta = skew if self.kind == "prelu" else skew / (1 + abs(skew))
            return (abs(gamma) * x**2 / 2 - delta * abs(x)) / (1 + eta * np.sign(x)) - theta * x
        return abs(gamma) * x**2 / 2 - theta * x

    def energy(self, x):
        return self.unit_energies(x).reshape(len(x), -1).sum(1)

    def statistics(self, inputs, beta=1):
        """The cgf, mean, variance and mode, for a batch of inputs."""
        states, measure = self.site_states()
        x = states[:, None, None] if self.kind == "potts" else states[:, None]
        logs = beta * (inputs * x - self.unit_energies(x))
        logs = logs.sum(-1, keepdims=True) if self.kind == "potts" else logs
        weights = np.exp(logs) * measure.reshape(-1, *[1] * inputs.ndim)
        total = weights.sum(0)
        mean = (weights * x).sum(0) / total
        mode = np.take_along_axis(x + 0 * logs, logs.argmax(0)[None], 0)[0]
        return (
            np.log(total).reshape(len(inputs), -1).sum(1),
            mean,
            (weights * (x - mean) ** 2).sum(0) / total,
            mode,
        )


class Small:
    def __init__(self, rng, visible, hidden, device="cpu", dtype="f4", sites=(3, 2)):
        self.visible, self.hidden = (
            Units(rng, kind, n, device, dtype)
            for kind, n in zip((visible, hidden), sites, strict=True)
        )
        self.w = (rng.normal(size=self.visible.shape + self.hidden.shape) * 0.4).astype(dtype)
        self.machine = rbm.RBM(
            self.visible.layer, self.hidden.layer, rc.asarray(self.w, device=device)
        )

    def inputs(self, v):
        return np.tensordot(v, self.w, len(self.visible.shape))

    def free_energy(self, v, beta=1):
        return self.visible.energy(v) - self.hidden.statistics(self.inputs(v), beta)[0] / beta

    def log_z(self):
        if self.visible.kind in DISCRETE:
            return np.log(np.exp(-self.free_energy(self.visible.states())).sum())
        h = self.hidden.states()
        inputs = np.tensordot(h, np.moveaxis(self.w, 0, -1), len(self.hidden.shape))
        return np.log(np.exp(self.visible.statistics(inputs)[0] - self.hidden.energy(h)).sum())

    def chances(self, beta=1):
        weights = np.exp(-beta * self.free_energy(self.visible.states(), beta))
        return weights / weights.sum()


def host(x):
    return x.to("cpu").numpy()


def on(device, x, dtype="f32"):
    return rc.asarray(np.asarray(x), dtype, device)


def close(actual, expected, tolerance=2e-5):
    np.testing.assert_allclose(host(actual), expected, tolerance, tolerance)


def assert_frequencies(samples, states, chances):
    """A chi-square test, five deviations wide."""
    flat = samples.reshape(len(samples), 1, -1) == states.reshape(len(states), -1)
    counts, expected = flat.all(2).sum(0), len(samples) * chances
    assert counts.sum() == len(samples)
    freedom = len(states) - 1
    assert ((counts - expected) ** 2 / expected).sum() < freedom + 5 * math.sqrt(2 * freedom)


def new_machine(kind, shape, hidden="binary", device="cpu"):
    def layer(kind, shape):
        values = {"gaussian": [0, 1], "relu": [0, 1], "drelu": [0, 0, 1, 1]}.get(kind, [0])
        values = [0, 1, 0, 0] if kind in SKEWED else values
        return rbm.Layer(kind, *(on(device, np.full(shape, value)) for value in values))

    return rbm.RBM(layer(kind, shape), layer(hidden, (3,)), rc.zeros((*shape, 3), device=device))
