"""The Formula class. What formulas mean is tested in C++."""

import array
import pickle
import sys

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc

CENTRE = "(mean) m := x[i]; y[i] := x[i] - m"


def test_arguments_are_tensors_arrays_buffers_lists_or_numbers() -> None:
    f = rc.Formula("y[i] := a[i] + b[i] + c[i] + d[i] + e")
    y = f(a=rc.arange(2), b=np.arange(2), c=array.array("i", [0, 1]), d=[0, 1], e=10)
    assert_same(y, np.array([10, 14]))


def test_outputs_give_a_tuple(device: str) -> None:
    x = rc.asarray([1.0, 3.0], device=device)
    m, y = rc.Formula(CENTRE, outputs=["m", "y"])(x=x)
    assert (m.item(), y.tolist(), y.device) == (2, [-1, 1], device)
    assert [t.item() for t in rc.Formula(CENTRE, outputs=["m"])(x=x)] == [2]
    assert [t.tolist() for t in rc.Formula(CENTRE).run(x=x)] == [[-1, 1]]


def test_options_reach_the_formula() -> None:
    x = rc.asarray([10, 20], origin=[5])
    assert rc.Formula("y[i] := x[i] + i", base=1)(x=x).tolist() == [16, 27]
    assert rc.Formula("y[i] := x[i] + i", ignore_origins=True)(x=x).tolist() == [10, 21]
    assert rc.Formula("y[i] := i (i in 0:n)", device="reference")(n=2).device == "reference"


def test_any_name_can_be_an_argument() -> None:
    f = rc.Formula("y := self + text + base + λ + x'")
    assert f(self=1, text=2, base=3, λ=4, **{"x'": 5}).item() == 15


def test_writes_in_place_reach_a_numpy_array() -> None:
    counts = np.zeros(6, np.int64)
    rc.Formula("H[bin[n]] += 1")(H=counts[::2], bin=[2, 0, 2])
    assert counts.tolist() == [1, 0, 0, 0, 2, 0]


def test_explain_describes_and_changes_nothing() -> None:
    y = np.zeros(3, np.float32)
    text = rc.Formula("y[row] += A[row, column]").explain(y=y, A=np.ones((3, 77), np.float32))
    assert all(part in text for part in ("row", "reduced: column", "76"))
    assert not y.any()


def test_repeated_call_compiles_nothing_and_moves_nothing() -> None:
    f, x = rc.Formula("y[i] := 3 * x[i] - 1"), np.ones(100, np.float32)
    f(x=x)
    rc.reset_stats()
    f(x=x)
    stats = rc.stats()
    assert (stats["kernels_compiled"], stats["launches"], stats["bytes_transferred"]) == (0, 1, 0)
    assert stats["peak_bytes"] >= x.nbytes


def test_call_keeps_no_reference_to_its_arguments() -> None:
    f, x = rc.Formula("y[i] := x[i] + z[i]"), np.ones(4)
    before = sys.getrefcount(x)
    f(x=x, z=x)
    with pytest.raises(rc.Error):
        f(x=x, z=x[1:])
    assert sys.getrefcount(x) == before


def test_formula_prints_and_pickles_with_its_options() -> None:
    f = pickle.loads(pickle.dumps(rc.Formula(CENTRE, base=1, outputs=["m"])))
    assert repr(f) == f"Formula({CENTRE!r}, base=1, outputs=('m',))"
    assert f(x=[1.0, 2.0])[0].item() == 1.5


def test_a_check_that_follows_a_repeated_one_has_its_own_axis(device):
    f = rc.Formula("y[i] := a[k[i]]; z[i] := y[i] * a[k[i]] * c[m[i]]")

    def call(size, last):
        given = {"a": [1.0, 2, 3, 4], "k": [0, 3], "c": [5.0] * size, "m": [0, last]}
        return f(**{name: rc.asarray(x, device=device) for name, x in given.items()}).tolist()

    assert call(10, 9) == [5, 80]
    with pytest.raises(rc.Error, match="subscript 3 is outside axis 0 of c"):
        call(2, 3)
