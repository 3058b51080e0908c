"""Derivatives of Python functions."""

import gc
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ricci as rc

Pair = namedtuple("Pair", "left right")


def test_gradients_have_the_structure_of_their_arguments(device):
    def loss(parameters, scale, power=1):
        first, (second, third) = parameters["w"], parameters["more"]
        return scale * (first**power).sum() + second.left * second.right + third

    one = rc.ones(2, device=device)
    parameters = {"w": one * 3, "more": [Pair(one[0] * 2, one[0] * 5), one[0]], "none": None}
    gradient = rc.grad(loss)(parameters, 10, power=2)
    assert gradient["w"].tolist() == [60, 60]
    assert [float(x) for x in gradient["more"][0]] == [5, 2]
    assert isinstance(gradient["more"][0], Pair)
    assert gradient["none"] is None


def test_a_list_of_traced_tensors_is_stacked():
    assert rc.grad(lambda x: rc.sum([x, x * x]))(3.0).item() == 7


def test_argnums_and_aux_are_as_in_jax():
    def product(a, b, c):
        return a * b * c, {"label": "kept", "a": a}

    (value, aux), (dc, da) = rc.value_and_grad(product, (-1, 0), has_aux=True)(2.0, 3, 5.0)
    assert (value.item(), dc.item(), da.item(), aux["label"]) == (30, 6, 15, "kept")
    assert not rc.is_traced(aux["a"])
    gradient, aux = rc.grad(product, 1, has_aux=True)(2, np.float64(3), 5)
    assert gradient.item() == 10


def test_vjp_and_jvp_take_and_give_trees(rng):
    x, t = rng.standard_normal((2, 5))

    def both(v):
        return {"sin": rc.sin(v), "rest": (v * v, rc.argmax(v))}

    result, pullback = rc.vjp(both, x)
    assert_allclose(pullback({"rest": None, "sin": t})[0], np.cos(x) * t)
    assert_allclose(pullback({"sin": None, "rest": (t, None)})[0], 2 * x * t)
    result, tangent = rc.jvp(both, (x,), (t,))
    assert_allclose(result["sin"], np.sin(x))
    assert_allclose(tangent["rest"][0], 2 * x * t)
    with pytest.raises(rc.Error, match="structure"):
        pullback([t, t])


def test_a_hessian_by_nesting(rng):
    a = rng.standard_normal((4, 4))
    quadratic = rc.Formula("s := x[i] * A[i,j] * x[j]")
    slope = rc.grad(lambda x: quadratic(x=x, A=a))
    assert_allclose([rc.jvp(slope, [a[0]], [e])[1] for e in np.eye(4)], a + a.T)
    assert_allclose(rc.grad(lambda x: slope(x)[2])(a[0]), (a + a.T)[2])
    assert rc.grad(lambda x: rc.jvp(rc.sin, [x], [1.0])[1])(0.5).item() == pytest.approx(
        -np.sin(0.5)
    )


def test_a_custom_rule_gets_its_constants_and_any_residuals():
    @partial(rc.custom_vjp, nondiff_argnums=(0,))
    def clipped(limit, x, scale=2):
        return {"y": x * scale}

    def forward(limit, x, scale):
        return clipped(limit, x, scale), ("note", scale, x)

    def backward(limit, residuals, cotangent):
        assert residuals[0] == "note"
        return rc.clip(cotangent["y"] * residuals[1], -limit, limit), None

    clipped.defvjp(forward, backward)
    gradient = rc.grad(lambda x: (clipped(5, x)["y"] * [1, 10]).sum())(rc.ones(2))
    assert gradient.tolist() == [2, 5]
    with pytest.raises(rc.Error, match="differences give"):
        rc.check_gradients(lambda x: clipped(0.01, x), [np.ones(8)])


def test_a_custom_rule_may_write_to_its_cotangent():
    def backward(_, g):
        g *= 2
        return (g,)

    double = rc.custom_vjp(lambda x: x * 2)
    double.defvjp(lambda x: (x * 2, None), backward)
    seed = rc.ones(2)
    assert rc.vjp(lambda x: x + double(x), rc.ones(2))[1](seed)[0].tolist() == [3, 3]
    assert seed.tolist() == [1, 1]


def test_a_rule_in_numpy_serves_only_the_first_order():
    sine = rc.custom_vjp(lambda x: rc.sin(x))
    sine.defvjp(lambda x: (rc.sin(x), x), lambda x, g: (np.cos(x.numpy()) * g.numpy(),))
    assert rc.grad(sine)(0.0).item() == 1
    with pytest.raises(rc.Error, match="cannot pass through a NumPy array"):
        rc.jvp(sine, [0.0], [1.0])
    sine.defvjp(lambda x: (rc.sin(x), x), lambda x, g: (np.cos(x.item()) * g.item(),))
    with pytest.raises(rc.Error, match="neither jvp"):
        rc.jvp(sine, [0.0], [1.0])


