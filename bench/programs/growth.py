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


_NEAREST = "d[q,n] := (a[q,k] - b[n,k])^2; (argkmin) near[q,r] := d[q,n] (r in 0:10)"
_ATTENTION = """
    s[i,j] := q[i,d] * k[j,d] |> where(j <= i, 30tanh(_ / 30) - 0.1(i - j), -inf)
    (logsumexp) l[i] := s[i,j]
    o[i,e] := exp(s[i,j] - l[i]) * v[j,e]"""
_ENTROPY = """
    y[n] := 7n (n in axes(x, 0))
    z[n,v] := x[n,d] * W[v,d]; (logsumexp) l[n] := z[n,v]; (mean) loss := l[n] - z[n,y[n]]"""


def _megabytes_beyond_results(text: str, has_gradient: bool, **shapes: tuple[int, int]) -> float:
    inputs = {name: rc.ones(shape) for name, shape in shapes.items()}
    formula = rc.Formula(text)
    rc.reset_stats()
    before = rc.stats()["peak_bytes"]
    if has_gradient:
        result, pullback = rc.vjp(lambda given: formula(**given), inputs)
        results = [result, *pullback(result)[0].values()]
    else:
        results = [formula(**inputs)]
    return float(rc.stats()["peak_bytes"] - before - sum(x.numpy().nbytes for x in results)) / 1e6


def measure() -> list[tuple[str, float, float]]:
    """What is measured, its figure, and the most that the project accepts."""
    bodies, field = rc.ones((20_000, 3)), rc.ones((1024, 1024))
    heat = rc.jit(rc.grad(_heat_with_source))
    nearest = _megabytes_beyond_results(_NEAREST, False, a=(1000, 32), b=(100_000, 32))
    attention = _megabytes_beyond_results(_ATTENTION, True, **dict.fromkeys("qkv", (4096, 64)))
    entropy = _megabytes_beyond_results(_ENTROPY, True, x=(1024, 256), W=(32_000, 256))
    return [
        ("A new length over a repeated one, eager", _new_length(lambda f: f), 3),
        ("A new length over a repeated one, jit", _new_length(rc.jit), 3),
        ("Planning 2,000 statements over 200", _seconds_to_plan(200) / _seconds_to_plan(20), 12),
        ("MB for 20,000 bodies", _extra_megabytes(rc.jit(_forces), bodies), 50),
        ("MB for the gradient of 200 heat steps", _extra_megabytes(heat, field), 200),
        ("MB for the ten nearest of 100,000 points", nearest, 16),
        ("MB for a user's attention at 4,096 tokens, f+b", attention, 32),
        ("MB for a cross-entropy of 1024×32,000, f+b", entropy, 32),
    ]
