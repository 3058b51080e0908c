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


def test_a_list_of_weights_takes_the_device_and_precision_of_the_input(device: str) -> None:
    x = rc.ones((1, 1, 2), device=device)
    assert functional.conv1d(x, [[[2.0]]], [1.0]).tolist() == [[[3, 3]]]
    assert functional.conv_transpose1d(np.ones((1, 1, 1)), [[[0.1]]]).item() == 0.1


def test_padding_keeps_the_channels_last(device: str) -> None:
    values = np.arange(24, dtype="f4").reshape(1, 3, 4, 2)
    x = rc.asarray(values, device=device).permute(0, 3, 1, 2)
    y = functional.pad(x, (1, -1, 0, 2), value=x.max())
    assert y.strides[1] == 1
    widths = ((0, 0), (0, 2), (1, 0), (0, 0))
    expected = np.pad(values[:, :, :-1], widths, constant_values=23)
    assert y.permute(0, 2, 3, 1).tolist() == expected.tolist()


def test_a_pool_over_all_of_a_new_length_compiles_nothing() -> None:
    compiled = []
    for length in range(100, 104):
        rc.reset_stats()
        rc.grad(lambda x: functional.adaptive_max_pool1d(x, 1).sum())(rc.ones((4, 16, length)))
        compiled.append(rc.stats()["kernels_compiled"])
    assert compiled[2:] == [0, 0]


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (1, 4, 4, 4), (2, 16, 3, 9)])
def test_enlarging_gives_the_same_in_either_layout(shape, mode, device, rng):
    x = rc.asarray(rng.normal(size=shape), "f32", device)
    last = x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    plain, other = (functional.interpolate(a, scale_factor=(2, 4), mode=mode) for a in (x, last))
    assert other.shape == plain.shape == (*shape[:2], 2 * shape[2], 4 * shape[3])
    assert other.strides[1] == 1
    assert abs(other - plain).max() < 1e-6


def test_the_nearest_element_follows_a_factor_that_only_doubles_the_size(device: str) -> None:
    x = rc.asarray([[[0.0, 1, 2, 3]]], device=device)
    y, pullback = rc.vjp(lambda x: functional.interpolate(x, scale_factor=2.2), x)
    assert y.tolist() == [[[0, 0, 0, 1, 1, 2, 2, 3]]]
    assert pullback(rc.ones_like(y))[0].tolist() == [[[3, 2, 2, 1]]]
