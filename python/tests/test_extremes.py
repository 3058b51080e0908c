"""Reducers, norms and losses at extreme inputs, against the same sums in 200 decimal digits."""

import decimal
import math
import os
from decimal import Decimal as D

import numpy as np
import pytest

import ricci as rc

F = rc.nn.functional
CASES = max(int(os.environ.get("RICCI_TEST_CASES", "0")) // 50, 2)
# The precision, and a size near each end of the range.
TYPES = {"f32": (2**-23, 1e-30, 1e30), "bf16": (2**-7, 1e-30, 1e30), "f16": (2**-10, 1e-3, 1e4)}
LARGEST = {"f32": 3.4e38, "bf16": 3.38e38, "f16": 65504}
LEAST = {"f32": 1.2e-38, "bf16": 1.2e-38, "f16": 6.2e-5}
EPS = D("1e-5")


@pytest.fixture(autouse=True)
def _digits():
    with decimal.localcontext(decimal.Context(200, Emin=-(10**9), Emax=10**9, traps=[])):
        yield


def mean(x):
    return sum(x) / len(x)


def var(x):
    return mean([(a - mean(x)) ** 2 for a in x])


def logsumexp(x):
    return max(x) + sum((a - max(x)).exp() for a in x).ln()


def softplus(a):
    return logsumexp([a, D(0)])


def standardised(x):
    return (x[0] - mean(x)) / (var(x) + EPS).sqrt()


def huber(a):
    return a * a / 2 if abs(a) < 1 else abs(a) - D("0.5")


def row(x):
    return x.reshape(1, 1, -1)


def last_class(x):
    return rc.asarray(x.size - 1, device=x.device)


def only_last(x):
    return (rc.arange(x.size, device=x.device) == x.size - 1).astype(x.dtype)


# Ricci's scalar, the exact one, and the size of what may cancel in it: that of the inputs, or 1.
FUNCTIONS = {
    "sum": (rc.sum, sum, "inputs"),
    "mean": (rc.mean, mean, "inputs"),
    "prod": (rc.prod, math.prod, None),
    "max": (rc.max, max, None),
    "min": (rc.min, min, None),
    "logsumexp": (rc.logsumexp, logsumexp, 1),
    "logcumsumexp": (lambda x: rc.logcumsumexp(x, 0)[-1], logsumexp, 1),
    "var": (rc.var, var, None),
    "std": (rc.std, lambda x: var(x).sqrt(), None),
    "softmax": (lambda x: F.softmax(x, 0)[0], lambda x: (x[0] - logsumexp(x)).exp(), 1),
    "log_softmax": (lambda x: F.log_softmax(x, 0)[0], lambda x: x[0] - logsumexp(x), 1),
    "layer_norm": (lambda x: F.layer_norm(x, x.shape)[0], standardised, 1),
    "group_norm": (lambda x: F.group_norm(row(x), 1)[0, 0, 0], standardised, 1),
    "instance_norm": (lambda x: F.instance_norm(row(x))[0, 0, 0], standardised, 1),
    "batch_norm": (
        lambda x: F.batch_norm(row(x), None, None, training=True)[0, 0, 0],
        standardised,
        1,
    ),
    "rms_norm": (
        lambda x: F.rms_norm(x, x.shape, eps=1e-5)[0],
        lambda x: x[0] / (mean([a * a for a in x]) + EPS).sqrt(),
        None,
    ),
    "normalize": (
        lambda x: F.normalize(x, dim=0)[0],
        lambda x: x[0] / max(sum(a * a for a in x).sqrt(), D("1e-12")),
        None,
    ),
    "cross_entropy": (
        lambda x: F.cross_entropy(x, last_class(x)),
        lambda x: logsumexp(x) - x[-1],
        1,
    ),
    "soft_cross_entropy": (
        lambda x: F.cross_entropy(x, only_last(x)),
        lambda x: logsumexp(x) - x[-1],
        1,
    ),
    "nll_loss": (lambda x: F.nll_loss(x, last_class(x)), lambda x: -x[-1], None),
    "binary_cross_entropy": (
        lambda x: F.binary_cross_entropy_with_logits(x, rc.zeros_like(x)),
        lambda x: mean([softplus(a) for a in x]),
        1,
    ),
    "mse_loss": (
        lambda x: F.mse_loss(x, rc.zeros_like(x)),
        lambda x: mean([a * a for a in x]),
        None,
    ),
    "l1_loss": (
        lambda x: F.l1_loss(x, rc.zeros_like(x)),
        lambda x: mean([abs(a) for a in x]),
        None,
    ),
    "huber_loss": (
        lambda x: F.huber_loss(x, rc.zeros_like(x)),
        lambda x: mean([*map(huber, x)]),
        None,
    ),
    "smooth_l1_loss": (
        lambda x: F.smooth_l1_loss(x, rc.zeros_like(x)),
        lambda x: mean([*map(huber, x)]),
        None,
    ),
}
TAKE_MINUS_INFINITY = ["max", "logsumexp", "logcumsumexp", "softmax", "log_softmax"]
TAKE_MINUS_INFINITY += ["cross_entropy", "soft_cross_entropy", "nll_loss", "binary_cross_entropy"]


def samples(name, dtype, rng):
    precision, tiny, huge = TYPES[dtype]
    for _ in range(CASES):
        plain = rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3)
        yield from (plain, plain * huge, plain * tiny)
        if name not in ("max", "min"):
            yield from (np.full(3, plain[0] * size) for size in (1, huge, tiny))
        yield 1234.5 * (1 + 4 * precision * rng.permutation(3))
        if name in TAKE_MINUS_INFINITY:
            yield np.array([plain[0], -np.inf, plain[2]])


