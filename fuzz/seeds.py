"""Small valid inputs for each fuzzer, written by the formats' own libraries."""

import gzip
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from PIL import Image

CASES = Path(__file__).resolve().parent.parent / "tests" / "data" / "formulas.jsonl"
MATRIX = np.arange(6).reshape(2, 3)
DRAWS = [
    "0; key key 0; v f32 2 0 3 0\nh[b] := v[b,i] |> uniform(key) < sigmoid(_)",
    "1; key i64; y f64 5 -2\ny[reflect(2i)] += normal(key) if uniform(key) < 0.5 (i in 1:9)",
    "0; keys i64 3 0; n i32 4 0\nH[b, n[i]] := 1 |> _ * uniform(keys[b])",
    "0; key int 7; x f16 4 0\ny[i] := x[i64(4uniform(key))] + philox(key, i) (i in 0:3)",
]
IN_ORDER = [
    "0; a f32 5 0 2 0; x f16 5 0 2 0\nh[t,d] := a[t,d] * h[pad(t-1),d] + x[t,d]",
    "1; L f64 3 0 3 0; b f64 3 0\nx[i] := L[i,j] * x[j] if j < i |> (b[i] - _) / L[i,i]",
    "0; c f32 4 0 3 1\nD[i,j] := c[i,j] + min(D[pad(i-1),j], D[i,pad(j+1)]) pad=inf",
    "0; x i32 6 0\ng[t] := x[h[pad(t-1)]] (t in 0:6); h[t+1] := g[t] // 2 + h[pad(t)]",
    "0; d f32 2 0 9 0\n(argkmin) near[q,r] := d[q,n] if n != q |> d[q,_] (r in 0:3)",
]
RAGGED = [
    "0; p i32 4 0; c i64 7 0; x f32 5 0 2 0\ny[i,d] := x[c[e],d] (e in p[i]:p[i+1])",
    "1; x f64 6 -1\n(max) s[i] := x[i-j] * x[j] (j in 1:i, i in 1:3)",
    "0; n u8 3 0\ny[i+k] := j (j in -1:n[i], k in j:2j)",
]
COMPLEX = [
    "0; x f32 4 0\nX[k] := x[n] * exp(-2pi * im * k * n / 4) (k in 0:4)",
    "0; z c128 3 0; w c64 3 0\nz[i] -= conj(w[pad(i-1)])^2 / z[j] |> sqrt(_) * angle(_) pad=im",
]


def written(write: Callable[..., None], *arguments: Any, **options: Any) -> bytes:
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def argument(name: str, value: Any) -> str:
    if not isinstance(value, dict):
        return f"{name} int {value:d}" if isinstance(value, int) else f"{name} float 1"
    axes = zip(value["shape"], value["origin"], strict=True)
    return " ".join([name, value["dtype"], *(f"{size} {origin}" for size, origin in axes)])


def formula() -> Iterator[bytes]:
    for line in CASES.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        header = [str(case["base"]), *(argument(*item) for item in case["inputs"].items())]
        yield f"{'; '.join(header)}\n{case['formula']}".encode()
    for text in DRAWS + IN_ORDER + RAGGED + COMPLEX:
        yield text.encode()


def inline_list() -> Iterator[bytes]:
    for text in ["[[1, 2], [3, 4]]", "f16[−1.5e3, inf, nan,]", "u8(7)", "[[], []]", "[true]", "-2"]:
        yield text.encode()


def npy() -> Iterator[bytes]:
    for array in [MATRIX, MATRIX.T.astype(">f4"), MATRIX > 2, MATRIX[:0], np.array(1j, "c8")]:
        for version in (1, 2, 3):
            yield written(np.lib.format.write_array, array, (version, 0))
    yield gzip.compress(written(np.save, MATRIX))


def npz() -> Iterator[bytes]:
    yield written(np.savez)
    yield written(np.savez, a=MATRIX, b=MATRIX.T)
    yield written(np.savez_compressed, a=MATRIX, b=MATRIX > 2)


def safetensors_file() -> Iterator[bytes]:
    yield safetensors.numpy.save({"a": MATRIX, "b": MATRIX.astype("f2")}, {"key": "value"})
    yield safetensors.numpy.save({"empty": MATRIX[:0], "scalar": np.array(True)})


def png() -> Iterator[bytes]:
    grey = Image.fromarray((MATRIX * 40).astype("u1"))
    for mode in ["1", "L", "LA", "RGB", "RGBA", "I;16"]:
        yield written(grey.convert(mode).save, "png")
    yield written(grey.quantize(4).save, "png", transparency=0)


def idx() -> Iterator[bytes]:
    for code, dtype in [(0x08, "u1"), (0x0B, ">i2"), (0x0E, ">f8")]:
        sizes = np.array(MATRIX.shape, ">u4").tobytes()
        plain = bytes([0, 0, code, MATRIX.ndim]) + sizes + MATRIX.astype(dtype).tobytes()
        yield from [
            plain,
            gzip.compress(plain),
            gzip.compress(plain[:5]) + gzip.compress(plain[5:]),
        ]


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "formula": formula,
    "list": inline_list,
    "npy": npy,
    "npz": npz,
    "safetensors": safetensors_file,
    "png": png,
    "idx": idx,
}
