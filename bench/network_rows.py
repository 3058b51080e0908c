"""The workloads that are calls of neural-network ops."""

from dataclasses import dataclass
from math import prod
from typing import Any, Literal

from bench.rows import TABLE, Array, Shapes, factors, random_inputs

FIRST, LAST = "channels-first", "channels-last"


@dataclass(frozen=True)
class NetworkRow:
    op: Literal["conv2d", "conv_transpose2d", "attention", "lstm", "lenet", "rbm"]
    floor: float
    shapes: Shapes
    # Whether the gradients of all inputs are timed too.
    has_gradients: bool
    # Those in which every side may hold the tensors of a convolution.
    layouts: tuple[str, ...]
    stride: int
    padding: int
    groups: int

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


def _full_sizes(entry: dict[str, Any]) -> dict[str, int]:
    return {name: values[0] for name, values in entry["sizes"].items()}


def _row(entry: dict[str, Any]) -> NetworkRow:
    sizes = _full_sizes(entry)
    return NetworkRow(
        entry["op"],
        entry["floor"],
        {name: factors(text, sizes) for name, text in entry["inputs"].items()},
        "cotangent" in entry,
        tuple(entry.get("layouts", (FIRST, LAST))),
        entry.get("stride", 1),
        entry.get("padding", 0),
        *factors(entry.get("groups", "1"), sizes),
    )


_ENTRIES = {entry["name"]: entry for entry in TABLE["networks"]}
NETWORK_ROWS = {name: _row(entry) for name, entry in _ENTRIES.items()}

# Small, so that hundreds of steps on one random batch neither diverge nor underflow.
LENET_RATE: float = _ENTRIES["lenet-step"]["rate"]
LENET_LABELS = [n % 10 for n in range(_full_sizes(_ENTRIES["lenet-step"])["n"])]
GIBBS_SWEEPS = _full_sizes(_ENTRIES["rbm"])["sweeps"]
