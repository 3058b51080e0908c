"""Random arrays in awkward layouts, and the comparison of tensors with NumPy's results."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import ricci as rc

Array = NDArray[Any]

# How many random cases a property test tries.
CASES = int(os.environ.get("RICCI_TEST_CASES", "150"))

NUMPY_TYPES = {
    "bool": np.bool_,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}


def random_shape(rng: np.random.Generator, highest_rank: int) -> tuple[int, ...]:
    return tuple(rng.integers(1, 6, rng.integers(highest_rank + 1)).tolist())


def random_view(rng: np.random.Generator, shape: Sequence[int], dtype: DTypeLike) -> Array:
    """Small whole numbers, whose sums are exact, in a permuted, flipped and stepped view."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, -1, 2, -3], len(shape))
    whole_shape = [shape[axis] * abs(steps[axis]) + 1 for axis in order]
    whole = np.asarray(rng.integers(-4, 5, whole_shape)).astype(dtype).transpose(np.argsort(order))
    key: Any = (*(slice(1 if step > 0 else -2, None, step) for step in steps), ...)
    view: Array = whole[key]
    return view


def assert_same(tensor: rc.Tensor, expected: ArrayLike, note: object = "") -> None:
    """The shape, the element type and the values are all equal."""
    np.testing.assert_array_equal(tensor.numpy(), expected, err_msg=str(note), strict=True)


def assert_close(tensor: rc.Tensor, expected: ArrayLike, note: object = "") -> None:
    tolerance = 1e-12 if tensor.dtype == rc.f64 else 1e-5
    np.testing.assert_allclose(
        tensor.numpy(), np.asarray(expected), tolerance, tolerance, err_msg=str(note), strict=True
    )
