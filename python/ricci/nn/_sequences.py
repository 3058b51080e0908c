"""Attention and the recurrent layers, with PyTorch's names, arguments and results."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ricci import _native
from ricci._errors import Error
from ricci.nn._module import Module
from ricci.nn.functional import linear

if TYPE_CHECKING:
    from ricci._core import Tensor
    from ricci._typing import TensorLike


class _Projection(Module):
    def __init__(self, handle: _native.Module | None) -> None:
        self.__dict__["_own"] = handle

    def forward(self, input: TensorLike) -> Tensor:
        return linear(input, self.weight, getattr(self, "bias", None))


class MultiheadAttention(Module):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
    ) -> None:
        self._adopt(
            _native.attention(embed_dim, num_heads, dropout, bias, kdim, vdim, batch_first),
            locals(),
        )
        self.__dict__["out_proj"] = _Projection(self._handle.child("out_proj"))

    def forward(
        self,
        query: TensorLike,
        key: TensorLike,
        value: TensorLike,
        key_padding_mask: TensorLike | None = None,
        need_weights: bool = False,
        attn_mask: TensorLike | None = None,
        *,
        is_causal: bool = False,
    ) -> tuple[Tensor, None]:
        """Gives `(output, None)`. In a mask of bools, True hides a key."""
        if need_weights:
            raise Error("MultiheadAttention: need_weights is not supported, since none are stored")
        return self._own(query, key, value, key_padding_mask, attn_mask, is_causal), None


class _WithOneState(Module):
    def forward(
        self,
        input: TensorLike,
        hx: TensorLike | None = None,
        *,
        lengths: TensorLike | None = None,
    ) -> tuple[Tensor, Tensor]:
        y, h = self._own(input, hx, None, lengths)
        return y, h


class RNN(_WithOneState):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
    ) -> None:
        self._adopt(
            _native.rnn(
                input_size,
                hidden_size,
                num_layers,
                bias,
                batch_first,
                dropout,
                bidirectional,
                nonlinearity,
            ),
            locals(),
        )


class GRU(_WithOneState):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
    ) -> None:
        self._adopt(
            _native.gru(
                input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional
            ),
            locals(),
        )


class LSTM(Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
    ) -> None:
        self._adopt(
            _native.lstm(
                input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional
            ),
            locals(),
        )

    def forward(
        self,
        input: TensorLike,
        hx: tuple[TensorLike, TensorLike] | None = None,
        *,
        lengths: TensorLike | None = None,
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Gives `(y, (h, c))`."""
        if hx is not None and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise Error("LSTM: hx must be a pair (h, c), or None")
        y, h, c = self._own(input, *(hx or (None, None)), lengths)
        return y, (h, c)
