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


def hard_matrices(rng, rows, columns, imaginary):
    """With values that repeat, cluster, vanish or span the whole range."""
    k = min(rows, columns)

    def normal(*shape):
        return rng.normal(size=shape) + imaginary * rng.normal(size=shape)

    def padded(square):
        return np.pad(square, [(0, rows - k), (0, columns - k)])

    def banded(diagonal, beside):
        return np.diag(diagonal) + np.diag(beside, 1), np.diag(diagonal) + np.diag(beside, -1)

    q = np.linalg.qr(normal(k, k))[0]
    spectra = np.ones(k), np.logspace(0, -20, k), rng.integers(-1, 2, k) + 1e-14 * rng.random(k)
    squares = [
        *(q * values @ q.conj().T for values in spectra),
        *banded(abs(np.arange(k) % 21 - 10.0), np.where(np.arange(k - 1) % 21 < 20, 1, 1e-12)),
        *banded(10 ** rng.uniform(-320, 0, k), 10 ** rng.uniform(-320, 0, k - 1)),
        *banded(rng.integers(-1, 2, k) * 1.0, rng.integers(-1, 2, k - 1)),
    ]
    whole = normal(rows, columns)
    low_rank = normal(rows, 3) @ normal(3, columns)
    return [
        *map(padded, squares),
        low_rank,
        whole,
        whole * 0,
        whole**0,
        whole * 1e300,
        whole / 1e300,
    ]


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("shape", [(5, 5), (9, 9), (70, 70), (64, 50), (30, 128), (260, 260)])
def test_spectra_of_hard_matrices(shape, imaginary, rng):
    def check(left, values, right, a, expected):
        bound = 1e-13 * abs(expected).max()
        assert_allclose(values, expected, 0, bound)
        assert_allclose(left[:, : len(values)] * values @ right[: len(values)], a, 0, bound)
        for unitary in (left, right):
            assert_allclose(unitary @ unitary.conj().T, np.eye(len(unitary)), 0, 1e-13)

    for a in hard_matrices(rng, *shape, imaginary):
        u, s, vh = map(np.asarray, linalg.svd(a))
        check(u, s, vh, a, np.linalg.svdvals(a))
        assert_allclose(linalg.svdvals(a), s, 0, 1e-13 * s[0])
        if shape[0] == shape[1]:
            whole = np.tril(a, -1) + np.tril(a, -1).conj().T + np.diag(a.diagonal().real)
            values, vectors = map(np.asarray, linalg.eigh(a))
            check(vectors, values, vectors.conj().T, whole, np.linalg.eigvalsh(whole))
            assert_allclose(linalg.eigvalsh(a), values, 0, 1e-13 * abs(values).max())


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_has_no_spectrum(size, bad):
    a = np.eye(size)
    a[2, 0] = bad
    assert all(np.isnan(each).all() for each in (*linalg.svd(a), *linalg.eigh(a)))
    close(linalg.eigvalsh(a, "U"), np.ones(size))


def test_columns_of_any_size_have_their_qr(rng):
    x = rng.normal(size=(6, 4))
    sizes = np.array([1e200, 1e-250, 1, 1e-170])
    close(linalg.qr(x * sizes).R / sizes, linalg.qr(x).R, 1e-13)


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(900, 40, 40), (50, 8, 3), (6, 5, 5), (4, 9, 4), (7, 0, 0)]
)
def test_least_squares(rows, columns, rank, imaginary, rng):
    a = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)) * (1 + imaginary)
    b = rng.normal(size=(rows, 3)) + imaginary * rng.normal(size=(rows, 3))
    x, _, _, values = np.linalg.lstsq(a, b)
    expected = x, (abs(a @ x - b) ** 2).sum(0), rank, values
    for ours, theirs in zip(linalg.lstsq(a, b), expected, strict=True):
        close(ours, theirs, 1e-10)
    b[0, 0], b[:, 1] = np.nan, b[:, 1] * 1e250
    close(linalg.lstsq(np.stack([a, a]), np.stack([b, b])).solution[1, :, 2], x[:, 2], 1e-10)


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
        lambda a: rc.cholesky_solve(a, positive(a)),
        lambda a: linalg.eigh(positive(a))[1] ** 2,
        lambda a: linalg.qr(a[:, :2]).R,
        lambda a: linalg.lu(a).U,
        lambda a: linalg.lstsq(a[..., :1], a[..., 1:]).solution,
        lambda a: linalg.svd(a[:, :2]).Vh ** 2,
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
    for upper in (False, True):
        triangle = np.linalg.cholesky(gram, upper=upper)
        agree(triangle @ rc.linalg.solve_triangular(triangle, a, upper=upper).numpy(), a)
    gram[..., -2, :] = gram[..., :, -2] = 0
    with pytest.raises(rc.Error, match="positive definite"):
        rc.linalg.cholesky(gram)
    with pytest.raises(rc.Error, match="singular"):
        rc.linalg.inv(gram)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 3, 1), (2, 6, 6), (1, 300, 2), (2, 9, 20)])
def test_a_triangle_is_all_that_a_substitution_reads(shape, unit, upper, device, rng):
    count, size, columns = shape
    inside = np.tri(size, k=-unit, dtype=bool)
    inside = inside.T if upper else inside
    full = (rng.normal(size=(count, size, size)) / size + 2 * np.eye(size)).astype("f4")
    b = rng.normal(size=(count, size, columns)).astype("f4")
    expected = np.linalg.solve(np.where(inside, full, unit * np.eye(size)), b)

    def solve(a, b):
        return linalg.solve_triangular(a, b, upper=upper, unitriangular=unit)

    a = rc.asarray(np.where(inside, full, np.nan), device=device)
    for form in (solve, rc.jit(solve), rc.vmap(solve)):
        for matrices in (a, a.mT.copy().mT):
            close(form(matrices, rc.asarray(b, device=device)), expected, 1e-6)


@pytest.mark.parametrize("size", range(1, 9))
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_tiny_systems_exchange_their_rows(size, imaginary, rng):
    a = rng.integers(-2, 3, (200, size, size)) + imaginary * rng.integers(-1, 2, (200, size, size))
    a = a + 0.0
    close(linalg.det(a), np.linalg.det(a), 1e-9)
    a = a[abs(np.linalg.det(a)) > 0.5]
    close(linalg.inv(a), np.linalg.inv(a), 1e-9)
    gram, b = a @ a.conj().mT + np.eye(size), a[..., :2]
    for upper in (False, True):
        factor = np.linalg.cholesky(gram, upper=upper)
        close(rc.cholesky_solve(b, factor, upper), np.linalg.solve(gram, b), 1e-9)
