"""PyTorch's memory, streams and threads, as Ricci uses them."""

import ctypes
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import torch

from ricci import _core
from ricci._core import Device, Tensor
from ricci._dtype import DType
from ricci._guises import is_lazy

DTYPES = {
    torch.bool: DType.bool,
    torch.uint8: DType.u8,
    torch.uint16: DType.u16,
    torch.uint32: DType.u32,
    torch.uint64: DType.u64,
    torch.int8: DType.i8,
    torch.int16: DType.i16,
    torch.int32: DType.i32,
    torch.int64: DType.i64,
    torch.float16: DType.f16,
    torch.bfloat16: DType.bf16,
    torch.float32: DType.f32,
    torch.float64: DType.f64,
    torch.complex64: DType.c64,
    torch.complex128: DType.c128,
}
TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}
CPU = Device("cpu")

# A lookup in a library goes on into those that it was linked with, and so finds PyTorch's OpenMP.
_OPENMP = ctypes.cast(
    getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", 0), ctypes.c_void_p
).value
# Otherwise a device would end with each last result, and give up its pool. PyTorch never destroys a
# stream of its own.
_device_of_stream = lru_cache(maxsize=64)(_core.cuda_device)
_to_capsule, _from_capsule = torch._C._to_dlpack, torch._C._from_dlpack


def threads() -> tuple[int, int]:
    return torch.get_num_threads(), _OPENMP or 0


def device_for(device: torch.device) -> Device:
    if device.type != "cuda":
        return CPU
    stream = torch.cuda.current_stream(device)
    return _device_of_stream(stream.cuda_stream, stream.device.index)


def borrow(tensor: torch.Tensor) -> Tensor:
    """For a loan that outlasts the call."""
    if is_lazy(tensor):
        tensor = tensor.detach().clone()
    return _core.borrow(
        tensor.data_ptr(),
        DTYPES[tensor.dtype],
        tensor.shape,
        strides=tensor.stride(),
        device=device_for(tensor.device),
        # Not the tensor: it holds its graph, and `tensor.data = ...` lets go of its memory.
        owner=tensor.untyped_storage(),
    )


def lend(tensors: Iterable[torch.Tensor]) -> list[Any]:
    """For one call. The host has no stream to agree on, and a bare capsule is quicker."""
    return [_to_capsule(x) if x.is_cpu and not is_lazy(x) else borrow(x) for x in tensors]


def export(results: Iterable[Tensor], is_on_cpu: bool) -> list[torch.Tensor]:
    """They must be new tensors, so that none has the negative strides that abort PyTorch."""
    if is_on_cpu:
        return [_from_capsule(each.__dlpack__()) for each in results]
    return [torch.from_dlpack(each) for each in results]