def slopes(exact, x):
    for n, a in enumerate(x):
        step = min(abs(a), 1) * D("1e-50")
        ends = [exact([*x[:n], a + way, *x[n + 1 :]]) for way in (step, -step)]
        yield (ends[0] - ends[1]) / (2 * step)


def assert_agrees(given, exact, scale, dtype, what):
    if abs(exact) > LARGEST[dtype]:
        assert given == math.copysign(math.inf, exact), what
        return
    roundings = 16 if dtype == "f32" else 1
    slack = roundings * TYPES[dtype][0] * float(abs(exact) + min(scale, D(LARGEST[dtype])))
    assert abs(given - float(exact)) <= slack + LEAST[dtype], f"{what}: {given}, not {exact:.9g}"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_gradients(name, dtype, device, rng):
    function, exact, cancels = FUNCTIONS[name]
    for sample in samples(name, dtype, rng):
        tensor = rc.asarray(sample.tolist(), dtype, device)
        x = [D(a) for a in tensor.tolist()]
        value, gradient = rc.value_and_grad(function)(tensor)
        scale = max(map(abs, x)) if cancels == "inputs" else D(cancels or 0)
        assert_agrees(value.item(), exact(x), scale, dtype, tensor.tolist())
        wanted = list(slopes(exact, x))
        scale = max(map(abs, wanted))
        if name.endswith(("norm", "normalize")):
            # Its terms are as large as the slope of a plain division.
            shift = mean(x) if FUNCTIONS[name][1] is standardised else 0
            scale += 1 / max(max(abs(a - shift) for a in x), EPS)
        elif cancels == 1:
            scale += 1
        for given, slope in zip(gradient.tolist(), wanted, strict=True):
            assert_agrees(given, slope, scale, dtype, f"the gradient at {tensor.tolist()}")


IDENTITIES = {"+": 0, "*": 1, "max": -math.inf, "min": math.inf, "logsumexp": -math.inf}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("reducer", [*IDENTITIES, "mean"])
def test_masked_and_empty_reductions(reducer, dtype, device, rng):
    formula = rc.Formula(f"({reducer}) y := x[i] if keep[i]")

    def run(values, keep):
        mask = rc.asarray(keep, "bool", device)
        value, gradient = rc.value_and_grad(lambda x: formula(x=x, keep=mask))(
            rc.asarray(values, dtype, device)
        )
        return value.item(), gradient.tolist()

    a, b = rng.integers(1, 9, 2).tolist()
    value, gradient = run([a, b], [True, True])
    for wild in (math.nan, math.inf, -math.inf, 0, TYPES[dtype][2]):
        assert run([a, wild, b], [True, False, True]) == (value, [gradient[0], 0, gradient[1]])
        np.testing.assert_equal(run([wild], [False]), (IDENTITIES.get(reducer, math.nan), [0]))
    np.testing.assert_equal(run([], []), (IDENTITIES.get(reducer, math.nan), []))
