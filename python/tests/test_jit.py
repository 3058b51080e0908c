import gc
import threading

import numpy as np
import pytest
from programs import assert_close

import ricci as rc
from ricci import nn
from ricci.nn import functional as F

ROWS = rc.Formula("y[i,j] := x[clamp(rows[i]),j]")


def counted(function):
    """The function under jit, and a list that grows with each trace."""
    traces = []

    def body(*args, **kwargs):
        traces.append(1)
        return function(*args, **kwargs)

    return rc.jit(body), traces


def normal(seed, *shape, device="cpu"):
    return rc.random.normal(rc.random.key(seed), shape, device=device)


def launches(call):
    call()
    rc.reset_stats()
    call()
    return rc.stats()["launches"]


def test_it_traces_once_for_each_kind_of_arguments(device):
    f, traces = counted(lambda x, scale: {"y": [x * scale + 1], "note": "same", "none": None})
    x = rc.asarray([[1.0, 2.0], [3.0, 4.0]], device=device)
    for scale in (2.0, 3.0):
        result = f(x, scale)
        assert result["y"][0].tolist() == (x * scale + 1).tolist()
        assert (result["note"], result["none"]) == ("same", None)
    assert len(traces) == 1
    assert f(x.T, 2.0)["y"][0].tolist() == [[3, 7], [5, 9]]
    assert f(x[1], 5)["y"][0].tolist() == [16, 21]
    assert f(x[0], 7)["y"][0].tolist() == [8, 15]
    assert len(traces) == 3


def test_numbers_keep_pythons_arithmetic_and_the_tensors_type(device):
    def f(x, rate, count):
        x = x.copy()
        x[0] = rate
        return x * (1 - rate) ** count, rc.where(count % 2 == 0, x, -x), count // 2, rate > 0.3

    compiled, traces = counted(f)
    x = rc.ones(3, "bf16", device)
    for rate, count in [(0.5, 2), (0.25, -3), (np.float32(0.125), np.int64(1))]:
        got, wanted = compiled(x, rate, count), f(x, float(rate), int(count))
        assert [(y.dtype, y.tolist()) for y in got[:2]] == [
            (rc.bf16, y.tolist()) for y in wanted[:2]
        ]
        assert [(type(y), y) for y in got[2:]] == [(type(y), y) for y in wanted[2:]]
    assert len(traces) == 1


def test_an_integer_may_be_a_subscript_or_a_seed(device):
    row = rc.Formula("y[j] := x[$n,j]")
    f = rc.jit(lambda x, n: row(x=x, n=n) + rc.random.uniform(rc.random.key(n), 2, device=device))
    x = rc.arange(6.0, device=device).reshape(3, 2)
    for n in range(3):
        assert_close([f(x, n)], [x[n] + rc.random.uniform(rc.random.key(n), 2, device=device)])
    with pytest.raises(rc.Error, match="subscript 3"):
        f(x, 3).tolist()


def test_static_arguments_are_part_of_the_key():
    @rc.jit(static_argnames="axes")
    def total(x, axes=0, *, negate=False):
        return -x.sum(axes) if negate else x.sum(axes)

    x = rc.ones((2, 3))
    assert total(x).tolist() == [2, 2, 2]
    assert total(x, 1, negate=True).tolist() == [-3, -3]
    assert total(x, axes=(0, 1)).item() == 6
    with pytest.raises(rc.Error, match="hashable"):
        total(x, [0])
    with pytest.raises(rc.Error, match="'axis', which the function lacks"):
        rc.jit(lambda x: x, static_argnames="axis")


@pytest.mark.parametrize(
    "read",
    [
        lambda x, n: x.sum().item(),
        lambda x, n: 1 if x.sum() > 0 else 0,
        lambda x, n: np.asarray(x),
        lambda x, n: x.tolist(),
        lambda x, n: range(n),
        lambda x, n: x[n],
        lambda x, n: x[:n],
        lambda x, n: rc.zeros(n),
        lambda x, n: 1 if n else 0,
        lambda x, n: F.leaky_relu(x, n),
    ],
)
def test_reading_a_value_is_an_error_that_names_the_line(read):
    x = rc.ones(3)

    def f(x, n):
        x += 1
        return read(x, n)

    line = read.__code__.co_firstlineno
    with pytest.raises(rc.Error, match=rf"jit: .*\n  at .*test_jit.py, line {line}: lambda"):
        rc.jit(f)(x, 2)
    assert x.tolist() == [1, 1, 1]


