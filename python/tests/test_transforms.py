"""`vmap`, `checkpoint`, `scan` and the Jacobians."""

import numpy as np
import pytest
from programs import assert_close

import ricci as rc
from ricci import nn
from ricci.nn import functional as F


def normal(seed, *shape, device="cpu"):
    return rc.random.normal(rc.random.key(seed), shape, device=device)


def peak_of(call):
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    call()
    return rc.stats()["peak_bytes"] - before


def test_vmap_takes_trees_of_axes(device):
    x, w = normal(0, 3, 5, device=device), normal(1, 3, device=device)

    def f(pair, scale, *, shift):
        return {"dot": pair["x"] @ pair["w"] * scale + shift, "same": pair["w"], "x": pair["x"]}

    mapped = rc.vmap(f, ({"x": -1, "w": None}, None), {"dot": 0, "same": None, "x": 1})
    result = mapped({"x": x, "w": w}, 2.0, shift=x[0])
    assert_close(list(result.values()), [2 * (w @ x) + x[0], w, x])


def test_vmap_nests_and_adds_no_launch():
    a, b = normal(0, 4, 3), normal(1, 50, 3)
    table = rc.vmap(rc.vmap(lambda x, y: x @ y, (None, 0)), (0, None))
    rc.reset_stats()
    result = table(a, b)
    assert rc.stats()["launches"] == 1
    assert_close([result], [a @ b.T])
    assert table(a[:0], b).shape == (0, 50)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rc.vmap(rc.add)(x, x.T), "axis 0 of input 1 has size 3"),
        (lambda x: rc.vmap(rc.exp, None)(x), "no input is mapped"),
        (lambda x: rc.vmap(rc.exp, 2)(x), "input 0"),
        (lambda x: rc.vmap(rc.exp, (0, 0))(x), "does not fit the structure"),
        (lambda x: rc.vmap(rc.exp, 0, None)(x), "differs among the examples"),
        (lambda x: rc.vmap(rc.add)(x, 1.0), "give None for it"),
        (lambda x: rc.vmap(lambda row: row.sum().item())(x), "differ among the examples"),
        (lambda x: rc.vmap(lambda row: x[0].copy_from(row))(x + 1), "the examples share"),
    ],
)
def test_vmap_refuses(call, message):
    with pytest.raises(rc.Error, match=message):
        call(rc.ones((2, 3)))


def test_each_example_draws_from_its_own_key(device):
    keys = rc.random.split(rc.random.key(0), 3).to(device)

    def draw(key):
        return rc.random.normal(rc.random.fold_in(key, 7), 4)

    assert_close([rc.vmap(draw)(keys)], [rc.stack([draw(key) for key in keys])])


def test_a_write_in_place_has_a_gradient_under_vmap():
    def f(x, w):
        y = w * 2
        y += x
        y *= x
        return y.sum()

    x, w = normal(0, 3, 4), normal(1, 4)
    gradients = rc.grad(lambda x, w: rc.vmap(f, (0, None))(x, w).sum(), (0, 1))(x, w)
    assert_close(gradients, [2 * w + 2 * x, 2 * x.sum(0)])


class Network(nn.Module):
    def __init__(self):
        nn.manual_seed(0)
        self.words = nn.Embedding(7, 8)
        self.conv = nn.Conv1d(8, 8, 3, padding=1)
        self.lstm = nn.LSTM(8, 8, batch_first=True)
        self.norm = nn.LayerNorm(8)
        self.head = nn.Linear(8, 3)

    def forward(self, words):
        x = F.max_pool1d(self.conv(self.words(words).transpose(1, 2)), 2).transpose(1, 2)
        x = self.norm(self.lstm(x)[0])
        return self.head(F.scaled_dot_product_attention(x, x, x, is_causal=True)[:, -1])


