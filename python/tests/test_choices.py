"""Maps in which a short index picks among alternatives, against the reference evaluator."""

import numpy as np
import pytest
from arrays import CASES
from numpy.testing import assert_allclose

import ricci as rc

TERMS = [
    "x[b,i,0]",
    "x[b,i,1] + x[b,i,0]",
    "x[b,pad(i-1),1]",
    "x[b,end-i,0] * k",
    "i",
    "x[b,0,1] > 2",
]


def draw_formula(rng):
    count = rng.choice([2, 2, 3, 4, 5, 8, 10, 16])
    terms = [f"({rng.choice(TERMS)}) + {k}" for k in range(count)]
    body = "".join(f"k == {k} ? {term} : " for k, term in enumerate(terms[:-1])) + terms[-1]
    target = ",".join(rng.permutation(["b", "i", "k"]))
    text = f"y[{target}] := {body} (k in 0:{count}, b in axes(x, 0), i in axes(x, 1))"
    return text + rng.choice(["", f"; z[b,i] := y[{target}]^2", f"; z[k,b,i] := sin(y[{target}])"])


def test_all_alternatives_are_written(device, rng):
    for _ in range(CASES // 5):
        text, dtype = draw_formula(rng), rng.choice(["f4", "f4", "i2", "u1", "f2"])
        x = rng.integers(0, 5, (rng.choice([1, 3, 40]), rng.choice([1, 5, 8, 37, 300]), 3)).astype(
            dtype
        )
        x = [x, x[..., 1:].copy(), np.asfortranarray(x)][rng.integers(3)]
        got, want = (
            rc.Formula(text)(x=rc.asarray(x, device=on)).to("cpu") for on in (device, "reference")
        )
        assert_allclose(got, want, 2e-3, 1e-5, err_msg=f"{text} {x.shape} {x.strides} {dtype}")


COSTLY_CHOICES = [
    "y[b,i] := b % 3 == 1 ? tanh(x[b,i]) : sigmoid(x[b,i])",
    "y[i,b] := i < 2 ? exp(x[b,i]) : b > 1 ? sin(x[b,0]) : x[b,i]",
    "y[b,i] := (b == 0 ? log(1 + exp(x[b,i])) : 2) * exp(x[b,i]) + (b == 0 ? 1 : cos(x[0,i]))",
    "y[b,j] := x[b,i] * x[j,i] / 50 |> b < 2 ? tanh(_) + j : j == 1 ? exp(-abs(_)) : _",
    "y[b] := x[b,i] / 50 |> b == 1 ? erf(_) : sinh(_)",
]


@pytest.mark.parametrize("text", COSTLY_CHOICES)
@pytest.mark.parametrize("shape", [(3, 5), (37, 19), (18, 300)])
def test_costly_alternatives_that_all_lanes_share(text, shape, device, rng):
    x = rc.asarray(rng.normal(size=shape).astype("f4"))
    got, want = (rc.Formula(text)(x=x.to(on)).to("cpu") for on in (device, "reference"))
    assert_allclose(got, want, rtol=1e-5, atol=1e-5)