def test_a_tensor_that_escapes_is_refused():
    kept = []
    rc.jit(lambda x: kept.append(x + 1))(rc.ones(2))
    assert "without values" in repr(kept[0])
    for use in (lambda x: x + 1, lambda x: x.tolist(), rc.jit(lambda x: x + 1)):
        with pytest.raises(rc.Error, match="no values outside"):
            use(kept[0])


def test_captured_arrays_and_constants_are_fresh_in_each_call():
    captured = np.zeros(2, np.float32)

    @rc.jit
    def f(x):
        total = rc.asarray([1.0, 2.0])
        total += x + captured
        return total

    first = f(np.ones(2, np.float32))
    captured += 10
    assert f(rc.ones(2)).tolist() == [12, 13]
    assert first.tolist() == [2, 3]


def test_results_alias_as_in_eager_code(device):
    x = rc.zeros(4, device=device)
    view, twice, part = rc.jit(lambda x: (x[::2], y := x + 1, y[1:]))(x)
    view += 5
    part += 1
    assert (x.tolist(), twice.tolist()) == ([5, 0, 5, 0], [1, 2, 2, 2])


def make_model(device):
    nn.manual_seed(0)
    layers = nn.Linear(5, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2), nn.Linear(8, 3)
    model = nn.Sequential(*layers).to(device)
    model.unused = nn.Parameter(rc.ones(2, device=device))
    return model


def make_step(model, make_optimizer):
    optimizer = make_optimizer(model.parameters())

    def step(x, labels):
        loss, gradients = nn.value_and_grad(
            model.parameters(), lambda: F.cross_entropy(model(x), labels)
        )
        rc.optim.clip_grad_norm_(gradients, 1.0)
        optimizer.step(gradients)
        return loss

    return optimizer, step


OPTIMIZERS = [
    lambda p: rc.optim.AdamW(p, rc.optim.cosine_decay(0.01, 8, warmup=2), eps=1e-3),
    lambda p: rc.optim.SGD(p, lambda n: 0.1 / (n + 1), momentum=0.9, dampening=0.1),
]


@pytest.mark.parametrize("make_optimizer", OPTIMIZERS)
def test_training_follows_all_that_the_library_owns(device, make_optimizer, tmp_path):
    def train(wrap):
        model = make_model(device)
        optimizer, step = make_step(model, make_optimizer)
        step, losses = wrap(step), []
        labels = rc.asarray([0, 1, 2, 1, 0, 2], device=device)
        path = tmp_path / "kept.safetensors"
        for n in range(12):
            if n == 2:
                rc.train.save_checkpoint(path, model, [optimizer])
            if n == 5:
                rc.train.load_checkpoint(path, model, [optimizer])
            if n == 7:
                optimizer.set_learning_rate(0.003)
            if n == 10:
                model[2] = nn.Tanh()
            model.train(n != 8)
            losses.append(step(normal(n, 6, 5, device=device), labels))
        assert optimizer.steps == 9
        return [*losses, *model.state_dict().values()]

    assert_close(train(rc.jit), train(lambda step: step))


def test_modules_and_optimisers_are_arguments_and_may_change_type():
    def step(model, optimizer, x, rate):
        optimizer.set_learning_rate(rate)
        return optimizer.minimize(lambda: (model(x.astype(model.weight.dtype)) ** 2).mean())

    def train(step):
        nn.manual_seed(1)
        model = nn.Linear(3, 2)
        optimizer = rc.optim.Adam(model.parameters())
        for n, dtype in enumerate([rc.f32, rc.f32, rc.f64, rc.bf16, rc.bf16]):
            step(model.to(dtype), optimizer, normal(n, 4, 3), 0.1 / (n + 1))
        assert optimizer.learning_rate == 0.02
        return [model.weight.astype("f32")]

    compiled, traces = counted(step)
    assert_close(train(compiled), train(step))
    assert len(traces) == 3


def test_a_method_may_replace_a_buffer_and_switch_modes():
    class Counter(nn.Module):
        def __init__(self):
            self.register_buffer("total", rc.zeros(2))
            self.dropout = nn.Dropout(0.9)
            self.traces = []

        @rc.jit
        def forward(self, x):
            self.traces.append(1)
            self.eval()
            self.total = self.total + self.dropout(x)
            self.train()
            return self.total

    counter = Counter()
    for _ in range(3):
        counter.eval()(rc.ones(2))
    assert (counter.total.tolist(), counter.training, len(counter.traces)) == ([3, 3], True, 1)
    assert "1 kernel" in counter.forward.explain(rc.ones(2))


