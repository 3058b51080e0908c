"""How any side, Ricci included, checks and times the rows of neural-network ops."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.network_rows import FIRST, LAST, NETWORK_ROWS, NetworkRow, channels_last
from bench.rows import Array, cotangent, disagreement
from bench.timing import Call, median_seconds

Arrange = Callable[[Array], Array]
# From LeNet's images and weights to a call that takes one step of SGD, and gives the loss.
Trainer = Callable[[list[Array]], Callable[[], float]]
# From a machine's chains, weights and two fields to a call that gives the chains some sweeps later.
Sampler = Callable[[list[Array]], Call]


def first_losses(step: Callable[[], Any]) -> Array:
    return np.array([step() for _ in range(5)], np.float32)


def _other_distribution(chains: Array, expected: Array) -> str | None:
    """Each side has its own random numbers, so only the units' frequencies can agree."""
    ours, theirs = chains.mean(0), expected.mean(0)
    variance = (chains.var(0) + expected.var(0)) / len(chains)
    ratio = ((ours - theirs) ** 2).sum() / variance.sum()
    return None if ratio < 1.3 else f"frequencies differ {ratio:.1f} times as much as by chance"


def lenet(nn: Any) -> Any:
    """For a library that spells its modules as PyTorch does."""
    return nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 50, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 10)),
    )


def _as_it_is(x: Array) -> Array:
    return x


@dataclass(frozen=True)
class Layer:
    function: Callable[..., Any]
    # Lay out the result, the inputs and their gradients as the function has them. Not timed.
    arrange: Arrange = _as_it_is
    arrange_weight: Arrange | None = None

    def arrange_inputs(self, inputs: list[Array]) -> list[Array]:
        others = map(self.arrange_weight or self.arrange, inputs[1:])
        return [self.arrange(inputs[0]), *others]


def layers_by_name(row: NetworkRow, functional: Any) -> dict[str, Layer]:
    """Convolutions and attention, for a library that spells them as PyTorch does."""
    if row.op == "attention":
        attend = functional.scaled_dot_product_attention
        return {"fused": Layer(lambda q, k, v: attend(q, k, v, is_causal=True))}
    convolve, options = getattr(functional, row.op), row.options

    def on_views(x: Any, w: Any) -> Any:
        return convolve(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), **options).permute(0, 2, 3, 1)

    layers = {
        FIRST: Layer(lambda x, w: convolve(x, w, **options)),
        LAST: Layer(on_views, channels_last),
    }
    return {layout: layers[layout] for layout in row.layouts}


class NetworkSide(ABC):
    def __init__(self) -> None:
        self._network_calls: dict[tuple[str, str], Call] = {}

    @abstractmethod
    def bind(self, function: Callable[..., Any], inputs: list[Array]) -> Call:
        """A call of `function` on the library's own copies of `inputs`, which waits for it."""

    def bind_gradients(
        self, function: Callable[..., Any], inputs: list[Array], seed: Array | None = None
    ) -> Call:
        """Like `bind`, but the call also gives the gradient for each input, as its result."""
        raise NotImplementedError(f"{type(self).__name__} has no gradients")

    def layers(self, row: NetworkRow) -> dict[str, Layer]:
        return {}

    def trainers(self) -> dict[str, Trainer]:
        return {}

    def samplers(self) -> dict[str, Sampler]:
        return {}

    def network_formulations(self, row: str) -> list[str]:
        if NETWORK_ROWS[row].op == "rbm":
            return list(self.samplers())
        if NETWORK_ROWS[row].op == "lenet":
            return list(self.trainers())
        return list(self.layers(NETWORK_ROWS[row]))

    def check_network(self, row: str, name: str, expected: list[Array]) -> str | None:
        """Prepares a layer for `network_seconds`, and says how it disagrees, if it does.

        `expected` holds the result, and then the gradients if the row has them.
        """
        if NETWORK_ROWS[row].op == "rbm":
            sweep = self.samplers()[name](NETWORK_ROWS[row].inputs())
            self._network_calls[row, name] = sweep
            return _other_distribution(np.asarray(sweep()), expected[0])
        if NETWORK_ROWS[row].op == "lenet":
            step = self._network_calls[row, name] = self.trainers()[name](
                NETWORK_ROWS[row].inputs()
            )
            return disagreement(first_losses(step), expected[0])
        layer = self.layers(NETWORK_ROWS[row])[name]
        inputs = [x.copy() for x in layer.arrange_inputs(NETWORK_ROWS[row].inputs())]
        result, *gradients = expected
        actual: Any
        if gradients:
            seed = layer.arrange(cotangent(result.shape)).copy()
            call = self.bind_gradients(layer.function, inputs, seed)
            actual, wanted = call(), layer.arrange_inputs(gradients)
        else:
            call = self.bind(layer.function, inputs)
            actual, wanted = [call()], [layer.arrange(result)]
        self._network_calls[row, name] = call
        faults = (disagreement(np.asarray(a), b) for a, b in zip(actual, wanted, strict=True))
        return next(filter(None, faults), None)

    def network_seconds(self, row: str, name: str, budget: float) -> float:
        return median_seconds(self._network_calls[row, name], budget)