def test_per_example_gradients_of_a_model(device):
    model = Network().to(device)
    words = rc.random.randint(rc.random.key(0), (3, 6), 0, 7, device=device)
    labels = rc.asarray([0, 2, 1], device=device)

    def loss(words, label):
        return F.cross_entropy(model(words[None]), label[None])

    def gradients(words, label):
        return nn.value_and_grad(model.parameters(), loss, words, label)[1]

    each = [rc.stack(column) for column in zip(*map(gradients, words, labels), strict=True)]
    assert_close(rc.vmap(gradients)(words, labels), each)
    assert_close(rc.jit(rc.vmap(gradients))(words, labels), each)
    _, total = nn.value_and_grad(model.parameters(), lambda: rc.vmap(loss)(words, labels).sum())
    assert_close(total, [g.sum(0) for g in each])
    with pytest.raises(rc.Error, match="holds 3"):
        rc.vmap(loss)(words, labels + 1).tolist()


def test_a_custom_rule_holds_under_every_transform():
    @rc.custom_vjp
    def f(x, w):
        return x * w

    f.defvjp(lambda x, w: (x * w, x), lambda x, g: (7 * g, g * x))
    x, w = normal(0, 3, 2), normal(1, 2)
    for wrap in (rc.jit, rc.checkpoint, lambda f: f):
        each = rc.vmap(wrap(f), (0, None))
        total = rc.grad(lambda x, w, each=each: each(x, w).sum(), (0, 1))
        assert_close(wrap(total)(x, w), [rc.full_like(x, 7), x.sum(0)])


@pytest.mark.parametrize("wrap", [lambda f: f, rc.jit])
def test_checkpoint_keeps_only_the_ends_of_its_segments(wrap):
    def segment(u):
        for _ in range(8):
            u = rc.sin(u @ rc.eye(128))
        return u

    def loss(u, lean):
        for _ in range(8):
            u = (rc.checkpoint(segment) if lean else segment)(u)
        return u.sum()

    u, gradient = normal(0, 512, 128), wrap(rc.grad(loss))
    assert_close([gradient(u, True)], [gradient(u, False)])
    assert 2 * peak_of(lambda: gradient(u, True)) < peak_of(lambda: gradient(u, False))


def test_checkpoint_draws_and_updates_once(device):
    def run(wrap):
        nn.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.5), nn.Tanh())
        model.to(device)
        x = normal(0, 6, 4, device=device)
        _, gradients = nn.value_and_grad(model.parameters(), lambda: wrap(model)(model(x)).sum())
        return [*gradients, *model.state_dict().values()]

    assert_close(run(rc.checkpoint), run(lambda f: f))


def test_checkpoint_reads_what_it_overwrites_as_it_was():
    counter = rc.ones(())

    def f(x):
        y = rc.sin(x * (counter + 1))
        counter.fill(5)
        return rc.sin(y * (counter + 0))

    x = normal(0, 3)
    _, pullback = rc.vjp(rc.checkpoint(f), x)
    for _ in range(2):
        assert_close(pullback(rc.ones(3)), [rc.cos(5 * rc.sin(2 * x)) * 10 * rc.cos(2 * x)])
    assert counter.item() == 5


def test_checkpoint_refuses_an_input_that_has_changed():
    x = rc.ones(3)
    _, pullback = rc.vjp(rc.checkpoint(lambda x: rc.sin(x + 1)), x)
    x += 1
    with pytest.raises(rc.Error, match="overwritten"):
        pullback(rc.ones(3))


def recurrence(w, h, xs, reverse=False):
    def step(carry, x):
        h = rc.tanh(carry["h"] @ w + x)
        return {"h": h, "total": carry["total"] + h.sum()}, (h * 2, None)

    last, (ys, _) = rc.scan(step, {"h": h, "total": 0.0}, xs, reverse=reverse)
    return last["h"], last["total"], ys


