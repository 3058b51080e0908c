"""`real` and `imag` of a tensor, which are views."""

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error
from ricci._typing import TensorLike


def _real(self: Tensor) -> Tensor:
    return _core.view_as_real(self)[..., 0] if self.is_complex() else self


def _imag(self: Tensor) -> Tensor:
    return _core.view_as_real(self)[..., 1] if self.is_complex() else _core.imag(self)


def _set_real(self: Tensor, value: TensorLike) -> None:
    _real(self).copy_from(value)


def _set_imag(self: Tensor, value: TensorLike) -> None:
    if not self.is_complex():
        raise Error(f"imag: a tensor of {self.dtype} has no imaginary part to set")
    _imag(self).copy_from(value)


def install() -> None:
    setattr(Tensor, "real", property(_real, _set_real))  # noqa: B010
    setattr(Tensor, "imag", property(_imag, _set_imag))  # noqa: B010
