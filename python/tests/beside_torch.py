"""One call made through Ricci and through PyTorch, whose values and gradients must agree."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
from arrays import CASES, random_view

import ricci as rc

ROUNDS = max(CASES // 5, 1)


def laid_out(rng, values):
    """The same values in a permuted, flipped and stepped view."""
    values = np.asarray(values)
    view = random_view(rng, values.shape, values.dtype)
    view[...] = values
    return view


def sizes(rng, count, most=5):
    return tuple(rng.integers(1, most + 1, count).tolist())


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def maybe(rng, shape):
    return pick(rng, None, rng.normal(size=shape))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def agree(rng, call, *arrays, note="", dtype=None):
    """Compares `call(side, *arrays)`, and its gradients for a random choice of the float arrays.

    `side.F` is the module of ops, and `side.constant` makes a tensor that gets no gradient.
    """
    torch = import_module("torch")
    dtype = dtype or pick(rng, np.float64, np.float32)
    tolerance = 1e-9 if dtype == np.float64 else 3e-4

    def typed(array):
        array = np.asarray(array)
        return array.astype(dtype if array.dtype.kind == "f" else array.dtype)

    ours = SimpleNamespace(F=rc.nn.functional, is_torch=False)
    ours.constant = lambda a: None if a is None else rc.asarray(laid_out(rng, typed(a)))
    theirs = SimpleNamespace(F=torch.nn.functional, is_torch=True, torch=torch)
    theirs.constant = lambda a: None if a is None else torch.tensor(typed(a))

    floats = [n for n, a in enumerate(arrays) if a is not None and typed(a).dtype == dtype]
    traced = [n for n in floats if rng.random() < 0.8] or floats
    tensors = [ours.constant(array) for array in arrays]
    leaves = [theirs.constant(array) for array in arrays]
    for n in traced:
        leaves[n].requires_grad_()

    def function(*chosen):
        given = dict(zip(traced, chosen, strict=True))
        return as_tuple(call(ours, *(given.get(n, each) for n, each in enumerate(tensors))))

    def compare(actual, expected, what):
        message = f"{what} of {[np.shape(array) for array in arrays]}, {note}"
        for a, e in zip(actual, expected, strict=True):
            e = e.detach().numpy()
            bound = tolerance * max(1, np.abs(e[np.isfinite(e)]).max(initial=0))
            np.testing.assert_allclose(a.numpy(), e, 0, bound, err_msg=message, strict=True)

    expected = as_tuple(call(theirs, *leaves))
    compare(as_tuple(call(ours, *tensors)), expected, "values")
    if not traced:
        return
    actual, pullback = rc.vjp(function, *(tensors[n] for n in traced))
    compare(actual, expected, "traced values")
    seeds = [rng.normal(size=result.shape) for result in actual]
    total = sum((e * theirs.constant(s)).sum() for e, s in zip(expected, seeds, strict=True))
    total = total + sum(leaves[n].sum() * 0 for n in traced if leaves[n].isfinite().all())
    wanted = torch.autograd.grad(total, [leaves[n] for n in traced])
    compare(pullback(tuple(ours.constant(seed) for seed in seeds)), wanted, f"gradients {traced}")
