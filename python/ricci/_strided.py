"""NumPy's way of describing memory, which other protocols have taken over."""

from collections.abc import Sequence

from ricci._core import Tensor, size_of
from ricci._dtype import DType
from ricci._errors import Error

TYPESTRS = {
    DType.bool: "|b1",
    DType.u8: "|u1",
    DType.u16: "<u2",
    DType.u32: "<u4",
    DType.u64: "<u8",
    DType.i8: "|i1",
    DType.i16: "<i2",
    DType.i32: "<i4",
    DType.i64: "<i8",
    DType.f16: "<f2",
    DType.f32: "<f4",
    DType.f64: "<f8",
    DType.c64: "<c8",
    DType.c128: "<c16",
}


def dtype_of(typestr: str) -> DType:
    for dtype, known in TYPESTRS.items():
        if typestr[1:] == known[1:] and (typestr[0] != ">" or size_of(dtype) == 1):
            return dtype
    raise Error(f"no element type holds the type {typestr!r}")


def element_strides(strides: Sequence[int] | None, dtype: DType) -> list[int] | None:
    if strides is None:
        return None
    size = size_of(dtype)
    if any(stride % size for stride in strides):
        raise Error(
            f"strides of {tuple(strides)} bytes are misaligned for {dtype}\n  copy the array"
        )
    return [stride // size for stride in strides]


def byte_strides(tensor: Tensor) -> tuple[int, ...]:
    return tuple(stride * size_of(tensor.dtype) for stride in tensor.strides)
