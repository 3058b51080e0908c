"""`ricci.torch.Formula` as a step of PyTorch's autograd."""

import copy
import gc
import pickle
import weakref
from collections.abc import Callable
from importlib import import_module
from typing import Any

import pytest

import ricci as rc

pytestmark = pytest.mark.peers

LAYER = "y[n,o] := x[n,k] * w[o,k] |> tanh(_ + b[o])"
SOFTMAX = "(logsumexp) l[i] := x[i,j]; p[i,j] := exp(x[i,j] - l[i])"


@pytest.fixture
def torch() -> Any:
    module = import_module("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def formula() -> Any:
    return import_module("ricci.torch").Formula


@pytest.fixture
def leaf(torch: Any) -> Any:
    return lambda *shape: torch.randn(shape, dtype=torch.float64, requires_grad=True)


def launches(action: Callable[[], Any]) -> int:
    rc.reset_stats()
    action()
    return int(rc.stats()["launches"])


def test_only_this_module_imports_torch(run_script: Callable[[str], str]) -> None:
    code = """
        import sys, ricci
        print("torch" in sys.modules)
        import ricci.torch
        print("torch" in sys.modules)
    """
    assert run_script(code).split() == ["False", "True"]


@pytest.mark.parametrize(
    ("text", "shapes", "options"),
    [
        (LAYER, {"x": (2, 3), "w": (2, 3), "b": (2,)}, {}),
        ("y[i] := u[pad(i-a, 2, 0)] * v[a]", {"u": (5,), "v": (3,)}, {}),
        ("y[i] := u[i+a] * v[a] |> sin", {"u": (5,), "v": (3,)}, {"base": 1}),
        ("y[i] := x[end - i]^3 * s", {"x": (4,), "s": ()}, {}),
        ("(max) y[i] := x[2i+a]^2 (a in 0:2)", {"x": (6,)}, {}),
        ("(*) y := x[i]", {"x": (3,)}, {}),
        ("y[i] := 2x[i]", {"x": (3,)}, {}),
        ("z[i] := y[i]; z[i] += x[i] * y[i]", {"x": (3,), "y": (3,)}, {}),
        (SOFTMAX, {"x": (2, 3)}, {"outputs": ["l", "p"]}),
        ("(argmax) k := x[i]; y[i] := x[i]^2", {"x": (3,)}, {"outputs": ["y", "k"]}),
        ("a[i] := sin(x[i]); b[i] := w[i]^2", {"x": (2,), "w": (2,)}, {"outputs": ["a", "b"]}),
    ],
)
def test_derivatives_match_differences(
    torch: Any, formula: Any, leaf: Any, text: str, shapes: dict[str, Any], options: dict[str, Any]
) -> None:
    f = formula(text, **options)
    inputs = [leaf(*shape) for shape in shapes.values()]

    def call(*tensors: Any) -> Any:
        return f(**dict(zip(shapes, tensors, strict=True)))

    assert torch.autograd.gradcheck(call, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(call, inputs, check_fwd_over_rev=True)


def test_derivatives_go_on_to_any_order(torch: Any, formula: Any) -> None:
    x = torch.tensor(2.0, requires_grad=True)
    y, seen = formula("y := x^4")(x=x), []
    for _ in range(4):
        (y,) = torch.autograd.grad(y, x, create_graph=True)
        seen.append(y.item())
    assert seen == [32, 48, 48, 24]


def test_indices_masks_and_numbers_are_constants(torch: Any, formula: Any) -> None:
    x = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]))
    f = formula("y[i] := s * x[ind[i]] if keep[i]")
    y = f(x=x, ind=torch.tensor([2, 2, 0]), keep=torch.tensor([True, True, False]), s=1.5)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([4.5, 4.5, 0], [0, 0, 3])
    assert formula("y[i] := i (i in 0:n)")(n=3).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "uint16", "int8", "int64", "float16", "bfloat16", "float32"]
)
def test_element_types_are_kept(torch: Any, formula: Any, name: str) -> None:
    x = torch.arange(4).to(getattr(torch, name))
    x.requires_grad_(x.is_floating_point())
    y = formula("y[i] := x[end - i]")(x=x)
    assert (y.dtype, y.tolist(), y.stride()) == (x.dtype, x.tolist()[::-1], (1,))
    if x.requires_grad:
        y.backward(x.detach())
        assert (x.grad.dtype, x.grad.tolist()) == (x.dtype, [3, 2, 1, 0])


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[1::2, 1:],
        lambda x: x[:1].expand(3, 5),
        lambda x: x[:0],
        lambda x: (x * (1 + 2j)).conj().imag,
    ],
)
def test_views_are_read_as_they_stand(torch: Any, formula: Any, leaf: Any, view: Any) -> None:
    x = leaf(4, 5)
    ours, theirs = formula("y[i] := x[i,j]^3")(x=view(x)), (view(x) ** 3).sum(1)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))


