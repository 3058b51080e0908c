"""Tensors that are put together by columns and blocks."""

import numpy as np
import pytest
from arrays import assert_same
from programs import CASES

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


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(2, 16), (3, 17), (3, 5, 41), (2, 3, 333)])
def test_short_innermost_axes_are_interleaved_in_order(device, real, rng, shape, dtype):
    dtype = real if dtype == "float64" else dtype

    def program(xp, planes, factors):
        pixels = xp.moveaxis(planes, 0, -1).copy()
        across = pixels[..., 1:, ::-1] - pixels[..., :-1, :]
        return [pixels, across, planes[0][..., None] * factors, pixels * planes[1][..., None]]

    arrays = [rng.integers(0, 9, each).astype(dtype) for each in (shape, shape[0])]
    traced_beside_numpy(program, arrays, device)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("shape", [(256, 2), (5, 301, 3), (2, 3, 263, 1)])
def test_rows_of_short_pixels_have_edges(device, real, rng, shape, dtype):
    dtype = real if dtype == "float64" else dtype

    def program(xp, x):
        widths = [(2, 3)] * (x.ndim - 1) + [(0, 0)]
        padded = [xp.pad(x, widths, mode) for mode in ("constant", "edge", "reflect", "wrap")]
        rolled = xp.roll(x, 1, -2) + xp.roll(x, (-1, -9), (0, -2)) * x[..., :1]
        return [rolled, *(each[..., 1:, :] + each[..., :-1, :] for each in padded)]

    x = rng.integers(0, 9, shape).astype(dtype)
    found = rc.jit(lambda x: program(rc.numpy, x))(rc.asarray(x, device=device))
    for ours, expected in zip(found, program(np, x), strict=True):
        assert_same(ours, expected)


def draw_block(rng, shape):
    """Two keys of one shape, the first of which is often most of an axis, or one position."""
    pairs = []
    for size in shape:
        length = int(rng.choice([size, size, max(size - 1, 1), 1, rng.integers(1, size + 1)]))
        if size > 8 and rng.random() < 0.6:
            length = size
        starts = [int(start) for start in rng.integers(0, size - length + 1, 2)]
        pairs.append([slice(start, start + length) if length > 1 else start for start in starts])
    return tuple(zip(*pairs, strict=True))


@pytest.mark.parametrize("seed", range(CASES))
def test_blocks_are_updated_in_order(device, seed):
    rng = np.random.default_rng(seed)
    shapes = [
        (37, 3),
        (20, 4),
        (19, 9),
        (21, 3, 3),
        (17, 4, 4),
        (3, 12, 13),
        (11, 10, 2),
        (18, 1, 2),
    ]
    shape = shapes[rng.integers(len(shapes))]
    steps = [(rng.integers(7), *draw_block(rng, shape)) for _ in range(rng.integers(2, 10))]
    starts_empty = rng.random() < 0.5

    def program(xp, x, v):
        y, seen = xp.zeros_like(x) if starts_empty else x * 2, []
        for kind, to, source in steps:
            if kind == 0:
                y[to] += v[source]
            elif kind == 1:
                y[to] -= y[source] * 2
            elif kind == 2:
                y[to] = 3
            elif kind == 3:
                y = y - x
            elif kind == 4:
                seen.append(y.sum(-1) + y[source].sum())
            else:
                y[to] = x[source] - v[to]
        return [y, *seen]

    arrays = [rng.integers(-4, 5, shape).astype(np.float32) for _ in range(2)]
    traced_beside_numpy(program, arrays, device)

    def total(xp, x, v):
        return sum(
            (each * (n + arrays[0].flat[n])).sum() for n, each in enumerate(program(xp, x, v))
        )

    # The total is linear, so a step of one gives its slope exactly.
    step = [rng.integers(-2, 3, shape).astype(np.float32) for _ in range(2)]
    slope = total(np, arrays[0] + step[0], arrays[1] + step[1]) - total(np, *arrays)
    gradients = rc.jit(rc.grad(lambda x, v: total(rc, x, v) + 0 * x.sum(), argnums=(0, 1)))(
        *(rc.asarray(x, device=device) for x in arrays)
    )
    assert (
        sum((g.to("cpu").numpy() * s).sum() for g, s in zip(gradients, step, strict=True)) == slope
    )


def test_an_update_of_a_slice_is_one_launch():
    x, step = rc.zeros(10), rc.ones(8)
    rc.reset_stats()
    x[1:-1] += step
    assert rc.stats()["launches"] == 1
    assert x.tolist() == [0, *[1] * 8, 0]


def test_a_slice_that_is_written_over_with_itself_detached_loses_its_gradient():
    def cut(x):
        y = x * 1
        y[1:] = y.detach()[1:]
        y[:1] = y[:1]
        return y.sum()

    assert rc.grad(cut)(rc.ones(3)).tolist() == [1, 0, 0]


def test_small_matrices_that_are_filled_by_elements_are_one_kernel():
    @rc.jit
    def skew(v):
        m = rc.zeros((1000, 3, 3))
        for k in range(3):
            m[:, k - 1, k - 2], m[:, k - 2, k - 1] = v[:, k], -v[:, k]
        return m

    assert "1 kernel in 1 part" in skew.explain(rc.ones((1000, 3)))


def test_a_stack_of_three_is_one_kernel():
    turn = rc.jit(lambda p: rc.stack([p[:, 1] * 2, p[:, 2] + p[:, 0], -p[:, 0]], 1))
    assert "1 kernel in 1 part" in turn.explain(rc.ones((1000, 3)))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint64", "float16", "float32", "complex64"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 50)])
def test_eager_columns_are_joined_in_one_launch(device, rng, shape, dtype):
    columns = [rng.integers(-9, 9, shape).astype(dtype) for _ in range(5)]
    tensors = [rc.asarray(np.array(each), device=device) for each in columns]
    rc.reset_stats()
    stacked = rc.stack(tensors, -1)
    assert rc.stats()["launches"] == 1
    assert_same(stacked, np.stack(columns, -1))
    assert_same(rc.cat([each[..., None] for each in tensors[:2]], -1), np.stack(columns[:2], -1))
