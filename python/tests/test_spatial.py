"""The forms that Python gives the arguments of convolutions, pools and resizing."""

from typing import Any

import numpy as np
import pytest

import ricci as rc
from ricci.nn import functional

IMAGE = np.arange(20, dtype=np.float32).reshape(1, 1, 4, 5)
KERNEL = np.ones((1, 1, 3, 3), np.float32)


@pytest.mark.parametrize(
    ("padding", "sizes"),
    [
        (1, (4, 5)),
        ([1], (4, 5)),
        ((0, 2), (2, 7)),
        (np.array([0, 2]), (2, 7)),
        (((1, 0), (2, 3)), (3, 8)),
        ((1, (0, 3)), (4, 6)),
        ("same", (4, 5)),
        ("valid", (2, 3)),
    ],
)
def test_padding_has_many_forms(padding: Any, sizes: tuple[int, int]) -> None:
    assert functional.conv2d(IMAGE, KERNEL, padding=padding).shape == (1, 1, *sizes)


def test_indices_come_only_when_asked_for() -> None:
    assert functional.max_pool2d(IMAGE[0], 2).tolist() == [[[6, 8], [16, 18]]]
    for values, indices in [
        functional.max_pool2d(-IMAGE[0], 2, return_indices=True),
        functional.max_pool2d_with_indices(-IMAGE[0], 2, []),
        functional.adaptive_max_pool2d(-IMAGE[0], 2, return_indices=True),
    ]:
        assert (indices.dtype, indices.tolist()) == (rc.i64, [[[0, 2], [10, 12]]])
        assert (-values).tolist() == indices.tolist()


def test_sizes_may_be_left_out() -> None:
    assert functional.adaptive_avg_pool2d(IMAGE, (None, 1)).tolist() == [[[[2], [7], [12], [17]]]]
    assert functional.interpolate(IMAGE, scale_factor=(0.5, 2)).shape == (1, 1, 2, 10)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"stride": 1.5}, "integer"),
        ({"stride": None}, "integer"),
        ({"stride": ()}, "stride has 0 values"),
        ({"padding": ""}, "padding"),
        ({"padding": ((1, 2, 3), 1)}, r"a pair \(before, after\)"),
    ],
)
def test_a_malformed_argument_is_refused(arguments: dict[str, Any], words: str) -> None:
    with pytest.raises(rc.Error, match=words):
        functional.conv2d(IMAGE, KERNEL, **arguments)