def written_out(w, h, xs, reverse=False):
    states = []
    for x in xs[::-1] if reverse else xs:
        states.append(h := rc.tanh(h @ w + x))
    ys = rc.stack(states[::-1] if reverse else states)
    return h, ys.sum(), ys * 2


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_nests_with_the_other_transforms(device, reverse):
    w, h, xs = (normal(n, *s, device=device) for n, s in enumerate([(3, 3), (2, 3), (5, 2, 3)]))

    def loss_of(f):
        return lambda *given: sum(rc.sin(y).sum() for y in f(*given, reverse))

    for transform in [
        lambda f: lambda *given: f(*given, reverse),
        lambda f: rc.grad(loss_of(f), (0, 1, 2)),
        lambda f: rc.grad(rc.checkpoint(loss_of(f)), (0, 1, 2)),
        lambda f: rc.vmap(rc.grad(loss_of(f), (0, 1, 2)), (None, 0, 1)),
        lambda f: rc.grad(lambda *x: rc.vmap(loss_of(f), (None, 0, 1))(*x).sum(), (0, 1, 2)),
        lambda f: lambda *given: [rc.hessian(loss_of(f))(*given)],
    ]:
        expected = transform(written_out)(w, h, xs)
        assert_close(transform(recurrence)(w, h, xs), expected)
        assert_close(rc.jit(transform(recurrence))(w, h, xs), expected)


def test_scan_runs_its_function_once_and_keeps_one_state():
    calls = []

    def step(u, _):
        calls.append(1)
        return rc.tanh(rc.pad(u[2:] + u[:-2], 1)), None

    u = rc.ones(1 << 14)
    run = rc.jit(lambda u: rc.scan(step, u, length=1000)[0])
    assert peak_of(lambda: run(u)) < 8 * 4 * u.size
    assert len(calls) == 1
    assert "a loop of 1000 steps" in run.explain(u)


@pytest.mark.parametrize("wrap", [lambda f: f, rc.jit])
def test_a_step_with_effects_has_them_in_every_step(wrap):
    def run(scan):
        nn.manual_seed(0)
        dropout, count = nn.Dropout(0.5), rc.zeros(())

        def step(carry, x):
            count[...] += 1
            return carry + dropout(x), carry * count

        return [*wrap(lambda xs: scan(step, xs[0], xs))(rc.ones((5, 8))), count]

    def by_hand(step, carry, xs):
        ys = []
        for x in xs:
            carry, y = step(carry, x)
            ys.append(y)
        return carry, rc.stack(ys)

    assert_close(run(rc.scan), run(by_hand))


def test_a_subscript_from_the_carry_is_checked_in_its_step(device):
    table = rc.asarray([[1], [2], [7]], device=device)

    def follow(steps):
        start = rc.asarray(0, device=device)
        return rc.scan(lambda n, _: (rc.gather(table[:, 0], 0, n), n), start, length=steps)[1]

    assert follow(3).tolist() == [0, 1, 2]
    with pytest.raises(rc.Error, match="7"):
        follow(4).tolist()


def test_jit_fuses_within_vmap_and_grad():
    f = rc.jit(lambda x: (2 * x + 1 - x / 4).sum())
    x = normal(0, 3, 8)
    for transformed, most in [(rc.vmap(f), 1), (rc.grad(f), 3)]:
        transformed(x)
        rc.reset_stats()
        transformed(x)
        assert rc.stats()["launches"] <= most


def test_scan_without_inputs_or_steps():
    last, ys = rc.scan(lambda n, _: (n * 2, n), 1, length=4)
    assert (last.item(), ys.tolist()) == (16, [1, 2, 4, 8])
    last, ys = rc.scan(lambda c, x: (c + x, c), rc.ones(2), rc.ones((0, 2)))
    assert (last.tolist(), ys.shape) == ([1, 1], (0, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda c, x: (c, x), 0.0), "needs a length"),
        ((lambda c, x: (c, x), 0.0, [rc.ones(2), rc.ones(3)]), "there are 2 steps"),
        ((lambda c, x: (c + x, x), 0.0, rc.ones((2, 3))), "changes carried tensor 0"),
        ((lambda c, x: c, 0.0, rc.ones(2)), "must return a pair"),
        ((lambda c, x: (c[0], x), [0.0, 0.0], rc.ones(2)), "the new carry must have"),
    ],
)
def test_scan_refuses(arguments, message):
    with pytest.raises(rc.Error, match=message):
        rc.scan(*arguments)


