"""Tensors that are put together column by column, and gathers that become rows."""

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc


def traced_beside_numpy(program, arrays, device):
    found = rc.jit(lambda *x: program(rc, *x))(
        *(rc.asarray(x.copy(), device=device) for x in arrays)
    )
    for ours, expected in zip(found, program(np, *arrays), strict=True):
        assert_same(ours, expected)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(3, 2), (101, 3), (5, 37, 7), (64, 8), (20, 9)])
def test_stacked_columns_keep_their_order(device, rng, shape, dtype):
    def program(xp, x):
        for _ in range(2):
            x = xp.stack([x[..., k - 1] - x[..., k] + k for k in range(shape[-1])], -1)
        return [x, x[..., 1] + x[..., 0]]

    traced_beside_numpy(program, [rng.integers(-9, 9, shape).astype(dtype)], device)


def test_columns_see_the_writes_and_reads_between_them(device, rng):
    def program(xp, x, v):
        y, z, w = (xp.zeros_like(x) for _ in range(3))
        y[:, 2] = v
        y[:, 0] = y[:, 2] * 2
        y[:, 1] = v + 1
        z[:, 1] = v * 3
        v += 1
        z[:, 0] = v
        z[:, 2] = v * v
        w[:, 0] = v
        before = w * 1
        w[:, 1] = 7
        w[:, 1] = v + 2
        w[1:, 2] = v[1:]
        return [y, z, w, before]

    arrays = [rng.integers(-9, 9, shape).astype(np.float32) for shape in [(50, 3), 50]]
    traced_beside_numpy(program, arrays, device)


def test_a_stack_of_three_is_one_kernel():
    turn = rc.jit(lambda p: rc.stack([p[:, 1] * 2, p[:, 2] + p[:, 0], -p[:, 0]], 1))
    assert "1 kernel in 1 part" in turn.explain(rc.ones((1000, 3)))


@pytest.mark.parametrize("channels", [5, 24])
def test_padded_gathers_of_many_channels(device, rng, channels):
    x = rng.integers(-9, 9, (channels, 3000)).astype(np.float32)
    at = rng.uniform(-200, 3200, (1500, 6)).astype(np.float32)
    f = rc.Formula("y[c,p] := x[c, pad(i64(floor(at[p,t])) + 1)] * (t + 1)")
    places = np.floor(at).astype(int) + 1
    terms = np.where((places >= 0) & (places < 3000), x[:, np.clip(places, 0, 2999)], 0)
    found = f(x=rc.asarray(x, device=device), at=rc.asarray(at, device=device))
    assert_same(found, terms @ np.arange(1, 7, dtype=np.float32))


def test_a_padded_gather_from_nothing_gives_the_padding(device):
    f = rc.Formula("y[p] := x[pad(at[p])] pad=4")
    found = f(x=rc.zeros(0, device=device), at=rc.arange(-20, 20, device=device))
    assert found.tolist() == [4] * 40


@pytest.mark.parametrize("cores", [2, 16])
def test_rows_are_scattered_alike_on_few_cores_and_on_many(run_script, cores):
    printed = run_script(
        f"""
import os
os.environ["RICCI_CORES"] = "{cores}"
import numpy as np
import ricci as rc
rows = np.arange(9000) ** 2 % 701
x = (np.arange(9000 * 16) % 5).astype(np.float32).reshape(9000, 16)
expected = np.zeros((701, 16), np.float32)
np.add.at(expected, rows, x)
found = rc.grad(lambda table: (table[rows] * x).sum())(rc.zeros((701, 16)))
print(np.array_equal(found.numpy(), expected))
"""
    )
    assert printed.strip() == "True"
