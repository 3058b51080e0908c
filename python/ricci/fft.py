"""Discrete Fourier transforms of any length, with the names of NumPy and PyTorch."""

from __future__ import annotations

from ricci import _native
from ricci._calls import public
from ricci._core import Tensor
from ricci._typing import Ints, TensorLike

# fmt: off
__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2",
    "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2",
    "rfftfreq", "rfftn",
]
# fmt: on


fft, ifft, fftn, ifftn = _native.fft, _native.ifft, _native.fftn, _native.ifftn
rfft, irfft, rfftn, irfftn = _native.rfft, _native.irfft, _native.rfftn, _native.irfftn
hfft, ihfft, hfftn, ihfftn = _native.hfft, _native.ihfft, _native.hfftn, _native.ihfftn
fftfreq, rfftfreq = _native.fftfreq, _native.rfftfreq
fftshift, ifftshift = _native.fftshift, _native.ifftshift


@public
def fft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return fftn(x, s, axes, norm)


@public
def ifft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return ifftn(x, s, axes, norm)


@public
def rfft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return rfftn(x, s, axes, norm)


@public
def irfft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return irfftn(x, s, axes, norm)


@public
def hfft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return hfftn(x, s, axes, norm)


@public
def ihfft2(
    x: TensorLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    return ihfftn(x, s, axes, norm)
