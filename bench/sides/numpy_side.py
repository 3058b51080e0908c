"""NumPy."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from bench.rows import EPS, SCALE, SHIFT, Array
from bench.sides import peer
from bench.sides.peer import Formulation, Formulations, Peer
from bench.timing import Call


def _in_blocks(function: Callable[..., Any], rows: int) -> Formulation:
    """Keeps the temporaries in cache."""
    return Formulation(
        lambda x, *rest: np.concatenate(
            [function(x[i : i + rows], *rest) for i in range(0, len(x), rows)]
        )
    )


def _stencil(image: Any, kernel: Any) -> Any:
    k = len(kernel)
    starts = range(0, len(image) - k + 1, 16)
    blocks = [image[i : i + 16 + k - 1] for i in starts]
    return np.concatenate([_windowed_sum(block, kernel) for block in blocks])


def _windowed_sum(block: Any, kernel: Any) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(block, kernel.shape)
    return np.einsum("xyij,ij->xy", windows, kernel)


def _softmax(x: Any) -> Any:
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def _layer_norm(x: Any, g: Any, b: Any) -> Any:
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(1, keepdims=True) + EPS) * g + b


class NumPy(Peer):
    table: ClassVar[Formulations] = {
        "matmul-1024": peer.MATMUL,
        "matmul-small": peer.MATMUL,
        "qk-slices": peer.QK,
        "batched-8x8": peer.BATCHED,
        "stencil": {"windows": Formulation(_stencil)},
        "causal-conv": {"convolve": Formulation(lambda u, v: np.convolve(u, v)[: len(u)])},
        "min-plus": {"blocks": _in_blocks(lambda a, b: (a[:, :, None] + b).min(1), 1)},
        "l1-distances": {"blocks": _in_blocks(lambda x, y: abs(x[:, None] - y).sum(2), 1)},
        "gaussian-sum": {
            "blocks": _in_blocks(
                lambda x, y, b: np.exp(-peer.squared_distances_by_matmul(x, y)) @ b, 64
            )
        },
        "add-transpose": peer.ADD_TRANSPOSE,
        "tanh-sigmoid": {
            "blocks": _in_blocks(lambda x: np.tanh(SCALE * x + SHIFT) / (1 + np.exp(-x)), 2**16)
        },
        "softmax": {"blocks": _in_blocks(_softmax, 64)},
        "layer-norm": {"blocks": _in_blocks(_layer_norm, 64)},
    }

    def __init__(self, threads: int) -> None:
        # The environment has set the threads of NumPy's BLAS.
        super().__init__()

    def bind(self, function: Callable[..., Any], inputs: list[Array]) -> Call:
        return lambda: function(*inputs)
