"""What is different about tensors whose memory is not the host's."""

import copy
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from arrays import assert_same

import ricci as rc


@pytest.fixture(params=["opencl", "cuda", "metal"])
def gpu(request: pytest.FixtureRequest) -> str:
    if reason := rc.absent_devices().get(request.param):
        pytest.skip(reason)
    return str(request.param)


@pytest.fixture
def x(gpu: str) -> rc.Tensor:
    return rc.asarray([1.0, 2.0, 3.0], device=gpu)


def transferred() -> int:
    return rc.stats()["bytes_transferred"]


def test_a_bare_name_means_the_first_device(gpu: str) -> None:
    device = rc.Device(gpu)
    assert str(device) == f"{gpu}:0"
    assert str(device) in rc.devices()
    assert device == gpu
    assert device != f"{gpu}:1"
    assert not device.has_host_memory
    assert device.supports("f16")
    assert pickle.loads(pickle.dumps(device)) == device
    device.synchronize()


def test_the_cpu_and_comparisons_load_no_driver(run_script: Any) -> None:
    if not os.path.exists("/proc/self/maps"):
        pytest.skip("it needs Linux's list of loaded libraries")
    script = """
        import ricci as rc
        assert (rc.ones(2) + 1).device != "opencl"
        print(sum("OpenCL" in line or "mock" in line for line in open("/proc/self/maps")))
    """
    assert run_script(script) == "0"


def test_an_absent_kind_says_why(run_script: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RICCI_OPENCL_LIBRARY", "no-such-driver.so")
    script = """
        import ricci as rc
        assert "opencl:0" not in rc.devices()
        print(rc.absent_devices()["opencl"])
        try:
            rc.ones(2).to("opencl")
        except rc.Error as error:
            print(error)
    """
    assert run_script(script).count("no-such-driver.so") >= 2


def test_values_are_downloaded_on_request(x: rc.Tensor, gpu: str) -> None:
    before = transferred()
    array = x.numpy()
    assert transferred() - before == 12
    array[0] = 9
    assert x.tolist() == [1, 2, 3]
    assert_same(x[::-1], np.array([3, 2, 1], np.float32))
    assert (x[1].item(), float(x[2]), int(x[0]), f"{x[1]:.1f}") == (2, 3, 1, "2.0")
    assert repr(x) == f"tensor(f32, shape=(3,), device={gpu}:0)\n[1.0, 2.0, 3.0]"
    assert x.tobytes() == np.array([1, 2, 3], np.float32).tobytes()
    assert rc.asarray(x, "f64", "cpu").tolist() == [1, 2, 3]


@pytest.mark.parametrize("share", [np.asarray, np.array, np.sum, np.exp, memoryview])
def test_the_host_never_gets_its_memory_or_a_silent_copy(x: rc.Tensor, share: Any) -> None:
    before = transferred()
    with pytest.raises(rc.Error, match=rf"{x.device}(.|\n)*numpy\(\)"):
        share(x)
    assert transferred() == before


def test_dlpack_names_the_device_and_copies_only_if_asked(x: rc.Tensor, gpu: str) -> None:
    assert x.__dlpack_device__() == ({"cuda": 2, "opencl": 4, "metal": 8}[gpu], 0)
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 2, 3]
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(x)
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)


def test_an_array_beside_it_is_on_another_device(x: rc.Tensor) -> None:
    a = np.ones(3, np.float32)
    product = rc.Formula("y := a[i] * x[i]")
    for call in (lambda: x + a, lambda: a + x, lambda: product(a=a, x=x), lambda: x.copy_from(a)):
        with pytest.raises(rc.Error, match=r"to\("):
            call()
    assert x.tolist() == [1, 2, 3]


def test_lists_and_numbers_take_the_device_of_their_neighbours(x: rc.Tensor, gpu: str) -> None:
    on_gpu = rc.Formula("y[i] := a[i] + 1", device=gpu)
    results = [x + [1.0, 1.0, 1.0], np.float32(1) + x, on_gpu(a=[1.0, 2.0, 3.0])]  # noqa: RUF005
    results += [rc.stack([x[1], 3.0, 4.0]), rc.asarray([x[1], 3.0, 4.0]), rc.clip(0.0, x + 1)]
    assert [(y.device, y.tolist()) for y in results] == [(x.device, [2, 3, 4])] * len(results)
    x[1:] = [0.5, 0.25]
    assert x.tolist() == [1, 0.5, 0.25]


def test_copies_pickles_and_files(x: rc.Tensor, tmp_path: Path) -> None:
    view = x[::-1].with_origin(-1)
    for twin in (copy.deepcopy(view), pickle.loads(pickle.dumps(view))):
        assert (twin.device, twin.origin, twin.tolist()) == (x.device, (-1,), [3, 2, 1])
    for name in ("x.npy", "x.npz", "x.safetensors", "x.png"):
        rc.io.save(tmp_path / name, view[None])
        loaded = rc.io.load(tmp_path / name)
        assert (loaded.device, loaded.tolist()) == ("cpu", [[3, 2, 1]])


def test_derivatives_stay_on_the_device(x: rc.Tensor) -> None:
    squares = rc.Formula("y := x[i]^2")
    before = transferred()
    gradient = rc.grad(lambda x: squares(x=x))(x)
    tangent = rc.jvp(lambda x: squares(x=x), [x], [x])[1]
    assert transferred() == before
    pulled = rc.vjp(lambda x: squares(x=x), x)[1](1.0)[0]
    of_number = rc.grad(lambda s, x: s * squares(x=x), argnums=(0, 1))(1.0, x)[0]
    assert {y.device for y in (gradient, tangent, pulled, of_number)} == {x.device}
    assert gradient.tolist() == pulled.tolist() == [2, 4, 6]
    assert (tangent.item(), of_number.item()) == (28, 14)


def test_f64_is_refused_exactly_where_it_is_lacking(gpu: str) -> None:
    if rc.Device(gpu).supports("f64"):
        assert_same(rc.asarray(np.array([0.1]), device=gpu), np.array([0.1]))
    else:
        with pytest.raises(rc.Error, match="f64"):
            rc.asarray(np.array([0.1]), device=gpu)
    assert rc.asarray(np.array([0.5]), "f32", gpu).tolist() == [0.5]
