"""ricci.numpy beside NumPy, and other packages on Ricci's tensors."""

import cmath
import itertools
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc
import ricci.numpy as rnp

CALLS = """
    xp.tril(a, k=1); xp.diag(v); xp.roll(a, (1, -2), axis=(0, 1)); xp.tile(a, (2, 1, 2))
    xp.repeat(v, n % 3); xp.outer(v, v); xp.tensordot(a, a.T, axes=1); xp.diff(a, n=2, axis=1)
    xp.take_along_axis(a, xp.argsort(a, axis=0), axis=0); xp.stack(xp.nonzero(a > 0))
    xp.stack(xp.meshgrid(v, v * 2)); xp.split(a, [1, 3], axis=1)[1]; xp.logaddexp(a, v)
    xp.unique(n); xp.bincount(n); xp.searchsorted(xp.sort(v), a); xp.median(a, axis=1)
    xp.quantile(a, 0.3, axis=0); xp.nan_to_num(xp.log(a), nan=2.0); xp.isclose(a, v, atol=1.0)
    xp.cumulative_sum(a, axis=1, include_initial=True); xp.var(a, axis=0, correction=1)
    xp.linalg.vector_norm(a, axis=0, ord=3); xp.linalg.matrix_norm(a, ord=2); xp.kron(a, a)
    xp.copysign(a, v); xp.nextafter(a, v); xp.convolve(v, v[:2]); xp.interp(a[0], xp.sort(v), v)
"""


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    "call", [each.strip() for each in CALLS.strip().replace("\n", ";").split(";")]
)
def test_numpy_agrees(call, device, rng):
    given = {"a": rng.normal(size=(3, 4)), "v": rng.normal(size=4)}
    given = {name: x.astype("f4") for name, x in given.items()} | {"n": rng.integers(0, 6, 4)}
    expected = eval(call, given | {"xp": np})
    moved = {name: rnp.asarray(x, device=device) for name, x in given.items()}
    got = eval(call, moved | {"xp": moved["a"].__array_namespace__()})
    assert (got.shape, got.device) == (expected.shape, moved["a"].device)
    assert_allclose(got.to("cpu"), expected, 1e-5, 1e-6)


@pytest.mark.parametrize(
    "call",
    [
        "a + b",
        "a * b",
        "a // b",
        "a % b",
        "a < b",
        "a >> 63",
        "xp.maximum(a, b)",
        "xp.sort(a)",
        "a.argmax()",
        "a.max()",
        "a.astype(xp.float32)",
        "xp.cumulative_sum(a)",
    ],
)
def test_u64_uses_its_top_bit(call, device):
    given = {"a": np.array([2**64 - 1, 5, 2**63], "u8"), "b": np.array([3, 2**63 + 1, 7], "u8")}
    moved = {name: rnp.asarray(x, device=device) for name, x in given.items()}
    got = eval(call, moved | {"xp": rnp}).to("cpu").numpy()
    assert_array_equal(got, eval(call, given | {"xp": np}), strict=True)


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh", "tanh", "asinh", "acos", "acosh", "atanh"])
def test_complex_infinities_follow_c(name):
    parts = [0.0, 0.5, -1e4, np.inf, -np.inf, np.nan]
    for z in itertools.starmap(complex, itertools.product(parts, parts)):
        try:
            expected = getattr(cmath, name)(z)
        except (OverflowError, ValueError):
            continue
        got = getattr(rnp, name)(np.array(z)).item()
        # Editions of C differ on the first, and leave signs beside a NaN open.
        if not (name in ("tanh", "acosh") and z.real == 0 and cmath.isnan(z)):
            close = abs if cmath.isnan(z) else float
            assert_allclose(
                [*map(close, (got.real, got.imag))],
                [*map(close, (expected.real, expected.imag))],
                err_msg=str(z),
            )


@pytest.mark.peers
def test_einops():
    einops = import_module("einops")
    x = np.arange(48.0).reshape(2, 4, 6)
    for call in (
        lambda x: einops.rearrange(x, "b h (w two) -> (b two) w h", two=2),
        lambda x: einops.rearrange([x, x], "n b h w -> b (n h) w"),
        lambda x: einops.reduce(x, "b (h two) w -> b h", "mean", two=2),
        lambda x: einops.reduce(x, "b h w -> w", "max"),
        lambda x: einops.repeat(x, "b h w -> b h (w three)", three=3),
    ):
        assert isinstance(call(rc.asarray(x)), rc.Tensor)
        assert_allclose(rc.jit(call)(x), call(x))
    assert_array_equal(rc.grad(lambda x: einops.repeat(x, "i -> i 3").sum())(rc.ones(2)), [3, 3])


@pytest.mark.peers
def test_scikit_learn_and_scipy(run_script):
    run_script("""
        import os
        os.environ["SCIPY_ARRAY_API"] = "1"
        import numpy as np, ricci as rc, scipy.fft, scipy.special, scipy.stats, sklearn
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA

        sklearn.set_config(array_api_dispatch=True)
        labels = np.arange(60) % 3
        x = np.random.default_rng(0).normal(size=(60, 5)) + labels[:, None] * np.arange(5)
        for call in (
            lambda x, y: PCA(2, svd_solver="full").fit_transform(x),
            lambda x, y: PCA(2, whiten=True).fit(x).score_samples(x),
            lambda x, y: PCA(2, svd_solver="randomized", power_iteration_normalizer="QR",
                             random_state=0).fit(x).transform(x),
            lambda x, y: abs(LDA().fit_transform(x, y)),
            lambda x, y: LDA().fit(x, y).predict_proba(x),
            lambda x, y: LDA().fit(x, y).predict(x),
            lambda x, y: scipy.fft.rfft(x),
            lambda x, y: scipy.special.logsumexp(x, axis=1),
            lambda x, y: scipy.stats.zscore(x),
        ):
            got = call(rc.asarray(x), rc.asarray(labels))
            assert isinstance(got, rc.Tensor)
            np.testing.assert_allclose(got, call(x, labels), 1e-7, 1e-9)
    """)


def test_array_equal_is_exact():
    assert not rnp.array_equal([2**53 + 1], [2**53])
    assert not rnp.array_equal([1.0, np.nan], [1.0, np.nan])
    assert rnp.array_equal([1.0, np.nan], [1.0, np.nan], equal_nan=True)
    assert not rnp.array_equal([1, 1], [1])
