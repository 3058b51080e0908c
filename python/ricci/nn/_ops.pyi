# Written by scripts/make_stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from typing import Any, SupportsIndex

from ricci._core import Tensor
from ricci._typing import DeviceLike, DTypeLike, Ints, Key, Number, TensorLike

def sigmoid(input: TensorLike) -> Tensor:
    """1 / (1 + exp(-x))."""

def tanh(input: TensorLike) -> Tensor:
    """The hyperbolic tangent."""

def logsigmoid(input: TensorLike) -> Tensor:
    """log(sigmoid(x))."""

def softsign(input: TensorLike) -> Tensor:
    """x / (1 + |x|)."""

def tanhshrink(input: TensorLike) -> Tensor:
    """x - tanh(x)."""

def relu(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """max(x, 0)."""

def relu6(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """x held between 0 and 6."""

def silu(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """x * sigmoid(x)."""

def selu(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """elu with the scales that keep a variance of 1."""

def mish(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """x * tanh(softplus(x))."""

def hardsigmoid(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """relu6(x + 3) / 6."""

def hardswish(input: TensorLike, inplace: builtins.bool = False) -> Tensor:
    """x * hardsigmoid(x)."""

def gelu(input: TensorLike, approximate: str = "none") -> Tensor:
    """x times the normal distribution function of x."""

def softplus(input: TensorLike, beta: Number = 1.0, threshold: Number = 20.0) -> Tensor:
    """log(1 + exp(beta * x)) / beta."""

def leaky_relu(
    input: TensorLike, negative_slope: Number = 0.01, inplace: builtins.bool = False
) -> Tensor:
    """x above 0, and negative_slope * x below."""

def elu(input: TensorLike, alpha: Number = 1.0, inplace: builtins.bool = False) -> Tensor:
    """x above 0, and alpha * expm1(x) below."""

def celu(input: TensorLike, alpha: Number = 1.0, inplace: builtins.bool = False) -> Tensor:
    """x above 0, and alpha * expm1(x / alpha) below."""

def hardtanh(
    input: TensorLike, min_val: Number = -1.0, max_val: Number = 1.0, inplace: builtins.bool = False
) -> Tensor:
    """x held between the bounds."""

def threshold(
    input: TensorLike, threshold: Number, value: Number, inplace: builtins.bool = False
) -> Tensor:
    """x above `threshold`, and `value` below."""

def softshrink(input: TensorLike, lambd: Number = 0.5) -> Tensor:
    """x moved by `lambd` towards 0, but not past it."""

def hardshrink(input: TensorLike, lambd: Number = 0.5) -> Tensor:
    """x where |x| is above `lambd`, and 0 elsewhere."""

def glu(input: TensorLike, dim: SupportsIndex = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second."""

def prelu(input: TensorLike, weight: TensorLike) -> Tensor:
    """leaky_relu with one slope in `weight`, or one for each channel."""

def dropout(
    input: TensorLike,
    p: Number = 0.5,
    training: builtins.bool = True,
    inplace: builtins.bool = False,
    *,
    key: TensorLike | None = ...,
) -> Tensor:
    """Zeroes each element with probability `p`, and divides the others by 1 - p."""

def linear(input: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """Maps the last axis by `weight`, of shape (out, in), and adds `bias`."""

def bmm(input: TensorLike, mat2: Any) -> Tensor:
    """The products of two equally long batches of matrices."""

def scaled_dot_product_attention(
    query: Any,
    key: Key,
    value: Any,
    attn_mask: Any = None,
    dropout_p: Number = 0.0,
    is_causal: builtins.bool = False,
    scale: Number | None = None,
    enable_gqa: builtins.bool = False,
    *,
    dropout_key: TensorLike | None = ...,
) -> Tensor:
    """softmax(query @ key.T * scale + mask) @ value, without storing the scores."""

def rnn(
    input: TensorLike,
    hx: Any,
    weights: Any,
    *,
    bidirectional: builtins.bool = ...,
    batch_first: builtins.bool = ...,
    lengths: Any = ...,
    dropout: Number = ...,
    training: builtins.bool = ...,
    key: TensorLike | None = ...,
    nonlinearity: str = ...,
) -> tuple[Any, ...]:
    """Gives (y, h). `weights` are in the order of torch.nn.RNN's."""

def gru(
    input: TensorLike,
    hx: Any,
    weights: Any,
    *,
    bidirectional: builtins.bool = ...,
    batch_first: builtins.bool = ...,
    lengths: Any = ...,
    dropout: Number = ...,
    training: builtins.bool = ...,
    key: TensorLike | None = ...,
) -> tuple[Any, ...]:
    """Gives (y, h). `weights` are in the order of torch.nn.GRU's."""

def lstm(
    input: TensorLike,
    hx: Any,
    weights: Any,
    *,
    bidirectional: builtins.bool = ...,
    batch_first: builtins.bool = ...,
    lengths: Any = ...,
    dropout: Number = ...,
    training: builtins.bool = ...,
    key: TensorLike | None = ...,
) -> tuple[Any, ...]:
    """Gives (y, h, c) for hx = (h, c). `weights` are in the order of torch.nn.LSTM's."""

def embedding(
    input: TensorLike,
    weight: TensorLike,
    padding_idx: SupportsIndex | None = None,
    max_norm: Any = None,
    norm_type: Number = 2.0,
    scale_grad_by_freq: builtins.bool = False,
    sparse: builtins.bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient."""

def one_hot(tensor: TensorLike, num_classes: SupportsIndex = -1) -> Tensor:
    """Zeros and ones along a new last axis."""

def gather(input: TensorLike, dim: SupportsIndex, index: TensorLike) -> Tensor:
    """For dim=1, result[i, j] = input[i, index[i, j]]."""

def scatter(
    input: TensorLike,
    dim: SupportsIndex,
    index: TensorLike,
    src: TensorLike | None = None,
    *,
    value: Any = ...,
) -> Tensor:
    """A copy of `input` in which, for dim=1, [i, index[i, j]] is src[i, j]."""

def scatter_add(
    input: TensorLike, dim: SupportsIndex, index: TensorLike, src: TensorLike
) -> Tensor:
    """A copy of `input` to which, for dim=1, src[i, j] is added at [i, index[i, j]]."""

def stft(
    input: TensorLike,
    n_fft: SupportsIndex,
    hop_length: SupportsIndex | None = None,
    win_length: SupportsIndex | None = None,
    window: TensorLike | None = None,
    center: builtins.bool = True,
    pad_mode: str = "reflect",
    normalized: builtins.bool = False,
    onesided: builtins.bool | None = None,
    return_complex: builtins.bool | None = None,
) -> Tensor:
    """From (..., samples) to the complex (..., frequencies, frames)."""

def istft(
    input: TensorLike,
    n_fft: SupportsIndex,
    hop_length: SupportsIndex | None = None,
    win_length: SupportsIndex | None = None,
    window: TensorLike | None = None,
    center: builtins.bool = True,
    normalized: builtins.bool = False,
    onesided: builtins.bool | None = None,
    length: SupportsIndex | None = None,
    return_complex: builtins.bool = False,
) -> Tensor:
    """The signal whose `stft` is nearest to `input`."""

def hann_window(
    window_length: SupportsIndex,
    periodic: builtins.bool = True,
    *,
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> Tensor:
    """A window for `stft`."""

def hamming_window(
    window_length: SupportsIndex,
    periodic: builtins.bool = True,
    *,
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> Tensor:
    """A window for `stft`."""

def blackman_window(
    window_length: SupportsIndex,
    periodic: builtins.bool = True,
    *,
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> Tensor:
    """A window for `stft`."""

def melscale_fbanks(
    n_freqs: SupportsIndex,
    f_min: Number,
    f_max: Number,
    n_mels: SupportsIndex,
    sample_rate: SupportsIndex,
    norm: str | None = None,
    mel_scale: str = "htk",
    *,
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> Tensor:
    """Triangular filters, as (n_freqs, n_mels)."""

def cross_entropy(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    ignore_index: SupportsIndex = -100,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
    label_smoothing: Number = 0.0,
) -> Tensor:
    """The cross-entropy of logits with classes, or with their probabilities."""

def nll_loss(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    ignore_index: SupportsIndex = -100,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negated log-probability of each class."""

def ctc_loss(
    log_probs: TensorLike,
    targets: TensorLike,
    input_lengths: TensorLike,
    target_lengths: TensorLike,
    blank: SupportsIndex = 0,
    reduction: str = "mean",
    zero_infinity: builtins.bool = False,
) -> Tensor:
    """The negated log-probability of each target, over all its alignments with the steps."""

def binary_cross_entropy_with_logits(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
    pos_weight: TensorLike | None = None,
) -> Tensor:
    """The cross-entropy of sigmoid(input) with the probabilities in `target`."""

def binary_cross_entropy(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross-entropy of two tensors of probabilities."""

def multilabel_soft_margin_loss(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The mean over the last axis of the cross-entropy of logits with labels."""

def mse_loss(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The squared difference."""

def l1_loss(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The absolute difference."""

def soft_margin_loss(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`softplus(-target * input)`."""

def huber_loss(
    input: TensorLike, target: TensorLike, reduction: str = "mean", delta: Number = 1.0
) -> Tensor:
    """Half the squared difference up to `delta`, and then a line."""

def smooth_l1_loss(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
    beta: Number = 1.0,
) -> Tensor:
    """A parabola up to a difference of `beta`, and then a line of slope 1."""

def kl_div(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
    log_target: builtins.bool = False,
) -> Tensor:
    """The divergence of the target from the log-probabilities in `input`."""

def poisson_nll_loss(
    input: TensorLike,
    target: TensorLike,
    log_input: builtins.bool = True,
    full: builtins.bool = False,
    size_average: builtins.bool | None = None,
    eps: Number = 1e-08,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negated log-probability of counts under Poisson's law."""

def gaussian_nll_loss(
    input: TensorLike,
    target: TensorLike,
    var: TensorLike,
    full: builtins.bool = False,
    eps: Number = 1e-06,
    reduction: str = "mean",
) -> Tensor:
    """The negated log-density of the target under a normal law."""

def hinge_embedding_loss(
    input: TensorLike,
    target: TensorLike,
    margin: Number = 1.0,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`input` where the target is 1, and what it lacks of the margin where that is -1."""

def margin_ranking_loss(
    input1: TensorLike,
    input2: TensorLike,
    target: TensorLike,
    margin: Number = 0.0,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`relu(margin - target * (input1 - input2))`."""

def cosine_embedding_loss(
    input1: TensorLike,
    input2: TensorLike,
    target: TensorLike,
    margin: Number = 0.0,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 less the cosine where the target is 1, and its excess over the margin where that is -1."""

def multi_margin_loss(
    input: TensorLike,
    target: TensorLike,
    p: SupportsIndex = 1,
    margin: Number = 1.0,
    weight: TensorLike | None = None,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The hinge loss of scores, for one class each."""

def multilabel_margin_loss(
    input: TensorLike,
    target: TensorLike,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The hinge loss of scores, for the classes that each row lists before a -1."""

def triplet_margin_loss(
    anchor: TensorLike,
    positive: TensorLike,
    negative: TensorLike,
    margin: Number = 1.0,
    p: Number = 2,
    eps: Number = 1e-06,
    swap: builtins.bool = False,
    size_average: builtins.bool | None = None,
    reduce: builtins.bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """By how much the negative fails to lie a margin further from the anchor than the positive."""

def triplet_margin_with_distance_loss(
    anchor: TensorLike,
    positive: TensorLike,
    negative: TensorLike,
    *,
    distance_function: Any = ...,
    margin: Number = ...,
    swap: builtins.bool = ...,
    reduction: str = ...,
) -> Tensor:
    """`triplet_margin_loss` with any distance."""

def cosine_similarity(
    x1: TensorLike, x2: TensorLike, dim: SupportsIndex = 1, eps: Number = 1e-08
) -> Tensor:
    """The cosine of the angle between vectors along `dim`."""

def pairwise_distance(
    x1: TensorLike,
    x2: TensorLike,
    p: Number = 2.0,
    eps: Number = 1e-06,
    keepdim: builtins.bool = False,
) -> Tensor:
    """The norm of `x1 - x2 + eps` along the last axis."""

def softmax(
    input: TensorLike,
    dim: SupportsIndex | None = None,
    _stacklevel: SupportsIndex = 3,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """exp(x) over its sum along `dim`."""

def log_softmax(
    input: TensorLike,
    dim: SupportsIndex | None = None,
    _stacklevel: SupportsIndex = 3,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """x less its logsumexp along `dim`."""

def layer_norm(
    input: TensorLike,
    normalized_shape: Ints,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: Number = 1e-05,
) -> Tensor:
    """Standardises over the last axes, whose sizes are `normalized_shape`."""

def rms_norm(
    input: TensorLike,
    normalized_shape: Ints,
    weight: TensorLike | None = None,
    eps: Number | None = None,
) -> Tensor:
    """Divides by the root mean square over the last axes."""

def group_norm(
    input: TensorLike,
    num_groups: SupportsIndex,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: Number = 1e-05,
) -> Tensor:
    """Standardises each sample over each group of its channels."""

def batch_norm(
    input: TensorLike,
    running_mean: Any,
    running_var: Any,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    training: builtins.bool = False,
    momentum: Number = 0.1,
    eps: Number = 1e-05,
) -> Tensor:
    """Standardises each channel. Training updates the running statistics in place."""

def instance_norm(
    input: TensorLike,
    running_mean: Any = None,
    running_var: Any = None,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    use_input_stats: builtins.bool = True,
    momentum: Number = 0.1,
    eps: Number = 1e-05,
) -> Tensor:
    """Standardises each channel of each sample."""

def normalize(
    input: TensorLike, p: Number = 2.0, dim: Ints | None = 1, eps: Number = 1e-12
) -> Tensor:
    """Divides by the `p`-norm along `dim`, or by `eps` if that is greater."""

def conv1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Ints = 1,
    groups: SupportsIndex = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """Convolves with `weight`, which is (out_channels, in_channels / groups, kernel...). `padding` may also be 'same', 'valid', or a pair (before, after) for each axis."""

def conv_transpose1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: SupportsIndex = 1,
    dilation: Ints = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """The transpose of a convolution. `weight` is (in_channels, out_channels / groups, kernel...)."""

def max_pool1d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def max_pool1d_with_indices(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def avg_pool1d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: builtins.bool = False,
    count_include_pad: builtins.bool = True,
    divisor_override: SupportsIndex | None = None,
) -> Tensor:
    """The mean of each window."""

def lp_pool1d(
    input: TensorLike,
    norm_type: Number,
    kernel_size: Ints,
    stride: Any = None,
    ceil_mode: builtins.bool = False,
) -> Tensor:
    """`sum(x^p)^(1/p)` of each window, where p is `norm_type`."""

def adaptive_avg_pool1d(input: TensorLike, output_size: Any) -> Tensor:
    """The means of as many windows as `output_size` says."""

def adaptive_max_pool1d(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def adaptive_max_pool1d_with_indices(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def conv2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Ints = 1,
    groups: SupportsIndex = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """Convolves with `weight`, which is (out_channels, in_channels / groups, kernel...). `padding` may also be 'same', 'valid', or a pair (before, after) for each axis."""

def conv_transpose2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: SupportsIndex = 1,
    dilation: Ints = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """The transpose of a convolution. `weight` is (in_channels, out_channels / groups, kernel...)."""

def max_pool2d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def max_pool2d_with_indices(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def avg_pool2d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: builtins.bool = False,
    count_include_pad: builtins.bool = True,
    divisor_override: SupportsIndex | None = None,
) -> Tensor:
    """The mean of each window."""

def lp_pool2d(
    input: TensorLike,
    norm_type: Number,
    kernel_size: Ints,
    stride: Any = None,
    ceil_mode: builtins.bool = False,
) -> Tensor:
    """`sum(x^p)^(1/p)` of each window, where p is `norm_type`."""

def adaptive_avg_pool2d(input: TensorLike, output_size: Any) -> Tensor:
    """The means of as many windows as `output_size` says."""

def adaptive_max_pool2d(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def adaptive_max_pool2d_with_indices(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def conv3d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Ints = 1,
    groups: SupportsIndex = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """Convolves with `weight`, which is (out_channels, in_channels / groups, kernel...). `padding` may also be 'same', 'valid', or a pair (before, after) for each axis."""

def conv_transpose3d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: SupportsIndex = 1,
    dilation: Ints = 1,
    *,
    padding_mode: str = ...,
    flip_kernel: builtins.bool = ...,
) -> Tensor:
    """The transpose of a convolution. `weight` is (in_channels, out_channels / groups, kernel...)."""

def max_pool3d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def max_pool3d_with_indices(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: builtins.bool = False,
    return_indices: builtins.bool = False,
) -> Any:
    """The maximum of each window. Its index is its row-major place in the input's plane."""

def avg_pool3d(
    input: TensorLike,
    kernel_size: Ints,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: builtins.bool = False,
    count_include_pad: builtins.bool = True,
    divisor_override: SupportsIndex | None = None,
) -> Tensor:
    """The mean of each window."""

def lp_pool3d(
    input: TensorLike,
    norm_type: Number,
    kernel_size: Ints,
    stride: Any = None,
    ceil_mode: builtins.bool = False,
) -> Tensor:
    """`sum(x^p)^(1/p)` of each window, where p is `norm_type`."""

def adaptive_avg_pool3d(input: TensorLike, output_size: Any) -> Tensor:
    """The means of as many windows as `output_size` says."""

def adaptive_max_pool3d(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def adaptive_max_pool3d_with_indices(
    input: TensorLike, output_size: Any, return_indices: builtins.bool = False
) -> Any:
    """The maxima of as many windows as `output_size` says."""

def unfold(
    input: TensorLike, kernel_size: Ints, dilation: Ints = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """The patches of an image as columns: (batch, channels * kernel elements, patches)."""

def fold(
    input: TensorLike,
    output_size: Any,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    """Puts columns of patches back into an image, and sums where they overlap."""

def pad(
    input: TensorLike, pad: Ints, mode: str = "constant", value: Number | None = None
) -> Tensor:
    """Pads by two widths for each axis, from the last backwards. A negative width crops."""

def interpolate(
    input: TensorLike,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: builtins.bool | None = None,
    recompute_scale_factor: builtins.bool | None = None,
    antialias: builtins.bool = False,
) -> Tensor:
    """Resizes the spatial axes of (batch, channels, spatial...)."""

def grid_sample(
    input: TensorLike,
    grid: TensorLike,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: builtins.bool = False,
) -> Tensor:
    """Reads an image at the points of `grid`, whose coordinates run from -1 to 1."""

def affine_grid(theta: TensorLike, size: Ints, align_corners: builtins.bool = False) -> Tensor:
    """The grid of an affine map, for `grid_sample`."""

def pixel_shuffle(input: TensorLike, upscale_factor: SupportsIndex) -> Tensor:
    """Exchanges channels for height and width."""

def pixel_unshuffle(input: TensorLike, downscale_factor: SupportsIndex) -> Tensor:
    """Exchanges height and width for channels."""
