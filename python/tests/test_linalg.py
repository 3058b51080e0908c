"""Factorisations, against NumPy and by their defining products."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc
from ricci import linalg


def close(got, want, bound=2e-5):
    assert_allclose(rc.asarray(got).to("cpu"), rc.asarray(want).to("cpu"), bound, bound)


@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5), (0, 4, 4), (4, 0)])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_factors_multiply_back(shape, imaginary, device, rng):
    x = rng.normal(size=shape) + imaginary * rng.normal(size=shape)
    a = rc.asarray(x, "c64" if imaginary else "f32", device)
    q, r = linalg.qr(a)
    p, lower, upper = linalg.lu(a)
    u, s, vh = linalg.svd(a, full_matrices=False)
    assert q.device == a.device
    for product in (q @ r, p @ lower @ upper, u * s[..., None, :] @ vh, a @ linalg.pinv(a) @ a):
        close(product, a)


@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "eigvalsh", "svdvals", "matrix_rank"])
def test_batches_of_squares(name, device, rng):
    x = rng.normal(size=(2, 3, 4, 4)).astype("f4")
    a = x @ x.mT + np.eye(4, dtype="f4")
    close(getattr(linalg, name)(rc.asarray(a, device=device)), getattr(np.linalg, name)(a))


def test_singular_values_of_degenerate_matrices(rng):
    n = 70
    q = np.linalg.qr(rng.normal(size=(n, n)))[0]
    few = rng.normal(size=(n, 3))
    for a in (
        q,
        few @ few.T,
        np.ones((n, n)),
        np.tri(n),
        np.eye(n, k=1),
        np.kron(q[:7, :7], np.eye(10)),
    ):
        u, s, vh = linalg.svd(a)
        close(s, np.linalg.svdvals(a), 1e-12)
        close(u * s @ vh, a, 1e-12)
        close(u.T @ u, np.eye(n), 1e-12)


def test_huge_entries_do_not_overflow(rng):
    x = rng.normal(size=(4, 3))
    close(linalg.qr(x * 1e200).R / 1e200, linalg.qr(x).R, 1e-13)


def positive(a):
    return a @ a.mT + rc.eye(3, dtype="f64")


@pytest.mark.parametrize(
    "function",
    [
        linalg.inv,
        linalg.det,
        linalg.pinv,
        linalg.svdvals,
        lambda a: linalg.solve(a, a.mT),
        lambda a: linalg.slogdet(a)[1],
        lambda a: linalg.cholesky(positive(a)),
        lambda a: linalg.eigh(positive(a))[1] ** 2,
        lambda a: linalg.qr(a[:, :2]).R,
        lambda a: linalg.lu(a).U,
        lambda a: linalg.svd(a[..., :2], full_matrices=False).U ** 2,
    ],
)
def test_gradients_of_two_orders(function, rng):
    rc.check_gradients(function, [rng.normal(size=(2, 3, 3)) + 2 * np.eye(3)], order=2)


def test_within_jit_and_vmap(device, rng):
    a = rc.asarray(rng.normal(size=(4, 3, 3)) + 3 * np.eye(3), "f32", device)
    slope = rc.jit(rc.vmap(rc.grad(lambda m: linalg.slogdet(m * 2)[1])))
    for each in (a, a.mT + 1):
        close(slope(each), linalg.inv(each).mT)


def test_a_matrix_without_factors_is_refused():
    with pytest.raises(rc.Error, match="singular"):
        linalg.inv(rc.ones((2, 2)))
    with pytest.raises(rc.Error, match="not positive definite"):
        linalg.cholesky(-rc.eye(2))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("shape", [(256, 256), (3, 203, 203), (333, 150), (130, 270), (20, 40)])
def test_matrices_that_are_taken_in_blocks(rng, dtype, shape):
    a = rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype == "c16" else 0)

    def agree(ours, expected):
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-10 * np.abs(expected).max())

    p, lower, upper = (each.numpy() for each in rc.linalg.lu(a))
    agree(p @ lower @ upper, a)
    assert np.abs(lower).max() <= np.sqrt(2)
    for mode in ("reduced", "complete"):
        for ours, expected in zip(rc.linalg.qr(a, mode), np.linalg.qr(a, mode), strict=True):
            agree(ours.numpy(), expected)
    gram = a @ a.conj().swapaxes(-1, -2) + np.eye(shape[-2])
    agree(rc.linalg.cholesky(np.tril(gram)).numpy(), np.linalg.cholesky(gram))
    if shape[-1] == shape[-2]:
        agree(rc.linalg.inv(a).numpy(), np.linalg.inv(a))
        for ours, expected in zip(rc.linalg.slogdet(a), np.linalg.slogdet(a), strict=True):
            agree(ours.numpy(), expected)
    gram[..., -2, :] = gram[..., :, -2] = 0
    with pytest.raises(rc.Error, match="positive definite"):
        rc.linalg.cholesky(gram)
    with pytest.raises(rc.Error, match="singular"):
        rc.linalg.inv(gram)
