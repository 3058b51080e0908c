"""The Python array API standard, and NumPy's common names beyond it, on Ricci's tensors."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from ricci import _core
from ricci._dtype import DType
from ricci.numpy import _types
from ricci.numpy import fft as fft
from ricci.numpy import linalg as linalg
from ricci.numpy._creation import *  # noqa: F403
from ricci.numpy._manipulation import *  # noqa: F403
from ricci.numpy._mathematics import *  # noqa: F403
from ricci.numpy._shared import *  # noqa: F403
from ricci.numpy._statistics import *  # noqa: F403
from ricci.numpy._types import *  # noqa: F403

__array_api_version__ = "2024.12"
__array_namespace_info__ = _types.Info

ndarray, newaxis = _core.Tensor, None
bool = bool_ = DType.bool
uint8, uint16, uint32, uint64 = DType.u8, DType.u16, DType.u32, DType.u64
int8, int16, int32, int64 = DType.i8, DType.i16, DType.i32, DType.i64
float16, bfloat16, float32, float64 = DType.f16, DType.bf16, DType.f32, DType.f64
complex64, complex128 = DType.c64, DType.c128
