"""`torch.compile(backend="ricci")` beside eager PyTorch."""

import copy
import logging
import os
from importlib import import_module

import pytest

pytestmark = pytest.mark.peers


@pytest.fixture
def torch():
    module = import_module("torch")
    module.compiler.reset()
    module.manual_seed(0)
    return module


@pytest.fixture
def compile(torch):
    return lambda f, **options: torch.compile(f, backend="ricci", **options)


def left_to_torch(caplog):
    return [
        each.getMessage()
        for each in caplog.records
        if each.levelno == logging.WARNING and each.name == "ricci.torch"
    ]


def test_pytorch_finds_it_with_no_import(run_script):
    code = """
        import torch
        print(torch.compile(lambda x: x * x + 1, backend="ricci")(torch.arange(3)).tolist())
    """
    assert run_script(code) == "[1, 2, 5]"


def convolutional(nn):
    layers = [nn.Conv2d(4, 8, 3, padding=1, groups=2), nn.BatchNorm2d(8), nn.ReLU(inplace=True)]
    layers += [nn.MaxPool2d(3, 2, 1), nn.ConvTranspose2d(8, 4, 2, 2), nn.GroupNorm(2, 4), nn.SiLU()]
    return nn.Sequential(*layers, nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(3), nn.Flatten()), (
        3,
        4,
        8,
        8,
    )


def transformer(nn):
    return nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True), (3, 5, 16)


@pytest.mark.parametrize("make", [convolutional, transformer])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_model_trains_as_in_eager_mode(torch, compile, make, dynamic, caplog):
    model, shape = make(torch.nn)
    twin = copy.deepcopy(model.double())
    compiled = compile(model, fullgraph=True, dynamic=dynamic)
    for batch in (3, 6):
        x = torch.randn(batch, *shape[1:], dtype=torch.float64)
        results = compiled(x), twin(x)
        torch.testing.assert_close(*results, check_stride=True)
        for y in results:
            y.sin().sum().backward()
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
    torch.testing.assert_close(*([p.grad for p in each.parameters()] for each in (model, twin)))
    assert not left_to_torch(caplog)


def test_an_op_that_ricci_lacks_runs_between_the_parts(torch, compile, caplog):
    def f(x):
        y = (x * 2).T
        return torch.special.i0(y[1:]) + y[:-1]

    x = torch.randn(3, 4)
    torch.testing.assert_close(compile(f, fullgraph=True)(x), f(x), check_stride=True)
    assert left_to_torch(caplog) == ["Ricci leaves these ops to PyTorch: aten.i0.default"]


def test_writes_reach_the_inputs_and_their_aliases(torch, compile):
    def f(x, other):
        before = x.clone()
        x[1:].mul_(2)
        return before, other + 1, x[0]

    ours, theirs = torch.arange(4.0), torch.arange(4.0)
    results = compile(f)(ours, ours[2:])
    torch.testing.assert_close(results, f(theirs, theirs[2:]))
    results[2].fill_(9)
    assert ours.tolist() == [9, 2, 4, 6]
    assert ours._version > 0


@pytest.mark.parametrize("is_trained", [False, True])
def test_results_alias_each_other_only_where_they_would(torch, compile, is_trained):
    def f(x):
        y = x * 2
        return y[1:], y[:, 1], y.clone(), x * 1

    x = torch.arange(6.0).reshape(3, 2).requires_grad_(is_trained)
    results, expected = compile(f)(x), f(x)
    for each in (results, expected):
        each[0].detach().zero_()
        each[3].detach().zero_()
    torch.testing.assert_close(results, expected, check_stride=True)
    assert x.sum() == 15


