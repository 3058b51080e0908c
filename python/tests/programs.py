"""Random straight-line programs of array ops, views and writes."""

import math
import os

import numpy as np

import ricci as rc
from ricci.nn import functional as F

CASES = int(os.environ.get("RICCI_TEST_CASES", "0")) // 4 or 40
SHAPES = [(6, 4), (4, 6), (2, 3, 4), (24,), (6, 1), (4,), (), (12, 18), (3, 12, 6)]


def _pick(rng, items):
    return items[rng.integers(len(items))]


def _slice(rng, size):
    start, stop = sorted(map(int, rng.integers(0, size + 1, 2)))
    return _pick(
        rng,
        [
            slice(None),
            slice(start, stop if stop > start else None),
            slice(1, None),
            slice(None, -1),
            slice(None, None, -1),
            slice(None, None, 2),
            int(rng.integers(size)) if size else slice(None),
        ],
    )


def _selection(rng, x):
    return tuple(_slice(rng, size) for size in x.shape)


def _factors(rng, size):
    shape = []
    while len(shape) < 2:
        shape.append(_pick(rng, [n for n in range(1, size + 1) if size % n == 0]))
        size //= shape[-1]
    return (*shape, size) if rng.random() < 0.5 else (shape[0], shape[1] * size)


def _view(rng, x):
    key, order = _selection(rng, x), list(map(int, rng.permutation(x.ndim)))
    shape = _factors(rng, x.size) if x.size else x.shape
    return _pick(
        rng,
        [
            ("index", lambda x: x[key]),
            ("index", lambda x: x[key]),
            ("permute", lambda x: x.permute(order)),
            ("reshape", lambda x: x.reshape(shape)),
            ("flatten", lambda x: x.reshape(-1)),
            ("new axis", lambda x: x[:, None]),
            ("broadcast", lambda x: x.broadcast_to((2, *x.shape))),
            ("diagonal", lambda x: x.diagonal()),
            ("windows", lambda x: x.windows(0, 2)),
        ],
    )


def _of_one(rng, x):
    axis = int(rng.integers(max(x.ndim, 1)))
    size = x.shape[axis] if x.ndim else 1
    picks = rng.integers(0, max(size, 1), x.shape).tolist()
    return _pick(
        rng,
        [
            ("tanh", rc.tanh),
            ("affine", lambda x: 0.5 * x + 1),
            ("square", lambda x: rc.tanh(x * x)),
            ("copy", lambda x: x.copy()),
            ("sum", lambda x: x.sum(axis)),
            ("mean", lambda x: x.mean(axis, keepdims=True)),
            ("total", lambda x: x.mean()),
            ("logsumexp", lambda x: rc.logsumexp(x, axis)),
            ("softmax", lambda x: F.softmax(x, axis)),
            ("cumsum", lambda x: rc.cumsum(x, axis) / size),
            ("pad", lambda x: rc.pad(x, 1)),
            ("reflect", lambda x: rc.pad(x, 1, "reflect")),
            ("gram", lambda x: rc.tanh(x @ x.transpose(-1, -2))),
            ("gather", lambda x: rc.gather(x, axis, rc.asarray(picks, "i64", x.device))),
            ("scatter", lambda x: rc.scatter_add(x, axis, rc.asarray(picks, "i64", x.device), x)),
            ("zeros", rc.zeros_like),
        ],
    )


def _changed_copy(rng, x):
    axis = int(rng.integers(max(x.ndim, 1)))
    size = x.shape[axis] if x.ndim else 1
    picks = rng.integers(0, max(size, 1), max(size, 1)).tolist()

    def line(x):
        return rc.asarray(picks, "i64", x.device)

    def spread(x):
        return line(x).reshape([size if n == axis else 1 for n in range(x.ndim)]).expand_as(x)

    return _pick(
        rng,
        [
            ("index_fill", lambda x: x.index_fill(axis, line(x)[:1], 0.5)),
            ("index_copy", lambda x: x.index_copy(axis, line(x), rc.tanh(x))),
            ("select_scatter", lambda x: rc.select_scatter(x, x.mean(axis), axis, picks[0])),
            ("scatter last", lambda x: x.scatter(axis, spread(x), 0.5 * x)),
            ("segment mean", lambda x: x.scatter_reduce(axis, spread(x), rc.tanh(x), "mean")),
        ],
    )


