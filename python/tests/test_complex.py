"""Complex numbers, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc


def draw(rng, *shape, dtype="c8"):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def run(text, device, **arguments):
    moved = {
        name: rc.asarray(x).to(device) if isinstance(x, np.ndarray) else x
        for name, x in arguments.items()
    }
    return rc.Formula(text)(**moved).to("cpu").numpy()


def close(got, want):
    assert_allclose(got.to("cpu") if isinstance(got, rc.Tensor) else got, want, 2e-5, 2e-5)


FUNCTIONS = """exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan sinh cosh tanh asin acos atan
    asinh acosh atanh abs real imag conj angle sign""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_and_their_gradients(device, rng, name):
    # The axes are where the branches are cut, and the sign of a zero picks the side.
    axes = [complex(a, b) for size in (0.5, -0.5, 3, -3) for a, b in [(size, 0.0), (size, -0.0)]]
    z = np.concatenate(
        [draw(rng, 40) * 2, np.complex64(axes), np.complex64([2j, -0.3j, 1e-3 + 1e-3j])]
    )
    got = getattr(rc, name)(rc.asarray(z).to(device)).to("cpu").numpy()
    want = getattr(np, name)(z.astype("c16"))
    assert got.dtype == getattr(np, name)(z).dtype
    assert_allclose(got, want, rtol=1e-5, atol=1e-7)
    if device == "reference":
        rc.check_gradients(
            getattr(rc, name), [rc.asarray(draw(rng, 5, dtype="c16")).to(device)], order=2
        )


def test_division_and_powers_keep_their_range(device):
    a = np.complex64([1e30 + 1e30j, 1e-30j, 1, 4 + 2j, 1])
    b = np.complex64([1e30 - 1e30j, 1e-30, complex(np.inf, 1), 2 + 1j, 0])
    got = run("y[i] := a[i] / b[i]", device, a=a, b=b)
    assert_allclose(got[:4], [1j, 1j, 0, 2], rtol=1e-6)
    assert np.isinf(got[4])
    z = np.complex64([0, -1, 1j, 2 - 1j])
    for power in (0, 2, 7, 0.5, 1.5, 2 + 1j):
        close(rc.asarray(z).to(device) ** power, z**power)
    close(run("y[i] := z[i]^-3", device, z=z[1:]), z[1:] ** -3)
    close(run("y[i] := tanh(100z[i])", device, z=z[[1, 3]]), [-1, 1])


def test_parts_can_be_assigned(device):
    z = rc.asarray([1 + 2j, 3j, 4], "c64", device)
    z[:2].real = 5
    z.imag += 1
    assert z.tolist() == [5 + 3j, 5 + 4j, 4 + 1j]
    assert (z.itemsize, z[::2].nbytes) == (8, 16)
    x = rc.ones(2, device=device)
    x.real[0] = 5
    assert x.tolist() == [5, 1]
    with pytest.raises(rc.Error, match="no imaginary part"):
        x.imag = 1

    def twisted(a):
        w = a * (1 + 2j)
        w.real = a * a
        return (w.real + w.imag).sum()

    assert rc.grad(twisted)(x).tolist() == [12, 4]


@pytest.mark.parametrize("wrap", [lambda f: f, rc.jit])
def test_items_of_a_part_can_be_assigned(wrap, device):
    def edit(z):
        z.real[0, 1] = 5
        z[1].imag[::2] += 1
        z.imag[z.real > 6] = -1
        return z

    start = np.arange(9).reshape(3, 3) * (1 + 2j)
    z = rc.asarray(start.copy(), "c64", device)
    wrap(edit)(z)
    assert z.tolist() == edit(start).tolist()


def rotate(xp, pairs):
    z = xp.view_as_complex(pairs)
    z *= 1j
    return z


def write_pairs(xp, z):
    pairs = xp.view_as_real(z * z)
    pairs[1:, :, 0] *= pairs[:-1, :, 1]
    return xp.view_as_complex(pairs) + pairs.reshape(3, 8)[:, 1:5]


def write_parts(xp, z):
    w = z * (2 - 1j)
    part = w.imag
    w.real[0][1] = 5
    w.T.imag[1:] *= w.real.T[:-1]
    w += 1j
    w[2].real.fill(3)
    return w * part + w.real[::-1]


def swap_parts(xp, z):
    w = z + 1
    w[...] = w.imag + 1j * w.real
    w.real = w.imag[:, ::-1]
    return w


class NumPyViews:
    @staticmethod
    def view_as_real(z):
        return z[..., None].view(np.float32)

    @staticmethod
    def view_as_complex(pairs):
        return pairs.view(np.complex64)[..., 0]