def test_check_gradients_finds_a_small_gradient_wrong():
    with pytest.raises(rc.Error, match="differences give"):
        rc.check_gradients(lambda x: 1e-5 * x * rc.stop_gradient(x), [rc.asarray([1.0, 2.0, 3.0])])


def test_the_slope_of_erfcx_keeps_its_digits_far_out():
    x = np.array([11, 13, 1e3, 1e6])
    expected = -(1 - 1.5 / x**2 + 3.75 / x**4) / (np.sqrt(np.pi) * x**2)
    assert_allclose(rc.grad(lambda v: rc.erfcx(v).sum())(x.astype("f4")), expected, rtol=2e-4)


def test_check_gradients_passes_a_network_in_both_precisions(rng):
    def network(weights, x):
        return rc.logsumexp(rc.tanh(x @ weights[0]) @ weights[1], axis=1)

    for dtype in "f4", "f8":
        w, v, x = (rng.standard_normal(shape).astype(dtype) for shape in [(3, 4), (4, 2), (5, 3)])
        rc.check_gradients(network, ([w, v], x), order=2)


@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        (lambda x: x, np.ones(2), "scalar"),
        (lambda x: (x, x), 1.0, "has_aux"),
        (lambda x: None, 1.0, "scalar"),
        (lambda x: x * 1.0, 1, "i64"),
        (np.sum, np.ones(2), "NumPy"),
    ],
)
def test_what_has_no_gradient_is_refused(function, argument, words):
    with pytest.raises(rc.Error, match=words):
        rc.grad(function)(argument)


def test_a_write_into_a_numpy_array_leaves_the_gradient_right():
    weights = np.ones(100_000, "f4")

    def loss(x):
        y = rc.Formula("y := x[i] * w[i]")(x=x, w=weights)
        rc.Formula("w[i] = 0")(w=weights)
        return y

    assert_allclose(rc.grad(loss)(np.ones_like(weights)), 1)
    assert not weights.any()


def test_an_exception_passes_through_and_ends_the_tape():
    leaked = []

    def fails(x):
        leaked.append(x * 2)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        rc.grad(fails)(1.0)
    assert not rc.is_traced(leaked[0])


def test_a_pullback_keeps_its_arrays_no_longer_than_it_lives():
    array = np.ones(3)
    alive = weakref.ref(array)
    result, pullback = rc.vjp(rc.sin, array)
    del array
    assert_allclose(pullback(np.ones(3))[0], np.cos(np.ones(3)))
    del pullback
    gc.collect()
    assert alive() is None
    assert_allclose(result, np.sin(np.ones(3)))


def test_no_tensor_waits_for_the_collector(request):
    @rc.custom_vjp
    def double(x):
        return 2 * x

    double.defvjp(lambda x: (double(x), x), lambda _, g: (2 * g,))

    def loss(tree):
        return rc.exp(double(tree["x"])).sum()

    def held():
        rc.reset_stats()
        return rc.stats()["peak_bytes"]

    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    before = held()
    rc.value_and_grad(loss)({"x": rc.ones(100)})
    rc.vjp(loss, {"x": rc.ones(100)})[1](1.0)
    rc.jvp(loss, [{"x": rc.ones(100)}], [{"x": rc.ones(100)}])
    assert held() == before


def test_threads_take_gradients_at_once():
    shared = rc.arange(100).astype("f64")
    slope = rc.grad(lambda x: (rc.concatenate([x, x]) ** 2 * shared[:2]).sum())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: slope(np.array([float(n)])).item(), range(200)))
    assert results == [2 * n for n in range(200)]


def test_a_long_loop_needs_no_deep_stack():
    def repeated(x):
        for _ in range(50_000):
            x = x + 1
        return x

    assert rc.grad(repeated)(0.0).item() == 1


def test_explain_gives_a_gradient_that_runs():
    f = rc.Formula("y[i] := grad[i+a] * v[a]")
    assert "kernel 1" in f.explain(grad=rc.ones(4), v=rc.ones(2))
    text = rc.Formula("y[i] := u[i+a] * v[a]").explain(u=rc.ones(4), v=rc.ones(2), grad=["u", "v"])
    du, dv = rc.Formula(text, outputs=["du", "dv"])(u=rc.ones(4), v=[1.0, 2.0], dy=rc.ones(3))
    assert (du.tolist(), dv.tolist()) == ([1, 3, 3, 2], [3, 3])


def test_a_view_of_all_elements_passes_their_gradients_back_in_order():
    weights = rc.arange(6.0).reshape(2, 3)

    def total(x):
        return (x[:, None, ...][:, 0] * weights).sum() + (x[::-1, ::-1] * weights * 10).sum()

    assert rc.grad(total)(rc.ones((2, 3))).tolist() == [[50, 41, 32], [23, 14, 5]]
