"""Arrays that PyOpenCL owns."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pyopencl.tools
import pytest

import ricci as rc
from ricci.nn import functional as F
from ricci.pyopencl import device_of, to_array

Flags = cl.mem_flags
double = rc.Formula("y[...] = 2 * x[...]")


def new_context() -> Any:
    return cl.Context(cl.get_platforms()[0].get_devices()[:1])


@pytest.fixture(scope="module")
def queue() -> Any:
    return cl.CommandQueue(new_context())


def numbers(queue: Any, *shape: int) -> Any:
    return cla.to_device(queue, np.arange(np.prod(shape), dtype=np.float32).reshape(shape))


def lenet(p: list[Any], x: Any, labels: Any) -> rc.Tensor:
    x = F.max_pool2d(F.relu(F.conv2d(x, p[0], p[1])), 2)
    x = F.max_pool2d(F.relu(F.conv2d(x, p[2], p[3])), 2)
    x = F.relu(F.linear(x.reshape(x.shape[0], -1), p[4], p[5]))
    return F.cross_entropy(F.linear(x, p[6], p[7]), labels)


def test_lenet_and_its_gradients_transfer_nothing(queue: Any, rng: np.random.Generator) -> None:
    shapes = [(20, 1, 5, 5), 20, (50, 20, 5, 5), 50, (500, 800), 500, (10, 500), 10]
    weights = [rng.normal(0, 0.05, shape).astype(np.float32) for shape in shapes]
    batch = [rng.random((4, 1, 28, 28), np.float32), rng.integers(10, size=4)]
    expected_loss, expected = rc.value_and_grad(lenet)(weights, *batch)

    owned = [cla.to_device(queue, array) for array in weights + batch]
    rc.reset_stats()
    loss, gradients = rc.value_and_grad(lenet)(owned[:8], *owned[8:])
    assert to_array(loss).get() == pytest.approx(expected_loss.item(), rel=1e-5)
    for gradient, wanted in zip(gradients, expected, strict=True):
        np.testing.assert_allclose(to_array(gradient.contiguous()).get(), wanted, 1e-4, 1e-6)
    assert rc.stats()["bytes_transferred"] == 0


def test_views_are_read_and_written_in_place(queue: Any) -> None:
    x, y = numbers(queue, 4, 6), cla.zeros(queue, (3, 4), np.float32)
    double(x=x[::-1, 1::2].T, y=y[:, ::-1])
    assert (y.get() == 2 * x.get()[:, 1::2].T).all()
    back = to_array(rc.asarray(x)[1:, ::-2])
    assert (back.base_data, back.offset, back.strides) == (x.base_data, 44, (24, -8))


@pytest.mark.parametrize("order", [0, cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE])
def test_work_waits_for_the_owners_and_the_host_does_not(queue: Any, order: int) -> None:
    own = cl.CommandQueue(queue.context, properties=order)
    x, y = numbers(own, 3), numbers(own, 3)
    gate, seen, fresh = cl.UserEvent(own.context), np.zeros(3, np.float32), np.ones(3, np.float32)
    written = cl.enqueue_copy(own, x.data, fresh, wait_for=[gate], is_blocking=False)
    double(x=x, y=y)
    read = cl.enqueue_copy(own, seen, y.data, is_blocking=False)
    gate.set_status(cl.command_execution_status.COMPLETE)
    cl.wait_for_events([written, read])
    assert seen.tolist() == [2, 2, 2]


def test_events_of_another_queue_are_waited_for(queue: Any) -> None:
    x, other = numbers(queue, 3), cl.CommandQueue(queue.context)
    gate = cl.UserEvent(queue.context)
    ones = np.ones(3, np.float32)
    x.add_event(cl.enqueue_copy(other, x.data, ones, wait_for=[gate], is_blocking=False))
    doubled = rc.asarray(x) * 2
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert doubled.tolist() == [2, 2, 2]


def test_each_side_keeps_the_memory_alive(queue: Any) -> None:
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    tensor = rc.asarray(cla.to_device(queue, np.ones(3, np.float32), allocator=pool))
    array = to_array(tensor * 2)[1:]
    gc.collect()
    cla.zeros(queue, 3, np.float32, allocator=pool)
    assert (tensor * 3).tolist() == [3, 3, 3]
    assert array.get().tolist() == [2, 2]


def test_a_sub_buffer_is_seen_to_overlap_its_parent(queue: Any) -> None:
    x = numbers(queue, 4096)
    tail = cla.Array(queue, 3072, np.float32, data=x.data.get_sub_region(4096, 4 * 3072))
    rc.asarray(tail).copy_from(rc.asarray(x)[1024:][::-1])
    assert (x.get()[1024:] == np.arange(4095, 1023, -1)).all()


def test_the_flags_of_a_buffer_hold(queue: Any) -> None:
    flags = Flags.READ_ONLY | Flags.HOST_NO_ACCESS | Flags.COPY_HOST_PTR
    memory = cl.Buffer(queue.context, flags, hostbuf=np.ones(2, np.float32))
    tensor = rc.borrow(memory, "f32", 2, device=device_of(queue))
    assert (tensor.tolist(), tensor[0].item(), tensor.to("cpu").tolist()) == ([1, 1], 1, [1, 1])
    with pytest.raises(rc.Error, match="read-only"):
        tensor.fill(0)


def test_bad_memory_is_refused(queue: Any) -> None:
    device, x, host = device_of(queue), numbers(queue, 4), np.arange(64.0)
    stranger = numbers(cl.CommandQueue(new_context()), 4)
    for message, handle, options in [
        ("null", 0, {}),
        ("aligned", x.data, {"byte_offset": 2}),
        ("reach bytes 0:24", x.data, {"strides": [5]}),
        ("another context", stranger.data, {}),
        ("no cl_mem", host.ctypes.data, {}),
    ]:
        with pytest.raises(rc.Error, match=message):
            rc.borrow(handle, "f32", 2, device=device, **options)
    for message, array in [
        ("no element type", cla.empty(queue, 2, "S3")),
        ("no queue", x.with_queue(None)),
    ]:
        with pytest.raises(rc.Error, match=message):
            rc.asarray(array)
    with pytest.raises(rc.Error, match="another context"):
        rc.opencl_device(stranger.context, queue)
    with pytest.raises(rc.Error, match="is on opencl:0@"):
        rc.add(x, stranger)
    assert rc.asarray(x.with_queue(None), device=device).tolist() == [0, 1, 2, 3]
    assert rc.sum(cla.zeros(queue, 0, np.float32)).item() == 0


def test_a_queue_is_let_go_and_its_kernels_are_kept(queue: Any) -> None:
    x, other = numbers(queue, 5), cl.CommandQueue(queue.context)
    assert rc.sum(x).item() == 10
    rc.reset_stats()
    tensor = rc.borrow(x.data, "f32", 5, device=rc.opencl_device(queue.context, other))
    name = tensor.device.name
    assert (rc.sum(tensor).item(), rc.stats()["kernels_compiled"]) == (10, 0)
    del tensor
    with pytest.raises(rc.Error, match="no device"):
        rc.Device(name)


def test_threads_with_queues_of_their_own_share_a_kernel(queue: Any) -> None:
    add = rc.Formula("y[i] += x[i]")

    def total(step: int) -> Any:
        own = cl.CommandQueue(queue.context)
        y, x = (rc.asarray(cla.to_device(own, np.full(64, v, np.float32))) for v in (0, step))
        for _ in range(3000):
            add(y=y, x=x)
        return set(y.tolist())

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(total, [1, 2])) == [{3000}, {6000}]


def test_a_tensor_of_another_context_is_copied_where_it_is_asked_for(queue: Any) -> None:
    moved = rc.from_dlpack(rc.arange(2.0, device="opencl"), device_of(queue))
    assert (moved.device, moved.tolist()) == (device_of(queue), [0, 1])


def test_riccis_own_queue_and_pickles(queue: Any) -> None:
    own = rc.arange(3.0, device="opencl")
    assert rc.asarray(to_array(own) + 1).device == own.device
    loaded = pickle.loads(pickle.dumps(rc.asarray(numbers(queue, 2))))
    assert (loaded.device, loaded.tolist()) == ("opencl:0", [0, 1])
