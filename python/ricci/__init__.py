"""A tensor library in which all arithmetic is a formula in index notation."""

from ricci import _core, _einops, _methods
from ricci import distributed as distributed
from ricci import fft as fft
from ricci import io as io
from ricci import linalg as linalg
from ricci import nn as nn
from ricci import numpy as numpy
from ricci import optim as optim
from ricci import random as random
from ricci import rbm as rbm
from ricci import train as train
from ricci._core import *  # noqa: F403
from ricci._core import __version__ as __version__
from ricci._custom_vjp import custom_vjp as custom_vjp
from ricci._dtype import DType as DType
from ricci._errors import Error as Error
from ricci._errors import InternalError as InternalError
from ricci._grad import check_gradients as check_gradients
from ricci._grad import grad as grad
from ricci._grad import jvp as jvp
from ricci._grad import value_and_grad as value_and_grad
from ricci._grad import vjp as vjp
from ricci._jacobians import hessian as hessian
from ricci._jacobians import jacfwd as jacfwd
from ricci._jacobians import jacrev as jacrev
from ricci._jit import jit as jit
from ricci._sorted import Sorted as Sorted
from ricci._spellings.arithmetic import *  # noqa: F403
from ricci._spellings.arrays import *  # noqa: F403
from ricci._spellings.indexing import *  # noqa: F403
from ricci._spellings.statistics import *  # noqa: F403
from ricci._transforms import checkpoint as checkpoint
from ricci._transforms import scan as scan
from ricci._transforms import vmap as vmap
from ricci.nn.functional import blackman_window as blackman_window
from ricci.nn.functional import bmm as bmm
from ricci.nn.functional import hamming_window as hamming_window
from ricci.nn.functional import hann_window as hann_window
from ricci.nn.functional import istft as istft
from ricci.nn.functional import log_softmax as log_softmax
from ricci.nn.functional import softmax as softmax
from ricci.nn.functional import stft as stft

bool_ = DType.bool
u8, u16, u32, u64 = DType.u8, DType.u16, DType.u32, DType.u64
i8, i16, i32, i64 = DType.i8, DType.i16, DType.i32, DType.i64
f16, bf16, f32, f64 = DType.f16, DType.bf16, DType.f32, DType.f64
c64, c128 = DType.c64, DType.c128
uint8, uint16, uint32, uint64 = u8, u16, u32, u64
int8, int16, int32, int64 = i8, i16, i32, i64
float16, bfloat16, float32, float64 = f16, bf16, f32, f64
complex64, complex128 = c64, c128
e, pi, inf, nan = numpy.e, numpy.pi, numpy.inf, numpy.nan
finfo, iinfo, tensor = numpy.finfo, numpy.iinfo, numpy.array

_methods.install()
_einops.install()


def _unpickle_tensor(
    data: bytes, dtype: str, shape: tuple[int, ...], device: str, origin: tuple[int, ...]
) -> _core.Tensor:
    return _core.from_bytes(data, dtype, shape, device).with_origin(origin)
