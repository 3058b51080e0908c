"""How a gradient could go wrong in silence: values that leave, and memory that changes."""

import math
import pickle

import numpy as np
import pytest

import ricci as rc
from ricci import nn, rbm

F = nn.functional


@pytest.mark.parametrize(
    "leave",
    [
        float,
        complex,
        math.sqrt,
        np.array,
        np.asarray,
        np.float32,
        np.from_dlpack,
        rc.from_dlpack,
        memoryview,
        pickle.dumps,
        lambda x: x.numpy(),
        lambda x: np.array([x, x]),
        lambda x: x.astype("bf16").numpy(),
        lambda x: F.pad(rc.ones(1), (1, 1), value=x),
        lambda x: F.leaky_relu(rc.ones(1), x),
        lambda x: F.layer_norm(rc.ones(2), (2,), eps=x),
        lambda x: rc.full(2, x),
    ],
)
def test_a_traced_value_does_not_leave_unasked(leave):
    with pytest.raises(rc.Error, match="stop_gradient"):
        rc.grad(lambda x: (leave(x), x)[1])(2.0)


def test_a_traced_value_may_be_looked_at():
    def f(x):
        assert (x.item(), x.tolist(), f"{x:.1f}", bool(x), int(x)) == (2, 2, "2.0", True, 2)
        return x * float(rc.stop_gradient(x))

    assert rc.grad(f)(2.0).item() == 2


@pytest.mark.parametrize("plain", [float, np.float32, np.array])
def test_a_function_must_not_return_a_plain_number(plain):
    def f(x):
        return plain(x.sum().item())

    x, model = rc.ones(2), nn.Linear(2, 1)
    for call in (
        lambda: rc.grad(f)(x),
        lambda: rc.vjp(lambda x: (x, f(x)), x),
        lambda: rc.jvp(f, (x,), (x,)),
        lambda: nn.value_and_grad(model.parameters(), lambda: f(model(x))),
    ):
        with pytest.raises(rc.Error, match="no gradient passes"):
            call()


def test_the_likelihood_has_the_gradient_of_log_z(device):
    machine = rbm.RBM(rbm.Binary(rc.zeros(2)), rbm.Binary(rc.zeros(1)), rc.zeros((2, 1))).to(device)
    v, w = rc.ones((1, 2), device=device), [machine.get_parameter("w")]
    _, (gradient,) = nn.value_and_grad(w, lambda: rbm.log_likelihood(machine, v).sum())
    np.testing.assert_allclose(gradient.tolist(), [[0.25], [0.25]], rtol=1e-6)
    for number in (rbm.log_partition, lambda m: rbm.ais(m, rc.random.key(0), 2, steps=1)):
        with pytest.raises(rc.Error, match="plain number"):
            nn.value_and_grad(w, lambda number=number: number(machine))


def test_the_likelihood_of_gaussian_layers_has_its_gradient(rng):
    w, v = 0.2 * rng.normal(size=(3, 2)), rng.normal(size=(1, 3))
    layers = [rbm.Gaussian(np.zeros(n), np.ones(n)) for n in w.shape]
    machine = rbm.RBM(*layers, w)
    _, (gradient,) = nn.value_and_grad(
        [machine.get_parameter("w")], lambda: rbm.log_likelihood(machine, v).sum()
    )
    expected = (v.T @ v - np.linalg.inv(np.eye(3) - w @ w.T)) @ w
    np.testing.assert_allclose(gradient.numpy(), expected, rtol=1e-10)


@pytest.mark.parametrize("length", [2, 100_000])
@pytest.mark.parametrize("how", ["borrowed", "lent before", "lent after"])
@pytest.mark.parametrize("f", [lambda x: (x * x).sum(), lambda x: rc.cumprod(x[:2], 0).sum()])
def test_a_pullback_outlives_changes_by_another_owner(length, how, f):
    a = np.arange(1.0, length + 1)
    expected = rc.grad(f)(rc.asarray(a).copy()).numpy()
    x = rc.asarray(a) if how == "borrowed" else rc.asarray(a).copy()
    if how == "lent before":
        a = x.numpy()
    _, pull = rc.vjp(f, x)
    if how == "lent after":
        a = np.from_dlpack(x)
    a *= 10
    np.testing.assert_array_equal(pull(1.0)[0].numpy(), expected)


