"""How a tensor looks to NumPy. The extension imports this only when NumPy is wanted."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ricci._core import Tensor, is_traced
from ricci._errors import Error, ExportError

# The method of a tensor that stands on the right of each operator.
_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.matmul: "__rmatmul__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}


def view(tensor: Tensor) -> NDArray[Any]:
    return np.asarray(memoryview(tensor))


def bfloat16_view(bits: Tensor) -> NDArray[Any]:
    try:
        bfloat16 = importlib.import_module("ml_dtypes").bfloat16
    except ImportError:
        message = 'NumPy has no bf16\n  use astype("f32"), or install ml_dtypes'
        raise ExportError(message) from None
    result: NDArray[Any] = view(bits).view(bfloat16)
    return result


def convert(array: NDArray[Any], dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    if copy is None:  # NumPy 1 takes no None for it.
        return np.asarray(array, dtype)
    return np.array(array, dtype, copy=copy)


def call_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """`array + tensor` is Ricci's to compute. The rest, `array += tensor` too, is NumPy's."""
    is_operator = ufunc in _REFLECTED and method == "__call__" and not options
    if is_operator and isinstance(inputs[0], np.ndarray | np.generic):
        return getattr(inputs[1], _REFLECTED[ufunc])(inputs[0])
    return getattr(ufunc, method)(*_as_arrays(inputs), **_as_arrays(options))


def call_function(function: Callable[..., Any], _types: object, args: Any, options: Any) -> Any:
    """Without this, `np.sum(tensor)` would call `tensor.sum` with NumPy's own keywords."""
    implementation = getattr(function, "_implementation", function)
    return implementation(*_as_arrays(args), **_as_arrays(options))


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        if is_traced(value):
            raise Error(
                "a gradient cannot pass through NumPy's functions\n"
                "  use Ricci's, or stop_gradient to take the tensor as a constant"
            )
        return np.asarray(value)
    if type(value) in (list, tuple):
        return type(value)(map(_as_arrays, value))
    if isinstance(value, dict):
        return {key: _as_arrays(item) for key, item in value.items()}
    return value
