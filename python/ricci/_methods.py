"""The methods of a tensor that are functions of the package, or PyTorch's names for its own."""

from __future__ import annotations

import html
import importlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ricci import _core, _native, _parts, linalg
from ricci._calls import public
from ricci._core import Tensor
from ricci._dtype import DType
from ricci._errors import ArgumentValueError, Error
from ricci._jit import jit
from ricci._jit_arguments import Whole
from ricci._native import Parameter
from ricci._numbers import is_one
from ricci._spellings import arithmetic, arrays, indexing, statistics
from ricci._targets import targets_of
from ricci._typing import DeviceLike, DTypeLike, Ints, TensorLike
from ricci.nn import functional

_FUNCTIONS = """
    abs acos acosh addbmm addcdiv addcmul addmm addmv addr all allclose amax amin aminmax angle any
    argmax argmin argsort argwhere asin asinh atan atan2 atanh baddbmm bincount bitwise_and
    bitwise_not bitwise_or bitwise_xor bmm ceil chunk clamp clamp_max clamp_min clip clone conj
    copysign corrcoef cos cosh count_nonzero cov cross cummax cummin cumprod cumsum deg2rad det diag
    diag_embed diagflat diff digamma dist div dot eq erf erfc erfinv exp exp2 expm1 flatten fliplr
    flipud floor floor_divide fmax fmin fmod frac gather ge gt hypot index_add index_add_ index_copy
    index_copy_ index_fill index_fill_ index_put index_put_ index_select inner isclose isfinite
    isinf isnan isneginf isposinf kron kthvalue le lerp lgamma log log10 log1p log2 log_softmax
    logaddexp logcumsumexp logdet logical_and logical_not logical_or logical_xor logit logsumexp lt
    masked_fill masked_scatter masked_select matmul matrix_power max maximum mean median min minimum
    mm mode moveaxis movedim mul mv nan_to_num nanmean nanmedian nanquantile nansum narrow ne neg
    nonzero norm outer pow prod quantile rad2deg ravel reciprocal relu remainder repeat_interleave
    roll rot90 round rsqrt scatter scatter_add scatter_reduce select sigmoid sign signbit sin sinc
    sinh softmax sort split split_with_sizes sqrt square squeeze std stddev sub sum swapaxes t take
    take_along_dim tan tanh tensor_split topk trace tril triu trunc unbind unflatten unique
    unique_consecutive var xlogy
"""
_IN_PLACE = "clamp masked_fill scatter scatter_add tril triu"
# From so many elements on, a pass over a tensor takes longer than a call through `jit`.
_WORTH_FUSING = 1 << 18
_CASTS = {
    "bool": DType.bool,
    "byte": DType.u8,
    "char": DType.i8,
    "short": DType.i16,
    "int": DType.i32,
    "long": DType.i64,
    "half": DType.f16,
    "bfloat16": DType.bf16,
    "float": DType.f32,
    "double": DType.f64,
    "cfloat": DType.c64,
    "cdouble": DType.c128,
}
_API_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12")


def _sizes(given: Sequence[Any]) -> Any:
    """`f(2, 3)` and `f((2, 3))` mean the same."""
    return given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given


