"""Reductions, joining, padding and constructors."""

from typing import Any

import numpy as np
import pytest
from arrays import CASES, assert_close, assert_same, random_shape, random_view

import ricci as rc


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "all", "any", "mean", "var", "std"])
def test_reduction_matches_numpy(
    rng: np.random.Generator, device: str, name: str, real: str
) -> None:
    for _ in range(CASES // 15 + 1):
        a = random_view(rng, random_shape(rng, 3), real)
        axes = tuple(int(axis) - a.ndim for axis in rng.permutation(a.ndim)[: rng.integers(4)])
        axis, keepdims = axes if rng.random() < 0.8 else None, rng.random() < 0.5
        result = getattr(rc.asarray(a, device=device), name)(axis, keepdims=keepdims)
        assert_close(result, getattr(a, name)(axis, keepdims=keepdims), (a.shape, axis))


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_position_is_the_first_among_ties(
    rng: np.random.Generator, device: str, name: str, axis: int | None
) -> None:
    a = random_view(rng, (19, 3, 37), np.float32)
    assert_same(getattr(rc, name)(rc.asarray(a, device=device), axis), getattr(np, name)(a, axis))


def test_reductions_take_arrays_and_lists() -> None:
    assert_same(rc.sum(np.full(3, 200, np.uint8)), np.int64(600))
    assert rc.var([1.0, 3.0], ddof=1).item() == 2
    assert rc.logsumexp([1000.0, 1000.0]).item() == pytest.approx(1000 + np.log(2))


def test_long_single_precision_mean_is_exact() -> None:
    assert rc.ones(2).broadcast_to(2**25, 2).mean(0).tolist() == [1, 1]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining_matches_numpy(rng: np.random.Generator, axis: int) -> None:
    parts = [random_view(rng, (2, 3), dtype) for dtype in (np.int8, np.uint8, np.int16)]
    assert_same(rc.concatenate(parts, axis), np.concatenate(parts, axis))
    assert_same(rc.stack(iter(parts), axis), np.stack(parts, axis))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect"])
@pytest.mark.parametrize("widths", [2, (1, 7), [(0, 1), (3, 2)], np.array([[1, 0], [0, 1]])])
def test_pad_matches_numpy(rng: np.random.Generator, mode: Any, widths: Any) -> None:
    a = random_view(rng, (3, 4), np.float32)
    assert_same(rc.pad(a, widths, mode), np.pad(a, widths, mode))


def test_constructors_match_numpy(device: str, real: str) -> None:
    assert_same(rc.zeros((2, 0), device=device), np.zeros((2, 0), np.float32))
    assert_same(rc.ones(3, np.uint16, device), np.ones(3, np.uint16))
    assert_same(rc.full((), 7, device=device), np.full((), 7))
    assert_same(rc.arange(5, device=device), np.arange(5))
    assert_same(rc.arange(1, -1, -0.5, device=device), np.arange(1, -1, -0.5, dtype=np.float32))
    assert_same(rc.eye(2, 3, 1, bool, device), np.eye(2, 3, 1, bool))
    assert_close(rc.linspace(0, 1, 7, False, real, device), np.linspace(0, 1, 7, False, dtype=real))


def test_constructors_like_a_tensor_keep_its_type_and_device(device: str) -> None:
    model = rc.empty((2, 1), "i16", device)
    made = [rc.zeros_like(model), rc.ones_like(model), rc.full_like(model, 2), rc.empty_like(model)]
    assert {(t.shape, str(t.dtype), str(t.device)) for t in made} == {
        ((2, 1), "i16", str(model.device))
    }
    assert model.device == device
    assert [t[0, 0].item() for t in made[:3]] == [0, 1, 2]


@pytest.mark.parametrize("rows", [(0, 0), (2, 1)])
def test_an_image_is_padded_by_whole_pixels(rng: np.random.Generator, rows: Any) -> None:
    image = rng.integers(0, 255, (5, 40, 3), np.uint8)
    for widths in ([rows, (1, 3), (0, 0)], [rows, (0, 0), (0, 0)]):
        assert_same(rc.pad(image, widths, value=7), np.pad(image, widths, constant_values=7))
