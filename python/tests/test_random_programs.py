"""Transformed programs give what the plain ones give."""

import numpy as np
import pytest
from programs import CASES, Program, assert_close, random_array, random_shapes

import ricci as rc
from ricci import nn

pytestmark = pytest.mark.parametrize("seed", range(CASES))


class World:
    """All that a program can reach. Two of one seed start alike."""

    def __init__(self, seed, device):
        self.rng = rng = np.random.default_rng(seed)
        self.device = device
        self.shapes = random_shapes(rng, 4)
        self.program = Program(rng, self.shapes, writes=2, sorts=True, extras=3)
        nn.manual_seed(seed)
        self.dropout = nn.Dropout(0.3)
        self.holder = nn.Module()
        self.holder.register_buffer("kept", self.draw(self.shapes[3]))
        self.captured = self.draw(self.shapes[2])

    def draw(self, shape):
        return rc.asarray(random_array(self.rng, shape)).copy().to(self.device)

    def run(self, x, y, key, factor):
        extras = [
            self.dropout,
            lambda x: x + rc.random.normal(rc.random.split(key)[1], x.shape, device=x.device),
            lambda x: x * (1 - factor),
        ]
        outputs = self.program(x, y, self.captured, self.holder.kept, extras=extras)
        return [*outputs, self.dropout(x)]

    def next_arguments(self):
        rng = self.rng
        x, y = map(self.draw, self.shapes[:2])
        aliases = [x, x[::-1] if x.ndim else x, self.captured, self.holder.kept]
        if (other := aliases[rng.integers(4)]).shape == y.shape and rng.random() < 0.5:
            y = other
        if rng.random() < 0.3:
            self.captured[...] = self.draw(self.shapes[2])
        if rng.random() < 0.3:
            self.holder.load_state_dict({"kept": self.draw(self.shapes[3])})
        self.dropout.train(rng.random() < 0.8)
        return x, y, rc.random.key(int(rng.integers(100))), float(rng.random())


def test_jit_is_never_stale(seed, device):
    plain, traced = World(seed, device), World(seed, device)
    compiled = rc.jit(traced.run)
    for _ in range(4):
        states = []
        for world, run in [(plain, plain.run), (traced, compiled)]:
            arguments = world.next_arguments()
            outputs = run(*arguments)
            states.append([*outputs, *arguments[:2], world.captured, world.holder.kept])
        assert_close(states[1], states[0], plain.program)


def _draw(seed, device, examples=()):
    rng = np.random.default_rng(seed)
    shapes = random_shapes(rng, 3)
    mapped = [True, rng.random() < 0.5, False] if examples else [False] * 3
    inputs = [
        rc.asarray(random_array(rng, examples * flag + shape), device=device)
        for shape, flag in zip(shapes, mapped, strict=True)
    ]
    return rng, shapes, inputs, tuple(0 if flag else None for flag in mapped)


def _looped(function, axes):
    def run(*inputs):
        rows = [
            function(*(x if axis is None else x[n] for x, axis in zip(inputs, axes, strict=True)))
            for n in range(len(inputs[0]))
        ]
        return [rc.stack(column) for column in zip(*rows, strict=True)]

    return run


def test_vmap_is_a_loop(seed, device):
    rng, shapes, inputs, axes = _draw(seed, device, (3,))
    program = Program(rng, shapes, writes=1, sorts=True)

    def on_copies(*given):
        return program(*(x.copy() for x in given))

    expected = _looped(on_copies, axes)(*inputs)
    assert_close(rc.vmap(on_copies, axes)(*inputs), expected, program)
    assert_close(rc.jit(rc.vmap(on_copies, axes))(*inputs), expected, program)
    assert_close(rc.vmap(rc.jit(on_copies), axes)(*inputs), expected, program)


