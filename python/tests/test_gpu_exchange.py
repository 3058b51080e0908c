"""DLPack's stream protocol and __cuda_array_interface__. The CUDA mock runs work as late as it may,
so what is not ordered gives wrong values."""

import contextlib
import sys
import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import ricci as rc

pytestmark = pytest.mark.skipif("cuda:0" not in rc.devices(), reason="there is no CUDA")


class Producer:
    """An array of another library, which works in the legacy stream."""

    def __init__(self, tensor: rc.Tensor) -> None:
        self.tensor = tensor
        self.streams: list[int | None] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        self.streams.append(stream)
        return self.tensor.__dlpack__(stream=stream, copy=False, **options)


class OldProducer(Producer):
    def __dlpack__(self, stream: int | None = None) -> Any:
        return super().__dlpack__(stream=stream)


class Interface:
    def __init__(self, tensor: rc.Tensor, **changes: Any) -> None:
        self.tensor = tensor
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | changes


@pytest.fixture
def x() -> rc.Tensor:
    """Its values are still in the queue."""
    return rc.arange(6.0, device=rc.cuda_device(None)).reshape(2, 3)


@pytest.mark.parametrize("kind", [Producer, OldProducer])
def test_a_producer_is_told_the_stream_that_must_wait(x: rc.Tensor, kind: type[Producer]) -> None:
    producer = kind(x.T[::-1])
    rc.reset_stats()
    shared = rc.asarray(producer)
    assert (shared.device, producer.streams) == ("cuda:0", [rc.native_queue("cuda")[1]])
    shared *= 10
    del shared
    assert rc.stats()["bytes_transferred"] == 0
    assert x.tolist() == [[0, 10, 20], [30, 40, 50]]


def test_an_array_joins_a_chosen_stream_with_no_copy(x: rc.Tensor) -> None:
    producer = Producer(x)
    for shared in (rc.asarray(producer, device=x.device), rc.from_dlpack(producer, x.device)):
        assert (shared.device, rc.memory_of(shared)) == (x.device, rc.memory_of(x))
    assert producer.streams == [1, 1]
    assert rc.from_dlpack(producer, "cpu").tolist() == x.tolist()


@pytest.mark.skipif("metal:0" not in rc.devices(), reason="it needs the mocks")
def test_pytorch_is_asked_on_its_device_and_after_its_work(monkeypatch: pytest.MonkeyPatch) -> None:
    events = []

    @contextlib.contextmanager
    def current(number):
        events.append(f"enter {number}")
        yield
        events.append("leave")

    class Tensor(Producer):
        def __dlpack__(self, **options):
            events.append("export")
            return super().__dlpack__(**options)

    mps = SimpleNamespace(synchronize=lambda: events.append("wait"))
    torch = SimpleNamespace(Tensor=Tensor, cuda=SimpleNamespace(device=current), mps=mps)
    monkeypatch.setitem(sys.modules, "torch", torch)
    for name in ("cuda:1", "metal"):
        assert rc.asarray(Tensor(rc.ones(2, device=name))).tolist() == [1, 1]
    assert events == ["enter 1", "export", "leave", "wait", "export"]


@pytest.mark.parametrize("stream", [None, 1])
def test_a_consumer_of_the_legacy_stream_waits(stream: int | None) -> None:
    capsule = rc.full(2, 3.0, device="cuda").__dlpack__(stream=stream)
    assert rc.from_dlpack(capsule, rc.cuda_device(None)).tolist() == [3, 3]


def test_streams_that_mean_nothing_are_refused(x: rc.Tensor) -> None:
    for tensor, stream in [(x, 0), (x, -2), (x.to("cpu"), 1)]:
        with pytest.raises(BufferError, match="stream"):
            tensor.__dlpack__(stream=stream)


@pytest.mark.parametrize("name", ["opencl", "cuda:1", "metal"])
def test_dlpack_shares_a_view_on_any_gpu(name: str) -> None:
    if name != "opencl" and "metal:0" not in rc.devices():
        pytest.skip("it needs the mocks")
    x = rc.arange(6.0, device=name)
    shared = rc.asarray(Producer(x[1::2]))
    shared *= 10
    assert (shared.device, x.tolist()) == (x.device, [0, 10, 2, 30, 4, 50])


def test_the_interface_describes_a_view(x: rc.Tensor) -> None:
    handle, _ = rc.memory_of(x)
    assert x.T[1:].__cuda_array_interface__ == {
        "version": 3,
        "data": (handle + 4, False),
        "shape": (2, 2),
        "strides": (4, 12),
        "typestr": "<f4",
        "stream": 1,
    }
    for tensor in (x.to("cpu"), x[::-1], x.astype("bf16")):
        assert not hasattr(tensor, "__cuda_array_interface__")


def test_the_interface_is_borrowed_after_its_stream(x: rc.Tensor) -> None:
    array = Interface(x.T[1:])
    x += 10
    shared, alive = rc.asarray(array), weakref.ref(array)
    del array
    assert (shared.device, shared.tolist()) == ("cuda:0", [[11, 14], [12, 15]])
    assert alive() is not None
    del shared
    assert alive() is None
    assert rc.sum(Interface(x[:0])).item() == 0


def test_a_bad_interface_is_refused(x: rc.Tensor) -> None:
    pointer, host = rc.memory_of(x)[0], np.zeros(6, np.float32)
    for message, changes in [
        ("host memory", {"data": (host.ctypes.data, False)}),
        ("null", {"data": (0, False)}),
        ("aligned", {"data": (pointer + 1, False)}),
        ("misaligned", {"strides": (12, 2)}),
        ("reach", {"strides": (1 << 30, 4)}),
        ("no element type", {"typestr": "<f16"}),
        ("no element type", {"typestr": ">f4"}),
        ("mask", {"mask": x}),
        ("not valid", {"data": None}),
    ]:
        with pytest.raises(rc.Error, match=message):
            rc.asarray(Interface(x, **changes))
    with pytest.raises(rc.Error, match="read-only"):
        rc.asarray(Interface(x, data=(pointer, True))).fill(0)
