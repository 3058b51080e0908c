"""Fourier transforms, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc

# Every butterfly, first and later in the passes; odd and even halves; and large prime factors.
LENGTHS = [1, 2, 3, 7, 11, 12, 13, 17, 30, 64, 90, 169, 202, 1000]


def draw(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype("c8")


def close(got, want, bound=2e-6):
    assert got.shape == want.shape
    assert_allclose(got.to("cpu"), want, 0, bound * np.abs(want).max(initial=1))


@pytest.mark.parametrize("n", LENGTHS)
def test_any_length(n, device, rng):
    x = draw(rng, 3, n)
    z = rc.asarray(x, device=device)
    close(rc.fft.fft(z), np.fft.fft(x))
    close(rc.fft.rfft(z.real), np.fft.rfft(x.real))
    close(rc.fft.irfft(z, n), np.fft.irfft(x, n))


@pytest.mark.parametrize("columns", [3, 8, 21])
@pytest.mark.parametrize("n", [6, 19, 120])
def test_an_axis_before_others(n, columns, device, rng):
    x = draw(rng, 2, n, columns)
    close(rc.fft.ifft(rc.asarray(x, device=device), axis=1), np.fft.ifft(x, axis=1))


def test_long_columns(device, rng):
    x = draw(rng, 1024, 9)
    z = rc.asarray(x, device=device)
    close(rc.fft.fft(z, axis=0), np.fft.fft(x, axis=0))
    close(rc.fft.ifft(z, axis=0), np.fft.ifft(x, axis=0))


def test_the_last_pass_joins_those_before_it(rng):
    x = draw(rng, 8, 2**14)
    transform = rc.jit(rc.fft.fft)
    close(transform(x), np.fft.fft(x))
    assert " in 1 part" in transform.explain(x)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_sizes_axes_and_norms(name, norm, device, rng):
    x = draw(rng, 5, 4, 6).transpose(2, 0, 1)[::-1]
    x = x.real if name == "rfftn" else x
    options = {"s": (6, 5), "axes": (2, 0), "norm": norm}
    got = getattr(rc.fft, name)(rc.asarray(x, device=device), **options)
    close(got, getattr(np.fft, name)(x, **options))


@pytest.mark.parametrize("n", [2**15, 8 * 13**4, 10007])
def test_long_transforms_keep_their_digits(n, rng):
    x = draw(rng, n).astype("c16")
    close(rc.fft.fft(x), np.fft.fft(x), 1e-14)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@pytest.mark.parametrize("n", [6, 17])
def test_gradients_of_two_orders(name, n, rng):
    def transform(a, b):
        y = getattr(rc.fft, name)(a if name in ("rfft", "ihfft") else rc.complex(a, b), n)
        return rc.abs2(y + 1) * b.sum()

    rc.check_gradients(transform, list(rng.normal(size=(2, 2, n))), order=2)


def test_within_other_transforms(device, rng):
    x = draw(rng, 4, 24).real
    power = rc.jit(rc.vmap(rc.grad(lambda row: rc.abs2(rc.fft.fft(row)).sum())))
    close(power(rc.asarray(x, device=device)), 2 * 24 * x)


def test_no_rows_and_no_length():
    assert rc.fft.rfft(rc.zeros((0, 8))).shape == (0, 5)
    with pytest.raises(rc.Error, match="fft: the length of a transform must be at least 1"):
        rc.fft.fft(rc.zeros((2, 0)))


def test_a_real_transform_may_start_at_any_element(device, rng):
    x = rng.standard_normal(140).astype(np.float32)
    whole = rc.asarray(x, device=device)
    for part in (np.s_[:64], np.s_[1:65], np.s_[2:66], np.s_[:128:2], np.s_[64:0:-1]):
        found = rc.fft.rfft(whole[part]).numpy()
        np.testing.assert_allclose(found, np.fft.rfft(x[part]), atol=2e-5)
