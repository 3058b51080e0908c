"""The arguments of `to`."""

from collections.abc import Sequence
from typing import Any

from ricci import _core
from ricci._core import Device, Tensor
from ricci._dtype import DType
from ricci._errors import Error
from ricci._native import Parameter


def targets_of(targets: Sequence[Any]) -> tuple[DType | None, Device | None]:
    """The type and the device among the arguments of `to`. A tensor stands for both."""
    dtype = device = None
    for target in targets:
        if isinstance(target, Tensor | Parameter):
            dtype, device = _core.asarray(target).dtype, _core.asarray(target).device
        elif isinstance(target, Device) or (isinstance(target, str) and not _names_type(target)):
            device = Device(target)
        elif target is not None:
            dtype = _core.promote(target, target)
    return dtype, device


def _names_type(name: str) -> bool:
    try:
        _core.size_of(name)
    except Error:
        return False
    return True
