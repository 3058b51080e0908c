"""Tables of pairs that no kernel can hold, and that are therefore computed strip by strip."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ricci as rc


@pytest.fixture
def device(device):
    if device not in ("cpu", "opencl"):
        pytest.skip("the tables are too large for an interpreter")
    return device


def with_peak(device, function, *arrays):
    """The results, and the most bytes that the call held beside them and the arguments."""
    placed = [rc.asarray(x).copy().to(device) for x in arrays]
    rc.reset_stats()
    results = function(*placed)
    rc.Device(device).synchronize()
    peak = rc.stats()["peak_bytes"]
    rc.reset_stats()
    extra = peak - rc.stats()["peak_bytes"]
    return [each.to("cpu").numpy() for each in results], extra


def with_gradients(text, names, **fixed):
    def run(*tensors):
        on = {name: rc.asarray(x).to(tensors[0].device) for name, x in fixed.items()}
        arguments = dict(zip(names, tensors, strict=True))
        result, back = rc.vjp(lambda given: rc.Formula(text)(**given, **on), arguments)
        return [result, *back(rc.ones_like(result))[0].values()]

    return run


@pytest.mark.parametrize("queries", [641, 700])
def test_the_nearest_points(device, rng, queries):
    a, b = (rng.integers(50, size=(count, 3)).astype("f4") for count in (queries, 12000))
    distances = (a * a).sum(1)[:, None] - 2 * a @ b.T + (b * b).sum(1)
    order = np.argsort(distances, kind="stable")[:, :5]
    formula = rc.Formula("d[q,n] := (a[q,k] - b[n,k])^2; (argkmin) i[q,r] := d[q,n] (r in 0:5)")
    (found,), extra = with_peak(device, lambda a, b: [formula(a=a, b=b)], a, b)
    assert_array_equal(found, order)
    assert extra < distances.nbytes / 3
    plain = rc.jit(lambda a, b: rc.topk(((a[:, None] - b) ** 2).sum(-1), 5, largest=False))
    (values, found), extra = with_peak(device, plain, a, b)
    assert_array_equal(found, order)
    assert_array_equal(values, np.take_along_axis(distances, order, 1))
    assert extra < distances.nbytes / 3


def test_cross_entropy_keeps_no_logits(device, rng):
    x, w = (rng.normal(size=(count, 8)).astype("f4") for count in (1001, 16000))
    y = rng.integers(16000, size=1001)
    text = "z[n,v] := x[n,d]*W[v,d]; (logsumexp) l[n] := z[n,v]; (mean) loss := l[n] - z[n,y[n]]"
    (loss, dx, dw), extra = with_peak(device, with_gradients(text, "xW", y=y), x, w)
    p = np.exp(x @ w.T)
    p /= p.sum(1, keepdims=True)
    assert_allclose(loss, -np.log(p[np.arange(1001), y]).mean(), rtol=1e-5)
    p[np.arange(1001), y] -= 1
    assert_allclose(dx, p @ w / 1001, atol=1e-6)
    assert_allclose(dw, p.T @ x / 1001, atol=1e-6)
    assert extra < p.nbytes / 2


def test_attention_with_a_bias_a_cap_and_a_mask(device, rng):
    count = 4200
    q, k, v = (rng.normal(size=(count, 16)).astype("f4") / 2 for _ in range(3))
    b = rng.normal(size=9).astype("f4")
    text = """s[i,j] := q[i,d] * k[j,d] |> where(j <= i, 3tanh(_ / 3) + b[clamp(i - j)], -inf)
              (max) m[i] := s[i,j]
              p[i,j] := exp(s[i,j] - m[i])
              z[i] := p[i,j]
              o[i,e] := p[i,j] * v[j,e] |> _ / z[i]"""
    found, extra = with_peak(device, with_gradients(text, "qkvb"), q, k, v, b)
    apart = np.arange(count)[:, None] - np.arange(count)
    capped = np.tanh(q @ k.T / 3)
    p = np.exp(3 * capped + b[apart.clip(0, 8)]) * (apart >= 0)
    p /= p.sum(1, keepdims=True)
    ds = p * (v.sum(1) - (p @ v).sum(1, keepdims=True))
    db = np.bincount(apart.clip(0, 8).ravel(), ds.ravel())
    ds *= 1 - capped**2
    wanted = [p @ v, ds @ k, ds.T @ q, np.broadcast_to(p.sum(0)[:, None], v.shape), db]
    for got, want in zip(found, wanted, strict=True):
        assert_allclose(got, want, atol=2e-4, rtol=1e-4)
    assert extra < p.nbytes / 2