THROUGH_VIEWS = [
    write_parts,
    write_pairs,
    swap_parts,
    lambda xp, z: rotate(xp, (z.real * z.imag).reshape(3, 2, 2)),
    lambda xp, z: rotate(xp, xp.view_as_real(z + 1)[1:]).imag,
]


@pytest.mark.parametrize("function", THROUGH_VIEWS)
@pytest.mark.parametrize("wrap", [lambda f: f, rc.jit, rc.checkpoint])
def test_parts_and_pairs_are_views(rng, function, wrap, device):
    z = draw(rng, 2, 3, 4)
    expected = [function(NumPyViews, each.copy()) for each in z]
    on = rc.asarray(z).to(device)
    own = wrap(lambda z: function(rc, z))
    close(own(on[1]), expected[1])
    close(rc.vmap(own)(on), np.stack(expected))
    close(rc.scan(lambda c, z: (c + 1, own(z)), rc.zeros((), device=device), on)[1], expected)

    def loss(xp, z):
        return (abs(function(xp, z)) ** 2).sum()

    slope = wrap(rc.grad(wrap(lambda z: loss(rc, z))))(on[0]).to("cpu").numpy()
    step = 1e-2 * z[1]
    change = (loss(NumPyViews, z[0] + step) - loss(NumPyViews, z[0] - step)) / 2
    assert (slope.conj() * step).real.sum() == pytest.approx(change, rel=1e-2)


def test_a_loop_carries_the_parts_of_its_state(rng, device):
    def step(z, x):
        z = z * x
        z.imag -= z.real / 2
        return z, z.real

    xs = draw(rng, 5, 3)
    state, parts = xs[0], []
    for x in xs:
        state, part = step(state, x)
        parts.append(part)
    on = rc.asarray(xs).to(device)
    got = rc.scan(step, on[0], on)
    close(got[0], state)
    close(got[1], parts)


def test_a_traced_function_writes_through_views_of_its_inputs(device):
    line = rc.arange(8.0, device=device)
    turn = rc.jit(lambda pairs: rotate(rc, pairs))
    assert turn(line[2:6].reshape(2, 2)).tolist() == [-3 + 2j, -5 + 4j]
    assert line.tolist() == [0, 1, -3, 2, -5, 4, 6, 7]
    assert turn(line[1:5].reshape(2, 2)).tolist() == [3 + 1j, 5 + 2j]

    z = rc.asarray([1 + 2j, 3 + 4j, 5 + 6j], "c64", device)
    assert rc.jit(lambda z: z.imag)(z[1:]).tolist() == [4, 6]
    part = z.imag
    assert rc.jit(lambda x: part.mul_(x) + z)(2).tolist() == [5 + 4j, 11 + 8j, 17 + 12j]


def test_a_traced_part_fuses_with_the_ops_around_it():
    z = rc.ones(100, "c64")
    padded = rc.Formula("y[i] := x[pad(i+1)] (i in 0:100) pad=7")
    both = rc.jit(lambda z: padded(x=(z * (1 + 2j)).imag))
    assert both(z).tolist()[-2:] == [2, 7]
    rc.reset_stats()
    rc.jit(lambda z: (z * z).real + 1)(z)
    assert rc.stats()["launches"] == 1


def test_pairs_that_lie_apart_are_copied(device):
    x = rc.arange(6.0, device=device)
    assert rc.view_as_complex(x.reshape(2, 3).T).tolist() == [3j, 1 + 4j, 2 + 5j]
    assert rc.view_as_complex(x.reshape(2, 3)[:, :2]).tolist() == [1j, 3 + 4j]
    with pytest.raises(rc.Error, match=r"size 2, but the shape is \(6,\)"):
        rc.view_as_complex(x)
    with pytest.raises(rc.Error, match="must be complex"):
        rc.view_as_real(x)


def test_the_imaginary_unit(device):
    x = np.float32([1, 2, 0, -1, 3])
    got = run("X[k] := x[n] * exp(-2pi * im * k * n / size(x,0)) (k in axes(x,0))", device, x=x)
    assert got.dtype == np.complex64
    close(got, np.fft.fft(x))
    assert run("y[im] := x[im] * im", device, x=x).tolist() == [0, 2, 0, -3, 12]
    assert run("y[i] := x[i] * im", device, x=x, im=2).tolist() == [2, 4, 0, -2, 6]


