"""linear, attention and the recurrent layers against PyTorch, on random arguments and layouts."""

from functools import partial

import numpy as np
import pytest
from beside_torch import ROUNDS, agree, maybe, pick, sizes

import ricci as rc

pytestmark = pytest.mark.peers


def test_linear(rng):
    for _ in range(ROUNDS):
        outputs, features = sizes(rng, 2, 20)
        x = rng.normal(size=(*sizes(rng, rng.integers(4)), features))
        weight = rng.normal(size=pick(rng, (outputs, features), (outputs, features), (features,)))
        bias = maybe(rng, outputs) if weight.ndim == 2 else None
        agree(rng, lambda side, *arguments: side.F.linear(*arguments), x, weight, bias)


def broadcasting_to(rng, shape):
    return tuple(pick(rng, size, size, 1) for size in shape)


def random_mask(rng, scores):
    shape = broadcasting_to(rng, scores)[rng.integers(len(scores) - 1) :]
    hidden = np.where(rng.random(shape) < 0.3, -np.inf, rng.normal(size=shape))
    return pick(rng, None, rng.random(shape) < 0.6, rng.normal(size=shape), hidden)


def attend(side, *arguments, **options):
    return side.F.scaled_dot_product_attention(*arguments, **options)


def test_attention(rng):
    for _ in range(2 * ROUNDS):
        queries, keys, width, value_width = sizes(rng, 4, pick(rng, 4, 40))
        batch = key_batch = value_batch = sizes(rng, rng.integers(4), 3)
        enable_gqa = bool(batch) and pick(rng, True, False)
        if enable_gqa:
            heads = pick(rng, 1, 2, 3, 6)
            key_batch, value_batch = (*batch[:-1], heads), (*batch[:-1], pick(rng, heads, 1, 2, 3))
            batch = (*batch[:-1], 6)
        elif pick(rng, True, False):
            key_batch, value_batch = broadcasting_to(rng, batch), broadcasting_to(rng, batch)[1:]
        mask = random_mask(rng, (*batch, queries, keys))
        options = {
            "is_causal": mask is None and pick(rng, True, True, False),
            "scale": pick(rng, None, 0.3),
            "enable_gqa": enable_gqa,
        }
        shapes = (*batch, queries, width), (*key_batch, keys, width)
        arrays = [rng.normal(size=shape) for shape in (*shapes, (*value_batch, keys, value_width))]
        agree(rng, partial(attend, **options), *arrays, mask, note=options)


def attend_with_dropout(side, q, k, v, *, seed, **options):
    """PyTorch gets the draws that `dropout` makes for a tensor of the scores' shape."""
    key = rc.random.key(seed)
    if not side.is_torch:
        return attend(side, q, k, v, dropout_p=0.4, dropout_key=key, **options)
    identity = side.torch.eye(k.shape[-2], dtype=k.dtype).expand(*k.shape[:-1], -1)
    weights = attend(side, q, k, identity, **options)
    factors = rc.nn.functional.dropout(rc.ones(weights.shape, q.dtype), 0.4, key=key)
    shared = v.repeat_interleave(q.shape[1] // v.shape[1], 1)
    return (weights * side.torch.from_dlpack(factors)) @ shared


def test_attention_with_dropout(rng):
    for seed in range(ROUNDS):
        queries, keys, width = sizes(rng, 3, 40)
        heads = pick(rng, 2, 4)
        shapes = (2, 4, queries, width), (2, heads, keys, width), (2, heads, keys, 3)
        options = {"seed": seed, "is_causal": pick(rng, True, False), "enable_gqa": True}
        arrays = [rng.normal(size=shape) for shape in shapes]
        agree(rng, partial(attend_with_dropout, **options), *arrays, note=options)


def through_module(torch, name, x, hx, weights, lengths, layers, **options):
    has_bias = weights[-1].ndim == 1
    kind = getattr(torch.nn, name.upper())
    module = kind(x.shape[-1], weights[1].shape[1], layers, bias=has_bias, **options)
    named = dict(zip(dict(module.named_parameters()), weights, strict=True))
    packing, batch_first = torch.nn.utils.rnn, options["batch_first"]
    given = x if lengths is None else packing.pack_padded_sequence(x, lengths, batch_first, False)
    y, state = torch.func.functional_call(module.to(x.dtype), named, (given, hx))
    if lengths is not None:
        y, _ = packing.pad_packed_sequence(y, batch_first, total_length=x.shape[int(batch_first)])
    return (y, *state) if name == "lstm" else (y, state)


def recur(side, x, h, c, lengths, *weights, name, layers, **options):
    hx = (h, c) if c is not None else h
    if side.is_torch:
        return through_module(side.torch, name, x, hx, weights, lengths, layers, **options)
    return getattr(side.F, name)(x, hx, weights, lengths=lengths, **options)


@pytest.mark.parametrize(("name", "gates"), [("rnn", 1), ("gru", 3), ("lstm", 4)])
def test_recurrent_layers(rng, name, gates):
    for _ in range(ROUNDS):
        steps, count, features, hidden = *sizes(rng, 2, 6), *sizes(rng, 2, 19)
        layers, directions = sizes(rng, 2, 2)
        options = {"bidirectional": directions == 2, "batch_first": pick(rng, True, False)}
        if name == "rnn":
            options["nonlinearity"] = pick(rng, "tanh", "relu")
        batch = pick(rng, (count,), (count,), ())
        leading = (*batch, steps) if options["batch_first"] else (steps, *batch)
        h = maybe(rng, (layers * directions, *batch, hidden))
        c = rng.normal(size=h.shape) if name == "lstm" and h is not None else None
        lengths = pick(rng, None, rng.integers(1, steps + 1, batch)) if batch else None
        rows, per_run, weights = gates * hidden, pick(rng, 2, 4), []
        for run in range(layers * directions):
            width = features if run < directions else directions * hidden
            shapes = [(rows, width), (rows, hidden), rows, rows][:per_run]
            weights += [rng.normal(size=shape) / 3 for shape in shapes]
        call = partial(recur, name=name, layers=layers, **options)
        x = rng.normal(size=(*leading, features))
        agree(rng, call, x, h, c, lengths, *weights, note=options)
