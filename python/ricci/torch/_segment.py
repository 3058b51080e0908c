"""A run of a graph's nodes as one program of Ricci's."""

import itertools
from functools import lru_cache, partial
from typing import Any

import torch
from torch.fx import Node

from ricci import _core, random
from ricci._core import Tensor
from ricci.torch._nodes import device_of, hint, is_random, lower, site_of
from ricci.torch._sharing import device_for, export, lend, threads

# How many sets of dynamic sizes keep their programs.
_KEPT_PROGRAMS = 64


def _laid_out_like(value: Tensor, like: torch.Tensor) -> Tensor:
    """A new tensor with the strides that the rest of the graph counts on."""
    order = sorted(range(like.ndim), key=lambda axis: -hint(like.stride(axis)))
    return value.permute(order).copy().permute([order.index(axis) for axis in range(like.ndim)])


class Segment(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, nodes: list[Node], free: set[Node]) -> None:
        super().__init__()
        self._nodes = list(nodes)
        self._outputs: dict[Node, int] = {}
        own = set(nodes)
        found: dict[Node, None] = {}

        def visit(node: Node) -> None:
            for source in node.all_input_nodes:
                if source in free and source not in own:
                    own.add(source)
                    visit(source)
                elif source not in own:
                    found[source] = None

        for node in nodes:
            visit(node)
        self._tensors = [each for each in found if isinstance(each.meta["val"], torch.Tensor)]
        self._sizes = [each for each in found if not isinstance(each.meta["val"], torch.Tensor)]
        self._drawing_devices = list({device_of(node) for node in nodes if is_random(node)})
        self._gpus = list({device_of(node) for node in nodes} - {torch.device("cpu")})
        self._programs_for = lru_cache(_KEPT_PROGRAMS)(lambda *_: _core._Programs())

    @property
    def inputs(self) -> list[Node]:
        return self._tensors + self._sizes

    def add_item(self, node: Node) -> None:
        """Takes in a later node that picks one of the results of an op."""
        self._nodes.append(node)

    def place_of(self, node: Node) -> int:
        """Makes the node one of the results."""
        return self._outputs.setdefault(node, len(self._outputs))

    def _trace(self, sizes: tuple[Any, ...], tensors: list[Tensor]) -> list[Tensor | None]:
        values = dict(zip(self.inputs, [*tensors[: len(self._tensors)], *sizes], strict=True))
        seeds = dict(zip(self._drawing_devices, tensors[len(self._tensors) :], strict=True))
        draws = itertools.count()

        def value_of(node: Node) -> Any:
            if node not in values:
                device = device_of(node)
                site = site_of(
                    node, device_for(device), lambda: random.fold_in(seeds[device], next(draws))
                )
                values[node] = lower(node, value_of, site)
            return values[node]

        for node in self._nodes:
            value_of(node)
            if node in self._outputs and values[node] is not None:
                values[node] = _laid_out_like(values[node], node.meta["val"])
        return [values[node] for node in self._outputs]

    def forward(self, *args: Any) -> list[torch.Tensor | None]:
        tensors, sizes = args[: len(self._tensors)], args[len(self._tensors) :]
        # Keys come from PyTorch's generator, so that its seed decides them.
        keys = [torch.randint(2**62, (), device=each) for each in self._drawing_devices]
        given = [*map(_core.asarray, lend([*tensors, *keys]))]
        programs = self._programs_for(sizes, *map(device_for, self._gpus))

        def body(stand_ins: list[Tensor]) -> Any:
            results = self._trace(sizes, stand_ins)
            return [x for x in results if x is not None], [x is None for x in results]

        results, absent = _core._call_with_threads(
            lambda: programs.call(body, given) or _core._call_untraced(partial(body, given)),
            threads(),
        )
        exported = iter(export(results, not self._gpus))
        return [None if is_absent else next(exported) for is_absent in absent]