def test_a_pullback_outlives_changes_to_its_result():
    y, pull = rc.vjp(rc.exp, rc.zeros(2))
    y.numpy()[:] = 7
    assert pull([1.0, 1.0])[0].tolist() == [1, 1]


@pytest.mark.parametrize("length", [3, 100_000])
def test_a_buffer_that_the_function_changes(length):
    def f(w, buffer):
        total = 0
        for value in (1, 1, 5):
            buffer[1] = value
            total = total + (w * buffer).sum()
        buffer[:] = 9
        return total

    dw = rc.grad(f)(rc.ones(length), np.zeros(length, "f"))
    assert (dw[1].item(), dw.sum().item()) == (7, 7)


def test_a_tensor_that_the_function_lends_out_and_changes():
    def f(w, x):
        total = (w * x).sum()
        x.numpy()[1] = 9
        return total

    assert rc.grad(f)(rc.ones(3), rc.ones(3)).tolist() == [1, 1, 1]


def test_a_pullback_copies_each_view_once_and_nothing_that_is_no_longer_lent():
    def extra_bytes(w):
        x = rc.ones(512)
        rc.reset_stats()
        before = rc.stats()["peak_bytes"]
        rc.vjp(lambda x: w @ (w @ (w @ x)), x)
        return rc.stats()["peak_bytes"] - before

    w = rc.ones((512, 512))
    lent = w.numpy()
    assert lent.nbytes < extra_bytes(w) < 1.1 * lent.nbytes
    del lent
    assert extra_bytes(w) < 100_000


def test_an_array_with_masked_elements_is_refused():
    for call in (rc.mean, rc.asarray, rc.from_dlpack, lambda a: rc.ones(2) + a):
        with pytest.raises(rc.Error, match="masked"):
            call(np.ma.array([1.0, -999.0], mask=[0, 1]))
    assert rc.mean(np.ma.array([1.0, 3.0])).item() == 2


@pytest.mark.parametrize(
    "write",
    [
        lambda h: rc.Formula("H[b[n]] += 1")(H=h, b=[0, 0]),
        lambda h: F.relu(h, inplace=True),
        lambda h: F.dropout(h, inplace=True, key=rc.random.key(0)),
        lambda h: F.batch_norm(rc.ones((3, 2)), h, rc.ones(2), training=True),
        nn.init.uniform_,
        lambda h: rc.optim.clip_grad_norm_([h], 1.0),
    ],
)
def test_a_list_is_not_written_in_place(write):
    with pytest.raises(rc.Error, match="only a copy"):
        write([1.0, -2.0])


@pytest.mark.peers
def test_lazy_views_of_pytorch_give_their_values():
    import torch

    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert rc.asarray(negated).tolist() == rc.from_dlpack(negated).tolist() == [-2, -4]
    with pytest.raises(rc.Error, match="read-only"):
        rc.Formula("x[i] += 1")(x=negated)


@pytest.mark.peers
def test_pytorchs_tracers_see_a_formula_or_are_refused():
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    import ricci.torch

    square, x = ricci.torch.Formula("y[i] := x[i]^2"), torch.ones(2)
    assert torch.func.linearize(lambda x: square(x=x), x)[1](3 * x).tolist() == [6, 6]
    for pre_dispatch in (False, True):
        graph = make_fx(lambda x: square(x=x), pre_dispatch=pre_dispatch)(x)
        assert graph(3 * x).tolist() == [9, 9]
    for trace in (
        lambda: make_fx(lambda x: torch.from_dlpack(rc.exp(x)))(x),
        lambda: torch.jit.trace(lambda x: torch.from_dlpack(rc.exp(x)), x),
    ):
        with pytest.raises(rc.Error, match="cannot see into Ricci"):
            trace()