@pytest.mark.parametrize("jacobian", [rc.jacrev, rc.jacfwd])
def test_jacobians_have_the_results_axes_first(device, jacobian):
    w, x = normal(0, 2, 3, device=device), normal(1, 3, device=device)
    f = jacobian(lambda w, x: ({"y": rc.tanh(w @ x), "s": x.sum()}, "aux"), (0, 1), has_aux=True)
    slope = (1 - rc.tanh(w @ x) ** 2)[:, None]
    by_w = rc.eye(2, device=device)[:, :, None] * (slope * x)
    for result, aux in [f(w, x), rc.jit(f)(w, x)]:
        assert aux == "aux"
        expected = [by_w, slope * w, rc.zeros_like(w), rc.ones_like(x)]
        assert_close([*result["y"], *result["s"]], expected)


def test_hessian_of_logsumexp(device):
    xs = normal(0, 2, 4, device=device)
    p = F.softmax(xs, 1).to("cpu").numpy()
    expected = [np.diag(row) - np.outer(row, row) for row in p]
    assert_close([rc.vmap(rc.hessian(rc.logsumexp))(xs)], [rc.asarray(np.stack(expected))])


@pytest.mark.parametrize("way", ["stack", "assign"])
def test_a_step_that_puts_a_tensor_together_needs_room_for_one(way):
    def step(state, _):
        if way == "stack":
            return rc.stack([state[:, 1], state[:, 0] + 1], 1) * 1, None
        turned = rc.zeros(state.shape)
        turned[:, 0], turned[:, 1] = state[:, 1], state[:, 0] + 1
        return turned * 1, None

    state = rc.zeros((4096, 2))
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    assert rc.scan(step, state, length=500)[0][7].tolist() == [250, 250]
    assert rc.stats()["peak_bytes"] - before < 10 * 4 * state.size


def test_the_gradient_of_an_energy_of_pairs_holds_no_table():
    def energy(x):
        return (1 / (((x[:, None] - x[None]) ** 2).sum(-1) + 1)).sum()

    x = normal(0, 3000, 3)
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    forces = rc.jit(rc.grad(energy))(x)
    assert rc.stats()["peak_bytes"] - before < 3000**2
    apart = x.numpy()[:5, None].astype("f8") - x.numpy()
    expected = -4 * (apart / ((apart**2).sum(-1, keepdims=True) + 1) ** 2).sum(1)
    np.testing.assert_allclose(forces.numpy()[:5], expected, 1e-3, 1e-3)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_carry_that_ignores_its_past_may_have_an_axis_as_long_as_the_loop(device, reverse):
    xs = np.arange(27, dtype=np.float32).reshape(3, 3, 3)
    given = rc.asarray(xs, device=device)
    last = 0 if reverse else -1

    def final(step):
        return lambda xs: rc.scan(lambda _, x: (step(x), x), 0 * xs[0], xs, reverse=reverse)[0]

    for transform in (lambda f: f, rc.jit):
        assert transform(final(lambda x: 2 * x))(given).tolist() == (2 * xs[last]).tolist()
        assert transform(final(lambda _: given[1].T))(given).tolist() == xs[1].T.tolist()
    expected = np.zeros_like(xs)
    expected[last] = 2 * xs[last]
    assert rc.grad(lambda xs: final(lambda x: x * x)(xs).sum())(given).tolist() == expected.tolist()


@pytest.mark.parametrize("feeds_back", [False, True])
def test_a_step_may_overwrite_what_it_has_just_read(device, feeds_back):
    def step(carry, x):
        gain, own = weights.copy(), x.copy()
        carry = carry * gain + own
        gain *= 10
        own[1:] = own[:-1]
        return carry + gain + own if feeds_back else carry, gain + own

    weights = rc.asarray([1.0, 2.0], device=device)
    xs = rc.asarray([[1.0, 0.0], [0.0, 1.0], [2.0, 3.0]], device=device)
    carry, rows = weights, []
    for x in xs:
        carry, row = step(carry, x)
        rows.append(row.tolist())
    for transform in (lambda f: f, rc.jit):
        last, outputs = transform(lambda xs: rc.scan(step, weights, xs))(xs)
        assert (last.tolist(), outputs.tolist()) == (carry.tolist(), rows)
