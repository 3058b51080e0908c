"""PyOpenCL's arrays as tensors, and back, with no copy. Importing this imports PyOpenCL."""

from functools import lru_cache
from typing import Any

import pyopencl as cl
import pyopencl.array

from ricci import _core
from ricci._core import Device, Tensor
from ricci._errors import Error, ExportError
from ricci._strided import TYPESTRS, byte_strides, dtype_of, element_strides

__all__ = ["borrow_array", "device_of", "to_array"]

# Otherwise each call would end its device, which waits for the queue and drops the pool.
_kept_device = lru_cache(maxsize=8)(_core.opencl_device)


def device_of(queue: cl.CommandQueue) -> Device:
    """The device whose work goes into `queue`."""
    return _kept_device(queue.context, queue)


def borrow_array(array: cl.array.Array, wanted: Device | None = None) -> Tensor:
    """What `ricci.asarray` does. An array without a queue needs the device of one."""
    queue, memory = array.queue, array.base_data
    if queue is not None:
        device = device_of(queue)
    elif wanted is not None and wanted.name.startswith("opencl"):
        device, queue = wanted, _queue_of(wanted)
    else:
        raise Error("the PyOpenCL array has no queue\n  give it one by with_queue")
    if memory is not None and not isinstance(memory, cl.MemoryObjectHolder):
        raise Error("the PyOpenCL array is in shared virtual memory\n  allocate it as a buffer")
    if array.events:
        # They may be of other queues.
        cl.enqueue_barrier(queue, wait_for=array.events)
    dtype = dtype_of(array.dtype.str)
    # A pool of PyOpenCL's reuses memory in the order of the queue, so nothing need wait.
    return _core.borrow(
        memory,
        dtype,
        array.shape,
        strides=element_strides(array.strides, dtype),
        byte_offset=array.offset,
        device=device,
        owner=memory,
    )


def to_array(tensor: Tensor) -> cl.array.Array:
    """A PyOpenCL array over the tensor's memory, in the queue of its device."""
    if not tensor.device.name.startswith("opencl"):
        raise ExportError(f"the tensor is on {tensor.device}\n  move it to an opencl device first")
    if tensor.dtype not in TYPESTRS:
        raise ExportError(f'PyOpenCL has no {tensor.dtype}\n  use astype("f32")')
    if tensor.read_only:
        raise ExportError("PyOpenCL cannot mark an array as read-only\n  use copy()")
    handle, offset = _core.memory_of(tensor)
    memory: Any = cl.Buffer.from_int_ptr(handle)
    # Otherwise Ricci's pool would hand the buffer out again.
    memory.ricci_tensor = tensor
    return cl.array.Array(
        _queue_of(tensor.device),
        tensor.shape,
        TYPESTRS[tensor.dtype],
        data=memory,
        offset=offset,
        strides=byte_strides(tensor),
    )


def _queue_of(device: Device) -> cl.CommandQueue:
    return cl.CommandQueue.from_int_ptr(_core.native_queue(device)[1])
