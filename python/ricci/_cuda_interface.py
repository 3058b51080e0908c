"""Version 3 of `__cuda_array_interface__`, in both directions."""

from typing import Any

from ricci import _core
from ricci._core import Device, Tensor
from ricci._errors import Error
from ricci._strided import TYPESTRS, byte_strides, dtype_of, element_strides


def borrow_array(array: Any, wanted: Device | None) -> Tensor:
    facts = array.__cuda_array_interface__
    try:
        (pointer, read_only), shape, typestr = facts["data"], facts["shape"], facts["typestr"]
    except (KeyError, TypeError, ValueError) as error:
        raise Error(f"the array's __cuda_array_interface__ is not valid: {error!r}") from None
    if facts.get("mask") is not None:
        raise Error("the array has a mask, which a tensor cannot hold")
    dtype = dtype_of(typestr)
    device = _core.cuda_device_of(pointer) if pointer and all(shape) else Device("cuda")
    if wanted is not None and wanted.name.startswith(f"{device}@"):
        device = wanted
    if facts.get("stream") is not None:
        _core.wait_for_stream(device, facts["stream"])
    held = [array]
    return _core.borrow(
        pointer,
        dtype,
        shape,
        strides=element_strides(facts.get("strides"), dtype),
        read_only=read_only,
        device=device,
        release=held.clear,
    )


def describe(tensor: Tensor) -> dict[str, Any]:
    """An AttributeError sends a consumer on to its next protocol."""
    device = tensor.device
    if not device.name.startswith("cuda"):
        raise AttributeError(f"a tensor on {device} has no __cuda_array_interface__")
    # PyTorch aborts on a negative stride.
    if tensor.dtype not in TYPESTRS or any(stride < 0 for stride in tensor.strides):
        raise AttributeError("__cuda_array_interface__ gives no bf16 and no negative strides")
    # Consumers from before version 3 ignore the stream.
    device.synchronize()
    handle, offset = _core.memory_of(tensor)
    return {
        "version": 3,
        "data": (handle + offset if tensor.size else 0, tensor.read_only),
        "shape": tensor.shape,
        "strides": None if tensor.is_contiguous() else byte_strides(tensor),
        "typestr": TYPESTRS[tensor.dtype],
        "stream": _core.native_queue(device)[1],
    }
