"""First values for weights. Each function fills a tensor in place, and returns it.

Without a key it takes the next from the sequence that `nn.manual_seed` restarts.
"""

from __future__ import annotations

from ricci import _native
from ricci._core import Tensor


def next_key() -> Tensor:
    return _native.next_key()


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps a variance through the activation."""
    return _native.calculate_gain(nonlinearity, param)


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, *, key: Tensor | None = None
) -> Tensor:
    return _native.uniform(tensor, a, b, key)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, *, key: Tensor | None = None
) -> Tensor:
    return _native.normal(tensor, mean, std, key)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, *, key: Tensor | None = None) -> Tensor:
    """With the variance `2 gain² / (fan_in + fan_out)`."""
    return _native.xavier(tensor, False, gain, key)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, *, key: Tensor | None = None) -> Tensor:
    """With the variance `2 gain² / (fan_in + fan_out)`."""
    return _native.xavier(tensor, True, gain, key)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0.0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    *,
    key: Tensor | None = None,
) -> Tensor:
    """With the variance `gain² / fan`."""
    return _native.kaiming(tensor, False, a, mode, nonlinearity, key)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0.0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    *,
    key: Tensor | None = None,
) -> Tensor:
    """With the variance `gain² / fan`."""
    return _native.kaiming(tensor, True, a, mode, nonlinearity, key)