def test_a_cotangent_may_be_zeros_without_memory(torch: Any, formula: Any, leaf: Any) -> None:
    x = leaf(3)
    formula("y[i] := x[i]^2")(x=x).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_one_tensor_under_two_names_gets_both_gradients(
    torch: Any, formula: Any, leaf: Any
) -> None:
    f, x = formula("y[i,j] := a[i,k] * b[k,j]"), leaf(2, 2)
    assert torch.autograd.gradcheck(lambda t: f(a=t, b=t), [x])
    assert torch.autograd.gradgradcheck(lambda t: f(a=t, b=t), [x])


def test_backward_runs_only_the_gradients_that_are_needed(formula: Any, leaf: Any) -> None:
    text, x, w = "y[i] := x[i+a] * w[a]", leaf(9), leaf(3)
    plain, seed = rc.Formula(text), leaf(7).detach()
    _, pull = rc.vjp(lambda v: plain(x=x.detach(), w=v), rc.asarray(w.detach()))
    needed = launches(lambda: pull(seed))
    one, both = formula(text)(x=x.detach(), w=w), formula(text)(x=x, w=w)
    gc.collect()
    assert launches(lambda: one.backward(seed, retain_graph=True)) == needed
    assert launches(lambda: one.backward(seed)) == needed
    assert launches(lambda: both.backward(seed)) > needed
    with pytest.raises(RuntimeError, match="second time"):
        one.backward(seed)


def test_outputs_that_do_not_vary_need_no_gradient(formula: Any, leaf: Any) -> None:
    f = formula("(argmax) k := x[i]; c[i] := 2w[i]; y[i] := x[i] * w[i]", outputs=["k", "c", "y"])
    assert [y.requires_grad for y in f(x=leaf(3), w=leaf(3).detach())] == [False, False, True]


def test_forward_mode_follows_a_tensor_without_gradient(torch: Any, formula: Any) -> None:
    dual, x = torch.autograd.forward_ad, torch.ones(1, requires_grad=True)
    f = formula("(argmax) k := x[i]; c[i] := 2w[i]; y[i] := 3x[i]", outputs=["k", "c", "y"])
    with dual.dual_level():
        k, c, _ = map(dual.unpack_dual, f(x=x, w=dual.make_dual(torch.ones(1), torch.ones(1))))
        assert (k.tangent, c.tangent.tolist()) == (None, [2])


def test_an_unused_output_adds_no_nan(torch: Any, formula: Any) -> None:
    x = torch.zeros(2, requires_grad=True)
    a, _ = formula("a[i] := 3x[i]; b[i] := sqrt(x[i])", outputs=["a", "b"])(x=x)
    a.sum().backward()
    assert x.grad.tolist() == [3, 3]


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_nothing_is_recorded_without_gradients(torch: Any, formula: Any, mode: str) -> None:
    x = torch.ones(2, requires_grad=True)
    with getattr(torch, mode)():
        y = formula("y[i] := x[i] + z[i]")(x=x, z=torch.ones(2))
    assert (y.tolist(), y.requires_grad) == ([2, 2], False)