@pytest.mark.parametrize(
    ("a", "b", "want"),
    [("c8", "f8", "c16"), ("c8", "f2", "c8"), ("c8", "i8", "c8"), ("c16", "f4", "c16")],
)
def test_promotion(a, b, want):
    x, y = rc.asarray(np.ones(2, a)), rc.asarray(np.ones(2, b))
    assert (x * y).numpy().dtype == want
    assert (x * 2.5).numpy().dtype == (x + 1j).numpy().dtype == a
    assert (y * 1j).numpy().dtype == ("c16" if b == "f8" else "c8")


def test_reductions_views_and_finalisers(device, rng):
    a, b = draw(rng, 19, 33), draw(rng, 33, 21)
    x, y = rc.asarray(a).to(device), rc.asarray(b).to(device)
    close(x @ y, a @ b)
    close(x[::-2, 1:].T.conj() @ x[::-2, :5], a[::-2, 1:].T.conj() @ a[::-2, :5])
    for name in ("sum", "mean", "var", "std", "cumsum"):
        close(getattr(rc, name)(x, 1), getattr(np, name)(a, 1))
    close(rc.prod(x[:, :5], 1), a[:, :5].prod(1))
    close(rc.cumprod(x[:, :5], 1), a[:, :5].cumprod(1))
    close(rc.concatenate([x, x.real]), np.concatenate([a, a.real]))
    close(run("p[i,k] := a[i,j] * b[j,k] |> abs2(_)", device, a=a, b=b) / 50, abs(a @ b) ** 2 / 50)
    close(
        run("(mean) m[i] := a[i,j] if real(a[i,j]) > 0 |> _ * _", device, a=a),
        a.mean(1, where=a.real > 0) ** 2,
    )
    close(run("y[i] := a[0,pad(i-1)] (i in 0:2) pad=1+2im", device, a=a), [1 + 2j, a[0, 0]])
    assert_array_equal((x == x[:1]).to("cpu"), a == a[:1])


def test_writes_read_the_old_values(device, rng):
    z, w, k = draw(rng, 6), draw(rng, 6, 6), np.array([4, 0, 4, 1, 1, 1])
    close(run("z[i] = z[i] * w[0,i] + z[5-i]", device, z=z.copy(), w=w), z * w[0] + z[::-1])
    close(run("z[i] -= w[i,j] * z[j]", device, z=z.copy(), w=w), z - w @ z)
    close(
        run("z[i] = im * z[i] if real(z[i]) > 0", device, z=z.copy()),
        np.where(z.real > 0, 1j * z, z),
    )
    sums = np.zeros(6, complex)
    np.add.at(sums, k, w[0])
    close(run("z[k[n]] += w[0,n]", device, z=z.copy(), w=w, k=k), z + sums)
    close(
        run("z[k[n]] = w[0,n] |> _^2", device, z=z.copy(), w=w, k=k),
        np.where(sums == 0, z, sums**2),
    )
    x = rc.asarray(z.copy()).to(device)
    x[1:3] = 2j
    x[0] = 1
    x *= 1j
    close(x, 1j * np.concatenate([[1, 2j, 2j], z[3:]]))


def test_a_recurrence(device, rng):
    a, x = draw(rng, 4) / 2, draw(rng, 30, 4)
    want = [np.zeros(4)]
    for step in x:
        want.append(a * want[-1] + step)
    text = "h[t,d] := a[d] * h[pad(t-1),d] + x[t,d]"
    close(run(text, device, a=a, x=x), want[1:])
    inputs = [rc.asarray(each[..., :3].astype("c16")) for each in (a, x[:6])]
    rc.check_gradients(lambda a, x: rc.Formula(text)(a=a, x=x), inputs, order=2)


def test_the_gradient_points_uphill(device, rng):
    a, b, z = draw(rng, 5, 3), draw(rng, 5), draw(rng, 4, 3)
    on = [rc.asarray(each).to(device) for each in (a, b, z)]

    def loss(z):
        return rc.abs2(on[0] @ z - on[1]).sum()

    want = 2 * (z @ a.T - b) @ a.conj()
    close(rc.grad(loss)(on[2][0]), want[0])
    close(rc.jit(rc.grad(loss))(on[2][1]), want[1])
    close(rc.jit(rc.vmap(rc.grad(loss)))(on[2]), want)
    close(rc.jvp(lambda z: z * z, (on[2],), (on[2].conj(),))[1], 2 * abs(z) ** 2)
    close(rc.grad(lambda t: rc.exp(1j * t).imag.sum())(on[2].real), np.cos(z.real))
    with pytest.raises(rc.Error, match="must be a float scalar"):
        rc.grad(lambda z: z.sum())(on[2])


