"""The formulas whose plans are timed for the cost model: the usual kernels of programs."""

from dataclasses import dataclass, field

from bench.gpu_rows import GPU_ROWS
from bench.rows import ROWS, Shapes


@dataclass(frozen=True)
class Workload:
    formula: str
    dtype: str
    shapes: Shapes
    numbers: dict[str, float] = field(default_factory=dict)


def _of_matrix(formula: str, *sizes: tuple[str, int, int], **numbers: float) -> list[Workload]:
    """`x` and `z` are matrices, `r` has a value for each row, and `g` and `b` for each column."""
    axes = {"x": slice(2), "z": slice(2), "r": slice(1), "g": slice(1, 2), "b": slice(1, 2)}
    named = {name: part for name, part in axes.items() if f"{name}[" in formula}
    return [
        Workload(
            formula, dtype, {name: tuple(shape[part]) for name, part in named.items()}, numbers
        )
        for dtype, shape in ((size[0], [size[1], size[2]]) for size in sizes)
    ]


def _products(formula: str, left: str, right: str) -> list[Workload]:
    sizes = [("f32", 1024, 256, 256), ("f32", 1024, 1536, 384), ("f32", 256, 768, 1024)]
    sizes += [("f32", 4096, 2048, 1024), ("bf16", 1024, 1024, 512), ("bf16", 8192, 3072, 768)]
    sizes += [("bf16", 768, 3072, 8192)]
    workloads = []
    for dtype, *lengths in sizes:
        length = dict(zip("ijk", lengths, strict=True))
        shapes = {
            "x": tuple(map(length.__getitem__, left)),
            "w": tuple(map(length.__getitem__, right)),
        }
        workloads.append(Workload(formula, dtype, shapes))
    return workloads


def _convolutions() -> list[Workload]:
    layers = [(1, 3, 64, 224, 7, 2), (1, 64, 64, 56, 3, 1), (1, 256, 256, 14, 3, 1)]
    layers += [(1, 512, 512, 7, 3, 1), (64, 16, 16, 32, 3, 1), (64, 32, 64, 16, 3, 2)]
    layers += [(32, 128, 128, 28, 3, 1), (32, 512, 512, 7, 3, 1), (4, 24, 144, 56, 1, 1)]
    workloads = []
    for batch, taken, made, side, window, step in layers:
        out = side // step
        x = f"x[n,c,pad({step}*p+u-{window // 2}),pad({step}*q+v-{window // 2})]"
        image, weight = (batch, taken, side, side), (made, taken, window, window)
        forward = f"y[n,o,p,q] := {x} * w[o,c,u,v] (p in 0:{out}, q in 0:{out})"
        backward = f"w[o,c,u,v] := {x} * y[n,o,p,q] (u in 0:{window}, v in 0:{window})"
        for dtype in ("f32", "bf16") if batch == 32 else ("f32",):
            workloads.append(Workload(forward, dtype, {"x": image, "w": weight}))
            if batch > 1:
                shapes: Shapes = {"x": image, "y": (batch, made, out, out)}
                workloads.append(Workload(backward, dtype, shapes))
    return workloads


_SIZES = [("f32", 1024, 256), ("f32", 4096, 1024), ("f32", 512, 32000), ("f32", 65536, 1024)]
_SIZES += [("bf16", 8192, 768), ("bf16", 8192, 16384)]
_WEIGHTS = [("f32", 768, 768), ("f32", 768, 3072), ("f32", 50257, 768), ("bf16", 11008, 4096)]
_IMAGES = [(64, 16, 32, 32), (32, 64, 28, 28), (32, 64, 112, 112)]
# Scales at which a row of the benchmark takes a large card some tens of microseconds, or hundreds.
_SCALES = {"attention": (16, 512), "conv-nchw": (128,), "conv-nhwc": (8, 128), "stencil": (32, 512)}
_SCALES |= dict.fromkeys(["causal-conv", "batched-8x8"], (256, 4096))
_SCALES |= dict.fromkeys(["qk-slices", "min-plus", "l1-distances", "gaussian-sum"], (32, 256))
_SCALES |= {"linear-gelu": (32768,), "add-transpose": (16, 256), "tanh-sigmoid": (4, 256)}

WORKLOADS = [
    *_convolutions(),
    *(
        Workload(row.formula, row.dtype, row.shapes(scale), row.numbers)
        for row in GPU_ROWS.values()
        if not row.has_gradients
        for scale in _SCALES.get(row.peer, ())
    ),
    *_products("y[i,j] := x[i,k] * w[j,k]", "ik", "jk"),
    *_products("y[i,j] := x[k,i] * w[k,j]", "ki", "kj"),
    *_of_matrix("y[i] := x[i,j] * g[j]", *_WEIGHTS),
    *_of_matrix("(max) y[i] := x[i,j]", *_SIZES),
    *_of_matrix("y[j] := x[i,j] * z[i,j]", *_SIZES),
    *_of_matrix("y[i,j] := exp(x[i,j] - r[i]) * g[j]", *_SIZES),
    *_of_matrix("y[i,j] := gelu(x[i,j]) + z[i,j]", *_SIZES[1:5]),
    *_of_matrix("y[j,i] := x[i,j]", *_SIZES[1:5]),
    *_of_matrix("y := x[i,j]^2", *_SIZES[:4]),
    *_of_matrix(ROWS["softmax"].formula, *_SIZES),
    *_of_matrix(ROWS["layer-norm"].formula, *_SIZES[:5], eps=1e-5),
    *(Workload("y[c] := x[n,c,p,q]^2", "f32", {"x": shape}) for shape in _IMAGES),
    *(
        Workload("y[n,c,p,q] := relu(x[n,c,p,q] * g[c])", "f32", {"x": shape, "g": shape[1:2]})
        for shape in _IMAGES
    ),
    *(
        Workload("(max) y[n,c,p,q] := x[n,c,2*p+u,2*q+v] (u in 0:3, v in 0:3)", "f32", {"x": shape})
        for shape in _IMAGES[1:]
    ),
]
