"""--grad."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

CONVOLUTION = ["y[i] := u[i+a] * v[a]", "u=f32[1,2,3,4]", "v=f32[1,10]"]


def test_the_gradient_is_that_of_the_sum_unless_a_cotangent_is_given(ricci):
    ricci("run", *CONVOLUTION, "--grad", "u,v", "-o", "ones.npz")
    ricci("run", *CONVOLUTION, "dy=[1,0,-1]", "--grad", "v", "-o", "dv=weighted.npy")
    ones = np.load("ones.npz")
    assert_array_equal(ones["du"], np.array([1, 11, 11, 10], "f4"), strict=True)
    assert ones["dv"].tolist() == [6, 9]
    assert np.load("weighted.npy").tolist() == [-2, -2]


def test_an_argument_that_only_looks_like_a_cotangent_stays_an_argument(ricci):
    ricci("run", "y[i] := x[i] * dy[i]", "x=[1.0]", "dy=[3.0]", "--grad", "x", "-o", "dx.npy")
    assert np.load("dx.npy").tolist() == [3]


@pytest.mark.parametrize("base", ["0", "1"])
def test_the_explanation_is_a_formula_that_gives_the_gradient(ricci, base):
    call = ["y[i+_] := u[i+a] * v[a]", *CONVOLUTION[1:], "--base", base, "--grad", "u"]
    text = ricci("explain", *call)
    assert text.startswith("# arguments: v, dy\n# results: du\n")
    Path("du.ricci").write_text(text)
    ricci("run", "-f", "du.ricci", "v=f32[1,10]", "dy=f32[1,2,3]", "--base", base, "-o", "du.npy")
    assert np.load("du.npy").tolist() == [1, 12, 23, 30]


@pytest.mark.parametrize("command", ["run", "explain"])
def test_only_a_float_tensor_has_a_gradient(refusal, command):
    call = [command, "y[i] := a * x[i] * k[i]", "x=[1.0]", "k=[2]", "a=2.0", "--grad"]
    assert "k is i64" in refusal(*call, "k")
    assert "a is a number" in refusal(*call, "a")
    assert "no argument" in refusal(*call, "z")


def test_a_cotangent_must_have_the_shape_of_the_result(refusal):
    assert "shape (2,)" in refusal("run", *CONVOLUTION, "dy=[1,2]", "--grad", "u", "-o", "du.npy")
