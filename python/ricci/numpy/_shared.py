"""The functions that mean in NumPy what they mean in `ricci`."""

# fmt: off
from ricci._core import (  # noqa: I001
    abs, acos, acosh, add, all, allclose, amax, amin, angle, any, argmax, argmin, argwhere, asin,
    asinh, atan, atan2, atanh, bincount, bitwise_and, bitwise_not, bitwise_or, bitwise_xor, cbrt,
    ceil, conj, copysign, cos, cosh, deg2rad, diag, divide, einsum, equal, exp, exp2, expm1, floor,
    floor_divide, fmax, fmin, fmod, gcd, greater, greater_equal, heaviside, hypot, imag, isclose,
    isfinite, isinf, isnan, isneginf, isposinf, isreal, kron, lcm, ldexp, left_shift, less,
    less_equal, log, log10, log1p, log2, logaddexp, logaddexp2, logical_and, logical_not,
    logical_or, logical_xor, max, maximum, min, minimum, moveaxis, multiply, negative, nextafter,
    not_equal, outer, positive, pow, rad2deg, real, reciprocal, remainder, right_shift, round,
    signbit, sin, sinc, sinh, sqrt, square, stack, subtract, take, take_along_axis, tan, tanh, tile,
    tril, triu, trunc,
)

__all__ = [
    "abs", "acos", "acosh", "add", "all", "allclose", "amax", "amin", "angle", "any", "argmax",
    "argmin", "argwhere", "asin", "asinh", "atan", "atan2", "atanh", "bincount", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "conj", "copysign", "cos", "cosh",
    "deg2rad", "diag", "divide", "einsum", "equal", "exp", "exp2", "expm1", "floor", "floor_divide",
    "fmax", "fmin", "fmod", "gcd", "greater", "greater_equal", "heaviside", "hypot", "imag",
    "isclose", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "isreal", "kron", "lcm",
    "ldexp", "left_shift", "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp",
    "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "max", "maximum",
    "min", "minimum", "moveaxis", "multiply", "negative", "nextafter", "not_equal", "outer",
    "positive", "pow", "rad2deg", "real", "reciprocal", "remainder", "right_shift", "round",
    "signbit", "sin", "sinc", "sinh", "sqrt", "square", "stack", "subtract", "take",
    "take_along_axis", "tan", "tanh", "tile", "tril", "triu", "trunc",
]
# fmt: on
