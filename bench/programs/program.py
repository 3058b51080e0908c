"""What a program is, and the ops that every side supplies for it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np

from bench.rows import Shapes, random_inputs

Inputs = dict[str, Any]
# Small, so that hundreds of steps on one random batch neither diverge nor underflow.
RATE = 1e-4


@dataclass(frozen=True)
class Program:
    # From a side's library and the inputs by name, to a tensor.
    function: Callable[[Any, Inputs], Any]
    shapes: Shapes
    floor: float
    # "f+b" also takes the gradients of all float inputs. "train" takes a step of AdamW on the
    # inputs whose names start with "w".
    kind: Literal["forward", "f+b", "train"] = "forward"
    # The inputs that hold integers, with their bounds.
    integers: tuple[tuple[str, int], ...] = ()
    # Needed for "f+b" alone.
    result_shape: tuple[int, ...] = ()
    has_images: bool = False
    # torch.compile would unroll it, and take many minutes.
    has_long_loop: bool = False
    suits_numpy: bool = False
    tolerance: float = 1e-4
    # What Ricci runs in the place of `function`, on the same inputs.
    formula: str = ""
    # The only peers that can run it, where not all can.
    peers: tuple[str, ...] = ()
    # Inputs that random values cannot stand for.
    given: Callable[[], Inputs] = dict

    def inputs(self) -> Inputs:
        """Weights are scaled, so that deep networks keep their activations near 1."""
        inputs: Inputs = random_inputs(self.shapes)
        for name, x in inputs.items():
            if name.startswith("w") and x.ndim > 1:
                x *= prod(x.shape[1:]) ** -0.5
        rng = np.random.default_rng(1)
        inputs |= {name: rng.integers(0, n, self.shapes[name]) for name, n in self.integers}
        return inputs | self.given()

    def varied(self) -> list[str]:
        """The inputs that get a gradient."""
        if self.kind == "train":
            return [name for name in self.shapes if name.startswith("w")]
        return [name for name in self.shapes if name not in dict(self.integers)]