def test_a_changed_argument_is_detected(formula: Any, leaf: Any) -> None:
    x = leaf(3) * 1
    y = formula("y[i] := x[i]^2")(x=x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_result_may_be_changed_in_place(torch: Any, formula: Any, leaf: Any) -> None:
    x = leaf(2, 3)
    # The gradient of this reducer reads its result.
    y = formula("(logsumexp) y[i] := x[i,j]")(x=x)
    y.mul_(3).sum().backward()
    torch.testing.assert_close(x.grad, 3 * x.softmax(1))


def test_an_argument_may_move_before_backward(torch: Any, formula: Any) -> None:
    x = torch.ones(1000, requires_grad=True)
    y = formula("y := x[i]^2")(x=x)
    x.untyped_storage().resize_(1 << 20)
    _reuses_the_old_place = [torch.zeros(1000) for _ in range(8)]
    y.backward()
    assert x.grad.unique().tolist() == [2]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_works(torch: Any, formula: Any, leaf: Any, reentrant: bool) -> None:
    f, x = formula(SOFTMAX), leaf(2, 3)
    checkpoint = import_module("torch.utils.checkpoint").checkpoint
    checkpoint(lambda t: f(x=2 * t)[0, 0], x, use_reentrant=reentrant).backward()
    torch.testing.assert_close(x.grad, torch.autograd.grad((2 * x).softmax(1)[0, 0], x)[0])


@pytest.mark.parametrize("ending", ["backward", "drop", "second order"])
def test_memory_is_freed_without_the_collector(
    torch: Any, formula: Any, leaf: Any, ending: str, request: pytest.FixtureRequest
) -> None:
    gc.disable()
    request.addfinalizer(gc.enable)
    x = leaf(2, 3) * 1
    y = formula(SOFTMAX)(x=x)
    argument, result = weakref.ref(x.untyped_storage()), weakref.ref(y.untyped_storage())
    loss = y.sum()
    if ending == "second order":
        loss = torch.autograd.grad(loss, x, create_graph=True)[0].sum()
    del x, y
    assert argument() is not None
    if ending == "backward":
        loss.backward()
    else:
        del loss
    assert (argument(), result()) == (None, None)


@pytest.mark.parametrize("text", ["y[i] += x[i]", "y[i] = x[i]; z[i] := 2y[i]"])
@pytest.mark.parametrize("traced", [False, True])
def test_a_write_into_an_argument_is_refused(
    torch: Any, formula: Any, text: str, traced: bool
) -> None:
    y = torch.zeros(2)
    with pytest.raises(rc.Error, match="writes into no argument"):
        formula(text)(y=y, x=torch.ones(2, requires_grad=traced))
    assert y.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda torch: torch.ones(2).to_sparse(), "x is sparse"),
        (lambda torch: torch.ones(2).to(torch.float8_e5m2), "holds torch.float8_e5m2"),
        (lambda torch: [1.0], "x must be a PyTorch tensor or a number, not list"),
    ],
)
def test_other_values_are_refused(torch: Any, formula: Any, make: Any, message: str) -> None:
    with pytest.raises(rc.Error, match=message):
        formula("y := x[i]")(x=make(torch))


@pytest.mark.parametrize(
    "transform",
    [
        lambda func, f: func.grad(lambda x: f(x).sum()),
        lambda func, f: lambda x: func.vjp(f, x)[1](x[0])[0],
        lambda func, f: lambda x: func.vmap(f, 2)(x[..., None] * x[0]),
        lambda func, f: lambda x: func.vmap(func.grad(lambda t: f(t).sum()))(x[:, None]),
        lambda func, f: func.jacrev(f),
        lambda func, f: func.jacfwd(f),
        lambda func, f: func.hessian(f),
        lambda func, f: func.jacrev(func.jacfwd(f)),
        lambda func, f: func.jacfwd(func.jacfwd(f)),
    ],
)
def test_torch_func_transforms_it(torch: Any, formula: Any, leaf: Any, transform: Any) -> None:
    f, x = formula("(logsumexp) y[i] := x[i,j]^2"), leaf(2, 2)
    ours = transform(torch.func, lambda t: f(x=t))(x)
    torch.testing.assert_close(ours, transform(torch.func, lambda t: (t**2).logsumexp(1))(x))


def test_compiled_code_gives_the_same(torch: Any, formula: Any, leaf: Any) -> None:
    f = formula(SOFTMAX)

    def step(x: Any) -> Any:
        loss = (f(x=x.sin()) ** 2).sum()
        return loss, torch.autograd.grad(loss, x)

    compiled = torch.compile(step, backend="aot_eager")
    for x in (leaf(2, 3), leaf(2, 3), leaf(4, 5)):
        torch.testing.assert_close(compiled(x), step(x))


def test_a_model_that_holds_one_is_copied_and_pickled(torch: Any, formula: Any) -> None:
    model = torch.nn.Module()
    model.op = formula("y[i] := x[i] * i", base=1, outputs=["y"])
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert repr(twin.op) == "ricci.torch.Formula('y[i] := x[i] * i', base=1, outputs=('y',))"
        assert twin.op(x=torch.ones(2))[0].tolist() == [1, 2]


def test_a_model_trains(torch: Any, formula: Any) -> None:
    layer, first, last = formula(LAYER), torch.nn.Linear(2, 16), torch.nn.Linear(16, 1)
    optimizer = torch.optim.Adam([*first.parameters(), *last.parameters()], lr=0.03)
    x = torch.randn(64, 2)
    losses = []
    for _ in range(200):
        optimizer.zero_grad()
        hidden = layer(x=x, w=first.weight, b=first.bias)
        loss = (last(hidden)[:, 0] - x.prod(1)).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 50


