"""Indexing, assignment and the other views, against NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from arrays import CASES, Array, assert_same, random_shape, random_view
from numpy.lib.stride_tricks import sliding_window_view

import ricci as rc

Rng = np.random.Generator
Pair = tuple[rc.Tensor, Array]


def random_selector(rng: Rng, size: int) -> int | slice:
    if size > 0 and rng.random() < 0.25:
        return int(rng.integers(-size, size))
    start, stop = (None if rng.random() < 0.6 else int(rng.integers(-7, 8)) for _ in range(2))
    return slice(start, stop, int(rng.choice([1, 1, -1, 2, -2, 3])))


def random_key(rng: Rng, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """It always holds an ellipsis, so that NumPy gives a view even at rank 0."""
    key: list[Any] = [random_selector(rng, size) for size in shape]
    first, last = np.sort(rng.integers(0, len(shape) + 1, 2))
    key[first:last] = [...]
    if rng.random() < 0.3:
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def index(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    key = random_key(rng, a.shape)
    return t[key], a[key]


def permute(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    axes = rng.permutation(a.ndim).tolist()
    return t.permute(axes), a.transpose(axes)


def flip(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    axes = tuple(axis for axis in range(a.ndim) if rng.random() < 0.5)
    return t.flip(axes), np.flip(a, axes) if axes else a


def broadcast(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    shape = (2, *(int(rng.integers(1, 4)) if size == 1 else size for size in a.shape))
    return t.broadcast_to(shape), np.broadcast_to(a, shape)


def reshape(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    shape, left = [], a.size
    for factor in rng.integers(1, 6, 3).tolist():
        if left % factor == 0:
            shape.append(factor)
            left //= factor
    shape.insert(rng.integers(len(shape) + 1), -1)
    return t.reshape(*shape), a.reshape(shape)


def windows(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    if a.ndim == 0 or a.size == 0:
        return t.unsqueeze(0), a[None]
    axis, step = int(rng.integers(a.ndim)), int(rng.integers(1, 3))
    size = int(rng.integers(1, min(a.shape[axis], 3) + 1))
    every = (slice(None),) * axis + (slice(None, None, step),)
    return t.windows(axis, size, step), sliding_window_view(a, size, axis)[every]


def diagonal(rng: Rng, t: rc.Tensor, a: Array) -> Pair:
    if a.ndim < 2:
        return t.squeeze(), a.squeeze()
    arguments = [int(rng.integers(-2, 3)), *rng.permutation(a.ndim)[:2].tolist()]
    return t.diagonal(*arguments), a.diagonal(*arguments)


VIEWS: list[Callable[[Rng, rc.Tensor, Array], Pair]]
VIEWS = [index, index, permute, flip, broadcast, reshape, windows, diagonal]


def test_chains_of_views_match_numpy_and_copy_only_where_it_does(rng: Rng, device: str) -> None:
    for _ in range(CASES):
        shape = random_shape(rng, 4)
        array = source = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        tensor = rc.asarray(array, device=device)
        memory = tensor.numpy()
        for choice in rng.integers(len(VIEWS), size=4):
            tensor, array = VIEWS[choice](rng, tensor, array)
            assert_same(tensor, array, VIEWS[choice].__name__)
            if tensor.device.has_host_memory and np.may_share_memory(array, source):
                assert np.may_share_memory(tensor.numpy(), memory), VIEWS[choice].__name__
        assert_same(tensor.copy(), array)


def test_assignment_matches_numpy(rng: Rng, device: str) -> None:
    for _ in range(CASES):
        expected = random_view(rng, random_shape(rng, 3), np.int32)
        tensor = rc.asarray(expected, device=device).copy()
        key = random_key(rng, expected.shape)
        shape = expected[key].shape
        source = random_view(rng, shape[rng.integers(len(shape) + 1) :], np.int16)
        tensor[key] = rc.asarray(source, device=device)
        expected[key] = source
        assert_same(tensor, expected, key)


def test_assignment_takes_numbers_lists_and_overlapping_views(device: str, real: str) -> None:
    t = rc.zeros(5, real, device)
    t[::2] = [0.1, 0.2, 0.3]
    t[1] = 7
    t[1:] = t[:-1]
    t[-1] += 1
    assert t.tolist() == np.array([0.1, 0.1, 7, 0.2, 1], real).tolist()


def test_assignment_drops_leading_axes_of_size_one() -> None:
    t = rc.zeros((2, 2), "i64")
    t[0] = [[1, 2]]
    assert t.tolist() == [[1, 2], [0, 0]]


def test_reshaped_slice_is_a_view_that_multiplies_without_a_copy() -> None:
    whole = np.arange(4 * 2 * 3 * 8, dtype=np.float32).reshape(4, 2, 3, 8)
    view = rc.asarray(whole)[..., :4].reshape(8, 3, 4)
    assert view.strides == (24, 8, 1)
    assert np.shares_memory(view.numpy(), whole)
    assert_same(view @ view.mT, view.numpy() @ view.numpy().mT)


def test_transpose_reverses_swaps_or_permutes() -> None:
    t = rc.zeros((2, 3, 4))
    assert t.T.shape == t.transpose().shape == (4, 3, 2)
    assert t.mT.shape == t.transpose(1, 2).shape == (2, 4, 3)
    assert t.transpose(2, 0, 1).shape == t.transpose((2, 0, 1)).shape == (4, 2, 3)
    assert t.slice(-1, 3, 0, -2).strides == (12, 4, -2)


def test_indexing_goes_by_position_whatever_the_origin() -> None:
    t = rc.asarray([10, 20, 30], origin=[-1])
    assert (t.origin, t[0].item(), t[-1].item()) == ((-1,), 10, 30)


def test_slice_bounds_of_any_size_mean_the_ends() -> None:
    t = rc.arange(3)
    assert t[-(10**30) : 10**30].tolist() == [0, 1, 2]
    assert t[:: -(10**30)].tolist() == [2]


def test_integers_of_numpy_and_of_rank_zero_are_indices() -> None:
    t = rc.arange(5) * 10
    assert t[np.int8(2)].item() == t[rc.asarray(2)].item() == 20


def test_iteration_gives_rows() -> None:
    t = rc.arange(6).reshape(3, 2)
    assert len(t) == 3
    assert [row.tolist() for row in t] == [[0, 1], [2, 3], [4, 5]]
    assert [row.tolist() for row in reversed(t)] == [[4, 5], [2, 3], [0, 1]]
    assert 5 in t
    assert 6 not in t


@pytest.mark.parametrize(
    "key", [3, -4, 2**70, (0, 0), (..., ...), slice(0, 1, 0), slice(0.5), 1.0, [3], [True], "a"]
)
def test_bad_index_is_an_error_of_both_kinds(key: Any) -> None:
    with pytest.raises(IndexError) as caught:
        rc.arange(3)[key]
    assert isinstance(caught.value, rc.Error)
