# Written by scripts/make_stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, SupportsIndex, overload

from numpy.typing import NDArray
from typing_extensions import CapsuleType, TypeVar

from ricci import _methods
from ricci._dtype import DType
from ricci._sorted import Sorted
from ricci._spellings import arithmetic, arrays, indexing, statistics
from ricci._typing import DeviceLike, DTypeLike, Ints, Key, Number, Path, TensorLike

__version__: str

class Device:
    def __init__(self, name: DeviceLike = "cpu") -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str:
        """One line on the hardware."""
    @property
    def has_host_memory(self) -> builtins.bool:
        """Whether NumPy can share the memory of its tensors."""
    def supports(self, dtype: DTypeLike) -> builtins.bool:
        """Whether it has this type. Some GPUs lack f64."""
    def synchronize(self) -> None:
        """Returns once all that is queued has run. Reading a result waits by itself."""
    def __eq__(self, other: Any) -> builtins.bool: ...
    def __hash__(self) -> builtins.int: ...
    def __reduce__(self) -> tuple[Any, ...]: ...

def devices() -> list[str]:
    """The names of the devices that this machine has."""

def absent_devices() -> dict[str, str]:
    """Why there is none, for each kind of GPU that this machine lacks."""

def set_num_threads(count: SupportsIndex) -> None:
    """Sets how many threads the cpu device uses. Results do not depend on it."""

def num_threads() -> builtins.int: ...
def set_tf32(allowed: builtins.bool) -> None:
    """Lets products on CUDA round their f32 factors to TF32."""

def tf32() -> builtins.bool: ...
def stats() -> dict[str, builtins.int]:
    """Counters since the start, or the last reset_stats()."""

def reset_stats() -> None: ...
def release_cached_memory() -> None:
    """Gives the memory that the pools keep for reuse back to the system."""

def promote(a: DTypeLike, b: DTypeLike) -> DType:
    """The type in which two element types meet."""

def size_of(dtype: DTypeLike) -> builtins.int:
    """Bytes per element."""

def is_float(dtype: DTypeLike) -> builtins.bool: ...
def is_integer(dtype: DTypeLike) -> builtins.bool: ...
def is_unsigned(dtype: DTypeLike) -> builtins.bool: ...