def test_complex_tensors_and_their_conjugated_views(torch):
    formula = import_module("ricci.torch").Formula("y[i] := a[i,j] * exp(x[j])")
    a, x = (torch.randn(size, dtype=torch.complex128, requires_grad=True) for size in [(2, 3), 3])
    torch.testing.assert_close(formula(a=a.conj(), x=x), a.conj() @ x.exp())
    assert torch.autograd.gradcheck(lambda a, x: formula(a=a, x=x), (a, x), check_forward_ad=True)
    assert rc.asarray(x.detach().conj()).tolist() == x.conj().tolist()


STRIDED = "y[b,i] := x[b,2i+a] * w[a] * s (b in 0:n)"


@pytest.mark.parametrize("backend", ["aot_eager", "inductor", "ricci"])
def test_one_graph_serves_all_sizes(torch, formula, leaf, backend):
    f, softmax = formula(STRIDED.replace(" (b in 0:n)", "")), formula(SOFTMAX)

    def model(x, w):
        return softmax(x=f(x=x.sin(), w=w, s=0.5)).cumsum(1)

    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    for n, shape in enumerate([(4, 9), (5, 12), (2, 31)]):
        x, w = leaf(*shape), leaf(3)
        with torch.compiler.set_stance("fail_on_recompile" if n else "default"):
            results = compiled(x, w), model(x, w)
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), (x, w)) for y in results))


def test_a_compiled_call_follows_its_numbers(torch, formula):
    f, x, w = formula(STRIDED), torch.randn(4, 9), torch.randn(3)
    compiled = torch.compile(
        lambda n, s: f(x=x[:n], w=w, n=n, s=s), backend="ricci", fullgraph=True
    )
    for n, s in [(2, 1.0), (3, 2.0), (4, 3.0)]:
        torch.testing.assert_close(compiled(n, s), f(x=x[:n], w=w, n=n, s=s))


@pytest.mark.parametrize("text", [LAYER, "y[n,o] := x[n,o] + w[n,0] + b[n]"])
def test_the_op_passes_pytorchs_checks(torch, formula, leaf, text):
    f = formula(text)
    record = import_module("torch.fx.experimental.proxy_tensor").make_fx
    tensors = [leaf(2, 3), leaf(2, 3), leaf(2)]
    graph = record(lambda x, w, b: f(x=x, w=w, b=b))(*tensors).graph
    [node] = graph.find_nodes(op="call_function", target=torch.ops.ricci.formula.default)
    torch.library.opcheck(node.target, (node.args[0], tensors, []))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_with_its_formula(torch, formula, strict, tmp_path):
    class Model(torch.nn.Module):
        f = formula("y[i] := x[i+1] - x[i]")

        def forward(self, x):
            return self.f(x=x)

    sizes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(Model(), (torch.ones(5),), dynamic_shapes=sizes, strict=strict)
    torch.export.save(program, tmp_path / "model.pt2")
    x = torch.randn(8)
    torch.testing.assert_close(torch.export.load(tmp_path / "model.pt2").module()(x), x.diff())


def test_meta_tensors_have_shapes_and_gradients(torch, formula):
    x = torch.empty(3, 9, device="meta", requires_grad=True)
    y = formula(STRIDED)(x=x, w=torch.empty(3, device="meta"), n=3, s=1.0)
    y.sum().backward()
    assert (y.shape, y.is_meta, x.grad.shape) == ((3, 4), True, (3, 9))


def test_autocast_narrows_the_inputs_of_products_alone(torch, formula):
    x = torch.randn(3, 3, requires_grad=True)
    with torch.autocast("cpu"):
        y, p = formula("y[i,j] := a[i,k] * b[k,j]")(a=x, b=x), formula(SOFTMAX)(x=x)
        torch.testing.assert_close(y, x @ x)
    y.sum().backward()
    assert (p.dtype, x.grad.dtype) == (torch.float32, torch.float32)


def test_vmap_adds_an_index_and_no_loop(torch, formula):
    mapped = torch.vmap(lambda x: formula("y := x[i]^2")(x=x))
    assert launches(lambda: mapped(torch.ones(50, 3))) == 1
    assert mapped(torch.ones(0, 3)).shape == (0,)


def test_it_runs_on_pytorchs_threads(run_script):
    code = """
        import os, torch, ricci.torch
        f = ricci.torch.Formula("y[i] := sin(x[i])")
        x = torch.ones(1 << 22, requires_grad=True)
        torch.set_num_threads(3)
        def count_after(call):
            call().sum().backward()
            return len(os.listdir("/proc/self/task"))
        print(count_after(x.sin) == count_after(lambda: f(x=x)))
    """
    assert run_script(code) == "True"
