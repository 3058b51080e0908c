"""The registry of adapters. Each maps one ONNX op onto Ricci's.

An adapter takes the node's inputs as tensors, with None for an absent one, and its attributes by
name. It gives the outputs in order, and may give more than the node asks for.
"""

from collections.abc import Callable
from typing import Any

ADAPTERS: dict[str, Callable[..., Any]] = {}


class Unsupported(Exception):
    """The node needs something that the op lacks by design. The text is a key of `SKIPPED`."""


def adapts(*ops: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(adapter: Callable[..., Any]) -> Callable[..., Any]:
        ADAPTERS.update(dict.fromkeys(ops, adapter))
        return adapter

    return register
