"""The models through Ricci's backend, and single formulas inside both hosts."""

from typing import Any

import numpy as np
import torch

import ricci as rc
from bench.hosts.with_torch import Eager
from bench.timing import Call, median_seconds, statement_seconds

_STENCIL = "M[x,y] := N[x+i, y+j] * K[i,j]"


class Ricci(Eager):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        rc.set_num_threads(threads)

    def wrap(self, model: Any) -> Any:
        return torch.compile(model, backend="ricci")

    def small_calls(self) -> list[float]:
        """A product of 16 elements with its gradients, as a formula and as PyTorch's own op."""
        import ricci.torch

        x, w = (torch.randn(16, requires_grad=True) for _ in range(2))
        names = {"f": ricci.torch.Formula("y[i] := x[i] * w[i]"), "seed": torch.ones(16)}
        calls = ("f(x=x, w=w)", "(x * w)")
        return [statement_seconds(f"{each}.backward(seed)", x=x, w=w, **names) for each in calls]

    def stencil(self, host: str, budget: float) -> float:
        rng = np.random.default_rng(0)
        arrays = [rng.normal(size=(n, n)).astype("f4") for n in (2048, 7, 2042)]
        prepare = {"ricci": _alone, "torch": _in_torch, "jax": _in_jax}[host]
        return median_seconds(prepare(arrays), budget)


def _with_gradients(library: Any, formula: Any) -> Any:
    def both(image: Any, kernel: Any, seed: Any) -> Any:
        result, pullback = library.vjp(lambda n, k: formula(N=n, K=k), image, kernel)
        return result, pullback(seed)

    return library.jit(both)


def _alone(arrays: list[Any]) -> Call:
    both, inputs = _with_gradients(rc, rc.Formula(_STENCIL)), [rc.asarray(x).copy() for x in arrays]
    return lambda: both(*inputs)


def _in_torch(arrays: list[Any]) -> Call:
    import ricci.torch

    formula, (image, kernel, seed) = ricci.torch.Formula(_STENCIL), map(torch.tensor, arrays)
    inputs = image.requires_grad_(), kernel.requires_grad_()
    return lambda: torch.autograd.grad(formula(N=image, K=kernel), inputs, seed)


def _in_jax(arrays: list[Any]) -> Call:
    import jax

    import ricci.jax

    both, inputs = _with_gradients(jax, ricci.jax.Formula(_STENCIL)), jax.device_put(arrays)
    return lambda: jax.block_until_ready(both(*inputs))
