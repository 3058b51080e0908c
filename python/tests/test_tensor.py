"""Making tensors from Python's values, and reading them back."""

import copy
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from arrays import NUMPY_TYPES, assert_same

import ricci as rc


def test_properties() -> None:
    t = rc.asarray(np.zeros((2, 3, 4), np.float32)[:, ::-1], origin=(0, -1, 5))
    assert (t.shape, t.strides, t.origin) == ((2, 3, 4), (12, -4, 1), (0, -1, 5))
    assert (t.ndim, t.size, t.read_only, t.is_contiguous()) == (3, 24, False, False)
    assert (str(t.dtype), str(t.device)) == ("f32", "cpu")
    assert t.device == "cpu" == rc.Device()
    assert rc.devices()[:2] == ["cpu", "reference"]


@pytest.mark.parametrize(
    ("value", "dtype", "shape"),
    [
        (True, "bool", ()),
        (2**63 - 1, "i64", ()),
        ([[1, 2.5], [True, 4]], "f32", (2, 2)),
        ([[], []], "f32", (2, 0)),
        ([np.int8(1), np.True_], "i64", (2,)),
    ],
)
def test_python_values_round_trip(value: Any, dtype: str, shape: tuple[int, ...]) -> None:
    t = rc.asarray(value)
    assert (t.dtype, t.shape, t.tolist()) == (dtype, shape, value)


def test_list_is_rounded_once_to_the_type_asked_for() -> None:
    assert rc.asarray([0.1, 2**53], "f64").tolist() == [0.1, 2**53]


def test_list_of_arrays_is_stacked() -> None:
    assert rc.asarray([np.arange(2), rc.arange(2), range(2)]).tolist() == [[0, 1]] * 3


@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_types_go_by_their_numpy_names_too(name: str) -> None:
    numpy_type = NUMPY_TYPES[name]
    spellings: list[Any] = [name, rc.DType(name), numpy_type, np.dtype(numpy_type)]
    for spelling in spellings:
        assert_same(rc.ones(1, spelling), np.ones(1, numpy_type))


def test_asarray_copies_only_to_change_type_or_device() -> None:
    a = np.arange(3, dtype=np.float32)
    assert np.shares_memory(rc.asarray(a, "f32", "cpu", [4]).numpy(), a)
    assert not np.shares_memory(rc.asarray(a, "f64").numpy(), a)
    assert rc.asarray(a, device="reference").device == "reference"


def test_single_elements_convert_to_numbers() -> None:
    t = rc.asarray([2.75])
    assert (t.item(), float(t), int(t), bool(t), f"{t:.1f}") == (2.75, 2.75, 2, True, "2.8")
    assert "abc"[rc.asarray(1)] == "b"
    with pytest.raises(ValueError, match="NaN"):
        int(rc.asarray(np.nan))


def test_printing_shows_the_type_and_the_values() -> None:
    text = repr(rc.asarray([[1.5, -2]], "bf16"))
    assert all(part in text for part in ("bf16", "1.5", "-2"))


def test_copies_and_pickles_keep_everything_but_the_memory(device: str) -> None:
    t = rc.asarray([[1, 2], [3, 4]], "bf16", device, origin=(-1, 2)).T
    twins = [copy.copy(t), copy.deepcopy(t), pickle.loads(pickle.dumps(t))]
    t.fill(0)
    for twin in twins:
        assert (twin.dtype, twin.device, twin.origin) == ("bf16", device, (2, -1))
        assert twin.tolist() == [[1, 3], [2, 4]]


def test_bytes_round_trip() -> None:
    t = rc.arange(6, dtype="i16").reshape(2, 3).T
    assert rc.from_bytes(bytearray(t.tobytes()), "i16", (3, 2)).tolist() == t.tolist()


def test_numpy_functions_accept_tensors() -> None:
    t, total = rc.asarray([[1.0, 2.0]]), np.zeros((1, 2))
    total += t
    assert np.sum(t) == np.abs(t).sum() == total.sum() == 3
    assert np.concatenate([t, t]).shape == (2, 2)


def test_files_round_trip(tmp_path: Path) -> None:
    a = np.arange(6, dtype=np.uint8).reshape(2, 3).T
    rc.io.save(tmp_path / "a.npz", {"x": a, "y": [1]}, compress=True)
    rc.io.save_all({tmp_path / "b.npy": a, str(tmp_path / "c.png"): a})
    assert list(rc.io.load_all(tmp_path / "a.npz")) == rc.io.names(tmp_path / "a.npz") == ["x", "y"]
    assert_same(rc.io.load(tmp_path / "a.npz", "x"), a)
    assert_same(rc.io.load(tmp_path / "b.npy"), a)
    assert_same(rc.io.load(tmp_path / "c.png"), a)
    assert_same(rc.io.decode(rc.io.encode({"x": a}, "safetensors"))["x"], a)
