"""A number among the arguments of a function under jit acts as it does in eager code."""

import numpy as np
import pytest

import ricci as rc

MASK = [True, False, True]
WRITE = rc.Formula("y[i] := x[i]; y[i] = number")


def written(key):
    def write(x, number):
        x = x.copy()
        x[key] = number
        return x

    return write


USES = {
    "masked_fill": lambda x, number: x.masked_fill(rc.asarray(MASK), number),
    "where": lambda x, number: rc.where(MASK, x, number),
    "lower bound": lambda x, number: rc.clip(x, number, 100),
    "upper bound": lambda x, number: rc.clip(x, 0, number),
    "maximum": lambda x, number: rc.maximum(x, number),
    "minimum": lambda x, number: rc.minimum(number, x),
    "full_like": lambda x, number: rc.full_like(x, number),
    "asarray": lambda x, number: rc.asarray(number, x.dtype),
    "fill_": lambda x, number: x.copy().fill_(number),
    "slice": written(slice(1, 3)),
    "mask": written(MASK),
    "positions": written([0, 2]),
    "scatter": lambda x, number: x.scatter(0, rc.asarray([0, 2]), number),
    "formula": lambda x, number: WRITE(x=x, number=number),
    "add_": lambda x, number: x.copy().add_(x, alpha=number),
    "sub": lambda x, number: rc.sub(x, x + 1, alpha=number),
    "addr": lambda x, number: rc.addr(x, x, x, beta=number),
    "comparison": lambda x, number: rc.where(number > 0, x, 0),
    "index_add": lambda x, number: x.index_add(0, [2, 1, 1], x, alpha=number),
}


def outcome(function, *args):
    try:
        result = function(*args)
    except rc.Error:
        return "refused"
    return result.dtype, str(result.tolist())


@pytest.mark.parametrize("dtype", ["f16", "f32", "u8", "i32"])
@pytest.mark.parametrize("use", USES)
def test_each_call_gives_or_refuses_what_eager_code_does(use, dtype):
    x = rc.asarray([0, 1, 2], dtype)
    traced = rc.jit(USES[use])
    for number in (
        3,
        300,
        -1,
        2**40,
        2**63 + 5,
        1,
        0,
        1.0,
        0.0,
        2.5,
        -1e9,
        1e300,
        np.inf,
        np.nan,
        0.5,
    ):
        assert outcome(traced, x, number) == outcome(USES[use], x, number), number


def test_a_refused_number_leaves_the_arguments_alone(device):
    @rc.jit
    def clear(x, number):
        x[1:] = number

    x = rc.ones(3, "f16", device)
    clear(x, 2.0)
    with pytest.raises(rc.Error, match="f16 cannot hold -1000000000"):
        clear(x, -1e9)
    assert x.tolist() == [1, 2, 2]


def test_a_negative_power_of_integers_is_not_rounded_to_zero():
    power = rc.jit(lambda x, exponent: x**exponent)
    x = rc.asarray([1, 2])
    assert power(x, 2).tolist() == [1, 4]
    with pytest.raises(rc.Error, match="pass a float"):
        power(x, -1)
    assert power(x, -1.0).tolist() == [1, 0.5]


def test_a_beta_of_zero_leaves_nan_out():
    add = rc.jit(lambda x, a, beta: rc.addmm(x, a, a, beta=beta))
    x, a = rc.asarray([[np.nan, 1.0]]), rc.eye(2)
    np.testing.assert_array_equal(add(x, a, 2.0), [[np.nan, 2], [np.nan, 3]])
    np.testing.assert_array_equal(add(x, a, 0.0), np.eye(2))


def test_a_plain_seed_may_also_be_stored():
    f = rc.Formula("m[i] := u8(i) (i in 0:3); m[1] = seed; y[i] := x[i] * m[i] + uniform(seed)")
    x = rc.asarray([1.0, 2, 3])
    assert rc.jit(lambda x: f(x=x, seed=5))(x).tolist() == f(x=x, seed=5).tolist()