def _of_two(rng, x):
    axis = int(rng.integers(max(x.ndim, 1)))
    return _pick(
        rng,
        [
            ("add", lambda a, b: a + b),
            ("subtract", lambda a, b: a - 2 * b),
            ("multiply", lambda a, b: rc.tanh(a * b)),
            ("pairs", lambda a, b: rc.tanh(((a[:, None] - b[None]) ** 2).sum(-1))),
            ("matmul", lambda a, b: rc.tanh(a @ b)),
            ("concatenate", lambda a, b: rc.concatenate([a, b], axis)),
            ("concatenate", lambda a, b: rc.concatenate([a * 2, b, a], axis)),
            ("stack", lambda a, b: rc.stack([a, b], axis)),
        ],
    )


def _write(rng, x):
    key = _selection(rng, x)

    def assign(a, b):
        a[key] = b
        return a

    def assign_part(a, b):
        a[key] = 0.5 * b[key]
        return a

    def add_to_part(a, b):
        a[key] += rc.tanh(b).mean()
        return a

    def scale(a, b):
        a *= 0.5
        a += rc.tanh(b)
        return a

    def shift(a, _):
        a[1:] = a[:-1]
        return a

    changes = [_changed_copy(rng, x)[1] for _ in range(rng.integers(1, 3))]

    def write_back(a, b):
        changed = a
        for change in changes:
            changed = change(changed)
        b = b.mean()
        a[...] = changed
        return changed * b

    writes = assign, assign_part, add_to_part, scale, shift, write_back
    return _pick(rng, [(f.__name__, f) for f in writes])


class Program:
    """Each step takes earlier values, and adds one. It gives the last and a few others."""

    def __init__(self, rng, shapes, *, writes, sorts=False, extras=()):
        self.steps = []
        values = [rc.ones(shape) for shape in shapes]
        length = rng.integers(3, 16)
        while len(self.steps) < length:
            places = [max(rng.integers(len(values), size=2)), rng.integers(len(values))]
            first = values[places[0]]
            kinds = [_view, _of_one, _changed_copy, _of_two, _of_two, *[_write] * writes]
            kind = _pick(rng, kinds)
            name, op = kind(rng, first)
            if kind in (_view, _of_one, _changed_copy):
                places = places[:1]
                if sorts and rng.random() < 0.1:
                    name, op = "sort", lambda x: rc.sort(x)[0]
                elif extras and rng.random() < 0.2:
                    name, op = "extra", int(rng.integers(extras))
            try:
                value = first.copy() if name == "extra" else op(*(values[n] for n in places))
            except rc.Error:
                continue
            if value.size <= 2000 and value.ndim <= 5 and (value.size or rng.random() < 0.1):
                self.steps.append((name, op, places))
                values.append(value)
        self.kept = [*rng.integers(len(values), size=rng.integers(3)), len(values) - 1]

    def __call__(self, *inputs, extras=()):
        values = list(inputs)
        for name, op, places in self.steps:
            values.append((extras[op] if name == "extra" else op)(*(values[n] for n in places)))
        return [values[n] for n in self.kept]

    def loss(self, *inputs):
        return sum(rc.sin(rc.where(rc.isfinite(y), y, 0)).sum() for y in self(*inputs))

    def __repr__(self):
        return f"{[(name, *map(int, places)) for name, _, places in self.steps]} -> {self.kept}"


def random_shapes(rng, count):
    first = _pick(rng, SHAPES)
    return [first if rng.random() < 0.6 else _pick(rng, SHAPES) for _ in range(count)]


def random_array(rng, shape):
    return rng.standard_normal(math.prod(shape)).astype(np.float32).reshape(shape)


def assert_close(actual, expected, about=""):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), about
        np.testing.assert_allclose(
            got.to("cpu").numpy(), wanted.to("cpu").numpy(), 2e-4, 2e-4, err_msg=str(about)
        )