def test_gradients_are_the_same_under_jit_and_checkpoint(seed, device):
    rng, shapes, inputs, _ = _draw(seed, device)
    loss = Program(rng, shapes, writes=0).loss
    every = (0, 1, 2)
    expected = rc.grad(loss, every)(*inputs)
    for function in [
        rc.jit(rc.grad(loss, every)),
        rc.grad(rc.jit(loss), every),
        rc.grad(rc.checkpoint(loss), every),
        rc.jit(rc.grad(rc.checkpoint(rc.checkpoint(loss)), every)),
    ]:
        for _ in range(2):
            assert_close(function(*inputs), expected, loss.__self__)


def test_gradients_follow_the_writes_of_a_traced_function(seed, device):
    rng, shapes, inputs, _ = _draw(seed, device)

    def gradient(inner):
        def loss(*given):
            own = [x.copy() for x in given]
            return inner(*own) + sum(rc.sin(x).sum() for x in own)

        return rc.grad(loss, (0, 1, 2))

    while True:
        program = Program(rng, shapes, writes=2)
        try:
            expected = gradient(program.loss)(*inputs)
            break
        except rc.Error as error:
            assert "overwritten" in str(error), program
    assert_close(gradient(rc.jit(program.loss))(*inputs), expected, program)
    assert_close(rc.jit(gradient(program.loss))(*inputs), expected, program)


def test_gradients_nest_with_vmap_both_ways(seed, device):
    rng, shapes, inputs, axes = _draw(seed, device, (2,))
    loss = Program(rng, shapes, writes=0).loss
    every = (0, 1, 2)
    each = _looped(rc.grad(loss, every), axes)(*inputs)
    assert_close(rc.vmap(rc.grad(rc.checkpoint(loss), every), axes)(*inputs), each, loss.__self__)
    summed = [g.sum(0) if axis is None else g for g, axis in zip(each, axes, strict=True)]
    total = rc.grad(lambda *given: rc.checkpoint(rc.vmap(loss, axes))(*given).sum(), every)
    assert_close(total(*inputs), summed, loss.__self__)
    assert_close(rc.jit(total)(*inputs), summed, loss.__self__)


def _scanned(scan, program, is_reversed):
    def step(carry, x):
        state, total = carry
        outputs = program(state.copy(), x.copy(), captured[0].copy())
        mixed = sum(rc.tanh(y).sum() / max(y.size, 1) for y in outputs)
        following = outputs[-1] if outputs[-1].shape == state.shape else state
        return (rc.tanh(following + mixed), 0.5 * total + mixed), outputs

    def run(state, xs, weight):
        captured[:] = [weight]
        carry, outputs = scan(step, (state, 0 * state.sum()), xs, reverse=is_reversed)
        return [*carry, *outputs]

    captured = []
    return run


def _scan_by_hand(step, carry, xs, reverse):
    rows = []
    for x in xs[::-1] if reverse else xs:
        carry, outputs = step(carry, x)
        rows.insert(0 if reverse else len(rows), outputs)
    return carry, [rc.stack(column) for column in zip(*rows, strict=True)]


def test_scan_is_a_loop(seed, device):
    rng, shapes, (state, _, weight), _ = _draw(seed, device)
    inputs = state, rc.asarray(random_array(rng, (3 + seed % 2, *shapes[1])), device=device), weight
    writes = seed % 3 == 0
    program = Program(rng, shapes, writes=writes, sorts=writes)
    ours, theirs = (_scanned(scan, program, seed % 4 == 1) for scan in (rc.scan, _scan_by_hand))

    def gradient_of(f):
        return rc.grad(lambda *given: sum(rc.sin(y).mean() for y in f(*given) if y.size), (0, 1, 2))

    for transform in [lambda f: f] if writes else [lambda f: f, gradient_of]:
        expected = transform(theirs)(*inputs)
        assert_close(transform(ours)(*inputs), expected, program)
        assert_close(rc.jit(transform(ours))(*inputs), expected, program)
