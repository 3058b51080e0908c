"""Numerical programs in array operations. `xp` is a side's library."""

from math import log, sqrt
from typing import Any

from bench.programs.program import Inputs, Program


def _heat(xp: Any, p: Inputs) -> Any:
    u = p["u"]
    for _ in range(10):
        inner = u[1:-1, 1:-1]
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u = xp.pad_with_zeros(inner + 0.1 * (around - 4 * inner))
    return u


def _forces(xp: Any, p: Inputs) -> Any:
    apart = p["x"][None] - p["x"][:, None]
    squares = (apart * apart).sum(-1) + 0.01
    return (apart * (abs(p["mass"]) / (squares * xp.sqrt(squares)))[:, :, None]).sum(1)


def _black_scholes(xp: Any, p: Inputs) -> Any:
    rate, volatility = 0.02, 0.3
    price, strike, years = (abs(p[name]) + 0.5 for name in ("price", "strike", "years"))
    spread = volatility * xp.sqrt(years)
    high = (xp.log(price / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    shares, cash = (0.5 + 0.5 * xp.erf(d * sqrt(0.5)) for d in (high, high - spread))
    return price * shares - discounted * cash


def _sinkhorn(xp: Any, p: Inputs) -> Any:
    cost = ((p["x"][:, None] - p["y"][None]) ** 2).sum(-1)
    blur, share = 0.5, -log(len(cost))
    g = 0 * cost[0]
    for _ in range(5):
        f = -blur * xp.logsumexp(share + (g[None] - cost) / blur, 1)
        g = -blur * xp.logsumexp(share + (f[:, None] - cost) / blur, 0)
    return f.mean() + g.mean()


def _nearest(xp: Any, p: Inputs) -> Any:
    queries, points = p["queries"], p["points"]
    squares = (queries * queries).sum(1)[:, None] + (points * points).sum(1)
    return xp.top(2 * (queries @ points.T) - squares, 10)


NUMERICS = {
    "heat": Program(_heat, {"u": (2048, 2048)}, 1.2, suits_numpy=True),
    "n-body": Program(_forces, {"x": (2048, 3), "mass": (2048,)}, 10, suits_numpy=True),
    "black-scholes": Program(
        _black_scholes, dict.fromkeys(["price", "strike", "years"], (2**22,)), 1.2
    ),
    "sinkhorn": Program(_sinkhorn, dict.fromkeys("xy", (1024, 3)), 2, "f+b", tolerance=1e-3),
    "nearest-ten": Program(_nearest, {"queries": (1000, 32), "points": (20000, 32)}, 3),
}
