"""Products, attention, recurrent layers, scans and sorts."""

import math

from adapters import ADAPTERS, Unsupported, adapts

import ricci as rc
from ricci.nn import functional as F

ADAPTERS["MatMul"] = rc.matmul


def swapped(x, a=-2, b=-1):
    axes = list(range(x.ndim))
    axes[a], axes[b] = axes[b], axes[a]
    return x.permute(axes)


@adapts("Gemm")
def gemm(a, b, c=None, *, alpha=1.0, beta=1.0, transA=0, transB=0):
    x, weight = swapped(a) if transA else a, b if transB else swapped(b)
    if (alpha, beta) == (1, 1) and (c is None or c.shape == weight.shape[:1]):
        return F.linear(x, weight, c)
    return alpha * F.linear(x, weight) + (0 if c is None else beta * c)


def visible_keys(q, k, past, lengths, is_causal, left, right):
    """The keys that each query sees. The queries follow a cache of keys, or end with `lengths`."""
    i = rc.arange(q.shape[2], device=q.device)[:, None] + past
    j = rc.arange(k.shape[2], device=q.device)
    visible = i >= 0
    if lengths is not None:
        lengths = lengths[:, None, None, None]
        i, visible = i + lengths - q.shape[2], j < lengths
    if left >= 0:
        visible = visible & (j >= i - left)
    if is_causal or right >= 0:
        visible = visible & (j <= i + (0 if is_causal else right))
    return visible


def narrowed(mask, visible):
    if mask is None:
        return visible
    return mask & visible if mask.dtype == rc.bool_ else rc.where(visible, mask, -math.inf)


@adapts("Attention")
def attention(
    q,
    k,
    v,
    mask=None,
    past_k=None,
    past_v=None,
    lengths=None,
    *,
    is_causal=0,
    scale=None,
    q_num_heads=None,
    kv_num_heads=None,
    left_window_size=-1,
    right_window_size=-1,
    softcap=0,
    qk_matmul_output_mode=0,
    softmax_precision=None,
):
    if softcap:
        raise Unsupported("attention has no soft cap on its scores")
    is_packed = q.ndim == 3
    if is_packed:
        heads = [(q, q_num_heads), (k, kv_num_heads), (v, kv_num_heads)]
        q, k, v = (swapped(x.reshape(*x.shape[:2], count, -1), 1, 2) for x, count in heads)
    past = 0 if past_k is None else past_k.shape[2]
    if past_k is not None:
        k, v = rc.concatenate([past_k, k], 2), rc.concatenate([past_v, v], 2)
    if mask is not None and mask.shape[-1] < k.shape[2]:
        hidden = False if mask.dtype == rc.bool_ else -math.inf
        mask = F.pad(mask, (0, k.shape[2] - mask.shape[-1]), value=hidden)

    window = left_window_size, right_window_size
    visible = visible_keys(q, k, past, lengths, is_causal, *window)
    # Where `is_causal` and the given mask say it all, they go to the op as they are.
    is_plain = lengths is None and window == (-1, -1) and not (is_causal and past)

    def attend(values):
        return F.scaled_dot_product_attention(
            q,
            k,
            values,
            mask if is_plain else narrowed(mask, visible),
            is_causal=is_plain and bool(is_causal),
            scale=scale,
            enable_gqa=q.shape[1] != k.shape[1],
        )

    y = attend(v)
    if qk_matmul_output_mode == 3:
        identity = rc.eye(k.shape[2], dtype=q.dtype, device=q.device)
        scores = attend(identity.broadcast_to(k.shape[:2] + identity.shape))
    else:
        # The op never gives out its scores, so this output tests only matmul.
        grouped = q.reshape(*k.shape[:2], -1, q.shape[3])
        scores = (grouped @ swapped(k)).reshape(*q.shape[:3], -1) * (scale or q.shape[3] ** -0.5)
        if qk_matmul_output_mode == 2:
            scores = scores + narrowed(mask, visible)
    return swapped(y, 1, 2).reshape(y.shape[0], y.shape[2], -1) if is_packed else y, k, v, scores


def weights_of(w, r, b, gates):
    """PyTorch's list of weights. `gates` has ONNX's position for each of PyTorch's gates."""

    def reordered(x):
        blocks = x.reshape(len(gates), -1, *x.shape[1:])
        return rc.concatenate([blocks[gate] for gate in gates])

    weights = []
    for direction in range(w.shape[0]):
        biases = [] if b is None else b[direction].reshape(2, -1)
        weights += [reordered(x) for x in [w[direction], r[direction], *biases]]
    return weights


def recur(layer, x, weights, lengths, states, *, hidden_size, direction="forward", layout=0):
    if layout:
        states = [None if state is None else swapped(state, 0, 1) for state in states]
    hx = tuple(states) if len(states) > 1 and states[0] is not None else states[0]
    step = -1 if direction == "reverse" else 1
    assert lengths is None or step == 1
    in_order = (slice(None),) * layout + (slice(None, None, step),)
    options = {"bidirectional": direction == "bidirectional", "batch_first": bool(layout)}
    y, *finals = layer(x[in_order], hx, weights, lengths=lengths, **options)
    y = y[in_order].reshape(*y.shape[:2], -1, hidden_size)
    return [y, *(swapped(h, 0, 1) for h in finals)] if layout else [swapped(y, 1, 2), *finals]


@adapts("RNN")
def rnn(x, w, r, b=None, lengths=None, h=None, **attributes):
    return recur(F.rnn, x, weights_of(w, r, b, [0]), lengths, [h], **attributes)


@adapts("LSTM")
def lstm(x, w, r, b=None, lengths=None, h=None, c=None, peepholes=None, **attributes):
    if peepholes is not None:
        raise Unsupported("lstm has no peepholes")
    return recur(F.lstm, x, weights_of(w, r, b, [0, 2, 3, 1]), lengths, [h, c], **attributes)


@adapts("GRU")
def gru(x, w, r, b=None, lengths=None, h=None, **attributes):
    """ONNX resets the state before its product with a weight, and PyTorch after. The two agree on a
    state of zeros, and where all the units share one reset gate."""
    if b is not None:
        b = b.reshape(b.shape[0], 2, -1).sum(1)
        b = rc.concatenate([b, rc.zeros_like(b)], 1)
    weights = weights_of(w, r, b, [1, 0, 2])
    resets = [weight[: attributes["hidden_size"]] for weight in weights]
    has_state = h is not None or x.shape[attributes.get("layout", 0)] > 1
    if has_state and not all((rows == rows[0]).all().item() for rows in resets):
        raise Unsupported("gru applies its reset gate after the product (linear_before_reset=1)")
    return recur(F.gru, x, weights, lengths, [h], **attributes)


def scan_adapter(scan, identity):
    def adapter(x, axis, *, exclusive=0, reverse=0):
        order = slice(None, None, -1 if reverse else 1)
        x = swapped(x, axis.item())[..., order]
        if exclusive:
            x = F.pad(x, (1, -1), value=identity)
        return swapped(scan(x, -1, dtype=x.dtype)[..., order], axis.item())

    return adapter


ADAPTERS["CumSum"] = scan_adapter(F.cumsum, 0)
ADAPTERS["CumProd"] = scan_adapter(F.cumprod, 1)


@adapts("LogCumSumExp")
def logcumsumexp(x, *, axis=0):
    return F.logcumsumexp(x, axis)


@adapts("TopK")
def topk(x, k, *, axis=-1, largest=1, sorted=1):
    return F.topk(x, k.item(), axis, bool(largest), bool(sorted))
