"""The workloads that are calls of neural-network ops."""

from dataclasses import dataclass, replace
from math import prod
from typing import Literal

from bench.rows import Array, Shapes, random_inputs

FIRST, LAST = "channels-first", "channels-last"


@dataclass(frozen=True)
class NetworkRow:
    op: Literal["conv2d", "conv_transpose2d", "attention", "lstm", "lenet", "rbm"]
    floor: float
    shapes: Shapes
    # Whether the gradients of all inputs are timed too.
    has_gradients: bool = True
    # Those in which every side may hold the tensors of a convolution.
    layouts: tuple[str, ...] = (FIRST, LAST)
    stride: int = 1
    padding: int = 0
    groups: int = 1

    @property
    def options(self) -> dict[str, int]:
        return {"stride": self.stride, "padding": self.padding, "groups": self.groups}

    def inputs(self) -> list[Array]:
        """Weights are scaled, since a recurrence with large ones would amplify rounding."""
        inputs = random_inputs(self.shapes)
        for name, x in inputs.items():
            if name.startswith("w"):
                x *= prod(x.shape[1:]) ** -0.5
        if self.op == "rbm":
            inputs["v"] = (inputs["v"] > 0).astype(inputs["v"].dtype)
        return list(inputs.values())


def channels_last(x: Array) -> Array:
    return x.transpose(0, 2, 3, 1)


# Small, so that hundreds of steps on one random batch neither diverge nor underflow.
LENET_RATE = 1e-3
LENET_LABELS = [n % 10 for n in range(128)]
GIBBS_SWEEPS = 10

_CONV = NetworkRow(
    "conv2d", 0.85, {"x": (16, 64, 56, 56), "w": (64, 64, 3, 3)}, layouts=(FIRST,), padding=1
)
_ATTENTION = NetworkRow("attention", 1.1, dict.fromkeys("qkv", (4, 8, 512, 64)))

NETWORK_ROWS = {
    "conv-1x28-f+b": NetworkRow("conv2d", 1.4, {"x": (128, 1, 28, 28), "w": (20, 1, 5, 5)}),
    "conv-20x12-f+b": NetworkRow("conv2d", 0.9, {"x": (128, 20, 12, 12), "w": (50, 20, 5, 5)}),
    "conv-3x3-nchw": replace(_CONV, has_gradients=False),
    "conv-3x3-nhwc": replace(_CONV, has_gradients=False, floor=0.8, layouts=(LAST,)),
    "conv-3x3-f+b": _CONV,
    "depthwise-f+b": NetworkRow(
        "conv2d", 1.1, {"x": (16, 128, 56, 56), "w": (128, 1, 3, 3)}, padding=1, groups=128
    ),
    "upconv-f+b": NetworkRow(
        "conv_transpose2d",
        0.85,
        {"x": (16, 128, 16, 16), "w": (128, 64, 4, 4)},
        stride=2,
        padding=1,
    ),
    "attention": replace(_ATTENTION, has_gradients=False),
    "attention-f+b": _ATTENTION,
    "lstm-f+b": NetworkRow(
        "lstm",
        0.8,
        {"x": (64, 32, 256)}
        | dict.fromkeys(["h", "c"], (1, 32, 256))
        | dict.fromkeys(["w_ih", "w_hh"], (1024, 256))
        | dict.fromkeys(["b_ih", "b_hh"], (1024,)),
    ),
    "lenet-step": NetworkRow(
        "lenet",
        1.1,
        {"x": (128, 1, 28, 28), "w1": (20, 1, 5, 5), "b1": (20,), "w2": (50, 20, 5, 5), "b2": (50,)}
        | {"w3": (500, 800), "b3": (500,), "w4": (10, 500), "b4": (10,)},
    ),
    "rbm": NetworkRow("rbm", 1.25, {"v": (256, 784), "w": (784, 500), "a": (784,), "b": (500,)}),
}
