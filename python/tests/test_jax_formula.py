"""`ricci.jax.Formula` under JAX's transforms."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc

pytestmark = pytest.mark.peers


@pytest.fixture
def jax():
    return import_module("jax")


@pytest.fixture
def formula():
    return import_module("ricci.jax").Formula


def scanned(jax, f):
    return lambda x, w: jax.lax.scan(lambda v, _: (f(x, v)[:3], v), w, length=3)[1]


@pytest.mark.parametrize(
    "transform",
    [
        lambda jax, f: f,
        lambda jax, f: jax.jit(f),
        lambda jax, f: jax.grad(lambda x, w: f(x, w).sum(), (0, 1)),
        lambda jax, f: lambda x, w: jax.jvp(f, (x, w), (x * x, w)),
        lambda jax, f: lambda x, w: jax.vmap(f, (1, None))(x[:, None] * w, w),
        lambda jax, f: jax.jit(jax.hessian(lambda x, w: f(x, w).sum(), 1)),
        lambda jax, f: jax.jacrev(jax.jacrev(f)),
        lambda jax, f: jax.jacrev(jax.jacfwd(f), 1),
        lambda jax, f: jax.jacrev(jax.checkpoint(scanned(jax, f)), (0, 1)),
    ],
)
def test_it_transforms_as_jaxs_own_ops_do(jax, formula, transform, rng):
    f = formula("y[i] := x[i+a] * w[a] |> tanh(s * _)")
    x, w = (jax.numpy.asarray(rng.normal(size=n), "f4") for n in (7, 3))
    ours = transform(jax, lambda x, w: f(x=x, w=w, s=0.5))(x, w)
    theirs = transform(jax, lambda x, w: jax.numpy.tanh(0.5 * jax.numpy.correlate(x, w)))(x, w)
    for a, e in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert a.dtype == e.dtype
        assert_allclose(a, e, 1e-4, 1e-5)


def test_integers_are_constants_and_have_jaxs_width(jax, formula):
    f = formula("y[i] := x[at[i]]^2; (argmax) k := y[i]", outputs=["y", "k"])

    def loss(x):
        y, k = f(x=x, at=np.array([2, 2, 0]))
        return y.sum(), k

    slope, k = jax.grad(loss, has_aux=True)(jax.numpy.arange(1.0, 4.0))
    assert (slope.tolist(), k.item(), k.dtype) == ([2, 0, 12], 0, np.int32)


def test_complex_gradients_follow_jaxs_convention(jax, formula):
    z, f = jax.numpy.array([1 + 2j, 3 - 1j]), formula("y[i] := exp(z[i]) * conj(z[i])")
    ours = jax.vjp(lambda z: f(z=z), z)[1](z)
    assert_allclose(ours, jax.vjp(lambda z: jax.numpy.exp(z) * z.conj(), z)[1](z), 1e-5)


def test_a_traced_number_does_not_widen_a_result(jax, formula):
    scale = jax.jit(lambda x, s: formula("y[i] := x[i] * s")(x=x, s=s))
    assert scale(jax.numpy.ones(2, "bfloat16"), 2.0).dtype == "bfloat16"


@pytest.mark.parametrize("text", ["y[i,j] := x[i,k] * x[k,j]", "y[i,j] := x[j,i] + 1"])
def test_results_go_straight_into_xlas_buffers(jax, formula, text):
    f, x = jax.jit(lambda x: formula(text)(x=x)), jax.numpy.ones((512, 512))
    f(x).block_until_ready()
    rc.reset_stats()
    held = rc.stats()["peak_bytes"]
    f(x).block_until_ready()
    assert rc.stats()["launches"] == 1
    assert rc.stats()["peak_bytes"] - held < x.nbytes


def test_errors_reach_the_caller(jax, formula):
    x = jax.numpy.ones(3)
    with pytest.raises(rc.Error, match="two ranges"):
        jax.jit(lambda x: formula("y := a[i] * b[i]")(a=x, b=x[1:]))(x)
    with pytest.raises(rc.Error, match="writes into no argument"):
        formula("y[i] += 1")(y=x)
    with pytest.raises(Exception, match=r"out of range|outside"):
        formula("y[i] := x[at[i]]")(x=x, at=np.array([5])).block_until_ready()
