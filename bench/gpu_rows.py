"""The workloads of a GPU. Each grows along one size, so that it can be made to fill any card."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bench.rows import GRADIENT_FLOORS, ROWS, Row, Shapes


@dataclass(frozen=True)
class GpuRow:
    # Ricci's side. It is what the kit plans, even where the benchmark calls `op`.
    formula: str
    floor: float
    # From a scale, to which the work is about proportional.
    shapes: Callable[[int], Shapes]
    dtype: str = "f32"
    # The key of PyTorch's formulations.
    peer: str = ""
    # Whether Ricci's side is its own op of that name.
    is_op: bool = False
    has_gradients: bool = False
    numbers: dict[str, float] = field(default_factory=dict)


def _of_formula(row: Row, floor: float) -> GpuRow:
    first, *rest = row.sizes
    # With one size it is a square, or else a vector.
    power = 0.5 if row.name == "add-transpose" else 1

    def shapes(scale: int) -> Shapes:
        return row.shapes(max(first // 64, 1) * round(scale**power * 64 ** (1 - power)), *rest)

    return GpuRow(row.formula, floor, shapes, peer=row.name, numbers=row.numbers)


def _product(text: str, floor: float, peer: str, dtype: str) -> GpuRow:
    def shapes(scale: int) -> Shapes:
        side = 64 * round(2 * scale ** (1 / 3))
        return {"x": (side, side), "w": (side, side)} | ({"b": (side,)} if "b[" in text else {})

    return GpuRow(text, floor, shapes, dtype, peer)


def _convolution(dtype: str, peer: str) -> GpuRow:
    is_last = peer == "conv-nhwc"
    y, x, w = ("n,p,q,o", "n,{},c", "o,a,b,c") if is_last else ("n,o,p,q", "n,c,{}", "o,c,a,b")
    x = x.format("pad(p+a-1),pad(q+b-1)")

    def shapes(scale: int) -> Shapes:
        if is_last:
            return {"x": (scale, 56, 56, 64), "w": (64, 3, 3, 64)}
        return {"x": (scale, 64, 56, 56), "w": (64, 64, 3, 3)}

    text = f"y[{y}] := x[{x}] * w[{w}] (p in 0:56, q in 0:56)"
    return GpuRow(text, 0.7 if dtype == "f32" else 0.5, shapes, dtype, peer, is_op=True)


def _attention(dtype: str, width: int) -> GpuRow:
    text = (
        "s[b,h,i,j] := q[b,h,i,d] * k[b,h,j,d] |> f32(_) * scale\n"
        "(logsumexp) l[b,h,i] := s[b,h,i,j] if j <= i\n"
        f"o[b,h,i,e] := exp(s[b,h,i,j] - l[b,h,i]) * v[b,h,j,e] if j <= i |> {dtype}(_)"
    )

    def shapes(scale: int) -> Shapes:
        tokens = min(128 * scale, 2048)
        return dict.fromkeys("qkv", (max(scale // 128, 1), min(scale, 16), tokens, width))

    numbers = {"scale": width**-0.5}
    return GpuRow(text, 0.5, shapes, dtype, "attention", is_op=True, numbers=numbers)


_PLAIN = "y[i,j] := x[i,k] * w[j,k]"
_FLOORS = {
    **dict.fromkeys(["matmul-1024", "matmul-small", "qk-slices", "batched-8x8"], 0.95),
    **dict.fromkeys(["add-transpose", "tanh-sigmoid", "softmax", "layer-norm"], 0.95),
}
_FORMULAS = {name: _of_formula(row, _FLOORS.get(name, 2)) for name, row in ROWS.items()}

GPU_ROWS = {
    "product-f32": _product(_PLAIN, 0.95, "product", "f32"),
    "product-bf16": _product(_PLAIN, 0.95, "product", "bf16"),
    "linear-f32": _product(f"{_PLAIN} |> _ + b[j]", 0.8, "linear", "f32"),
    "linear-gelu-bf16": _product(f"{_PLAIN} |> gelu(_ + b[j])", 0.55, "linear-gelu", "bf16"),
    "attention-bf16": _attention("bf16", 64),
    "attention-128-bf16": _attention("bf16", 128),
    "attention-f32": _attention("f32", 64),
    "conv-nchw-f32": _convolution("f32", "conv-nchw"),
    "conv-nhwc-f32": _convolution("f32", "conv-nhwc"),
    "conv-nhwc-bf16": _convolution("bf16", "conv-nhwc"),
    **_FORMULAS,
    **{f"{name}-f+b": replace(_FORMULAS[name], has_gradients=True) for name in GRADIENT_FLOORS},
    "conv-nchw-f32-f+b": replace(_convolution("f32", "conv-nchw"), has_gradients=True),
    "attention-bf16-f+b": replace(_attention("bf16", 64), has_gradients=True),
}
