"""What the package's functions take, for type checkers."""

from collections.abc import Mapping, Sequence
from os import PathLike
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Buffer, CapsuleType

    from ricci._core import Device, Tensor
    from ricci._dtype import DType
    from ricci._native import Parameter


class _SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


class _SupportsCudaArrayInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> Mapping[str, Any]: ...


class _PyOpenCLArray(Protocol):
    @property
    def base_data(self) -> Any: ...


class _ForeignDType(Protocol):
    @property
    def itemsize(self) -> int: ...


Number: TypeAlias = "float | np.bool_ | np.integer[Any] | np.floating[Any]"
_Foreign: TypeAlias = "_SupportsDLPack | _SupportsCudaArrayInterface | _PyOpenCLArray | CapsuleType"
_Array: TypeAlias = "NDArray[Any] | Buffer | _Foreign"
TensorLike: TypeAlias = "Tensor | Parameter | Number | complex | _Array | Sequence[TensorLike]"
Ints: TypeAlias = "SupportsIndex | Sequence[SupportsIndex]"
Padding: TypeAlias = "SupportsIndex | str | Sequence[Ints]"
OutputSize: TypeAlias = "SupportsIndex | Sequence[SupportsIndex | None]"
DTypeLike: TypeAlias = "DType | str | type | _ForeignDType"
DeviceLike: TypeAlias = "Device | str"
_Selector: TypeAlias = "SupportsIndex | slice | EllipsisType | TensorLike | None"
Key: TypeAlias = "_Selector | tuple[_Selector, ...]"
Path: TypeAlias = "str | bytes | PathLike[str] | PathLike[bytes]"