@jit
def _write_fused(write: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    write(*args, **kwargs)


def _may_fuse(tensor: Tensor, arguments: Sequence[Any]) -> bool:
    """A trace would keep a borrowed queue alive, and take a list apart."""
    plain = (Tensor, int, float, bool, str, type(None))
    return "@" not in tensor.device.name and all(type(each) in plain for each in arguments)


def _write(write: Callable[..., Any], tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Runs the ops of a write to a large tensor as one program, which needs no temporary."""
    if tensor.size < _WORTH_FUSING or not _may_fuse(tensor, [*args, *kwargs.values()]):
        write(tensor, *args, **kwargs)
    else:
        # An integer may be an axis.
        args = tuple(Whole(each) if type(each) is int else each for each in args)
        kwargs = {name: Whole(x) if type(x) is int else x for name, x in kwargs.items()}
        _write_fused(write, tensor, *args, **kwargs)
    return tensor


def _convert_into(tensor: Tensor, source: TensorLike) -> None:
    tensor.copy_from(_core.asarray(source, tensor.dtype, tensor.device))


def _add_scaled(tensor: Tensor, other: Any, alpha: complex) -> None:
    tensor += _core.multiply(other, alpha)


def _subtract_scaled(tensor: Tensor, other: Any, alpha: complex) -> None:
    tensor -= _core.multiply(other, alpha)


class _Methods:
    def to(
        self: Any,
        *targets: DeviceLike | DTypeLike | Tensor,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        non_blocking: bool = False,
        copy: bool = False,
    ) -> Tensor:
        """Converts to a type, a device, both, or those of another tensor, unless it has them."""
        result = _core.asarray(self, *targets_of((*targets, device, dtype)))
        return result.copy() if copy else result

    def to_device(self: Any, device: DeviceLike, /, *, stream: None = None) -> Tensor:
        if stream is not None:
            raise ArgumentValueError("to_device: a stream is part of a device here, so pass that")
        return _core.asarray(self, None, device)

    def cpu(self: Any) -> Tensor:
        return _core.asarray(self, None, "cpu")

    def cuda(self: Any, device: int = 0) -> Tensor:
        return _core.asarray(self, None, f"cuda:{device}")

    def type_as(self: Any, other: TensorLike) -> Tensor:
        return _core.asarray(self, _core.asarray(other).dtype)

    def detach(self: Any) -> Tensor:
        """The same elements, through which no gradient passes."""
        return _core.stop_gradient(self) if _core.is_traced(self) else self[...]

    def numel(self: Any) -> int:
        return int(self.size)

    def dim(self: Any) -> int:
        return int(self.ndim)

    def element_size(self: Any) -> int:
        return int(self.itemsize)

    def is_floating_point(self: Any) -> bool:
        return _core.is_float(self.dtype)

    def is_complex(self: Any) -> bool:
        return self.dtype in (DType.c64, DType.c128)

    def view(self: Any, *shape: Ints) -> Tensor:
        """The same as `reshape`, but it refuses where that would copy."""
        sizes = _sizes(shape)
        if not _native.reshapes_in_place(self, sizes):
            raise Error(
                f"view: no strides give shape {self.shape} the shape {sizes}\n  use reshape"
            )
        return arrays.reshape(self, sizes)

    def view_as(self: Any, other: TensorLike) -> Tensor:
        return _Methods.view(self, _core.asarray(other).shape)

    def reshape_as(self: Any, other: TensorLike) -> Tensor:
        return arrays.reshape(self, _core.asarray(other).shape)

    def expand(self: Any, *shape: Ints) -> Tensor:
        """As `broadcast_to`, where -1 keeps a size."""
        sizes = list(_sizes(shape))
        own = [-1] * (len(sizes) - self.ndim) + list(self.shape)
        kept = [old if new == -1 else new for old, new in zip(own, sizes, strict=False)]
        return arrays.broadcast_to(self, kept)

    def expand_as(self: Any, other: TensorLike) -> Tensor:
        return arrays.broadcast_to(self, _core.asarray(other).shape)

    def sum_to_size(self: Any, *shape: Ints) -> Tensor:
        """Undoes a broadcast from that shape, by sums."""
        sizes = tuple(_sizes(shape))
        if arrays.broadcast_shapes(sizes, self.shape) != self.shape:
            raise Error(f"sum_to_size: shape {sizes} does not broadcast to {self.shape}")
        padded = (1,) * (self.ndim - len(sizes)) + sizes
        return _core.sum(self, [n for n, size in enumerate(padded) if size == 1]).reshape(sizes)

    def unfold(self: Any, dimension: int, size: int, step: int) -> Tensor:
        return _core.asarray(self).windows(dimension, size, step)

    def tile(self: Any, *reps: Ints) -> Tensor:
        return _core.tile(self, _sizes(reps))

    def repeat(self: Any, *repeats: Any, axis: int | None = None) -> Tensor:
        """Repeats the whole, as in PyTorch. With `axis` it repeats each element, as in NumPy."""
        if axis is not None:
            [count] = repeats
            return _core.repeat_interleave(self, count, axis=axis)
        if len(counts := _sizes(repeats)) < self.ndim:
            raise Error(
                f"repeat: it repeats the whole, and so needs a count for each of {self.ndim} axes\n"
                "  to repeat each element, pass an axis, or use repeat_interleave"
            )
        return _core.tile(self, counts)

    def where(self: Any, condition: TensorLike, other: TensorLike) -> Tensor:
        return _core.where(condition, self, other)

    def add(self: Any, other: TensorLike, *, alpha: complex = 1) -> Tensor:
        return _core.add(self, other if is_one(alpha) else _core.multiply(other, alpha))

    def polygamma(self: Any, n: int) -> Tensor:
        return _core.polygamma(n, self)

    def inverse(self: Any) -> Tensor:
        return linalg.inv(self)

    def new_full(
        self: Any,
        shape: Ints,
        value: Any,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        return _core.full(shape, value, dtype or self.dtype, device or self.device)

    def new_zeros(
        self: Any, *shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
    ) -> Tensor:
        return _core.zeros(_sizes(shape), dtype or self.dtype, device or self.device)

    def new_ones(
        self: Any, *shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
    ) -> Tensor:
        return _core.ones(_sizes(shape), dtype or self.dtype, device or self.device)

    def new_empty(
        self: Any, *shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
    ) -> Tensor:
        return _core.empty(_sizes(shape), dtype or self.dtype, device or self.device)

    def copy_(self: Any, source: TensorLike) -> Any:
        """Converts as `astype` does."""
        if isinstance(source, Tensor) and source.dtype != self.dtype:
            return _write(_convert_into, self, source)
        _convert_into(self, source)
        return self

    def fill_(self: Any, value: TensorLike) -> Any:
        self.copy_from(value)
        return self

    def zero_(self: Any) -> Any:
        return _Methods.fill_(self, False)

    def add_(self: Any, other: Any, *, alpha: complex = 1) -> Any:
        return self.__iadd__(other) if is_one(alpha) else _write(_add_scaled, self, other, alpha)

    def sub_(self: Any, other: Any, *, alpha: complex = 1) -> Any:
        return (
            self.__isub__(other) if is_one(alpha) else _write(_subtract_scaled, self, other, alpha)
        )

    def mul_(self: Any, other: Any) -> Any:
        return self.__imul__(other)

    def div_(self: Any, other: Any) -> Any:
        return self.__itruediv__(other)

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _API_VERSIONS:
            raise ArgumentValueError(f"ricci.numpy has no version {api_version} of the array API")
        return importlib.import_module("ricci.numpy")

    def _repr_html_(self: Any) -> str:
        header, _, elements = html.escape(repr(self)).partition("\n")
        return f'<div><small style="opacity: 0.7">{header}</small><pre>{elements}</pre></div>'


def _cast_to(name: str, dtype: DType) -> Callable[[Any], Tensor]:
    def cast(self: Any) -> Tensor:
        return _core.asarray(self, dtype)

    cast.__name__ = cast.__qualname__ = name
    return cast


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def overwrite(tensor: Tensor, *args: Any, **kwargs: Any) -> None:
        # The gradient may need the old values.
        old = tensor.copy() if _core.is_traced(tensor) else tensor
        tensor.copy_from(function(old, *args, **kwargs))

    def write(self: Any, *args: Any, **kwargs: Any) -> Tensor:
        return _write(overwrite, _core.asarray(self), *args, **kwargs)

    return write


def _forward(name: str) -> Callable[..., Any]:
    def forward(self: Parameter, *args: Any, **kwargs: Any) -> Any:
        result = getattr(tensor := self.value, name)(*args, **kwargs)
        return self if result is tensor else result

    return forward


def _attribute_of_value(parameter: Parameter, name: str) -> Any:
    if name == "__deepcopy__":
        raise AttributeError(name)
    return getattr(parameter.value, name)


def install() -> None:
    homes = (arithmetic, arrays, indexing, statistics, _core, functional, linalg)
    for name in _FUNCTIONS.split():
        setattr(Tensor, name, next(getattr(home, name) for home in homes if hasattr(home, name)))
    for name, method in vars(_Methods).items():
        if callable(method):
            setattr(Tensor, name, method if name.startswith("_") else public(method))
    for name, dtype in _CASTS.items():
        setattr(Tensor, name, public(_cast_to(name, dtype)))
    for name in _IN_PLACE.split():
        setattr(Tensor, name + "_", _in_place(getattr(Tensor, name)))
    for name, get in {
        "mH": lambda x: x.conj().mT,
        "H": lambda x: x.conj().t(),
        "data": _Methods.detach,
    }.items():
        setattr(Tensor, name, property(get))
    _parts.install()

    # A parameter acts as its present tensor, but stays a place: it is equal only to itself.
    own = {"__eq__", "__ne__", "__hash__", "__reduce__", "__copy__", "__deepcopy__", "__dlpack__"}
    for name, member in vars(Tensor).items():
        if name.startswith("__") and name not in own | vars(Parameter).keys() and callable(member):
            setattr(Parameter, name, _forward(name))
    setattr(Parameter, "__getattr__", _attribute_of_value)  # noqa: B010
    setattr(Parameter, "__repr__", lambda self: f"Parameter of {self.value!r}")  # noqa: B010
