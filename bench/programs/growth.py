"""How the cost of Ricci's programs grows with new lengths, more statements and more data."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import ricci as rc
from bench.timing import median_seconds, seconds_once


def _new_length(wrap: Callable[[Any], Any]) -> float:
    attend = wrap(rc.nn.functional.scaled_dot_product_attention)
    query, whole = rc.ones((1, 8, 1, 64)), rc.ones((1, 8, 400, 64))
    calls = [partial(attend, query, *[whole[:, :, :length]] * 2) for length in range(1, 401)]
    new = [seconds_once(call) for call in calls]
    repeated = [median_seconds(call, 0.01) for call in calls[110::20]]
    return statistics.mean(new[100:]) / statistics.mean(repeated)


def _seconds_to_plan(layers: int) -> float:
    def network(x: rc.Tensor, w: rc.Tensor) -> rc.Tensor:
        for n in range(layers):
            x = rc.tanh(x * w[n % 7] + x.sum(1, keepdims=True))
        return x.sum()

    explain = partial(rc.jit(rc.grad(network, (0, 1))).explain, rc.ones((8, 64)), rc.ones((7, 64)))
    return min(seconds_once(explain) for _ in range(3))


def _extra_megabytes(function: Callable[..., Any], *inputs: rc.Tensor) -> float:
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    function(*inputs)
    return (rc.stats()["peak_bytes"] - before) / 1e6


def _forces(x: rc.Tensor) -> rc.Tensor:
    apart = x[None] - x[:, None]
    return (apart * ((apart * apart).sum(-1, keepdims=True) + 0.01) ** -1.5).sum(1)


def _heat_with_source(u: rc.Tensor) -> rc.Tensor:
    """The source is not linear, so the gradient needs every state."""

    @rc.checkpoint
    def ten_steps(u: rc.Tensor) -> rc.Tensor:
        for _ in range(10):
            inner = u[1:-1, 1:-1]
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            u = rc.pad(inner + 0.1 * (around - 4 * inner) - 0.01 * inner * inner, 1)
        return u

    for _ in range(20):
        u = ten_steps(u)
    return u.sum()


def measure() -> list[tuple[str, float, float]]:
    """What is measured, its figure, and the most that the project accepts."""
    bodies, field = rc.ones((20_000, 3)), rc.ones((1024, 1024))
    heat = rc.jit(rc.grad(_heat_with_source))
    return [
        ("A new length over a repeated one, eager", _new_length(lambda f: f), 3),
        ("A new length over a repeated one, jit", _new_length(rc.jit), 3),
        ("Planning 2,000 statements over 200", _seconds_to_plan(200) / _seconds_to_plan(20), 12),
        ("MB for 20,000 bodies", _extra_megabytes(rc.jit(_forces), bodies), 50),
        ("MB for the gradient of 200 heat steps", _extra_megabytes(heat, field), 200),
    ]
