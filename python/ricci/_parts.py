"""`real` and `imag` of a tensor. A complex one gives copies, which pass item assignments on."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error
from ricci._typing import TensorLike

_set_own_item = Tensor.__setitem__
# By the id of a part that is alive: its complex tensor, and its name.
_wholes: dict[int, tuple[Tensor, str]] = {}


def _getter(name: str) -> Callable[[Tensor], Tensor]:
    def get(self: Tensor) -> Tensor:
        if not self.is_complex():
            return self if name == "real" else _core.imag(self)
        part: Tensor = getattr(_core, name)(self)
        _wholes[id(part)] = self, name
        weakref.finalize(part, _wholes.pop, id(part))
        return part

    return get


def _set_real(self: Tensor, value: TensorLike) -> None:
    self[...] = _core.complex(value, _core.imag(self)) if self.is_complex() else value


def _set_imag(self: Tensor, value: TensorLike) -> None:
    if not self.is_complex():
        raise Error(f"imag: a tensor of {self.dtype} has no imaginary part to set")
    self[...] = _core.complex(_core.real(self), value)


@functools.wraps(_set_own_item)
def _set_item(self: Tensor, key: Any, value: TensorLike) -> None:
    _set_own_item(self, key, value)
    if id(self) not in _wholes:
        return
    whole, name = _wholes[id(self)]
    keys = key if isinstance(key, tuple) else (key,)
    if all(type(each) in (int, slice) for each in keys):
        setattr(whole[key], name, self[key])
    else:
        present = getattr(_core, name)(whole)
        _set_own_item(present, key, value)
        setattr(whole, name, present)


def install() -> None:
    setattr(Tensor, "real", property(_getter("real"), _set_real))  # noqa: B010
    setattr(Tensor, "imag", property(_getter("imag"), _set_imag))  # noqa: B010
    setattr(Tensor, "__setitem__", _set_item)  # noqa: B010
