"""Modules that exist for one, two and three spatial axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from ricci import _native
from ricci.nn._layers import _Layer

if TYPE_CHECKING:
    from ricci._typing import Ints, OutputSize, Padding


class _Conv(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
    ) -> None:
        super().__init__(
            locals(),
            _native.conv(
                self._dims,
                in_channels,
                out_channels,
                kernel_size,
                stride,
                padding,
                dilation,
                groups,
                bias,
                padding_mode,
            ),
        )


class Conv1d(_Conv):
    _dims = 1


class Conv2d(_Conv):
    _dims = 2


class Conv3d(_Conv):
    _dims = 3


class _ConvTranspose(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
    ) -> None:
        super().__init__(
            locals(),
            _native.conv_transpose(
                self._dims,
                in_channels,
                out_channels,
                kernel_size,
                stride,
                padding,
                output_padding,
                groups,
                bias,
                dilation,
                padding_mode,
            ),
        )


class ConvTranspose1d(_ConvTranspose):
    _dims = 1


class ConvTranspose2d(_ConvTranspose):
    _dims = 2


class ConvTranspose3d(_ConvTranspose):
    _dims = 3


class _MaxPool(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(
            locals(),
            _native.max_pool(self._dims, kernel_size, stride, padding, dilation, ceil_mode),
        )


class MaxPool1d(_MaxPool):
    _dims = 1


class MaxPool2d(_MaxPool):
    _dims = 2


class MaxPool3d(_MaxPool):
    _dims = 3


class _AvgPool(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(
            locals(),
            _native.avg_pool(
                self._dims,
                kernel_size,
                stride,
                padding,
                ceil_mode,
                count_include_pad,
                divisor_override,
            ),
        )


class AvgPool1d(_AvgPool):
    _dims = 1


class AvgPool2d(_AvgPool):
    _dims = 2


class AvgPool3d(_AvgPool):
    _dims = 3


class _LPPool(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(
            locals(), _native.lp_pool(self._dims, norm_type, kernel_size, stride, ceil_mode)
        )


class LPPool1d(_LPPool):
    _dims = 1


class LPPool2d(_LPPool):
    _dims = 2


class LPPool3d(_LPPool):
    _dims = 3


class _AdaptiveAvgPool(_Layer):
    _dims: ClassVar[int]

    def __init__(self, output_size: OutputSize) -> None:
        super().__init__(locals(), _native.adaptive_avg_pool(self._dims, output_size))


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    _dims = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    _dims = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPool):
    _dims = 3


class _AdaptiveMaxPool(_Layer):
    _dims: ClassVar[int]

    def __init__(self, output_size: OutputSize) -> None:
        super().__init__(locals(), _native.adaptive_max_pool(self._dims, output_size))


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    _dims = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    _dims = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    _dims = 3


class _BatchNorm(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
    ) -> None:
        super().__init__(
            locals(),
            _native.channel_norm(
                self._dims, True, num_features, eps, momentum, affine, track_running_stats
            ),
        )


class BatchNorm1d(_BatchNorm):
    _dims = 1


class BatchNorm2d(_BatchNorm):
    _dims = 2


class BatchNorm3d(_BatchNorm):
    _dims = 3


class _InstanceNorm(_Layer):
    _dims: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
    ) -> None:
        super().__init__(
            locals(),
            _native.channel_norm(
                self._dims, False, num_features, eps, momentum, affine, track_running_stats
            ),
        )


class InstanceNorm1d(_InstanceNorm):
    _dims = 1


class InstanceNorm2d(_InstanceNorm):
    _dims = 2


class InstanceNorm3d(_InstanceNorm):
    _dims = 3