def test_a_module_may_make_its_weights_in_its_first_call():
    class Lazy(nn.Module):
        def forward(self, x):
            if not self.children():
                self.linear = nn.Linear(x.shape[-1], 2)
            return self.linear(x)

    model, x = Lazy(), rc.ones(3)
    compiled = rc.jit(model)
    assert_close([compiled(x), compiled(x), compiled(x)], [model(x)] * 3)


def test_a_failed_step_leaves_what_eager_code_would():
    def train(wrap):
        model = make_model("cpu")
        optimizer, step = make_step(model, OPTIMIZERS[0])
        step = wrap(step)
        for n, labels in enumerate([[0, 1], [0, 7], [2, 1]]):
            try:
                step(normal(n, 2, 5), rc.asarray(labels))
            except rc.Error as error:
                assert "target holds 7 at (1,)" in str(error)
        assert optimizer.steps == 2
        return list(model.state_dict().values())

    assert_close(train(rc.jit), train(lambda step: step))


def test_writes_before_a_failure_are_made_and_later_ones_are_not():
    early = rc.Formula("x[k] += 1; y[n] := table[i64(x[n])]")

    def f(before, after, x):
        before += 1
        early(x=x, table=rc.ones(3))
        after += 1

    tensors = [rc.zeros(2) for _ in range(3)]
    compiled = rc.jit(f)
    compiled(*tensors)
    compiled(*tensors)
    with pytest.raises(rc.Error, match="subscript 3"):
        compiled(*tensors)
    assert [x.tolist() for x in tensors] == [[3, 3], [2, 2], [2, 2]]
    with pytest.raises(rc.Error, match="do not broadcast"):
        rc.jit(lambda x: (x.fill(9), x + rc.ones(5)))(tensors[0])
    assert tensors[0].tolist() == [9, 9]


def test_tensors_may_move_between_devices(device):
    def f(x):
        return (x.to(device) * 2).to("cpu") + x, rc.exp(x.to(device))

    compiled = rc.jit(f)
    for seed in range(2):
        assert_close(compiled(normal(seed, 5)), f(normal(seed, 5)))


@pytest.mark.parametrize(
    ("f", "kernels"),
    [
        (lambda a, b: ((a[:, None] - b[None]) ** 2).sum(-1), 1),
        (lambda a, b: rc.exp(-a * b + 1) / (1 + abs(b)), 1),
        (lambda a, b: rc.relu(a @ b.T + 1).reshape(-1) * 2, 1),
        (lambda a, b: rc.pad(a[1:-1, 1:-1] + b[2:, :-2], 1), 1),
        (lambda a, b: rc.concatenate([a + 1, rc.exp(b)]) * 2, 2),
        (lambda a, b: rc.concatenate([a, b], 1)[:, 30:] - a, 1),
        (lambda a, b: rc.tanh(ROWS(x=a, rows=rc.arange(5) * 3)).sum(1), 1),
    ],
)
def test_fusion_sees_through_views(f, kernels):
    a, b = normal(0, 40, 30), normal(1, 40, 30)
    compiled = rc.jit(f)
    assert_close([compiled(a, b)], [f(a, b)])
    assert launches(lambda: compiled(a, b)) <= kernels


def test_a_table_of_pairs_is_never_stored():
    @rc.jit
    def forces(x):
        apart = x[None] - x[:, None]
        squares = (apart * apart).sum(-1) + 0.01
        return (apart / (squares * rc.sqrt(squares))[:, :, None]).sum(1)

    assert "MB" not in forces.explain(rc.zeros((20000, 3)))


def test_repeated_layers_share_their_kernels():
    def layers(count):
        def f(x, weights):
            for w in weights:
                x = x + F.gelu(F.layer_norm(x, 21) @ w)
            return x

        rc.jit(f)(rc.ones((19, 21)), [rc.ones((21, 21)) for _ in range(count)])

    layers(3)
    rc.reset_stats()
    layers(30)
    assert rc.stats()["kernels_compiled"] == 0


def test_kernels_that_differ_only_in_the_places_of_their_numbers_are_one():
    x = rc.full((1 << 20,), 0.25)
    for first, total in ("a", 1 << 19), ("b", 1 << 20):
        rc.reset_stats()
        y = rc.Formula(f"t := x[i] * {first}; y[i] := x[i] * a / b + t")(x=x, a=2.0, b=4.0)
        assert y[-1].item() == total + 0.125
    assert rc.stats()["kernels_compiled"] == 0


