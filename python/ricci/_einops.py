"""Tells einops of tensors, whichever of the two packages is imported first.

Its plain functions know arrays only by subclasses of a class of its own, and not by the array API.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ricci import _core

_MODULE = "einops._backends"


class _Backend:
    framework_name = "ricci"

    def is_appropriate_type(self, tensor: object) -> bool:
        return isinstance(tensor, _core.Tensor)

    def is_float_type(self, x: _core.Tensor) -> bool:
        return x.is_floating_point() or x.is_complex()

    def add_axis(self, x: _core.Tensor, position: int) -> _core.Tensor:
        return x.unsqueeze(position)

    def add_axes(self, x: _core.Tensor, n_axes: int, pos2len: dict[int, int]) -> _core.Tensor:
        for position in pos2len:
            x = x.unsqueeze(position)
        return x.expand([pos2len.get(axis, -1) for axis in range(n_axes)])

    stack_on_zeroth_dimension = staticmethod(_core.stack)
    concat = staticmethod(_core.concatenate)
    tile = staticmethod(_core.tile)
    einsum = staticmethod(_core.einsum)


def _register(module: Any) -> None:
    # The attribute keeps the class alive.
    module.RicciBackend = type("RicciBackend", (_Backend, module.AbstractBackend), {})


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _MODULE else None
        if spec is not None:
            loader: Any = spec.loader
            run = loader.exec_module

            def run_and_register(module: ModuleType) -> None:
                run(module)
                _register(module)

            loader.exec_module = run_and_register
        return spec


def install() -> None:
    if _MODULE in sys.modules:
        _register(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _Finder())
