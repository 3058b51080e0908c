"""A row that the loss masks out adds nothing to a gradient, whatever it holds."""

import numpy as np
import pytest

import ricci as rc

F = rc.nn.functional
gaussian = rc.Formula("y[n,o] := (x[n,k] - w[k,o])^2 |> exp(-_ / 50)")
three = rc.Formula("y[n,p] := x[n,k] * w[k,o] * w[p,o] * x[n,0]")


def attend(x, w):
    q = (x @ w)[None]
    return F.scaled_dot_product_attention(q, w[None], w[None])[0]


def recur(cell, gates):
    def run(x, w):
        weights = [rc.concatenate([each] * gates) for each in (w.T[:4], w[:4, :4])]
        return cell(rc.stack([x, x]), None, weights)[0][1]

    return run


# Each maps the rows of x to rows.
LAYERS = {
    "matmul": lambda x, w: x @ w,
    "network": lambda x, w: F.gelu(F.linear(x, w.T, w[0])) @ w.T,
    "three factors": lambda x, w: three(x=x, w=w),
    "scale": lambda x, w: x * w[:, 0] / (x * x + w[:, 1] ** 2),
    "convolution": lambda x, w: F.conv1d(x[:, None], w[:3, None, :5], padding=2)[:, 1],
    "layer_norm": lambda x, w: F.layer_norm(x, x.shape[1:], w[:, 0], w[:, 1]),
    "rms_norm": lambda x, w: F.rms_norm(x, x.shape[1:], w[:, 0]),
    "softmax": lambda x, w: F.softmax(x @ w, 1),
    "log_softmax": lambda x, w: F.log_softmax(x @ w, 1),
    "cumulative": lambda x, w: rc.cumprod(rc.tanh(rc.logcumsumexp(x @ w, 1)), 1),
    "gaussian": lambda x, w: gaussian(x=x, w=w),
    "attention": attend,
    "gru": recur(F.gru, 3),
    "lstm": recur(F.lstm, 4),
}


def gradients(layer, x, w, is_kept, wrap=lambda f: f):
    def loss(x, w, is_kept):
        return rc.sin(rc.where(is_kept[:, None], layer(x, w), 0.0)).sum()

    return wrap(rc.grad(loss, (0, 1)))(x, w, is_kept)


def check(name, shape, device, rng, dtype="f32", wrap=lambda f: f):
    rows, features, outputs = shape
    x = rng.normal(size=(rows, features))
    w = rc.asarray(rng.normal(size=(features, outputs)) / features**0.5, dtype, device)
    is_kept = rc.asarray(np.arange(rows) % 5 != 1).to(device)
    clean = gradients(LAYERS[name], rc.asarray(x, dtype, device), w, is_kept)
    x[1, 2], x[6], x[11, 0], x[11, -1] = np.nan, np.inf, np.inf, -np.inf
    found = gradients(LAYERS[name], rc.asarray(x, dtype, device), w, is_kept, wrap)
    for given, expected in zip(found, clean, strict=True):
        given, expected = (each.astype("f32").to("cpu").numpy() for each in (given, expected))
        assert np.isfinite(expected).all()
        slack = (1e-5 if dtype == "f32" else 2**-7) * abs(expected).max()
        np.testing.assert_allclose(given, expected, rtol=0, atol=slack)


@pytest.mark.parametrize("name", LAYERS)
def test_a_masked_row_of_nan(name, device, rng):
    check(name, (37, 21, 18), device, rng)


@pytest.mark.parametrize("name", ["network", "layer_norm", "three factors"])
def test_under_jit(name, device, rng):
    check(name, (37, 21, 18), device, rng, wrap=rc.jit)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("shape", [(2100, 40, 48), (128, 128, 128)])
def test_products_in_tiles_and_slices(shape, dtype, device, rng):
    check("matmul", shape, device, rng, dtype)


def test_what_the_loss_does_use_stays_nan(device):
    x = rc.asarray([[np.nan, 1.0], [np.inf, 2.0]]).to(device)
    dw = rc.grad(lambda w: (x @ w)[0, 0] + (x @ w)[1, 1])(rc.ones((2, 3)).to(device))
    np.testing.assert_array_equal(dw.tolist(), [[np.nan, np.inf, 0], [1, 2, 0]])


def test_times(device):
    a = rc.asarray([0.0, 0.0, 2.0, np.inf]).to(device)
    b = rc.asarray([np.nan, np.inf, 3.0, 0.0]).to(device)
    products = rc.Formula("y[i] := times(a[i], b[i])")(a=a, b=b)
    np.testing.assert_array_equal(products.tolist(), [0, 0, 6, np.nan])
    total = rc.Formula("s := times(a[i], b[i]) (i in 0:3)")
    assert rc.grad(lambda a: total(a=a, b=b))(a)[1:].tolist() == [np.inf, 3, 0]
    assert total(a=a, b=b).item() == 6