class Tensor:
    @property
    def dtype(self) -> DType: ...
    @property
    def device(self) -> Device: ...
    @property
    def ndim(self) -> builtins.int: ...
    @property
    def shape(self) -> tuple[builtins.int, ...]: ...
    @property
    def strides(self) -> tuple[builtins.int, ...]:
        """In elements; they may be negative or zero."""
    @property
    def origin(self) -> tuple[builtins.int, ...]:
        """Where each axis starts in a formula's subscripts."""
    @property
    def size(self) -> builtins.int:
        """The number of elements."""
    @property
    def itemsize(self) -> builtins.int:
        """In bytes."""
    @property
    def nbytes(self) -> builtins.int:
        """Its size times its itemsize."""
    @property
    def read_only(self) -> builtins.bool: ...
    def is_contiguous(self) -> builtins.bool:
        """Whether it is row-major with no gaps."""
    def copy(self) -> Tensor:
        """A contiguous, writable copy."""
    def contiguous(self) -> Tensor:
        """Copies unless it is contiguous."""
    def astype(self, dtype: DTypeLike) -> Tensor:
        """Converts as a formula's cast does."""
    def __copy__(self) -> Tensor: ...
    def __deepcopy__(self, memo: Any) -> Tensor: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    def item(self) -> Any:
        """The value of a tensor with one element."""
    def tolist(self) -> Any:
        """The elements as nested lists."""
    def tobytes(self) -> bytes:
        """The elements in row-major order."""
    def __bool__(self) -> builtins.bool: ...
    def __int__(self) -> builtins.int: ...
    def __complex__(self) -> builtins.complex: ...
    def __float__(self) -> builtins.float: ...
    def __index__(self) -> builtins.int: ...
    def __format__(self, spec: str) -> Any: ...
    def numpy(self) -> NDArray[Any]:
        """A NumPy array over the same memory, or a copy of a tensor on a GPU."""
    def __dlpack__(
        self, *, stream: Any = ..., max_version: Any = ..., dl_device: Any = ..., copy: Any = ...
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, ...]: ...
    @property
    def __cuda_array_interface__(self) -> Any: ...
    def __array__(self, dtype: Any = ..., copy: Any = ...) -> NDArray[Any]: ...
    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __array_function__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __getitem__(self, key: Key) -> Tensor: ...
    def __setitem__(self, key: Key, value: Any) -> None: ...
    def add_at(self, key: Key, value: Any) -> None:
        """Like `x[key] += value`, but an element that is named several times gets each value."""
    def __len__(self) -> builtins.int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def copy_from(self, source: TensorLike) -> None:
        """Writes `source`, broadcast, over the elements."""
    def fill(self, value: Any) -> None: ...
    def reshape(self, *shape: Any) -> Tensor:
        """One size may be -1. Copies only where no strides can express the shape."""
    def permute(self, *axes: Any) -> Tensor:
        """Axis n of the result is axis axes[n] of this tensor."""
    def transpose(self, *axes: Any) -> Tensor:
        """Reverses all axes, or swaps the two that are given. A sequence permutes them."""
    @property
    def T(self) -> Tensor: ...
    @property
    def mT(self) -> Tensor: ...
    def broadcast_to(self, *shape: Any) -> Tensor: ...
    def with_origin(self, *origin: Any) -> Tensor: ...
    def slice(
        self, axis: SupportsIndex, start: Any = None, stop: Any = None, step: Any = None
    ) -> Tensor: ...
    def flip(self, axis: Ints | None = None) -> Tensor: ...
    squeeze = arrays.squeeze
    def unsqueeze(self, axis: SupportsIndex) -> Tensor: ...
    def diagonal(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
    ) -> Tensor: ...
    def windows(self, axis: SupportsIndex, size: SupportsIndex, step: SupportsIndex = 1) -> Tensor:
        """`axis` then counts sliding windows, and a new last axis runs inside each."""
    def __add__(self, arg: TensorLike, /) -> Tensor: ...
    def __radd__(self, arg: TensorLike, /) -> Tensor: ...
    def __iadd__(self, arg: TensorLike, /) -> Tensor: ...
    def __sub__(self, arg: TensorLike, /) -> Tensor: ...
    def __rsub__(self, arg: TensorLike, /) -> Tensor: ...
    def __isub__(self, arg: TensorLike, /) -> Tensor: ...
    def __mul__(self, arg: TensorLike, /) -> Tensor: ...
    def __rmul__(self, arg: TensorLike, /) -> Tensor: ...
    def __imul__(self, arg: TensorLike, /) -> Tensor: ...
    def __truediv__(self, arg: TensorLike, /) -> Tensor: ...
    def __rtruediv__(self, arg: TensorLike, /) -> Tensor: ...
    def __itruediv__(self, arg: TensorLike, /) -> Tensor: ...
    def __floordiv__(self, arg: TensorLike, /) -> Tensor: ...
    def __rfloordiv__(self, arg: TensorLike, /) -> Tensor: ...
    def __ifloordiv__(self, arg: TensorLike, /) -> Tensor: ...
    def __mod__(self, arg: TensorLike, /) -> Tensor: ...
    def __rmod__(self, arg: TensorLike, /) -> Tensor: ...
    def __imod__(self, arg: TensorLike, /) -> Tensor: ...
    def __pow__(self, arg: TensorLike, /) -> Tensor: ...
    def __rpow__(self, arg: TensorLike, /) -> Tensor: ...
    def __ipow__(self, arg: TensorLike, /) -> Tensor: ...
    def __lshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __rlshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __ilshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __rshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __rrshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __irshift__(self, arg: TensorLike, /) -> Tensor: ...
    def __and__(self, arg: TensorLike, /) -> Tensor: ...
    def __rand__(self, arg: TensorLike, /) -> Tensor: ...
    def __iand__(self, arg: TensorLike, /) -> Tensor: ...
    def __or__(self, arg: TensorLike, /) -> Tensor: ...
    def __ror__(self, arg: TensorLike, /) -> Tensor: ...
    def __ior__(self, arg: TensorLike, /) -> Tensor: ...
    def __xor__(self, arg: TensorLike, /) -> Tensor: ...
    def __rxor__(self, arg: TensorLike, /) -> Tensor: ...
    def __ixor__(self, arg: TensorLike, /) -> Tensor: ...
    def __matmul__(self, arg: TensorLike, /) -> Tensor: ...
    def __rmatmul__(self, arg: TensorLike, /) -> Tensor: ...
    def __imatmul__(self, arg: TensorLike, /) -> Tensor: ...
    def __eq__(self, arg: TensorLike, /) -> Tensor: ...
    def __ne__(self, arg: TensorLike, /) -> Tensor: ...
    def __lt__(self, arg: TensorLike, /) -> Tensor: ...
    def __le__(self, arg: TensorLike, /) -> Tensor: ...
    def __gt__(self, arg: TensorLike, /) -> Tensor: ...
    def __ge__(self, arg: TensorLike, /) -> Tensor: ...
    def __contains__(self, value: Any) -> builtins.bool: ...
    def __neg__(self) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def abs(self) -> Tensor:
        """`abs(a)` for each element."""
    def acos(self) -> Tensor:
        """`acos(a)` for each element."""
    def acosh(self) -> Tensor:
        """`acosh(a)` for each element."""
    addbmm = arithmetic.addbmm
    addcdiv = arithmetic.addcdiv
    addcmul = arithmetic.addcmul
    addmm = arithmetic.addmm
    addmv = arithmetic.addmv
    addr = arithmetic.addr
    def all(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """Whether no element is 0."""
    def allclose(
        self,
        b: TensorLike,
        rtol: Number = 1e-05,
        atol: Number = 1e-08,
        equal_nan: builtins.bool = False,
    ) -> builtins.bool:
        """Whether `isclose` holds everywhere."""
    def amax(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The same as `max`."""
    def amin(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The same as `min`."""
    aminmax = statistics.aminmax
    def angle(self) -> Tensor:
        """`angle(a)` for each element."""
    def any(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """Whether some element is not 0."""
    def argmax(self, axis: SupportsIndex | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The first position of the greatest value."""
    def argmin(self, axis: SupportsIndex | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The first position of the least value."""
    def argsort(
        self,
        dim: SupportsIndex | None = None,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
    ) -> Tensor:
        """The indices of `sort`."""
    def argwhere(self) -> Tensor:
        """The positions of the elements that are not 0, one in each row."""
    def asin(self) -> Tensor:
        """`asin(a)` for each element."""
    def asinh(self) -> Tensor:
        """`asinh(a)` for each element."""
    def atan(self) -> Tensor:
        """`atan(a)` for each element."""
    def atan2(self, b: TensorLike) -> Tensor:
        """`atan2(a, b)` for each element, broadcast."""
    def atanh(self) -> Tensor:
        """`atanh(a)` for each element."""
    baddbmm = arithmetic.baddbmm
    def bincount(self, weights: TensorLike | None = None, minlength: SupportsIndex = 0) -> Tensor:
        """For each integer from 0 on, its count or the sum of its weights."""
    def bitwise_and(self, b: TensorLike) -> Tensor:
        """`bitand(a, b)` for each element, broadcast."""
    def bitwise_not(self) -> Tensor:
        """`bitxor(a, -1)` for each element."""
    def bitwise_or(self, b: TensorLike) -> Tensor:
        """`bitor(a, b)` for each element, broadcast."""
    def bitwise_xor(self, b: TensorLike) -> Tensor:
        """`bitxor(a, b)` for each element, broadcast."""
    def bmm(self, mat2: Any) -> Tensor:
        """The products of two equally long batches of matrices."""
    def ceil(self) -> Tensor:
        """`ceil(a)` for each element."""
    def chunk(self, chunks: SupportsIndex, axis: SupportsIndex = 0) -> list[Tensor]:
        """So many views at most, all of one size but the last."""
    def clamp(self, low: TensorLike | None = None, high: TensorLike | None = None) -> Tensor:
        """`x` held between the bounds that are given."""
    clamp_max = arithmetic.clamp_max
    clamp_min = arithmetic.clamp_min
    def clip(self, low: TensorLike | None = None, high: TensorLike | None = None) -> Tensor:
        """`x` held between the bounds that are given."""
    clone = arrays.clone
    def conj(self) -> Tensor:
        """`conj(a)` for each element."""
    def copysign(self, b: TensorLike) -> Tensor:
        """`copysign(a, b)` for each element, broadcast."""
    corrcoef = statistics.corrcoef
    def cos(self) -> Tensor:
        """`cos(a)` for each element."""
    def cosh(self) -> Tensor:
        """`cosh(a)` for each element."""
    count_nonzero = statistics.count_nonzero
    cov = statistics.cov
    def cross(self, b: TensorLike, axis: SupportsIndex = -1) -> Tensor:
        """The cross product of vectors of three."""
    def cummax(self, axis: SupportsIndex) -> Sorted:
        """The greatest element so far, and its last position."""
    def cummin(self, axis: SupportsIndex) -> Sorted:
        """The least element so far, and its last position."""
    def cumprod(self, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = ...) -> Tensor:
        """The running product along `dim`."""
    def cumsum(self, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = ...) -> Tensor:
        """The running sum along `dim`."""
    def deg2rad(self) -> Tensor:
        """`a * (pi / 180)` for each element."""
    def det(self) -> Tensor:
        """The determinant."""
    def diag(self, k: SupportsIndex = 0) -> Tensor:
        """A matrix with a vector as diagonal `k`, or that diagonal of a matrix."""
    def diag_embed(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = -2, axis2: SupportsIndex = -1
    ) -> Tensor:
        """Matrices with the last axis as a diagonal."""
    diagflat = arrays.diagflat
    diff = statistics.diff
    def digamma(self) -> Tensor:
        """The derivative of `lgamma`."""
    dist = arithmetic.dist
    div = arithmetic.div
    dot = arithmetic.dot
    def eq(self, b: TensorLike) -> Tensor:
        """`a == b` for each element, broadcast."""
    def erf(self) -> Tensor:
        """`erf(a)` for each element."""
    def erfc(self) -> Tensor:
        """`erfc(a)` for each element."""
    def erfinv(self) -> Tensor:
        """`erfinv(a)` for each element."""
    def exp(self) -> Tensor:
        """`exp(a)` for each element."""
    def exp2(self) -> Tensor:
        """`exp2(a)` for each element."""
    def expm1(self) -> Tensor:
        """`expm1(a)` for each element."""
    def flatten(self, start_dim: SupportsIndex = 0, end_dim: SupportsIndex = -1) -> Tensor:
        """Joins a run of axes, by default all."""
    fliplr = arrays.fliplr
    flipud = arrays.flipud
    def floor(self) -> Tensor:
        """`floor(a)` for each element."""
    def floor_divide(self, b: TensorLike) -> Tensor:
        """`a // b` for each element, broadcast."""
    def fmax(self, b: TensorLike) -> Tensor:
        """`a >= b || isnan(b) ? a : b` for each element, broadcast."""
    def fmin(self, b: TensorLike) -> Tensor:
        """`a <= b || isnan(b) ? a : b` for each element, broadcast."""
    def fmod(self, b: TensorLike) -> Tensor:
        """The remainder with the sign of `a`."""
    def frac(self) -> Tensor:
        """`a - trunc(a)` for each element."""
    def gather(self, dim: SupportsIndex, index: TensorLike) -> Tensor:
        """For dim=1, result[i, j] = input[i, index[i, j]]."""
    def ge(self, b: TensorLike) -> Tensor:
        """`a >= b` for each element, broadcast."""
    def gt(self, b: TensorLike) -> Tensor:
        """`a > b` for each element, broadcast."""
    def hypot(self, b: TensorLike) -> Tensor:
        """`hypot(a, b)` for each element, broadcast."""
    index_add = indexing.index_add
    index_add_ = indexing.index_add_
    index_copy = indexing.index_copy
    index_copy_ = indexing.index_copy_
    index_fill = indexing.index_fill
    index_fill_ = indexing.index_fill_
    index_put = indexing.index_put
    index_put_ = indexing.index_put_
    index_select = indexing.index_select
    inner = arithmetic.inner
    def isclose(
        self,
        b: TensorLike,
        rtol: Number = 1e-05,
        atol: Number = 1e-08,
        equal_nan: builtins.bool = False,
    ) -> Tensor:
        """Whether `abs(a - b) <= atol + rtol * abs(b)`."""
    def isfinite(self) -> Tensor:
        """`isfinite(a)` for each element."""
    def isinf(self) -> Tensor:
        """`isinf(a)` for each element."""
    def isnan(self) -> Tensor:
        """`isnan(a)` for each element."""
    def isneginf(self) -> Tensor:
        """`a == -inf` for each element."""
    def isposinf(self) -> Tensor:
        """`a == inf` for each element."""
    def kron(self, b: TensorLike) -> Tensor:
        """The Kronecker product."""
    def kthvalue(
        self, k: SupportsIndex, axis: SupportsIndex = -1, keepdims: builtins.bool = False
    ) -> Sorted:
        """The least element for a `k` of 1, and so on."""
    def le(self, b: TensorLike) -> Tensor:
        """`a <= b` for each element, broadcast."""
    def lerp(self, end: TensorLike, weight: TensorLike) -> Tensor:
        """`start + weight * (end - start)`."""
    def lgamma(self) -> Tensor:
        """The logarithm of the size of the gamma function."""
    def log(self) -> Tensor:
        """`log(a)` for each element."""
    def log10(self) -> Tensor:
        """`log10(a)` for each element."""
    def log1p(self) -> Tensor:
        """`log1p(a)` for each element."""
    def log2(self) -> Tensor:
        """`log2(a)` for each element."""
    def log_softmax(
        self,
        dim: SupportsIndex | None = None,
        _stacklevel: SupportsIndex = 3,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """x less its logsumexp along `dim`."""
    def logaddexp(self, b: TensorLike) -> Tensor:
        """`a == b && isinf(a) ? a : (a > b ? a + softplus(b - a) : b + softplus(a - b))` for each element, broadcast."""
    def logcumsumexp(self, dim: SupportsIndex | None = None) -> Tensor:
        """The running `logsumexp` along `dim`."""
    logdet = arithmetic.logdet
    def logical_and(self, b: TensorLike) -> Tensor:
        """`bool(a) && bool(b)` for each element, broadcast."""
    def logical_not(self) -> Tensor:
        """`!bool(a)` for each element."""
    def logical_or(self, b: TensorLike) -> Tensor:
        """`bool(a) || bool(b)` for each element, broadcast."""
    def logical_xor(self, b: TensorLike) -> Tensor:
        """`bool(a) != bool(b)` for each element, broadcast."""
    def logit(self) -> Tensor:
        """`log(a / (1 - a))` for each element."""
    def logsumexp(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """`log(sum(exp(x)))`, with no overflow."""
    def lt(self, b: TensorLike) -> Tensor:
        """`a < b` for each element, broadcast."""
    def masked_fill(self, mask: TensorLike, value: TensorLike) -> Tensor:
        """`value` where the mask holds, and `x` elsewhere."""
    masked_scatter = indexing.masked_scatter
    masked_select = indexing.masked_select
    def matmul(self, b: TensorLike) -> Tensor:
        """Multiplies the last two axes and broadcasts the rest."""
    def matrix_power(self, n: SupportsIndex) -> Tensor:
        """A negative power is one of the inverse."""
    def max(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The greatest value, without its position."""
    def maximum(self, b: TensorLike) -> Tensor:
        """`max(a, b)` for each element, broadcast."""
    def mean(
        self,
        axis: Ints | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: DTypeLike | None = ...,
    ) -> Tensor:
        """Bools and integers give f32."""
    median = statistics.median
    def min(self, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
        """The least value, without its position."""
    def minimum(self, b: TensorLike) -> Tensor:
        """`min(a, b)` for each element, broadcast."""
    mm = arithmetic.mm
    def mode(self, axis: SupportsIndex = -1, keepdims: builtins.bool = False) -> Sorted:
        """The least of the commonest values, and its last position."""
    def moveaxis(self, source: Ints, destination: Ints) -> Tensor:
        """A view with some axes in new places."""
    def movedim(self, source: Ints, destination: Ints) -> Tensor:
        """A view with some axes in new places."""
    def mul(self, b: TensorLike) -> Tensor:
        """`a * b` for each element, broadcast."""
    mv = arithmetic.mv
    def nan_to_num(
        self, nan: Number = 0.0, posinf: Number | None = None, neginf: Number | None = None
    ) -> Tensor:
        """Replaces NaN and the infinities, by default with 0 and the ends of the type."""
    nanmean = statistics.nanmean
    nanmedian = statistics.nanmedian
    nanquantile = statistics.nanquantile
    nansum = statistics.nansum
    narrow = arrays.narrow
    def ne(self, b: TensorLike) -> Tensor:
        """`a != b` for each element, broadcast."""
    def neg(self) -> Tensor:
        """`-a` for each element."""
    nonzero = indexing.nonzero
    norm = arithmetic.norm
    def outer(self, b: TensorLike) -> Tensor:
        """Each element of `a` times each of `b`."""
    def pow(self, b: TensorLike) -> Tensor:
        """`a ^ b` for each element, broadcast."""
    def prod(
        self,
        axis: Ints | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: DTypeLike | None = ...,
    ) -> Tensor:
        """Bools and integers give i64."""
    quantile = statistics.quantile
    def rad2deg(self) -> Tensor:
        """`a * (180 / pi)` for each element."""
    ravel = arrays.ravel
    def reciprocal(self) -> Tensor:
        """`1 / a` for each element."""
    def relu(self) -> Tensor:
        """`relu(a)` for each element."""
    def remainder(self, b: TensorLike) -> Tensor:
        """`a % b` for each element, broadcast."""
    def repeat_interleave(
        self,
        repeats: TensorLike,
        axis: SupportsIndex | None = None,
        *,
        output_size: SupportsIndex | None = ...,
    ) -> Tensor:
        """Repeats each position of `axis`, or else each element."""
    def roll(self, shifts: Ints, axis: Ints | None = None) -> Tensor:
        """Shifts along some axes, or else in row-major order, and wraps around."""
    rot90 = arrays.rot90
    def round(self, decimals: SupportsIndex = 0) -> Tensor:
        """To so many places after the point. A half goes to the even side."""
    def rsqrt(self) -> Tensor:
        """`rsqrt(a)` for each element."""
    def scatter(
        self,
        dim: SupportsIndex,
        index: TensorLike,
        src: TensorLike | None = None,
        *,
        value: Any = ...,
    ) -> Tensor:
        """A copy of `input` in which, for dim=1, [i, index[i, j]] is src[i, j]."""
    def scatter_add(self, dim: SupportsIndex, index: TensorLike, src: TensorLike) -> Tensor:
        """A copy of `input` to which, for dim=1, src[i, j] is added at [i, index[i, j]]."""
    def scatter_reduce(
        self,
        dim: SupportsIndex,
        index: TensorLike,
        src: TensorLike,
        reduce: str,
        *,
        include_self: builtins.bool = ...,
    ) -> Tensor:
        """As `scatter`, but it combines the values by sum, prod, mean, amax or amin."""
    select = arrays.select
    def sigmoid(self) -> Tensor:
        """`sigmoid(a)` for each element."""
    def sign(self) -> Tensor:
        """`sign(a)` for each element."""
    def signbit(self) -> Tensor:
        """`copysign(1, a) < 0` for each element."""
    def sin(self) -> Tensor:
        """`sin(a)` for each element."""
    def sinc(self) -> Tensor:
        """`abs(a) < 1e-3 ? 1 - (pi * a)^2 / 6 + (pi * a)^4 / 120 : sin(pi * a) / (pi * a)` for each element."""
    def sinh(self) -> Tensor:
        """`sinh(a)` for each element."""
    def softmax(
        self,
        dim: SupportsIndex | None = None,
        _stacklevel: SupportsIndex = 3,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """exp(x) over its sum along `dim`."""
    def sort(
        self,
        dim: SupportsIndex | None = None,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
    ) -> Sorted:
        """The values and indices in order along `dim`, by default the last. Always stable."""
    split = arrays.split
    def split_with_sizes(self, split_sizes: Ints, axis: SupportsIndex = 0) -> list[Tensor]:
        """Views of these sizes."""
    def sqrt(self) -> Tensor:
        """`sqrt(a)` for each element."""
    def square(self) -> Tensor:
        """`a * a` for each element."""
    def std(
        self, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
    ) -> Tensor:
        """The root of `var`."""
    def stddev(
        self, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
    ) -> Tensor:
        """The root of `var`."""
    sub = arithmetic.sub
    def sum(
        self,
        axis: Ints | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: DTypeLike | None = ...,
    ) -> Tensor:
        """Bools and integers give i64."""
    swapaxes = arrays.transpose
    t = arrays.t
    def take(self, indices: TensorLike, axis: SupportsIndex | None = None) -> Tensor:
        """The elements at positions of `axis`, or else of the flattened tensor."""
    take_along_dim = indexing.take_along_dim
    def tan(self) -> Tensor:
        """`tan(a)` for each element."""
    def tanh(self) -> Tensor:
        """`tanh(a)` for each element."""
    tensor_split = arrays.tensor_split
    def topk(
        self,
        k: SupportsIndex,
        dim: SupportsIndex | None = None,
        largest: builtins.bool = True,
        sorted: builtins.bool = True,
    ) -> Sorted:
        """The values and indices of the `k` greatest or least elements, always in order."""
    trace = arithmetic.trace
    def tril(self, k: SupportsIndex = 0) -> Tensor:
        """Zeros above diagonal `k` of the last two axes."""
    def triu(self, k: SupportsIndex = 0) -> Tensor:
        """Zeros below diagonal `k` of the last two axes."""
    def trunc(self) -> Tensor:
        """`trunc(a)` for each element."""
    def unbind(self, axis: SupportsIndex = 0) -> list[Tensor]:
        """A view for each position, without the axis."""
    def unflatten(self, axis: SupportsIndex, sizes: Ints) -> Tensor:
        """A view in which `axis` has become several."""
    unique = statistics.unique
    unique_consecutive = statistics.unique_consecutive
    def var(
        self, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
    ) -> Tensor:
        """The squared deviations, over their count less `ddof`."""
    def xlogy(self, b: TensorLike) -> Tensor:
        """`isnan(b) ? b : (a == 0 && b <= 0 ? 0 : times(a, log(b)))` for each element, broadcast."""
    to = _methods._Methods.to
    to_device = _methods._Methods.to_device
    cpu = _methods._Methods.cpu
    cuda = _methods._Methods.cuda
    type_as = _methods._Methods.type_as
    detach = _methods._Methods.detach
    numel = _methods._Methods.numel
    dim = _methods._Methods.dim
    element_size = _methods._Methods.element_size
    is_floating_point = _methods._Methods.is_floating_point
    is_complex = _methods._Methods.is_complex
    view = _methods._Methods.view
    view_as = _methods._Methods.view_as
    reshape_as = _methods._Methods.reshape_as
    expand = _methods._Methods.expand
    expand_as = _methods._Methods.expand_as
    sum_to_size = _methods._Methods.sum_to_size
    unfold = _methods._Methods.unfold
    tile = _methods._Methods.tile
    repeat = _methods._Methods.repeat
    where = _methods._Methods.where
    add = _methods._Methods.add
    polygamma = _methods._Methods.polygamma
    inverse = _methods._Methods.inverse
    new_full = _methods._Methods.new_full
    new_zeros = _methods._Methods.new_zeros
    new_ones = _methods._Methods.new_ones
    new_empty = _methods._Methods.new_empty
    copy_ = _methods._Methods.copy_
    fill_ = _methods._Methods.fill_
    zero_ = _methods._Methods.zero_
    add_ = _methods._Methods.add_
    sub_ = _methods._Methods.sub_
    mul_ = _methods._Methods.mul_
    div_ = _methods._Methods.div_
    __array_namespace__ = _methods._Methods.__array_namespace__
    _repr_html_ = _methods._Methods._repr_html_
    def bool(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def byte(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def char(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def short(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def int(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def long(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def half(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def bfloat16(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def float(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def double(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def cfloat(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def cdouble(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def clamp_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def masked_fill_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def scatter_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def scatter_add_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def tril_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def triu_(self, *args: Any, **kwargs: Any) -> Tensor: ...
    @property
    def mH(self) -> Tensor: ...
    @property
    def H(self) -> Tensor: ...
    @property
    def data(self) -> Tensor: ...
    @property
    def real(self) -> Tensor: ...
    @real.setter
    def real(self, value: TensorLike) -> None: ...
    @property
    def imag(self) -> Tensor: ...
    @imag.setter
    def imag(self, value: TensorLike) -> None: ...
    def __buffer__(self, flags: builtins.int, /) -> memoryview: ...

def negative(a: TensorLike) -> Tensor:
    """`-a` for each element."""

def positive(a: TensorLike) -> Tensor:
    """`+a` for each element."""

def logical_not(a: TensorLike) -> Tensor:
    """`!bool(a)` for each element."""

def abs(a: TensorLike) -> Tensor:
    """`abs(a)` for each element."""

def abs2(a: TensorLike) -> Tensor:
    """`abs2(a)` for each element."""

def sign(a: TensorLike) -> Tensor:
    """`sign(a)` for each element."""

def floor(a: TensorLike) -> Tensor:
    """`floor(a)` for each element."""

def ceil(a: TensorLike) -> Tensor:
    """`ceil(a)` for each element."""

def trunc(a: TensorLike) -> Tensor:
    """`trunc(a)` for each element."""

def sqrt(a: TensorLike) -> Tensor:
    """`sqrt(a)` for each element."""

def rsqrt(a: TensorLike) -> Tensor:
    """`rsqrt(a)` for each element."""

def cbrt(a: TensorLike) -> Tensor:
    """`cbrt(a)` for each element."""

def exp(a: TensorLike) -> Tensor:
    """`exp(a)` for each element."""

def exp2(a: TensorLike) -> Tensor:
    """`exp2(a)` for each element."""

def expm1(a: TensorLike) -> Tensor:
    """`expm1(a)` for each element."""

def log(a: TensorLike) -> Tensor:
    """`log(a)` for each element."""

def log2(a: TensorLike) -> Tensor:
    """`log2(a)` for each element."""

def log10(a: TensorLike) -> Tensor:
    """`log10(a)` for each element."""

def log1p(a: TensorLike) -> Tensor:
    """`log1p(a)` for each element."""

def sin(a: TensorLike) -> Tensor:
    """`sin(a)` for each element."""

def cos(a: TensorLike) -> Tensor:
    """`cos(a)` for each element."""

def tan(a: TensorLike) -> Tensor:
    """`tan(a)` for each element."""

def asin(a: TensorLike) -> Tensor:
    """`asin(a)` for each element."""

def acos(a: TensorLike) -> Tensor:
    """`acos(a)` for each element."""

def atan(a: TensorLike) -> Tensor:
    """`atan(a)` for each element."""

def sinh(a: TensorLike) -> Tensor:
    """`sinh(a)` for each element."""

def cosh(a: TensorLike) -> Tensor:
    """`cosh(a)` for each element."""

def tanh(a: TensorLike) -> Tensor:
    """`tanh(a)` for each element."""

def asinh(a: TensorLike) -> Tensor:
    """`asinh(a)` for each element."""

def acosh(a: TensorLike) -> Tensor:
    """`acosh(a)` for each element."""

def atanh(a: TensorLike) -> Tensor:
    """`atanh(a)` for each element."""

def erf(a: TensorLike) -> Tensor:
    """`erf(a)` for each element."""

def erfc(a: TensorLike) -> Tensor:
    """`erfc(a)` for each element."""

def erfcx(a: TensorLike) -> Tensor:
    """`erfcx(a)` for each element."""

def erfinv(a: TensorLike) -> Tensor:
    """`erfinv(a)` for each element."""

def isnan(a: TensorLike) -> Tensor:
    """`isnan(a)` for each element."""

def isinf(a: TensorLike) -> Tensor:
    """`isinf(a)` for each element."""

def isfinite(a: TensorLike) -> Tensor:
    """`isfinite(a)` for each element."""

def relu(a: TensorLike) -> Tensor:
    """`relu(a)` for each element."""

def sigmoid(a: TensorLike) -> Tensor:
    """`sigmoid(a)` for each element."""

def softplus(a: TensorLike) -> Tensor:
    """`softplus(a)` for each element."""

def gelu(a: TensorLike) -> Tensor:
    """`gelu(a)` for each element."""

def silu(a: TensorLike) -> Tensor:
    """`silu(a)` for each element."""

def stop_gradient(a: TensorLike) -> Tensor:
    """`stop_gradient(a)` for each element."""

def real(a: TensorLike) -> Tensor:
    """`real(a)` for each element."""

def imag(a: TensorLike) -> Tensor:
    """`imag(a)` for each element."""

def conj(a: TensorLike) -> Tensor:
    """`conj(a)` for each element."""

def angle(a: TensorLike) -> Tensor:
    """`angle(a)` for each element."""

def bitwise_not(a: TensorLike) -> Tensor:
    """`bitxor(a, -1)` for each element."""

def square(a: TensorLike) -> Tensor:
    """`a * a` for each element."""

def reciprocal(a: TensorLike) -> Tensor:
    """`1 / a` for each element."""

def frac(a: TensorLike) -> Tensor:
    """`a - trunc(a)` for each element."""

def deg2rad(a: TensorLike) -> Tensor:
    """`a * (pi / 180)` for each element."""

def rad2deg(a: TensorLike) -> Tensor:
    """`a * (180 / pi)` for each element."""

def logit(a: TensorLike) -> Tensor:
    """`log(a / (1 - a))` for each element."""

def isposinf(a: TensorLike) -> Tensor:
    """`a == inf` for each element."""

def isneginf(a: TensorLike) -> Tensor:
    """`a == -inf` for each element."""

def isreal(a: TensorLike) -> Tensor:
    """`imag(a) == 0` for each element."""

def signbit(a: TensorLike) -> Tensor:
    """`copysign(1, a) < 0` for each element."""

def sinc(a: TensorLike) -> Tensor:
    """`abs(a) < 1e-3 ? 1 - (pi * a)^2 / 6 + (pi * a)^4 / 120 : sin(pi * a) / (pi * a)` for each element."""

def add(a: TensorLike, b: TensorLike) -> Tensor:
    """`a + b` for each element, broadcast."""

def subtract(a: TensorLike, b: TensorLike) -> Tensor:
    """`a - b` for each element, broadcast."""

def multiply(a: TensorLike, b: TensorLike) -> Tensor:
    """`a * b` for each element, broadcast."""

def divide(a: TensorLike, b: TensorLike) -> Tensor:
    """`a / b` for each element, broadcast."""

def floor_divide(a: TensorLike, b: TensorLike) -> Tensor:
    """`a // b` for each element, broadcast."""

def remainder(a: TensorLike, b: TensorLike) -> Tensor:
    """`a % b` for each element, broadcast."""

def pow(a: TensorLike, b: TensorLike) -> Tensor:
    """`a ^ b` for each element, broadcast."""

def left_shift(a: TensorLike, b: TensorLike) -> Tensor:
    """`shl(a, b)` for each element, broadcast."""

def right_shift(a: TensorLike, b: TensorLike) -> Tensor:
    """`shr(a, b)` for each element, broadcast."""

def bitwise_and(a: TensorLike, b: TensorLike) -> Tensor:
    """`bitand(a, b)` for each element, broadcast."""

def bitwise_or(a: TensorLike, b: TensorLike) -> Tensor:
    """`bitor(a, b)` for each element, broadcast."""

def bitwise_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """`bitxor(a, b)` for each element, broadcast."""

def equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a == b` for each element, broadcast."""

def less(a: TensorLike, b: TensorLike) -> Tensor:
    """`a < b` for each element, broadcast."""

def less_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a <= b` for each element, broadcast."""

def not_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a != b` for each element, broadcast."""

def greater(a: TensorLike, b: TensorLike) -> Tensor:
    """`a > b` for each element, broadcast."""

def greater_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a >= b` for each element, broadcast."""

def logical_and(a: TensorLike, b: TensorLike) -> Tensor:
    """`bool(a) && bool(b)` for each element, broadcast."""

def minimum(a: TensorLike, b: TensorLike) -> Tensor:
    """`min(a, b)` for each element, broadcast."""

def logical_or(a: TensorLike, b: TensorLike) -> Tensor:
    """`bool(a) || bool(b)` for each element, broadcast."""

def maximum(a: TensorLike, b: TensorLike) -> Tensor:
    """`max(a, b)` for each element, broadcast."""

def logical_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """`bool(a) != bool(b)` for each element, broadcast."""

def atan2(a: TensorLike, b: TensorLike) -> Tensor:
    """`atan2(a, b)` for each element, broadcast."""

def hypot(a: TensorLike, b: TensorLike) -> Tensor:
    """`hypot(a, b)` for each element, broadcast."""

def complex(a: TensorLike, b: TensorLike) -> Tensor:
    """`complex(a, b)` for each element, broadcast."""

def copysign(a: TensorLike, b: TensorLike) -> Tensor:
    """`copysign(a, b)` for each element, broadcast."""

def fmax(a: TensorLike, b: TensorLike) -> Tensor:
    """`a >= b || isnan(b) ? a : b` for each element, broadcast."""

def fmin(a: TensorLike, b: TensorLike) -> Tensor:
    """`a <= b || isnan(b) ? a : b` for each element, broadcast."""

def heaviside(a: TensorLike, b: TensorLike) -> Tensor:
    """`a == 0 ? b : sign(relu(a))` for each element, broadcast."""

def ldexp(a: TensorLike, b: TensorLike) -> Tensor:
    """`a * exp2(floor(b / 2)) * exp2(b - floor(b / 2))` for each element, broadcast."""

def logaddexp(a: TensorLike, b: TensorLike) -> Tensor:
    """`a == b && isinf(a) ? a : (a > b ? a + softplus(b - a) : b + softplus(a - b))` for each element, broadcast."""

def polar(a: TensorLike, b: TensorLike) -> Tensor:
    """`complex(a * cos(b), a * sin(b))` for each element, broadcast."""

def xlogy(a: TensorLike, b: TensorLike) -> Tensor:
    """`isnan(b) ? b : (a == 0 && b <= 0 ? 0 : times(a, log(b)))` for each element, broadcast."""

def xlog1py(a: TensorLike, b: TensorLike) -> Tensor:
    """`isnan(b) ? b : (a == 0 && b <= -1 ? 0 : times(a, log1p(b)))` for each element, broadcast."""

def lgamma(a: TensorLike) -> Tensor:
    """The logarithm of the size of the gamma function."""

def digamma(a: TensorLike) -> Tensor:
    """The derivative of `lgamma`."""

def logaddexp2(a: TensorLike, b: TensorLike) -> Tensor:
    """`log2(2**a + 2**b)`, with no overflow."""

def fmod(a: TensorLike, b: TensorLike) -> Tensor:
    """The remainder with the sign of `a`."""

def nextafter(a: TensorLike, b: TensorLike) -> Tensor:
    """The float next to `a`, towards `b`."""

def gcd(a: TensorLike, b: TensorLike) -> Tensor:
    """The greatest common divisor."""

def lcm(a: TensorLike, b: TensorLike) -> Tensor:
    """The least common multiple."""

def polygamma(n: SupportsIndex, x: TensorLike) -> Tensor:
    """Derivative `n` of `digamma`."""

def mvlgamma(x: TensorLike, p: SupportsIndex) -> Tensor:
    """`lgamma` in `p` dimensions."""

def round(a: TensorLike, decimals: SupportsIndex = 0) -> Tensor:
    """To so many places after the point. A half goes to the even side."""

def lerp(start: TensorLike, end: TensorLike, weight: TensorLike) -> Tensor:
    """`start + weight * (end - start)`."""

def nan_to_num(
    x: TensorLike, nan: Number = 0.0, posinf: Number | None = None, neginf: Number | None = None
) -> Tensor:
    """Replaces NaN and the infinities, by default with 0 and the ends of the type."""

def isclose(
    a: TensorLike,
    b: TensorLike,
    rtol: Number = 1e-05,
    atol: Number = 1e-08,
    equal_nan: builtins.bool = False,
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`."""

def allclose(
    a: TensorLike,
    b: TensorLike,
    rtol: Number = 1e-05,
    atol: Number = 1e-08,
    equal_nan: builtins.bool = False,
) -> builtins.bool:
    """Whether `isclose` holds everywhere."""

def where(condition: TensorLike, a: TensorLike, b: TensorLike) -> Tensor:
    """`a` where `condition` is not zero, and `b` elsewhere."""

def clip(x: TensorLike, low: TensorLike | None = None, high: TensorLike | None = None) -> Tensor:
    """`x` held between the bounds that are given."""

def sum(
    x: TensorLike,
    axis: Ints | None = None,
    keepdims: builtins.bool = False,
    *,
    dtype: DTypeLike | None = ...,
) -> Tensor:
    """Bools and integers give i64."""

def prod(
    x: TensorLike,
    axis: Ints | None = None,
    keepdims: builtins.bool = False,
    *,
    dtype: DTypeLike | None = ...,
) -> Tensor:
    """Bools and integers give i64."""

def mean(
    x: TensorLike,
    axis: Ints | None = None,
    keepdims: builtins.bool = False,
    *,
    dtype: DTypeLike | None = ...,
) -> Tensor:
    """Bools and integers give f32."""

def max(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The greatest value, without its position."""

def min(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The least value, without its position."""

def amax(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The same as `max`."""

def amin(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The same as `min`."""

def all(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """Whether no element is 0."""

def any(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """Whether some element is not 0."""

def logsumexp(x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False) -> Tensor:
    """`log(sum(exp(x)))`, with no overflow."""

def argmax(
    x: TensorLike, axis: SupportsIndex | None = None, keepdims: builtins.bool = False
) -> Tensor:
    """The first position of the greatest value."""

def argmin(
    x: TensorLike, axis: SupportsIndex | None = None, keepdims: builtins.bool = False
) -> Tensor:
    """The first position of the least value."""

def var(
    x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
) -> Tensor:
    """The squared deviations, over their count less `ddof`."""

def std(
    x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
) -> Tensor:
    """The root of `var`."""

def stddev(
    x: TensorLike, axis: Ints | None = None, keepdims: builtins.bool = False, ddof: Number = 0
) -> Tensor:
    """The root of `var`."""

def matmul(a: TensorLike, b: TensorLike) -> Tensor:
    """Multiplies the last two axes and broadcasts the rest."""

def einsum(subscripts: str, *operands: Any) -> Tensor:
    """NumPy's einsum. The result is never a view."""

def concatenate(tensors: Iterable[TensorLike], axis: SupportsIndex = 0) -> Tensor:
    """Joins along an existing axis."""

def stack(tensors: Iterable[TensorLike], axis: SupportsIndex = 0) -> Tensor:
    """Joins along a new axis."""

def pad(x: TensorLike, widths: Any, mode: str = "constant", value: Number = 0) -> Tensor:
    """Widens the axes. The modes are constant (which uses `value`), edge, wrap, reflect and symmetric."""

def cumsum(
    input: TensorLike, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = ...
) -> Tensor:
    """The running sum along `dim`."""

def cumprod(
    input: TensorLike, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = ...
) -> Tensor:
    """The running product along `dim`."""

def logcumsumexp(input: TensorLike, dim: SupportsIndex | None = None) -> Tensor:
    """The running `logsumexp` along `dim`."""

def sort(
    input: TensorLike,
    dim: SupportsIndex | None = None,
    descending: builtins.bool = False,
    stable: builtins.bool = False,
) -> Sorted:
    """The values and indices in order along `dim`, by default the last. Always stable."""

def argsort(
    input: TensorLike,
    dim: SupportsIndex | None = None,
    descending: builtins.bool = False,
    stable: builtins.bool = False,
) -> Tensor:
    """The indices of `sort`."""

def topk(
    input: TensorLike,
    k: SupportsIndex,
    dim: SupportsIndex | None = None,
    largest: builtins.bool = True,
    sorted: builtins.bool = True,
) -> Sorted:
    """The values and indices of the `k` greatest or least elements, always in order."""

def flatten(x: TensorLike, start_dim: SupportsIndex = 0, end_dim: SupportsIndex = -1) -> Tensor:
    """Joins a run of axes, by default all."""

def unflatten(x: TensorLike, axis: SupportsIndex, sizes: Ints) -> Tensor:
    """A view in which `axis` has become several."""

def moveaxis(x: TensorLike, source: Ints, destination: Ints) -> Tensor:
    """A view with some axes in new places."""

def view_as_real(x: TensorLike) -> Tensor:
    """A view of complex numbers, with their two parts along a new last axis."""

def view_as_complex(x: TensorLike) -> Tensor:
    """Pairs along the last axis as complex numbers: a view if they lie as those would."""

def split_with_sizes(x: TensorLike, split_sizes: Ints, axis: SupportsIndex = 0) -> list[Tensor]:
    """Views of these sizes."""

def chunk(x: TensorLike, chunks: SupportsIndex, axis: SupportsIndex = 0) -> list[Tensor]:
    """So many views at most, all of one size but the last."""

def unbind(x: TensorLike, axis: SupportsIndex = 0) -> list[Tensor]:
    """A view for each position, without the axis."""

def roll(x: TensorLike, shifts: Ints, axis: Ints | None = None) -> Tensor:
    """Shifts along some axes, or else in row-major order, and wraps around."""

def tile(x: TensorLike, reps: Ints) -> Tensor:
    """Repeats the whole, by counts for the last axes."""

def repeat_interleave(
    x: TensorLike,
    repeats: TensorLike,
    axis: SupportsIndex | None = None,
    *,
    output_size: SupportsIndex | None = ...,
) -> Tensor:
    """Repeats each position of `axis`, or else each element."""

def tril(x: TensorLike, k: SupportsIndex = 0) -> Tensor:
    """Zeros above diagonal `k` of the last two axes."""

def triu(x: TensorLike, k: SupportsIndex = 0) -> Tensor:
    """Zeros below diagonal `k` of the last two axes."""

def diag(x: TensorLike, k: SupportsIndex = 0) -> Tensor:
    """A matrix with a vector as diagonal `k`, or that diagonal of a matrix."""

def diag_embed(
    x: TensorLike, offset: SupportsIndex = 0, axis1: SupportsIndex = -2, axis2: SupportsIndex = -1
) -> Tensor:
    """Matrices with the last axis as a diagonal."""

def take(x: TensorLike, indices: TensorLike, axis: SupportsIndex | None = None) -> Tensor:
    """The elements at positions of `axis`, or else of the flattened tensor."""

def take_along_axis(x: TensorLike, indices: TensorLike, axis: SupportsIndex = -1) -> Tensor:
    """For axis 1, `result[i, j] = x[i, indices[i, j]]`."""

def masked_fill(x: TensorLike, mask: TensorLike, value: TensorLike) -> Tensor:
    """`value` where the mask holds, and `x` elsewhere."""

def scatter_reduce(
    input: TensorLike,
    dim: SupportsIndex,
    index: TensorLike,
    src: TensorLike,
    reduce: str,
    *,
    include_self: builtins.bool = ...,
) -> Tensor:
    """As `scatter`, but it combines the values by sum, prod, mean, amax or amin."""

def argwhere(x: TensorLike) -> Tensor:
    """The positions of the elements that are not 0, one in each row."""

def kthvalue(
    x: TensorLike, k: SupportsIndex, axis: SupportsIndex = -1, keepdims: builtins.bool = False
) -> Sorted:
    """The least element for a `k` of 1, and so on."""

def mode(x: TensorLike, axis: SupportsIndex = -1, keepdims: builtins.bool = False) -> Sorted:
    """The least of the commonest values, and its last position."""

def cummax(x: TensorLike, axis: SupportsIndex) -> Sorted:
    """The greatest element so far, and its last position."""

def cummin(x: TensorLike, axis: SupportsIndex) -> Sorted:
    """The least element so far, and its last position."""

def bincount(
    x: TensorLike, weights: TensorLike | None = None, minlength: SupportsIndex = 0
) -> Tensor:
    """For each integer from 0 on, its count or the sum of its weights."""

def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """Each element of `a` times each of `b`."""

def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """The Kronecker product."""

def asarray(
    x: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    origin: Ints | None = None,
) -> Tensor:
    """A tensor from a tensor, an array, a number or a nested list.  It shares an array's memory, unless the type or the device has to change."""

def from_dlpack(x: TensorLike, device: DeviceLike | None = None) -> Tensor:
    """A tensor over the memory of a DLPack producer, or a copy if `device` cannot reach that."""

def from_bytes(
    data: Any, dtype: DTypeLike, shape: Ints, device: DeviceLike | None = None
) -> Tensor:
    """Copies row-major elements."""

def empty(
    shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def zeros(
    shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def ones(
    shape: Ints, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def empty_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def zeros_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def ones_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def full(
    shape: Ints, value: Any, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def full_like(
    x: TensorLike, value: Any, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor: ...
def arange(
    start: Number,
    stop: Number | None = None,
    step: Number = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor: ...
def linspace(
    start: Number,
    stop: Number,
    num: SupportsIndex = 50,
    endpoint: builtins.bool = True,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor: ...
def eye(
    rows: SupportsIndex,
    columns: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor: ...
def opencl_device(context: Any, queue: Any) -> Device:
    """The device whose work goes into this cl_command_queue."""

def cuda_device(stream: Any, ordinal: SupportsIndex = 0) -> Device:
    """The device whose work goes into this stream, which must outlive it."""

def metal_device(queue: Any) -> Device:
    """The device whose work goes into this MTLCommandQueue."""

def native_queue(device: DeviceLike) -> tuple[Any, ...]:
    """The handles of a device's context and queue."""

def borrow(
    handle: Any,
    dtype: DTypeLike,
    shape: Ints,
    *,
    strides: Ints | None = ...,
    byte_offset: SupportsIndex = ...,
    bytes: SupportsIndex | None = ...,
    read_only: builtins.bool = ...,
    device: DeviceLike = ...,
    owner: Any = ...,
    release: Any = ...,
) -> Tensor:
    """A tensor over a host address, a cl_mem, a CUDA pointer or an MTLBuffer.  It holds `owner` while it lives. `release` runs once, after its queued work."""

def memory_of(tensor: TensorLike) -> tuple[Any, ...]:
    """The handle of a tensor's memory, and the bytes from there to its first element."""

def cuda_device_of(pointer: Any) -> Device:
    """The cuda device that holds a pointer."""

def wait_for_stream(device: DeviceLike, stream: Any) -> None:
    """Makes later work of a cuda device wait for a stream's."""

def lend_to_stream(tensor: TensorLike, stream: Any) -> Tensor:
    """Makes a CUDA stream wait for the tensor, and gives a view for that stream to use."""

_Result = TypeVar("_Result", Tensor, tuple[Tensor, ...], default=Tensor)

class Formula(Generic[_Result]):
    @overload
    def __new__(
        cls,
        text: str,
        base: int = 0,
        outputs: None = None,
        ignore_origins: bool = False,
        device: DeviceLike | None = None,
    ) -> Formula[Tensor]: ...
    @overload
    def __new__(
        cls,
        text: str,
        base: int = 0,
        *,
        outputs: list[str] | tuple[str, ...],
        ignore_origins: bool = False,
        device: DeviceLike | None = None,
    ) -> Formula[tuple[Tensor, ...]]: ...
    def __call__(self, /, **arguments: TensorLike) -> _Result: ...
    def explain(self, /, **arguments: TensorLike | str | Sequence[str]) -> str: ...
    def explain_passes(self, /, **arguments: TensorLike) -> str: ...
    def run(self, /, **arguments: TensorLike) -> tuple[Tensor, ...]: ...
    @property
    def text(self, /) -> Any: ...
    @property
    def base(self, /) -> Any: ...
    @property
    def outputs(self, /) -> Any: ...
    @property
    def ignore_origins(self, /) -> Any: ...
    @property
    def device(self, /) -> Any: ...
    def __repr__(self) -> str: ...
    def __reduce__(self) -> tuple[Any, ...]: ...

def _value_and_grad(function: Any, inputs: Iterable[TensorLike]) -> Any: ...
def _vjp(function: Any, primals: Iterable[TensorLike], copies: builtins.bool = ...) -> Any: ...
def _jvp(function: Any, primals: Iterable[TensorLike], tangents: Iterable[TensorLike]) -> Any: ...
def _jacobian(function: Any, inputs: Iterable[TensorLike], goes_forward: builtins.bool) -> Any: ...
def _call_custom(
    function: Any, forward: Any, backward: Any, inputs: Iterable[TensorLike]
) -> Any: ...
def _check_gradients(
    function: Any, inputs: Iterable[TensorLike], order: SupportsIndex, step: Any, tolerance: Any
) -> None: ...
def is_traced(x: TensorLike) -> builtins.bool:
    """Whether a gradient that is being taken passes through `x`."""

def _run_step(recipe: str, inputs: Any, threads: Any) -> Any: ...
def _call_with_threads(function: Any, threads: Any) -> Any: ...
def _result_types(recipe: str, inputs: Any) -> Any: ...
def _contracts(text: str) -> builtins.bool: ...
def _xla_handler(is_for_cuda: builtins.bool) -> CapsuleType: ...
def _small_torch_calls(
    torch: Any, openmp: Any, apply: Any, general_backward: Any
) -> tuple[Any, ...]: ...
def load(path: Path, name: str | None = None) -> Tensor:
    """Reads the only tensor of a file, or the one with the given name."""

def load_indices(path: Path) -> Tensor:
    """Reads the numbers that a PNG stores, and not their colours."""

def shards(path: Path) -> dict[Any, Any]:
    """The file of each tensor, if this is an index of shards."""

def load_all(path: Path) -> dict[str, Tensor]:
    """Reads every tensor of a file, by name."""

def metadata(path: Path) -> dict[str, str]:
    """The texts in the header of a safetensors file."""

def names(path: Path) -> list[str]:
    """The names of a file's tensors."""

def save(path: Path, tensors: Any, compress: builtins.bool = False, metadata: Any = None) -> None:
    """Replaces a file atomically with a tensor or a dict of them.  The extension gives the format: .npy, .npz, .safetensors or .png."""

def save_all(files: Any, compress: builtins.bool = False) -> None:
    """Saves a dict by path, and replaces no file until all are written."""

def encode(tensors: Any, format: Any, compress: builtins.bool = False) -> bytes:
    """What save() would write to a file with the extension `format`."""

def decode(data: Any, format: Any = None) -> dict[str, Tensor]:
    """What load_all() would read from a file of these bytes."""

def parse_list(text: str) -> Tensor:
    """Reads a nested list such as `f64[[1, 2], [3, 4]]`."""

def parse_number(text: str) -> builtins.float: ...
def gather(input: TensorLike, dim: SupportsIndex, index: TensorLike) -> Tensor:
    """For dim=1, result[i, j] = input[i, index[i, j]]."""

def scatter(
    input: TensorLike,
    dim: SupportsIndex,
    index: TensorLike,
    src: TensorLike | None = None,
    *,
    value: Any = ...,
) -> Tensor:
    """A copy of `input` in which, for dim=1, [i, index[i, j]] is src[i, j]."""

def scatter_add(
    input: TensorLike, dim: SupportsIndex, index: TensorLike, src: TensorLike
) -> Tensor:
    """A copy of `input` to which, for dim=1, src[i, j] is added at [i, index[i, j]]."""

class KernelProfile:
    @property
    def formula(self) -> str: ...
    @property
    def kernel(self) -> str:
        """The tensors that it computes."""
    @property
    def device(self) -> str: ...
    @property
    def calls(self) -> builtins.int: ...
    @property
    def seconds(self) -> builtins.float: ...
    @property
    def operations(self) -> builtins.float: ...
    @property
    def bytes(self) -> builtins.float: ...

class Profiler:
    def __init__(self) -> None: ...
    def __enter__(self) -> Profiler: ...
    def __exit__(self, *args: Any) -> None: ...
    def stop(self) -> None: ...
    def kernels(self) -> list[KernelProfile]:
        """By formula, the slowest first."""
    def table(self) -> str:
        """The kernels as text, with GFLOP/s and GB/s."""
    def save_trace(self, path: Path) -> None:
        """Writes JSON for chrome://tracing or Perfetto."""

class _Programs:
    def __init__(self) -> None: ...
    def call(self, body: Any, inputs: Any) -> Any: ...
    def explain(self, body: Any, inputs: Any, passes: builtins.bool) -> str: ...

def _derive_number(numbers: Iterable[TensorLike], dtype: DTypeLike, function: Any) -> Tensor: ...
def _vmap(function: Any, inputs: Iterable[TensorLike], in_axes: Any) -> Any: ...
def _checkpoint(function: Any) -> Any: ...
def _call_untraced(function: Any) -> Any: ...
def _scan(
    function: Any,
    init: Iterable[TensorLike],
    inputs: Iterable[TensorLike],
    reverse: builtins.bool,
    length: SupportsIndex | None,
) -> Any: ...
def _strip(tree: Any, marker: Any) -> Any: ...
def _refill(skeleton: Any, leaves: Any) -> Any: ...
def _outline(tree: Any, tensors: list[Any], describe: Any) -> Any: ...
def _Function(function: Any) -> Any: ...
