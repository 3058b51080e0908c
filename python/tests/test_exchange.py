"""Memory shared through the buffer protocol and DLPack."""

import ctypes
import hashlib
import io
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from arrays import NUMPY_TYPES, Array, assert_same, random_view

import ricci as rc


class OldProducer:
    """An array of a library from before DLPack 1.0."""

    def __init__(self, array: Array | rc.Tensor) -> None:
        self._array = array

    def __dlpack__(self, stream: None = None) -> Any:
        return self._array.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


Importer = Callable[[Array], rc.Tensor]
Exporter = Callable[[Any], Array]
IMPORTERS: dict[str, Importer] = {
    "buffer": rc.asarray,
    "dlpack": rc.from_dlpack,
    "old dlpack": lambda a: rc.asarray(OldProducer(a)),
}
EXPORTERS: dict[str, Exporter] = {
    "numpy": rc.Tensor.numpy,
    "buffer": np.asarray,
    "dlpack": np.from_dlpack,
    "old dlpack": lambda t: np.from_dlpack(OldProducer(t)),
}


@pytest.mark.parametrize("way_in", IMPORTERS)
@pytest.mark.parametrize("way_out", EXPORTERS)
def test_every_type_and_layout_round_trips_without_a_copy(
    rng: np.random.Generator, way_in: str, way_out: str
) -> None:
    for name, dtype in NUMPY_TYPES.items():
        for shape in [(), (0, 3), (5,), (2, 3, 4)]:
            a = random_view(rng, shape, dtype)
            tensor = IMPORTERS[way_in](a)
            assert (tensor.dtype, tensor.tolist()) == (name, a.tolist())
            back = EXPORTERS[way_out](tensor)
            np.testing.assert_array_equal(back, a, strict=True)
            assert a.size == 0 or (back.ctypes.data, back.strides) == (a.ctypes.data, a.strides)


@pytest.mark.parametrize("way_in", IMPORTERS)
@pytest.mark.parametrize("way_out", EXPORTERS)
def test_source_lives_exactly_as_long_as_its_last_view(way_in: str, way_out: str) -> None:
    a = np.arange(6)
    source = weakref.ref(a)
    back = EXPORTERS[way_out](IMPORTERS[way_in](a)[::-2])
    del a
    assert source() is not None
    assert back.tolist() == [5, 3, 1]
    del back
    assert source() is None


@pytest.mark.parametrize("way_in", ["buffer", "dlpack"])
def test_read_only_stays_read_only(way_in: str) -> None:
    a = np.arange(3)
    a.flags.writeable = False
    tensor = IMPORTERS[way_in](a)
    with pytest.raises(rc.Error, match="read-only"):
        tensor[1:] += 1
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    with pytest.raises(TypeError):
        io.BytesIO(b"x").readinto(tensor)
    assert not any(EXPORTERS[way](tensor).flags.writeable for way in ("numpy", "buffer", "dlpack"))
    assert a.tolist() == [0, 1, 2]
    assert not tensor.copy().read_only


@pytest.mark.parametrize(
    "irregular",
    [
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        np.frombuffer(b"?" + np.arange(3.0).tobytes(), np.float64, offset=1),
        np.array([(1, 2), (3, 4)], [("a", "i4"), ("b", "i1")])["a"],
    ],
    ids=["big-endian", "misaligned", "odd stride"],
)
def test_array_that_strides_cannot_address_is_copied_as_read_only(irregular: Array) -> None:
    tensor = rc.asarray(irregular)
    assert tensor.tolist() == irregular.tolist()
    assert tensor.read_only


def test_buffers_of_the_standard_library() -> None:
    data = bytearray(b"\1\2")
    rc.asarray(data)[0] = 9
    assert rc.asarray(bytes(data)).tolist() == [9, 2]
    assert rc.asarray((ctypes.c_int16 * 2)(3, 4)).tolist() == [3, 4]


def test_consumer_of_plain_bytes_gets_only_contiguous_tensors() -> None:
    t = rc.arange(4).reshape(2, 2)
    assert hashlib.sha1(t).digest() == hashlib.sha1(t.tobytes()).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha1(t.T)


def test_bfloat16_passes_through_dlpack() -> None:
    t = rc.from_dlpack(rc.asarray([1.5, -2], "bf16"))
    assert (t.dtype, t.tolist()) == ("bf16", [1.5, -2])


def test_export_obeys_copy_and_device() -> None:
    t = rc.arange(3)
    assert not np.shares_memory(np.from_dlpack(t, copy=True), t.numpy())
    assert np.shares_memory(np.from_dlpack(t, device="cpu", copy=False), t.numpy())
    with pytest.raises(BufferError):
        t.__dlpack__(dl_device=(2, 0))


def test_capsule_is_used_once_and_frees_its_tensor_if_unused() -> None:
    a = np.arange(3)
    before = sys.getrefcount(a)
    rc.asarray(a).__dlpack__(max_version=(1, 0))
    capsule = rc.asarray(a).__dlpack__()
    assert_same(rc.from_dlpack(capsule), a)
    with pytest.raises(rc.Error, match="used already"):
        rc.from_dlpack(capsule)
    assert sys.getrefcount(a) == before


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def edited_capsule(array: Array, **fields: object) -> Any:
    """NumPy's capsule, with fields set in ways that NumPy never sets them."""
    capsule = array.__dlpack__()
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    for name, value in fields.items():
        setattr(DLTensor.from_address(address), name, value)
    return capsule


def test_byte_offset_and_null_strides() -> None:
    a = np.arange(8, dtype=np.float32)[:6].reshape(2, 3)
    tensor = rc.from_dlpack(edited_capsule(a, byte_offset=8, strides=None))
    assert tensor.tolist() == [[2, 3, 4], [5, 6, 7]]


def test_misaligned_byte_offset() -> None:
    a = np.frombuffer(bytearray(b"?" + np.array([1, 2], np.float32).tobytes()), np.float32, 2)
    assert rc.from_dlpack(edited_capsule(a, byte_offset=1)).tolist() == [1, 2]


@pytest.mark.parametrize(
    "fields",
    [{"device": (2, 0)}, {"lanes": 4}, {"code": 5}, {"ndim": -1}, {"shape": None}, {"data": None}],
    ids=str,
)
def test_unusable_capsule_is_refused_and_freed_once(fields: dict[str, object]) -> None:
    a = np.ones(4, np.float32)
    before = sys.getrefcount(a)
    with pytest.raises(rc.Error):
        rc.from_dlpack(edited_capsule(a, **fields))
    assert sys.getrefcount(a) == before
