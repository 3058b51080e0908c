"""Activations, norms, dropout, indexing and losses."""

import math

from adapters import ADAPTERS, Unsupported, adapts

import ricci as rc
from ricci.nn import functional as F

ADAPTERS.update(
    Relu=F.relu,
    Sigmoid=F.sigmoid,
    Tanh=F.tanh,
    Softplus=F.softplus,
    Softsign=F.softsign,
    Mish=F.mish,
    HardSwish=F.hardswish,
    Elu=F.elu,
    Celu=F.celu,
    Gelu=F.gelu,
    LeakyRelu=lambda x, alpha=0.01: F.leaky_relu(x, alpha),
    ThresholdedRelu=lambda x, alpha=1.0: F.threshold(x, alpha, 0),
    Swish=lambda x, alpha=1.0: F.silu(alpha * x) / alpha,
    HardSigmoid=lambda x, alpha=0.2, beta=0.5: F.hardsigmoid(6 * (alpha * x + beta) - 3),
    GeGLU=lambda a, b, approximate="none": F.gelu(a, approximate=approximate) * b,
    SwiGLU=lambda a, b, alpha=1.0: F.silu(alpha * a) / alpha * b,
    Softmax=lambda x, axis=-1: F.softmax(x, axis),
    LogSoftmax=lambda x, axis=-1: F.log_softmax(x, axis),
    LpNormalization=lambda x, axis=-1, p=2: F.normalize(x, p, axis),
)


@adapts("Selu")
def selu(x, *, alpha=None, gamma=None):
    return F.selu(x) if alpha is None else gamma * F.elu(x, alpha)


@adapts("Shrink")
def shrink(x, *, lambd, bias=0):
    assert bias in (0, lambd)
    return F.softshrink(x, lambd) if bias else F.hardshrink(x, lambd)


@adapts("PRelu")
def prelu(x, slope):
    """The slopes belong to the last axes, which become the channels."""
    slopes = slope.reshape(-1)
    return F.prelu(x.reshape(-1, slopes.shape[0]), slopes).reshape(x.shape)


@adapts("LayerNormalization")
def layer_norm(x, scale, bias=None, *, axis=-1, epsilon=1e-5):
    axes = list(range(x.ndim))[axis:]
    y = F.layer_norm(x, x.shape[axis:], scale, bias, epsilon)
    # The op keeps its statistics to itself, so these two outputs test only the reductions.
    return y, x.mean(axes, keepdims=True), rc.rsqrt(x.var(axes, keepdims=True) + epsilon)


@adapts("RMSNormalization")
def rms_norm(x, scale, *, axis=-1, epsilon=1e-5):
    return F.rms_norm(x, x.shape[axis:], scale, epsilon)


@adapts("GroupNormalization")
def group_norm(x, scale, bias, *, num_groups, epsilon=1e-5):
    return F.group_norm(x, num_groups, scale, bias, epsilon)


@adapts("InstanceNormalization")
def instance_norm(x, scale, bias, *, epsilon=1e-5):
    return F.instance_norm(x, weight=scale, bias=bias, eps=epsilon)


@adapts("BatchNormalization")
def batch_norm(x, scale, bias, mean, var, *, epsilon=1e-5, momentum=0.9, training_mode=0):
    if not training_mode:
        return F.batch_norm(x, mean, var, scale, bias, eps=epsilon)
    # ONNX keeps a running mean of the biased variance, and PyTorch of the unbiased one.
    count = math.prod(x.shape) // x.shape[1]
    correction = count / (count - 1)
    mean, var = mean.copy(), var * correction
    return (
        F.batch_norm(x, mean, var, scale, bias, True, 1 - momentum, epsilon),
        mean,
        var / correction,
    )


@adapts("Dropout")
def dropout(x, p=None, training=None, *, ratio=0.5, seed=0):
    p = ratio if p is None else p.item()
    training = training is not None and training.item()
    if training and p > 0:
        raise Unsupported("dropout draws from Philox, and the expected mask from NumPy's generator")
    return F.dropout(x, p, training), F.dropout(rc.ones_like(x), p, training) != 0


def from_the_front(indices, size):
    return rc.where(indices < 0, indices + size, indices)


@adapts("Gather")
def gather(data, indices, *, axis=0):
    axes = list(range(data.ndim))
    table = data.permute([axes.pop(axis), *axes])
    size, *others = table.shape
    rows = F.embedding(from_the_front(indices, size), table.reshape(size, -1))
    order = list(range(indices.ndim, indices.ndim + len(others)))
    order[axis:axis] = range(indices.ndim)
    return rows.reshape(*indices.shape, *others).permute(order)


@adapts("GatherElements")
def gather_elements(data, indices, *, axis=0):
    return F.gather(data, axis, from_the_front(indices, data.shape[axis]))


@adapts("Scatter", "ScatterElements")
def scatter_elements(data, indices, updates, *, axis=0, reduction="none"):
    if reduction not in ("none", "add"):
        raise Unsupported("scatter replaces or adds; other reducers take a formula")
    scatter = F.scatter if reduction == "none" else F.scatter_add
    return scatter(data, axis, from_the_front(indices, data.shape[axis]), updates)


@adapts("NegativeLogLikelihoodLoss")
def nll_loss(x, target, weight=None, **attributes):
    return F.nll_loss(x, target, weight, **attributes)


@adapts("SoftmaxCrossEntropyLoss")
def cross_entropy(x, target, weight=None, **attributes):
    return F.cross_entropy(x, target, weight, **attributes), F.log_softmax(x, 1)