@pytest.mark.parametrize("zeros", [0, 1, 2])
def test_the_gradient_of_a_product(rng, zeros):
    z = draw(rng, 4, dtype="c16")
    z[:zeros] = 0
    others = [np.delete(z, n).prod() for n in range(4)]
    close(rc.grad(lambda z: rc.prod(z).real)(z), np.conj(others))


def test_jit_and_scan_follow_views_and_writes(device, rng):
    def turn(z, angle):
        y = z.reshape(3, 4).T * rc.exp(1j * angle)
        y[1:] += y[:-1].conj()
        z[::2] = y.reshape(-1)[:6]
        return rc.scan(lambda c, x: (c * 0.5j + x, c), y[0], y)[1], y.reshape(2, 6)[1]

    z, angle = draw(rng, 12), rc.asarray(np.float32([1, 2, 3])).to(device)
    eager, traced = (rc.asarray(z.copy()).to(device) for _ in range(2))
    for got, want in zip(rc.jit(turn)(traced, angle), turn(eager, angle), strict=True):
        close(got, want.to("cpu"))
    close(traced, eager.to("cpu"))
    scale = rc.jit(lambda z, s: z * s)
    for s in (1j, 2 - 1j):
        close(scale(eager, s), eager.to("cpu").numpy() * s)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_files_and_other_libraries(tmp_path, rng, dtype):
    z = draw(rng, 3, 4, dtype=dtype)
    x = rc.asarray(z)
    assert np.shares_memory(x.numpy(), z)
    assert np.shares_memory(np.from_dlpack(rc.from_dlpack(z[:, ::2])), z)
    swapped = z.astype(z.dtype.newbyteorder())
    assert_array_equal(rc.asarray(swapped), z)
    np.save(tmp_path / "a.npy", swapped)
    assert_array_equal(rc.io.load(tmp_path / "a.npy"), z)
    rc.io.save(tmp_path / "b.npy", x.T)
    assert_array_equal(np.load(tmp_path / "b.npy"), z.T)
    rc.io.save(tmp_path / "c.safetensors", {"z": x})
    assert_array_equal(rc.io.load_all(tmp_path / "c.safetensors")["z"], z)
    assert x.tolist() == z.tolist()
    assert complex(x[1, 2]) == x[1, 2].item() == z[1, 2]


def test_lists_and_printing():
    z = rc.asarray([1, 2.5 - 1j, True])
    assert z.dtype == rc.c64
    assert "[1.0+0.0j, 2.5-1.0j, 1.0+0.0j]" in str(z)
    assert rc.zeros(2, dtype=complex).tolist() == [0j, 0j]


def test_a_complex_number_fills_a_tensor():
    z = rc.full(2, 1 - 2j)
    assert (z.dtype, z.tolist()) == (rc.c64, [1 - 2j, 1 - 2j])
    z[1:].fill(3j)
    assert z.tolist() == [1 - 2j, 3j]
    assert rc.full_like(z, 0.1j, "c128").tolist() == [0.1j, 0.1j]


@pytest.mark.parametrize(
    "call",
    [
        lambda z: z < 1,
        lambda z: z.max(),
        lambda z: rc.sort(z),
        lambda z: rc.floor(z),
        lambda z: z.astype("f32"),
        lambda z: rc.asarray([1j], "f32"),
        lambda z: rc.zeros(2).copy_from(z),
        lambda z: rc.zeros(2).fill(1j),
        lambda z: rc.full_like(z.real, 1j),
        lambda z: rc.jacfwd(abs)(z),
        lambda z: rc.nn.functional.softmax(z),
        lambda z: rc.Formula("y[i] := x[pad(i)] (i in 0:3) pad=im")(x=z.real),
    ],
)
def test_no_part_is_dropped_in_silence(call):
    with pytest.raises(rc.Error, match=r"complex|c64"):
        call(rc.asarray([1j, 2]))


@pytest.mark.parametrize(
    "text",
    [
        "c[i,j] = a[i,k] * conj(b[k,j])",
        "c[i,j] -= a[i,k] * b[k,j] if k < i - 3",
        "c[i,j] = c[i,k] * b[k,j] |> _ + a[i,j]",
    ],
)
def test_a_product_of_matrices_runs_as_real_ones(device, rng, text):
    a, b, c = (rng.normal(size=(33, 33, 2)).astype("f4").view("c8")[..., 0] for _ in range(3))
    ours = {name: rc.asarray(x).copy().to(device) for name, x in {"a": a, "b": b, "c": c}.items()}
    rc.Formula(text)(**ours)
    expected = (
        a @ b.conj() if "conj" in text else c - np.tril(a, -4) @ b if "-=" in text else c @ b + a
    )
    np.testing.assert_allclose(ours["c"].to("cpu").numpy(), expected, atol=1e-4)
