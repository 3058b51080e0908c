"""Formulas that read their own targets, against plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def steps(step, start, count):
    states = [start]
    for t in range(count):
        states.append(step(t, states[-1]))
    return np.array(states[1:]).reshape(count, *np.shape(start))


def substitute(L, b):
    return np.linalg.solve(np.tril(L) + 4 * np.eye(len(b)), b)


def warp(c):
    D = np.full((c.shape[0] + 1, c.shape[1] + 1), np.inf)
    D[0, 0] = 0
    for i, j in np.ndindex(c.shape):
        D[i + 1, j + 1] = c[i, j] + min(D[i, j + 1], D[i + 1, j], D[i, j])
    return D[1:, 1:]


def gated(x, U):
    def step(t, h):
        g = sigmoid(h @ U.T / 4 + x[t])
        return g * h + (1 - g) * np.tanh(x[t])

    return steps(step, 0 * x[0], len(x))


def diffuse(mode):
    def run(x):
        def step(t, u):
            wide = np.pad(u, 2, mode)
            return np.tanh(wide[:-4] - wide[3:-1] / 2) + x[t]

        return steps(step, 0 * x[0], len(x))

    return run


def slanted(x):
    y = np.zeros((x.shape[0] + 1, x.shape[1] + 3))
    for i, j in np.ndindex(x.shape):
        y[i + 1, j + 1] = np.sin(y[i, j + 3] + y[i + 1, j]) / 2 + x[i, j]
    return y[1:, 1:-2]


def chain(c):
    n = len(c)
    D = np.zeros((n, n))
    for i in reversed(range(n)):
        for j in range(n):
            D[i, j] = np.tanh(sum(D[i, k] * D[k, j] for k in range(i + 1, j)) / 9) + c[i, j]
    return D


def averaged(x):
    y = np.zeros(len(x))
    for i in range(len(x)):
        y[i] = x[i] + (y[:i].mean() if i else 0)
    return y


def leapfrog(x):
    p, q = np.zeros(len(x) + 2), np.zeros(len(x) + 2)
    for t in range(len(x)):
        q[t] = np.sin(p[t - 2]) / 2 + x[t]
    for t in range(len(x)):
        q[t] = np.sin(p[t - 2]) / 2 + x[t]
        p[t - 1] = 0.5 * q[t] + x[t - 1] if t else 0
    p[len(x) - 1] = x[-1]
    return q[: len(x)]


DIFFUSION = "u[t,i] := tanh(u[pad(t-1),{0}(i-2)] - u[pad(t-1),{0}(i+1)] / 2) + x[t,i]"

# The formula, the letters of each argument's axes, and the same in NumPy.
CASES = {
    "selective": (
        "h[t,d] := sigmoid(a[t,d]) * h[pad(t-1),d] + x[t,d]",
        {"a": "td", "x": "td"},
        lambda a, x: steps(lambda t, h: sigmoid(a[t]) * h + x[t], 0 * x[0], len(x)),
    ),
    "rows": (
        "h[...,t] := (h[...,pad(t-1)] - x[...,t]) / 2 pad=3",
        {"x": "dt"},
        lambda x: steps(lambda t, h: (h - x[:, t]) / 2, 3 + 0 * x[:, 0], x.shape[1]).T,
    ),
    "returns": (
        "r[t] := x[t] + 0.9 * r[pad(t+1)]",
        {"x": "t"},
        lambda x: steps(lambda t, r: x[::-1][t] + 0.9 * r, 0.0, len(x))[::-1],
    ),
    "resets": (
        "s[t] := x[t] > 1 ? 0 : s[pad(t-1)] + x[t]",
        {"x": "t"},
        lambda x: steps(lambda t, s: 0.0 if x[t] > 1 else s + x[t], 0.0, len(x)),
    ),
    "records": (
        "m[t,d] := max(x[t,d], m[pad(t-1),d]) pad=0.5",
        {"x": "td"},
        lambda x: np.maximum(np.maximum.accumulate(x), 0.5),
    ),
    "viterbi": (
        "(max) v[t,s] := v[pad(t-1),p] + A[p,s] |> _ + e[t,s]",
        {"A": "dd", "e": "td"},
        lambda A, e: steps(lambda t, v: (v[:, None] + A).max(0) + e[t], 0 * e[0], len(e)),
    ),
    "forward": (
        "(logsumexp) v[t,s] := v[pad(t-1),p] + A[p,s] |> _ + e[t,s] - 3",
        {"A": "dd", "e": "td"},
        lambda A, e: steps(
            lambda t, v: np.logaddexp.reduce(v[:, None] + A) + e[t] - 3, 0 * e[0], len(e)
        ),
    ),
    "solve": (
        "x[i] := L[i,j] * x[j] if j < i |> (b[i] - _) / (L[i,i] + 4)",
        {"L": "dd", "b": "d"},
        substitute,
    ),
    "warp": (
        "D[i,j] := c[i,j] + (i+j == 0 ? 0 : "
        "min(D[pad(i-1),j], min(D[i,pad(j-1)], D[pad(i-1),pad(j-1)]))) pad=inf",
        {"c": "td"},
        warp,
    ),
    "slanted": (
        "y[i,j] := sin(y[pad(i-1),pad(j+2)] + y[i,pad(j-1)]) / 2 + x[i,j]",
        {"x": "td"},
        slanted,
    ),
    "chain": (
        "D[i,j] := D[i,k] * D[k,j] if i < k && k < j |> tanh(_ / 9) + c[i,j] (k in axes(c, 0))",
        {"c": "dd"},
        chain,
    ),
    "cell": (
        """g[t,b,k] := h[pad(t-1),b,j] * U[k,j] |> sigmoid(_ / 4 + x[t,b,k])
           h[t,b,k] := g[t,b,k] * h[pad(t-1),b,k] + (1 - g[t,b,k]) * tanh(x[t,b,k])""",
        {"x": "tbd", "U": "dd"},
        gated,
    ),
    "normalised": (
        """n[t] := h[pad(t-1),k]^2 |> sqrt(_ + 1) (t in axes(x, 0), k in axes(x, 1))
           twice[t,k] := 2x[t,k]
           h[t,k] := h[pad(t-1),k] / n[t] + twice[t,k]""",
        {"x": "td"},
        lambda x: steps(lambda t, h: h / np.sqrt(h @ h + 1) + 2 * x[t], 0 * x[0], len(x)),
    ),
    "ahead": (
        """p[t] := q[pad(t+1)] / 2 + x[t]
           q[t] := sin(p[pad(t-2)]) / 2 + x[t]""",
        {"x": "t"},
        leapfrog,
    ),
    "taps": (
        "y[t] := w[k] * y[pad(t-k-1)] |> _ / 9 + x[t]",
        {"w": "b", "x": "t"},
        lambda w, x: steps(lambda t, y: np.r_[w @ y / 9 + x[t], y[:-1]], 0 * w, len(x))[:, 0],
    ),
    "mean": (
        "(mean) y[i] := y[j] if j < i |> x[i] + (i > 0 ? _ : 0) (j in axes(x, 0))",
        {"x": "t"},
        averaged,
    ),
    "clamp": (DIFFUSION.format("clamp"), {"x": "td"}, diffuse("edge")),
    "mod": (DIFFUSION.format("mod"), {"x": "td"}, diffuse("wrap")),
    "reflect": (DIFFUSION.format("reflect"), {"x": "td"}, diffuse("reflect")),
}


def arguments_of(name, rng, **sizes):
    sizes = {"t": 9, "b": 3, "d": 7} | sizes
    return {
        key: rng.normal(size=[sizes[axis] for axis in axes]) * 0.7
        for key, axes in CASES[name][1].items()
    }


def on(device, arguments, dtype="f32"):
    return {key: rc.asarray(value, dtype, device) for key, value in arguments.items()}


def values(tensor):
    return tensor.to("cpu").astype("f64").numpy()


def slopes_along(f, arguments, directions, step=1e-6):
    moved = [{k: v + s * directions[k] for k, v in arguments.items()} for s in (step, -step)]
    return (f(moved[0]) - f(moved[1])) / (2 * step)


@pytest.mark.parametrize("sizes", [{}, {"t": 1, "b": 1, "d": 1}, {"t": 35, "b": 5, "d": 37}])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name, sizes, device, rng):
    text, _, expected = CASES[name]
    formula = rc.Formula(text)
    arguments = arguments_of(name, rng, **sizes)
    right = expected(**arguments)
    assert_allclose(values(formula(**on(device, arguments))), right, rtol=1e-4, atol=1e-4)

    weights = rng.normal(size=right.shape)
    given = rc.asarray(weights, "f32", device)
    gradients = rc.grad(lambda a: (formula(**a) * given).sum())(on(device, arguments))
    directions = arguments_of(name, rng, **sizes)
    slope = slopes_along(lambda a: (expected(**a) * weights).sum(), arguments, directions)
    terms = np.concatenate([(values(gradients[k]) * directions[k]).ravel() for k in arguments])
    assert abs(terms.sum() - slope) <= 1e-5 * (1 + abs(terms).sum())


@pytest.mark.parametrize("name", CASES)
def test_second_derivatives(name, rng):
    formula = rc.Formula(CASES[name][0])
    arguments, directions = arguments_of(name, rng), arguments_of(name, rng)
    first = rc.grad(lambda a: rc.sin(formula(**a)).sum())

    def slope(a):
        return sum((each * directions[key]).sum() for key, each in first(a).items())

    second = rc.grad(slope)(on("cpu", arguments, "f64"))
    for key in arguments:
        moved = slopes_along(lambda a, key=key: first(a)[key].numpy(), arguments, directions)
        assert_allclose(second[key].numpy(), moved, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_under_jit_vmap_and_scan_and_on_views(name, rng):
    text, _, expected = CASES[name]
    formula = rc.Formula(text)
    examples = [arguments_of(name, rng) for _ in range(3)]
    stacked = {key: np.asfortranarray([each[key] for each in examples]) for key in examples[0]}
    right = np.array([expected(**each) for each in examples])

    def run(arguments):
        return formula(**{key: (2 * value).flip().flip() / 2 for key, value in arguments.items()})

    assert_allclose(rc.jit(rc.vmap(run))(stacked).numpy(), right)
    assert_allclose(
        rc.jit(lambda a: run(a).reshape(-1)[1:])(examples[0]).numpy(), right[0].ravel()[1:]
    )

    def step(total, arguments):
        result = run({key: value + 0 * total for key, value in arguments.items()})
        return total + result.sum(), result

    total, results = rc.scan(step, rc.zeros((), "f64"), stacked)
    assert_allclose(results.numpy(), right)
    assert_allclose(total.item(), right.sum())


@pytest.mark.parametrize("name", ["selective", "cell", "warp"])
@pytest.mark.parametrize("sizes", [{"t": 0}, {"d": 0}])
def test_empty(name, sizes, device, rng):
    formula = rc.Formula(CASES[name][0])
    arguments = on(device, arguments_of(name, rng, **sizes))
    assert formula(**arguments).size == 0
    gradients = rc.grad(lambda a: formula(**a).sum())(arguments)
    assert not any(values(each).any() for each in gradients.values())


@pytest.mark.parametrize("sizes", [{"t": 40, "b": 67, "d": 33}, {"t": 20, "b": 3, "d": 130}])
def test_tasks_share_out_the_free_indices(sizes, rng):
    arguments = arguments_of("cell", rng, **sizes)
    found = rc.Formula(CASES["cell"][0])(**arguments)
    assert_allclose(found.numpy(), gated(**arguments), atol=1e-9)


def test_a_long_linear_recurrence_is_split(device, rng):
    x = rng.normal(size=300_000)
    formula = rc.Formula("y[t] := (1 - a) * x[t] + a * y[pad(t-1)]")
    arguments = {"x": rc.asarray(x, "f32", device), "a": 0.75}
    right = np.convolve(x, 0.25 * 0.75 ** np.arange(99))[: len(x)]
    assert_allclose(values(formula(**arguments)), right, atol=1e-5)
    assert device == "reference" or "chunks" in formula.explain(**arguments)


def test_types(device):
    def run(text, **arguments):
        result = rc.Formula(text, device=device)(**arguments)
        return result.dtype, result.tolist()

    fibonacci = "f[n] := n < 2 ? n : f[pad(n-1)] + f[pad(n-2)] (n in 0:8)"
    assert run(fibonacci) == (rc.i64, [0, 1, 1, 2, 3, 5, 8, 13])
    flags = rc.asarray([False, True, False]).to(device)
    assert run("s[t] := s[pad(t-1)] || x[t]", x=flags) == (flags.dtype, [False, True, True])
    # Rounded in each step, the state would stay at 256.
    ones = rc.ones(512, "bf16").to(device)
    dtype, sums = run("g[t] := abs(h[pad(t-1)]) (t in 0:512); h[t] := g[t] + x[t]", x=ones)
    assert (dtype, sums[-1]) == (rc.bf16, 512)


def test_ranges_may_differ_and_start_anywhere():
    x = np.arange(1.0, 5.0)
    h = rc.Formula("h[t+1] := 2h[pad(t)] + x[t]", base=1)(x=x)
    assert (h.origin, h.tolist()) == ((1,), [1, 4, 11, 26])
    sized = rc.Formula("h[t] := 2h[pad(t-1)] + 1 (t in 0:n)")
    assert sized(n=rc.asarray(3)).tolist() == [1, 3, 7]


def test_a_subscript_that_follows_the_state_is_checked(device):
    walk = rc.Formula("p[t] := next[p[pad(t-1)]] (t in 0:5)")
    assert walk(next=rc.asarray([2, 0, 1]).to(device)).tolist() == [2, 1, 0, 2, 1]
    with pytest.raises(rc.Error, match="subscript 7 is outside axis 0 of next"):
        walk(next=rc.asarray([2, 7, 1]).to(device)).tolist()


def test_a_state_may_be_gathered(device, rng):
    x, k = rng.normal(size=(5, 6)), rng.integers(6, size=6)
    formula = rc.Formula("h[t,i] := h[pad(t-1),k[i]] + x[t,i]")
    gradient = rc.grad(lambda x: formula(x=x, k=rc.asarray(k).to(device)).sum())
    right = steps(lambda t, d: 1 + np.bincount(k, d, 6), np.zeros(6), 5)[::-1]
    assert_array_equal(values(gradient(rc.asarray(x, "f32", device))), right)


def test_an_argument_of_the_same_name_is_read_as_it_is():
    assert rc.Formula("y[t] := y[pad(t-1)] + y[t]")(y=np.ones(3)).tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y[t] := y[t] + x[t]", "no order.*y reads y,"),
        ("y[t] := y[pad(t-1)] + y[pad(t+1)] + x[t]", "no order"),
        ("y[t] := y[clamp(t-1)] + x[t]", "no order"),
        ("y[t] := y[j] * x[j] if j <= t |> _ + x[t]", "no order"),
        ("a[t] := b[pad(t+1)] + x[t]; b[t] := a[pad(t-1)] + x[t]", "a reads b, which reads a"),
        ("y[t] := y[t-1] + x[t]", r"subscript -1 is outside.*pad\(t-1\)"),
        ("y[t] := y[pad(t-1)] + x[0]", "t has no range.*y gives none"),
        ("y[t] := y[pad(t-1),t] + x[t]", "y has rank 1"),
        ("y[2t] := y[pad(2t-2)] + x[t]", "an index of its own"),
        ("y[t] := y[pad(t-1)] + x[0] (t in axes(y, 0))", "axes of y are not known"),
        ("a[t] := b[pad(t-1)] + x[t]; a[0] = 1; b[t] := a[t]", "a stands within a recurrence"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(rc.Error, match="(?s)" + message):
        rc.Formula(text)(x=np.ones(4))


def test_an_initial_state_has_second_derivatives(rng):
    formula = rc.Formula("""g[t,n] := x[t] * c[pad(t-1)] + x[t] (n in 0:2)
                            c[t] := g[t,1] * (c[pad(t-1)] + first[pad(t)])""")
    inputs = rng.normal(size=3), rng.normal(size=1)
    rc.check_gradients(lambda x, first: formula(x=x, first=first), inputs, order=2)


@pytest.mark.parametrize("outputs", [["h"], ["last"]])
def test_steps_that_are_large_enough_for_launches_of_their_own(device, rng, outputs):
    x, w = rng.normal(size=(5, 70, 128)).astype("f4"), rng.normal(size=(128, 128)).astype("f4") / 12
    text = "h[t,b,j] := h[pad(t-1),b,k] * w[j,k] |> tanh(_ + x[t,b,j]); last[b,j] := h[end,b,j]"
    formula = rc.Formula(text, outputs=outputs)

    def loss(x, w):
        return (formula(x=x, w=w)[0] ** 2).sum()

    states = [np.zeros((70, 128))]
    for step in x:
        states.append(np.tanh(states[-1] @ w.T + step))
    dx, dw, carried = np.zeros(x.shape), np.zeros(w.shape), 0
    for t in reversed(range(5)):
        counts = outputs == ["h"] or t == 4
        dx[t] = (2 * counts * states[t + 1] + carried) * (1 - states[t + 1] ** 2)
        dw, carried = dw + dx[t].T @ states[t], dx[t] @ w
    found = rc.grad(loss, argnums=(0, 1))(*(rc.asarray(each).to(device) for each in (x, w)))
    np.testing.assert_allclose(found[0].to("cpu"), dx, atol=1e-4)
    np.testing.assert_allclose(found[1].to("cpu"), dw, atol=1e-3)
    assert "w.panels" in formula.explain(x=x, w=w)
