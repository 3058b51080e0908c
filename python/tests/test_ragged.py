"""Ranges whose bounds depend on other indices, against loops in Python."""

import numpy as np
import pytest

import ricci as rc

CSR = "y[i,d] := w[e] * x[col[e],d] (e in ptr[i]:ptr[i+1])"


def run(text, device, base=0, **arguments):
    placed = {name: rc.asarray(x).to(device) for name, x in arguments.items()}
    return rc.Formula(text, base=base)(**placed).to("cpu").numpy()


def matrix(rows=70, columns=23, seed=0, dtype=np.float32):
    """Has empty rows, and one that is far longer than the rest."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, 6, rows)
    lengths[rows // 3] = 40
    ptr = np.concatenate([[0], np.cumsum(lengths)])
    col = rng.integers(0, columns, ptr[-1]).astype(np.int32)
    return ptr, col, rng.normal(size=ptr[-1]).astype(dtype)


def dense(begin, end, col, w, columns=23):
    table = np.zeros((len(begin), columns))
    for i, (a, b) in enumerate(zip(begin, end, strict=True)):
        np.add.at(table[i], col[a : max(a, b)], w[a : max(a, b)])
    return table


def close(got, want):
    np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("width", [1, 3, 64, 70])
def test_a_sparse_matrix_times_a_dense_one(device, width):
    ptr, col, w = matrix()
    x = np.random.default_rng(1).normal(size=(23, width)).astype(np.float32)
    want = dense(ptr[:-1], ptr[1:], col, w) @ x
    close(run(CSR, device, ptr=ptr, col=col, w=w, x=x), want)
    close(run(CSR, device, ptr=ptr, col=col, w=w, x=np.asfortranarray(x)), want)
    from_one = "y[i,d] := w[e] * x[col[e],d] (e in ptr[i]:ptr[i+1]-1)"
    close(run(from_one, device, base=1, ptr=ptr + 1, col=col + 1, w=w, x=x), want)


def test_the_index_may_scatter_and_its_owner_may_be_reduced(device):
    ptr, col, w = matrix()
    a = dense(ptr[:-1], ptr[1:], col, w)
    z = np.random.default_rng(1).normal(size=(70, 5)).astype(np.float32)
    rows = {"ptr": ptr, "col": col, "w": w}
    over = " (e in ptr[i]:ptr[i+1])"
    close(run("y[col[e],d] := w[e] * z[i,d]" + over, device, z=z, **rows), a.T @ z)
    close(run("a[i,col[e]] := w[e]" + over, device, **rows), a)
    close(run("t[d] := w[e] * col[e] * z[i,d]" + over, device, z=z, **rows), a @ np.arange(23) @ z)


def test_a_softmax_over_segments(device):
    ptr, _, s = matrix()
    got = run(
        """(logsumexp) l[i] := s[e] (e in ptr[i]:ptr[i+1])
           p[e] := exp(s[e] - l[i]) (e in ptr[i]:ptr[i+1])""",
        device,
        ptr=ptr,
        s=s,
    )
    close(got, np.concatenate([np.exp(x) / np.exp(x).sum() for x in np.split(s, ptr[1:-1])]))


@pytest.mark.parametrize(
    ("reducer", "want"),
    [
        ("+", [3, 0, 9, 0]),
        ("*", [2, 1, 20, 1]),
        ("max", [2, -np.inf, 5, -np.inf]),
        ("mean", [1.5, np.nan, 4.5, np.nan]),
        ("argmin", [0, -(2**63), 4, -(2**63)]),
    ],
)
def test_bounds_that_meet_or_decrease_give_no_values(device, reducer, want):
    x = np.float32([1, 2, 3, 5, 4])
    text = f"({reducer}) y[i] := x[j] (j in a[i]:b[i])"
    got = run(text, device, x=x, a=[0, 2, 3, 2**62], b=[2, 2, 5, -(2**63)])
    np.testing.assert_array_equal(got, want)


def test_affine_bounds_give_their_owner_a_range(device):
    x = np.arange(1.0, 41, dtype=np.float32)
    close(run("s[i] := x[j] (j in 0:i+1)", device, x=x), np.cumsum(x))
    close(run("s[i] := x[j] (j in 1:i)", device, base=1, x=x), np.cumsum(x))
    close(run("s[i] := x[j] (j in i:size(x,0))", device, x=x), np.cumsum(x[::-1])[::-1])
    close(run("s[i] := x[j] (j in i-1:i+2)", device, x=x), x[:-2] + x[1:-1] + x[2:])
    product = "y[i] := x[i-j] * x[j] (j in 0:i+1, i in axes(x,0))"
    close(run(product, device, x=x), np.convolve(x, x)[:40])


def test_a_range_may_depend_on_a_ragged_index(device):
    ptr, col, w = matrix(rows=23)
    a = dense(ptr[:-1], ptr[1:], col, w)
    x = np.arange(23, dtype=np.float32) / 23
    text = """y[i] := w[e] * w[f] * x[col[f]] (
        e in ptr[i]:ptr[i+1], f in ptr[col[e]]:ptr[col[e]+1])"""
    close(run(text, device, ptr=ptr, col=col, w=w, x=x), a @ a @ x)


def test_sequences_of_several_lengths(device):
    x = np.random.default_rng(0).normal(size=(19, 300, 3)).astype(np.float32)
    n = np.random.default_rng(1).integers(0, 301, 19)
    want = np.stack([row[:k].sum(0) for row, k in zip(x, n, strict=True)])
    close(run("s[b,d] := x[b,t,d] (t in 0:n[b])", device, x=x, n=n), want)
    close(run("s[b] := x[t,b] (t in 0:n[b])", device, x=x[:, :, 0].T.copy(), n=n), want[:, 0])
    assert run("s[b] := t (t in -1:n[b])", device, n=[3, -1, 5]).tolist() == [2, 0, 9]
    got = run("s[b] := x[a[b] + t] (t in 0:n[b])", device, x=[1, 2, 4, 8], a=[3, 0], n=[1, 3])
    assert got.tolist() == [8, 7]


def test_what_no_range_reaches_is_neither_checked_nor_used(device):
    w, col = np.float32([1, 2, np.nan, np.nan]), [1, 0, -1, 99]
    x = np.float32([[10], [100]])
    assert run(CSR, device, ptr=[0, 1, 2], col=col, w=w, x=x).tolist() == [[100], [20]]
    none = {"col": np.zeros(0, int), "w": np.zeros(0, np.float32)}
    assert run(CSR, device, ptr=[0, 0, 0], x=x, **none).tolist() == [[0], [0]]
    assert run(CSR, device, ptr=[0, 0], col=col, w=w, x=x[:0]).tolist() == [[0]]
    assert run(CSR, device, ptr=[0], col=col, w=w, x=x).shape == (0, 1)


@pytest.mark.parametrize(
    ("ptr", "col", "message"),
    [
        ([0, 1, 4], [0, 1, 0], r"subscript 3 is outside axis 0 of w(.|\n)*e is in ptr\[i\]:ptr"),
        ([-1, 1, 3], [0, 1, 0], "subscript -1 is outside axis 0 of w"),
        ([0, 1, 3], [0, 2, 0], "subscript 2 is outside axis 0 of x"),
        ([0, 0, 1], [], "is outside axis 0 of w, which is 0:0"),
    ],
)
def test_bounds_outside_a_tensor_are_an_error(device, ptr, col, message):
    w, x = np.ones(len(col), np.float32), np.ones((2, 1), np.float32)
    with pytest.raises(rc.Error, match=message):
        run(CSR, device, ptr=ptr, col=np.array(col, int), w=w, x=x)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y[i,j] := x[j] (j in 0:p[i])", "j is an axis of y, and so needs one range"),
        ("y := x[i] * p[j] (i in 0:j, j in 0:i)", "depends on itself"),
        ("y[i] := p[j] (j in 0:x[i])", "must be an integer"),
        ("y[i] := x[j] * p[i] (j in 0:n)", "there is no scalar named n"),
        ("y[i] := x[j] * x[i] (j in p[i]:p[i+1])", "axis 0 of p has bounds for 0:2"),
    ],
)
def test_unsound_ranges_are_refused(text, message):
    with pytest.raises(rc.Error, match=message):
        run(text, "cpu", x=np.ones(3), p=[0, 1, 2])


@pytest.mark.parametrize("order", ["ascending", "shuffled", "overlapping"])
def test_gradients(device, order):
    ptr, col, w = matrix()
    rng = np.random.default_rng(2)
    rows = {"ascending": np.arange(70), "shuffled": rng.permutation(70)}.get(order)
    a, b = (ptr[rows], ptr[rows + 1]) if rows is not None else rng.integers(0, ptr[-1], (2, 70))
    x, g = (rng.normal(size=(n, 9)).astype(np.float32) for n in (23, 70))
    product = rc.Formula("y[i,d] := w[e] * x[col[e],d] (e in a[i]:b[i])")
    at = {"a": a, "b": b, "col": col, "g": g, "w": w, "x": x}
    on = {name: rc.asarray(value).to(device) for name, value in at.items()}

    def loss(w, x):
        return (product(w=w, x=x, col=on["col"], a=on["a"], b=on["b"]) * on["g"]).sum()

    covers = (a[:, None] <= np.arange(len(w))) & (np.arange(len(w)) < b[:, None])
    for gradient in (rc.grad(loss, argnums=(0, 1)), rc.jit(rc.grad(loss, argnums=(0, 1)))):
        dw, dx = gradient(on["w"], on["x"])
        np.testing.assert_allclose(dw.to("cpu"), (covers * (g @ x[col].T)).sum(0), atol=1e-4)
        np.testing.assert_allclose(dx.to("cpu"), dense(a, b, col, w).T @ g, atol=1e-4)


def test_vmap_over_the_bounds(device):
    ptr, _, w = matrix()
    both = np.stack([ptr, ptr // 2])
    sums = rc.Formula("y[i] := w[e]^2 (e in ptr[i]:ptr[i+1])")
    step = rc.vmap(rc.value_and_grad(lambda w, ptr: sums(w=w, ptr=ptr).sum()), in_axes=(None, 0))
    values, slopes = step(rc.asarray(w).to(device), rc.asarray(both).to(device))
    reached = np.arange(len(w)) < both[:, -1:]
    close(values.to("cpu"), (reached * w**2).sum(1))
    close(slopes.to("cpu"), reached * 2 * w)


def test_a_recurrence_over_a_graph(device):
    ptr, col, w = matrix(rows=23)
    text = """r[t,i] := w[e] * r[pad(t-1),col[e]] |> tanh(_ + 1) (
        e in ptr[i]:ptr[i+1], t in 0:4)"""
    state = np.zeros(23)
    for _ in range(4):
        state = np.tanh(dense(ptr[:-1], ptr[1:], col, w) @ state + 1)
    close(run(text, device, ptr=ptr, col=col, w=w)[-1], state)


def test_a_large_matrix_takes_no_pass_over_rows_times_entries(device):
    """Such a pass would have 4 × 10¹¹ points, and its tables would fit in no memory."""
    if device not in ("cpu", "opencl"):
        pytest.skip("the reference visits every point, and a mock is as slow")
    rng = np.random.default_rng(0)
    rows, count = 200_000, 1_000_000
    ptr = np.concatenate([[0], np.sort(rng.integers(0, count, rows - 1)) // 2, [count]])
    col = rng.integers(0, 50, count)
    w, x = np.full(count, 0.1, np.float32), np.ones((50, 2), np.float32)
    on = [rc.asarray(each).to(device) for each in (w, x, ptr, col)]
    product = rc.Formula(CSR)
    y, back = rc.vjp(lambda w, x: product(w=w, x=x, ptr=on[2], col=on[3]), *on[:2])
    dw, dx = back(rc.ones_like(y))
    np.testing.assert_allclose(y.to("cpu").numpy()[:, 1], 0.1 * np.diff(ptr), rtol=1e-4)
    np.testing.assert_array_equal(dw.to("cpu"), 2)
    np.testing.assert_allclose(dx.to("cpu").numpy()[:, 0], 0.1 * np.bincount(col), rtol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "y[i] := a[i,j] * x[j] if i - 3 <= j && j <= i + 3",
        "y[i] := a[i,j] * x[j] if abs(i - j) < 4",
        "y[i] := where(abs(j - i) <= 3, a[i,j] * x[j], 0)",
        "y[i] := j < i - 3 || j > i + 3 ? 0 : a[i,j] * x[j]",
        "y[i] := a[i,j] * x[j] (j in max(i - 3, 0):min(i + 4, size(x, 0)))",
    ],
)
def test_a_band_visits_only_its_points(device, rng, text):
    a, x = rng.normal(size=(90, 80)).astype("f4"), rng.normal(size=80).astype("f4")
    inside = abs(np.arange(90)[:, None] - np.arange(80)) <= 3
    want = (a * inside) @ x
    a[~inside] = np.nan
    close(run(text, device, a=a, x=x), want)
    assert "j in 0:7)" in rc.Formula(text).explain(a=a, x=x)


@pytest.mark.parametrize(("end", "counts"), [(0, []), (1, [1]), (2, [1, 0, 1])])
def test_a_scatter_is_as_long_as_the_points_in_range_need(end, counts):
    count = rc.Formula("c[col[e]] := 1 (e in ptr[i]:ptr[i+1])")
    assert count(col=[0, 2, 7], ptr=[0, end]).tolist() == counts


@pytest.mark.parametrize(("end", "expected"), [(0, []), (2, [5, 7])])
def test_a_scatter_is_as_long_as_its_ranges_reach(end, expected, device):
    given = {"x": [5, 7, 9, 11], "first": [0], "end": [end]}
    moved = {name: rc.asarray(x, device=device) for name, x in given.items()}
    assert rc.Formula("(max) y[j % 3] := x[j] (j in first[i]:end[i])")(**moved).tolist() == expected