def test_explain_runs_nothing_and_lists_fates_and_passes():
    x = rc.ones((3, 4))

    @rc.jit
    def f(x):
        x += 1
        return rc.exp(x * 2).sum(1)

    assert "inlined" in f.explain(x)
    assert "after inline_calls\n" in f.explain_passes(x)
    assert x.tolist() == [[1] * 4] * 3
    formula = rc.Formula("t[i] := 2 * x[i,j]; y[i] := t[i] + 1")
    assert "after inline_statements\n" in formula.explain_passes(x=x)


def test_threads_share_a_function():
    f = rc.jit(lambda x, n: (x * n).sum())
    results = {}

    def work(n):
        results[n] = {f(rc.ones(100 + n % 2), n).item() for _ in range(50)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: {n * (100 + n % 2)} for n in range(4)}


def test_no_argument_is_kept_alive():
    f = rc.jit(lambda x: x + 1)
    gc.collect()
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    f(rc.ones(1 << 20))
    rc.reset_stats()
    assert rc.stats()["peak_bytes"] == before


OFFSET = 1.0


def _shifted(x):
    return x + OFFSET


def test_a_variable_that_is_bound_anew_is_seen(monkeypatch):
    class Settings:
        def __init__(self):
            self.gain, self.calls = rc.ones(1), 0

        def apply(self, x):
            self.calls += 1
            return x * self.gain

    weight, table, layers, settings = rc.ones(1), {"b": rc.zeros(1)}, [rc.sin], Settings()

    def f(x):
        for layer in layers:
            x = layer(x)
        return settings.apply(_shifted(x * weight + table["b"])).sum()

    x = rc.asarray([0.5, 2.0])
    pairs = [(each, rc.jit(each)) for each in (f, rc.grad(f))]

    def check():
        for plain, compiled in pairs:
            expected = plain(x).numpy()
            np.testing.assert_allclose(compiled(x).numpy(), expected, 1e-5)
            before = settings.calls
            np.testing.assert_allclose(compiled(x).numpy(), expected, 1e-5)
            assert settings.calls == before

    check()
    weight = weight * 2
    check()
    table["b"] = rc.ones(1)
    check()
    layers.append(rc.exp)
    check()
    settings.gain = rc.full((1,), 3.0)
    check()
    monkeypatch.setitem(globals(), "OFFSET", 5.0)
    check()


def test_variables_that_the_function_does_not_read_cause_no_trace(monkeypatch):
    class Trainer:
        def __init__(self):
            self.p, self.step, self.traces = nn.Parameter(rc.ones(2)), 0, 0
            self.optimizer = rc.optim.SGD([self.p], 0.5)

        @rc.jit
        def update(self):
            self.traces += 1
            self.optimizer.step([state["gradient"]])

    trainer, state = Trainer(), {"gradient": rc.ones(2), "loss": None}
    for n in range(3):
        monkeypatch.setitem(globals(), "step", n)
        trainer.step, state["loss"] = n, rc.ones(())
        trainer.update()
    assert (trainer.traces, trainer.p.value.tolist()) == (1, [-0.5, -0.5])


def test_changes_to_lists_and_dicts_among_the_arguments_reach_the_caller():
    @rc.jit
    def remember(x, state):
        state["total"] = state["total"] + x
        state["seen"].append(x * 2)
        return len(state["seen"])

    for _ in range(2):
        seen = []
        state = {"total": rc.zeros(1), "seen": seen}
        assert [remember(rc.full((1,), float(n)), state) for n in (1, 2)] == [1, 2]
        assert state["total"].item() == 3
        assert state["seen"] is seen
        assert [x.item() for x in seen] == [2, 4]


def test_a_module_under_jit_keeps_its_members():
    model = nn.Linear(2, 2)
    assert not rc.jit(model).eval().training
    assert list(rc.jit(model).state_dict()) == ["weight", "bias"]


def test_a_captured_tensor_may_first_be_met_through_an_empty_view(device):
    total = rc.ones(1, device=device)

    @rc.jit
    def add(x):
        total[1:] += x
        total[0] += x
        return total * 2

    assert add(rc.asarray(4.0, device=device)).tolist() == [10]
    assert total.tolist() == [5]