def test_random_ops_follow_pytorchs_seed(torch, compile, caplog):
    def f(x):
        return torch.nn.functional.dropout(x, 0.25), torch.rand_like(x), torch.rand_like(x)

    x, compiled = torch.ones(10000, requires_grad=True), compile(f)
    draws = [(torch.manual_seed(1), compiled(x))[1] for _ in range(2)]
    torch.testing.assert_close(*draws)
    y, a, b = compiled(x)
    assert not y.equal(draws[0][0]) and not a.equal(b)
    assert abs((y == 0).float().mean() - 0.25) < 0.02
    y.sum().backward()
    torch.testing.assert_close(x.grad, y)
    assert not left_to_torch(caplog)


def test_a_checkpoint_draws_the_same_numbers_again(torch, compile):
    checkpoint = import_module("torch.utils.checkpoint").checkpoint
    x = torch.ones(100, requires_grad=True)
    y = compile(lambda x: checkpoint(torch.nn.functional.dropout, x, use_reentrant=False))(x)
    y.sum().backward()
    torch.testing.assert_close(x.grad, y)


def test_sizes_that_depend_on_data(torch, compile):
    def f(x):
        kept = x[x > 0]
        return (kept * kept.shape[0]).sum()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for x in torch.randn(2, 9):
            torch.testing.assert_close(compile(f, fullgraph=True)(x), f(x))


def test_autocast(torch, compile):
    model, x = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Softmax(1)), torch.randn(2, 4)
    with torch.autocast("cpu"):
        torch.testing.assert_close(compile(model)(x), model(x))


# Their values are not defined, or are drawn, or they need a GPU.
LEFT_OUT = (
    "empty rand dropout resize bernoulli rrelu lowrank normal multinomial fractional _scaled_mm"
)


def check_sample(torch, op, sample):
    """Only through AOTAutograd, which is quicker. Gives whether PyTorch can trace the sample."""
    backend, trees = import_module("ricci.torch._backend"), torch.utils._pytree
    tracing = import_module("functorch.compile")
    flat, structure = trees.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [x for x in flat if torch.is_tensor(x)]

    def call(*given):
        rest = iter(given)
        x, args, kwargs = structure.unflatten(next(rest) if torch.is_tensor(x) else x for x in flat)
        return [y for y in trees.tree_leaves(op(x, *args, **kwargs)) if torch.is_tensor(y)]

    def with_gradients(compiler):
        torch.manual_seed(0)
        results = tracing.aot_function(call, compiler, decompositions=backend._decompositions())(
            *tensors
        )
        total = sum((y * y).sum().real for y in results if y.requires_grad)
        varied = [x for x in tensors if x.requires_grad]
        return results, torch.is_tensor(total) and torch.autograd.grad(
            total, varied, allow_unused=True
        )

    try:
        expected = with_gradients(tracing.nop)
    except Exception:
        return False
    note = f"{op.name}: {sample.summary()}\n"
    torch.testing.assert_close(
        with_gradients(backend._compile), expected, equal_nan=True, msg=note.__add__
    )
    return True


def samples_of(torch, op, dtype):
    if not op.supports_dtype(dtype, "cpu") or any(word in op.name for word in LEFT_OUT.split()):
        return []
    # The order of ties is not defined.
    if op.name in ("sort", "argsort", "topk") and not dtype.is_floating_point:
        return []
    is_traced = op.supports_autograd and dtype.is_floating_point
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=is_traced))
    return samples[:: len(samples) // int(os.environ.get("RICCI_OP_SAMPLES", "3")) + 1]


@pytest.fixture
def pytorchs_random_numbers():
    """Attention's samples have dropout."""
    with import_module("torch._inductor.config").patch(fallback_random=True):
        yield


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float64", "int8", "uint8", "bool"])
@pytest.mark.usefixtures("pytorchs_random_numbers")
def test_pytorchs_samples_of_its_ops(torch, dtype):
    table = import_module("torch.testing._internal.common_methods_invocations").op_db
    traced = [
        check_sample(torch, op, x)
        for op in table
        for x in samples_of(torch, op, getattr(torch, dtype))
    ]
    assert sum(traced) > 500
