"""Bad input raises rc.Error."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ricci as rc

untyped: Any = rc
DOUBLE = "y[i] := 2 * x[i]"


def list_that_holds_itself() -> list[Any]:
    values: list[Any] = []
    values.append(values)
    return values


# A part of the message, and the call that must raise it.
REFUSALS: dict[str, Callable[[], object]] = {
    "^": lambda: rc.Formula("y[i] := x[i] +* 2"),
    "a string": lambda: untyped.Formula(b"y := 1"),
    "not Unicode": lambda: rc.Formula("y := \ud800"),
    "base": lambda: rc.Formula(DOUBLE, base=2),
    "list of names": lambda: untyped.Formula(DOUBLE, outputs="y"),
    "nowhere": lambda: rc.Formula(DOUBLE, outputs=["nowhere"])(x=[1]),
    "by name": lambda: untyped.Formula(DOUBLE)([1]),
    "spare": lambda: rc.Formula(DOUBLE)(x=[1], spare=1),
    "argument x": lambda: untyped.Formula(DOUBLE)(x=None),
    "to(": lambda: rc.ones(2) + rc.ones(2, device="reference"),
    "ragged": lambda: rc.asarray([[1, 2], [3]]),
    "nested deeper": lambda: rc.asarray(list_that_holds_itself()),
    "type str": lambda: untyped.asarray("12"),
    "type NoneType": lambda: untyped.exp(None),
    "does not fit in i64": lambda: rc.asarray(2**64),
    "format 'g'": lambda: rc.asarray(np.ones(2, np.longdouble)),
    "format 'O'": lambda: rc.asarray(np.ones(2, object)),
    "does not share": lambda: rc.asarray(np.zeros(2, "datetime64[s]")),
    "16": lambda: rc.asarray(np.ones((1,) * 17)),
    "f128": lambda: rc.ones(2, "f128"),
    "abacus": lambda: rc.ones(2, device="abacus"),
    "an integer": lambda: untyped.zeros((2.5,)),
    "-1": lambda: rc.zeros(-1),
    "overflow": lambda: rc.empty((2**40, 2**40)),
    "memory": lambda: rc.empty(2**52),
    "out of range": lambda: rc.ones(2).sum(2**40),
    "broadcast": lambda: rc.ones(2) + rc.ones(3),
    "reshape": lambda: rc.ones(6).reshape(4, -1),
    "item": lambda: bool(rc.ones(2)),
    "no length": lambda: len(rc.asarray(1)),
    "not a number": lambda: rc.ones(2) @ 2,
    "cast": lambda: rc.arange(2).copy_from(rc.ones(2)),
    "threads": lambda: rc.set_num_threads(0),
    "missing.npy": lambda: rc.io.load("missing.npy"),
    "no path": lambda: untyped.io.load(3),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal_says_why(message: str) -> None:
    with pytest.raises(rc.Error) as caught:
        REFUSALS[message]()
    assert message in str(caught.value)


def test_wrong_type_is_also_a_type_error() -> None:
    with pytest.raises(TypeError):
        untyped.asarray({})


def test_refused_statement_writes_nothing() -> None:
    counts = np.zeros(3, np.int64)
    with pytest.raises(rc.Error):
        rc.Formula("H[bin[n]] += 1")(H=counts, bin=[0, 1, 3])
    assert not counts.any()


def test_errors_cross_process_boundaries() -> None:
    with pytest.raises(rc.Error) as caught:
        rc.ones(2)[5]
    twin = pickle.loads(pickle.dumps(caught.value))
    assert (type(twin), str(twin)) == (caught.type, str(caught.value))
