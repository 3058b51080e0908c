from collections.abc import Iterable, Sequence
from typing import Literal, SupportsIndex, TypeAlias, overload

from ricci._core import Tensor, _DTypeLike, _Ints, _TensorLike
from ricci._core import argsort as argsort
from ricci._core import cumprod as cumprod
from ricci._core import cumsum as cumsum
from ricci._core import logcumsumexp as logcumsumexp
from ricci._core import matmul as matmul
from ricci._core import sort as sort
from ricci._core import topk as topk

_Reduction: TypeAlias = Literal["mean", "sum", "none"]

# Convolutions, pooling and resampling

_Padding: TypeAlias = SupportsIndex | str | Sequence[_Ints]
_OutputSize: TypeAlias = SupportsIndex | Sequence[SupportsIndex | None]

def conv1d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
def conv2d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
def conv3d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
def conv_transpose1d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
def conv_transpose2d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
def conv_transpose3d(
    input: _TensorLike,
    weight: _TensorLike,
    bias: _TensorLike | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
    *,
    padding_mode: str = "zeros",
    flip_kernel: bool = False,
) -> Tensor: ...
@overload
def max_pool1d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
) -> Tensor: ...
@overload
def max_pool1d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    *,
    return_indices: Literal[True],
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool1d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor | tuple[Tensor, Tensor]: ...
def max_pool1d_with_indices(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool2d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
) -> Tensor: ...
@overload
def max_pool2d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    *,
    return_indices: Literal[True],
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool2d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor | tuple[Tensor, Tensor]: ...
def max_pool2d_with_indices(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool3d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
) -> Tensor: ...
@overload
def max_pool3d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    *,
    return_indices: Literal[True],
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool3d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor | tuple[Tensor, Tensor]: ...
def max_pool3d_with_indices(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]: ...
def avg_pool1d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor: ...
def avg_pool2d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor: ...
def avg_pool3d(
    input: _TensorLike,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor: ...
def lp_pool1d(
    input: _TensorLike,
    norm_type: float,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor: ...
def lp_pool2d(
    input: _TensorLike,
    norm_type: float,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor: ...
def lp_pool3d(
    input: _TensorLike,
    norm_type: float,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor: ...
def adaptive_avg_pool1d(input: _TensorLike, output_size: _OutputSize) -> Tensor: ...
def adaptive_avg_pool2d(input: _TensorLike, output_size: _OutputSize) -> Tensor: ...
def adaptive_avg_pool3d(input: _TensorLike, output_size: _OutputSize) -> Tensor: ...
@overload
def adaptive_max_pool1d(
    input: _TensorLike, output_size: _OutputSize, return_indices: Literal[False] = False
) -> Tensor: ...
@overload
def adaptive_max_pool1d(
    input: _TensorLike, output_size: _OutputSize, *, return_indices: Literal[True]
) -> tuple[Tensor, Tensor]: ...
@overload
def adaptive_max_pool1d(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> Tensor | tuple[Tensor, Tensor]: ...
def adaptive_max_pool1d_with_indices(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]: ...
@overload
def adaptive_max_pool2d(
    input: _TensorLike, output_size: _OutputSize, return_indices: Literal[False] = False
) -> Tensor: ...
@overload
def adaptive_max_pool2d(
    input: _TensorLike, output_size: _OutputSize, *, return_indices: Literal[True]
) -> tuple[Tensor, Tensor]: ...
@overload
def adaptive_max_pool2d(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> Tensor | tuple[Tensor, Tensor]: ...
def adaptive_max_pool2d_with_indices(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]: ...
@overload
def adaptive_max_pool3d(
    input: _TensorLike, output_size: _OutputSize, return_indices: Literal[False] = False
) -> Tensor: ...
@overload
def adaptive_max_pool3d(
    input: _TensorLike, output_size: _OutputSize, *, return_indices: Literal[True]
) -> tuple[Tensor, Tensor]: ...
@overload
def adaptive_max_pool3d(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> Tensor | tuple[Tensor, Tensor]: ...
def adaptive_max_pool3d_with_indices(
    input: _TensorLike, output_size: _OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]: ...
def unfold(
    input: _TensorLike,
    kernel_size: _Ints,
    dilation: _Ints = 1,
    padding: _Ints = 0,
    stride: _Ints = 1,
) -> Tensor: ...
def fold(
    input: _TensorLike,
    output_size: _Ints,
    kernel_size: _Ints,
    dilation: _Ints = 1,
    padding: _Ints = 0,
    stride: _Ints = 1,
) -> Tensor: ...
def pad(
    input: _TensorLike,
    pad: Sequence[SupportsIndex],
    mode: str = "constant",
    value: float | Tensor | None = None,
) -> Tensor: ...
def interpolate(
    input: _TensorLike,
    size: _Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: Literal[False] = False,
) -> Tensor: ...
def pixel_shuffle(input: _TensorLike, upscale_factor: int) -> Tensor: ...
def pixel_unshuffle(input: _TensorLike, downscale_factor: int) -> Tensor: ...

# Products and attention
def linear(input: _TensorLike, weight: _TensorLike, bias: _TensorLike | None = None) -> Tensor: ...
def bmm(input: _TensorLike, mat2: _TensorLike) -> Tensor: ...
def scaled_dot_product_attention(
    query: _TensorLike,
    key: _TensorLike,
    value: _TensorLike,
    attn_mask: _TensorLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    dropout_key: _TensorLike | None = None,
) -> Tensor: ...

# Recurrent layers
def rnn(
    input: _TensorLike,
    hx: _TensorLike | None,
    weights: Iterable[_TensorLike],
    *,
    bidirectional: bool = False,
    batch_first: bool = False,
    lengths: _TensorLike | None = None,
    dropout: float = 0.0,
    training: bool = True,
    key: _TensorLike | None = None,
    nonlinearity: Literal["tanh", "relu"] = "tanh",
) -> tuple[Tensor, Tensor]: ...
def gru(
    input: _TensorLike,
    hx: _TensorLike | None,
    weights: Iterable[_TensorLike],
    *,
    bidirectional: bool = False,
    batch_first: bool = False,
    lengths: _TensorLike | None = None,
    dropout: float = 0.0,
    training: bool = True,
    key: _TensorLike | None = None,
) -> tuple[Tensor, Tensor]: ...
def lstm(
    input: _TensorLike,
    hx: Sequence[_TensorLike] | None,
    weights: Iterable[_TensorLike],
    *,
    bidirectional: bool = False,
    batch_first: bool = False,
    lengths: _TensorLike | None = None,
    dropout: float = 0.0,
    training: bool = True,
    key: _TensorLike | None = None,
) -> tuple[Tensor, Tensor, Tensor]: ...

# Softmax and norms
def softmax(
    input: _TensorLike,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: _DTypeLike | None = None,
) -> Tensor: ...
def log_softmax(
    input: _TensorLike,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: _DTypeLike | None = None,
) -> Tensor: ...
def layer_norm(
    input: _TensorLike,
    normalized_shape: _Ints,
    weight: _TensorLike | None = None,
    bias: _TensorLike | None = None,
    eps: float = 1e-5,
) -> Tensor: ...
def rms_norm(
    input: _TensorLike,
    normalized_shape: _Ints,
    weight: _TensorLike | None = None,
    eps: float | None = None,
) -> Tensor: ...
def group_norm(
    input: _TensorLike,
    num_groups: int,
    weight: _TensorLike | None = None,
    bias: _TensorLike | None = None,
    eps: float = 1e-5,
) -> Tensor: ...
def batch_norm(
    input: _TensorLike,
    running_mean: _TensorLike | None,
    running_var: _TensorLike | None,
    weight: _TensorLike | None = None,
    bias: _TensorLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor: ...
def instance_norm(
    input: _TensorLike,
    running_mean: _TensorLike | None = None,
    running_var: _TensorLike | None = None,
    weight: _TensorLike | None = None,
    bias: _TensorLike | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor: ...
def normalize(
    input: _TensorLike, p: float = 2.0, dim: _Ints | None = 1, eps: float = 1e-12
) -> Tensor: ...

# Indexing by a tensor
def embedding(
    input: _TensorLike,
    weight: _TensorLike,
    padding_idx: int | None = None,
    max_norm: None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: Literal[False] = False,
    sparse: bool = False,
) -> Tensor: ...
def one_hot(tensor: _TensorLike, num_classes: int = -1) -> Tensor: ...
def gather(input: _TensorLike, dim: int, index: _TensorLike) -> Tensor: ...
def scatter(
    input: _TensorLike,
    dim: int,
    index: _TensorLike,
    src: _TensorLike | None = None,
    *,
    value: float | None = None,
) -> Tensor: ...
def scatter_add(input: _TensorLike, dim: int, index: _TensorLike, src: _TensorLike) -> Tensor: ...

# Activations and dropout
def sigmoid(input: _TensorLike) -> Tensor: ...
def tanh(input: _TensorLike) -> Tensor: ...
def logsigmoid(input: _TensorLike) -> Tensor: ...
def softsign(input: _TensorLike) -> Tensor: ...
def tanhshrink(input: _TensorLike) -> Tensor: ...
def relu(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def relu6(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def silu(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def selu(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def mish(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def hardsigmoid(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def hardswish(input: _TensorLike, inplace: bool = False) -> Tensor: ...
def gelu(input: _TensorLike, approximate: Literal["none", "tanh"] = "none") -> Tensor: ...
def softplus(input: _TensorLike, beta: float = 1.0, threshold: float = 20.0) -> Tensor: ...
def leaky_relu(
    input: _TensorLike, negative_slope: float = 0.01, inplace: bool = False
) -> Tensor: ...
def elu(input: _TensorLike, alpha: float = 1.0, inplace: bool = False) -> Tensor: ...
def celu(input: _TensorLike, alpha: float = 1.0, inplace: bool = False) -> Tensor: ...
def hardtanh(
    input: _TensorLike, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor: ...
def threshold(
    input: _TensorLike, threshold: float, value: float, inplace: bool = False
) -> Tensor: ...
def softshrink(input: _TensorLike, lambd: float = 0.5) -> Tensor: ...
def hardshrink(input: _TensorLike, lambd: float = 0.5) -> Tensor: ...
def glu(input: _TensorLike, dim: int = -1) -> Tensor: ...
def prelu(input: _TensorLike, weight: _TensorLike) -> Tensor: ...
def dropout(
    input: _TensorLike,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: _TensorLike | None = None,
) -> Tensor: ...

# Losses
def cross_entropy(
    input: _TensorLike,
    target: _TensorLike,
    weight: _TensorLike | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Tensor: ...
def nll_loss(
    input: _TensorLike,
    target: _TensorLike,
    weight: _TensorLike | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
) -> Tensor: ...
def ctc_loss(
    log_probs: _TensorLike,
    targets: _TensorLike,
    input_lengths: _TensorLike,
    target_lengths: _TensorLike,
    blank: int = 0,
    reduction: _Reduction = "mean",
    zero_infinity: bool = False,
) -> Tensor: ...
def binary_cross_entropy_with_logits(
    input: _TensorLike,
    target: _TensorLike,
    weight: _TensorLike | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
    pos_weight: _TensorLike | None = None,
) -> Tensor: ...
def mse_loss(
    input: _TensorLike,
    target: _TensorLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
) -> Tensor: ...
def l1_loss(
    input: _TensorLike,
    target: _TensorLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
) -> Tensor: ...
def huber_loss(
    input: _TensorLike, target: _TensorLike, reduction: _Reduction = "mean", delta: float = 1.0
) -> Tensor: ...
def smooth_l1_loss(
    input: _TensorLike,
    target: _TensorLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: _Reduction = "mean",
    beta: float = 1.0,
) -> Tensor: ...
