"""Modules that map one tensor to another, with PyTorch's names and arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ricci import _native
from ricci.nn._module import Module

if TYPE_CHECKING:
    from ricci._core import Tensor
    from ricci._typing import Ints, TensorLike


class _Layer(Module):
    """One of the extension's modules."""

    def __init__(self, arguments: dict[str, Any], layer: _native.Layer) -> None:
        self._adopt(layer, arguments)

    def forward(self, input: TensorLike) -> Tensor:
        layer: _native.Layer = self._own
        return layer(input)


class Linear(_Layer):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__(locals(), _native.linear(in_features, out_features, bias))


class Embedding(_Layer):
    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        super().__init__(locals(), _native.embedding(num_embeddings, embedding_dim, padding_idx))


class Dropout(_Layer):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__(locals(), _native.dropout(p))


class Flatten(_Layer):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__(locals(), _native.flatten(start_dim, end_dim))


class LayerNorm(_Layer):
    def __init__(
        self,
        normalized_shape: Ints,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__(
            locals(), _native.layer_norm(normalized_shape, eps, elementwise_affine, bias)
        )


class RMSNorm(_Layer):
    def __init__(
        self, normalized_shape: Ints, eps: float | None = None, elementwise_affine: bool = True
    ) -> None:
        super().__init__(locals(), _native.rms_norm(normalized_shape, eps, elementwise_affine))


class GroupNorm(_Layer):
    def __init__(
        self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True
    ) -> None:
        super().__init__(locals(), _native.group_norm(num_groups, num_channels, eps, affine))


class Identity(_Layer):
    def __init__(
        self,
    ) -> None:
        super().__init__(locals(), _native.identity())


class ReLU(_Layer):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__(locals(), _native.relu())


class SiLU(_Layer):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__(locals(), _native.silu())


class Sigmoid(_Layer):
    def __init__(
        self,
    ) -> None:
        super().__init__(locals(), _native.sigmoid())


class Tanh(_Layer):
    def __init__(
        self,
    ) -> None:
        super().__init__(locals(), _native.tanh())


class GELU(_Layer):
    def __init__(self, approximate: str = "none") -> None:
        super().__init__(locals(), _native.gelu(approximate))


class LeakyReLU(_Layer):
    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(locals(), _native.leaky_relu(negative_slope))
