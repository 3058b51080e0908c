"""Steps as nodes of autograd outside a compiler.

A registered op has no forward mode, and going through the dispatcher would double the cost of a
small call.
"""

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch.autograd import forward_ad

from ricci import _core
from ricci._core import Tensor
from ricci._recipes import last_transform, mapped, spread, transformed
from ricci.torch import _op
from ricci.torch._sharing import borrow, export, threads

_NOTHING = torch.empty(0, device="cpu")
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_in_torch_func = torch._C._are_functorch_transforms_active
_unwrap_if_dead = torch._C._functorch.unwrap_if_dead
_dispatch_modes = torch._C._len_torch_dispatch_stack
_function_modes = torch._C._len_torch_function_stack


def _is_watched(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether something stands between these tensors and their memory, and must see the op."""
    for x in tensors:
        if type(x) not in _PLAIN_TYPES or x.is_meta:
            return True
    return bool(_dispatch_modes() or _function_modes())


def _execute(recipe: str, floats: Sequence[float], tensors: Sequence[torch.Tensor]) -> Any:
    return tuple((_op.formula if _is_watched(tensors) else _op.run)(recipe, tensors, floats))


def _version_watcher(tensor: torch.Tensor) -> torch.Tensor:
    """Counts the writes to `tensor`, and holds neither its memory nor its graph."""
    watcher = tensor.detach()
    watcher.data = watcher.new_empty(0)
    return watcher


class _Recording:
    """One run of a formula, with the pullback that spares a plain backward pass a second run."""

    def __init__(self, inputs: Sequence[torch.Tensor]) -> None:
        self.varying: tuple[int, ...] = ()
        self._addresses = [tensor.data_ptr() for tensor in inputs]
        self._is_on_cpu = inputs[0].is_cpu

    def run(
        self, recipe: str, floats: Sequence[float], inputs: list[Tensor], varied: Sequence[int]
    ) -> tuple[torch.Tensor, ...]:
        results: list[Tensor] = []

        def traced(tensors: list[Tensor]) -> list[Tensor]:
            given = [*floats, *spread(tensors, varied, inputs)]
            results.extend(_core._run_step(recipe, given, threads()))
            self.varying = tuple(n for n, each in enumerate(results) if _core.is_traced(each))
            return [results[n] for n in self.varying]

        # Autograd and the watchers see every write.
        _, self._pull = _core._vjp(traced, [inputs[n] for n in varied], copies=False)
        outputs = export(results, self._is_on_cpu)
        self._watchers = [_version_watcher(output) for output in outputs]
        return tuple(outputs)

    def serves(self, inputs: Sequence[torch.Tensor], seeded: Sequence[int]) -> bool:
        return (
            # Zeros for an unused output would turn its infinite slopes into NaN.
            seeded == self.varying
            # The pullback may read the results.
            and not any(watcher._version for watcher in self._watchers)
            # Hooks and sharded models move the memory of saved tensors.
            and self._addresses == [tensor.data_ptr() for tensor in inputs]
        )

    def pull(self, seeds: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        pull = partial(self._pull, [borrow(seed) for seed in seeds])
        return export(_core._call_with_threads(pull, threads()), self._is_on_cpu)


def _save(ctx: Any, step: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    ctx.step = (*step, _op.inexact_places(outputs), len(outputs))
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs)


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    """The rules that both nodes share. Their first argument is the recipe with its numbers."""

    @staticmethod
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *cotangents: Any) -> tuple[torch.Tensor | None, ...]:
        recipe, floats, inexact, _ = ctx.step
        needs = ctx.needs_input_grad[1:]
        inputs = ctx.saved_tensors[: len(needs)]
        absent = [None] * len(needs)
        seeded = tuple([n for n in inexact if cotangents[n] is not None])
        if not seeded:
            return None, *absent
        varied = tuple([n for n, is_needed in enumerate(needs) if is_needed])
        seeds = [cotangents[n] for n in seeded]
        kept = getattr(ctx, "recording", None)
        kept = kept and not (torch.is_grad_enabled() or _is_transformed()) and kept()
        if kept and not _is_watched(seeds) and kept.serves(inputs, seeded):
            gradients = kept.pull(seeds)
        else:
            gradients = apply(transformed(recipe, "vjp", varied, seeded), floats, [*inputs, *seeds])
        return None, *(
            gradients if len(varied) == len(needs) else spread(gradients, varied, absent)
        )

    @staticmethod
    def jvp(ctx: Any, _step: None, *tangents: Any) -> Any:
        recipe, floats, inexact, count = ctx.step
        varied = tuple(n for n, each in enumerate(tangents) if each is not None)
        if not varied or not inexact:
            return (None,) * count
        given = [*ctx.saved_tensors, *(tangents[n] for n in varied)]
        slopes = apply(transformed(recipe, "jvp", varied, inexact), floats, given)
        return tuple(spread(slopes, inexact, [None] * count))


class _Node(_Derivatives):
    @staticmethod
    def forward(ctx: Any, step: Any, *inputs: torch.Tensor) -> Any:
        recipe, floats = step
        if _is_watched(inputs) or last_transform(recipe)[1]:
            outputs = _execute(recipe, floats, inputs)
            _save(ctx, step, inputs, outputs)
            return outputs
        _op.require_usable(recipe, inputs)
        kept = _Recording(inputs)
        varied = [n for n, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]
        outputs = kept.run(recipe, floats, [borrow(x) for x in inputs], varied)
        # A saved tensor owns the recording, so PyTorch frees it just when it frees those.
        holder = _NOTHING.detach()
        holder.recording, ctx.recording = kept, weakref.ref(kept)
        _save(ctx, step, (*inputs, holder), outputs)
        ctx.mark_non_differentiable(*(y for n, y in enumerate(outputs) if n not in kept.varying))
        return outputs


class _TransformedNode(_Derivatives):
    """For forward mode and `torch.func`. PyTorch calls a node with `setup_context` more slowly."""

    @staticmethod
    def forward(step: Any, *inputs: torch.Tensor) -> Any:
        return _execute(step[0], step[1], inputs)

    @staticmethod
    def setup_context(ctx: Any, arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
        _save(ctx, arguments[0], arguments[1:], outputs)
        ctx.save_for_forward(*arguments[1:])

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], step: Any, *inputs: Any) -> Any:
        outputs = apply(mapped(step[0], axes[1:]), step[1], inputs)
        return outputs, (0,) * len(outputs)


class _SmallNode(torch.autograd.Function):  # type: ignore[misc]
    """The extension has both its passes, since Python's share would be most of the time."""


def _bare_apply(node: Any) -> Any:
    """It goes past the part of `apply` that serves `torch.func`."""
    return super(torch.autograd.Function, node).apply


_apply_node = _bare_apply(_Node)
try_small_call, _SmallNode.forward, _SmallNode._backward_cls.apply = _core._small_torch_calls(
    torch, threads()[1], _bare_apply(_SmallNode), _Derivatives.backward
)


def _is_transformed() -> bool:
    return bool(_in_torch_func() or forward_ad._current_level >= 0)


def apply(recipe: str, floats: Sequence[float], tensors: Sequence[torch.Tensor]) -> Any:
    if _is_transformed():
        return _TransformedNode.apply((recipe, floats), *tensors)
    tensors = [*map(_unwrap_if_dead, tensors)]
    if torch.is_grad_enabled() and torch._C._any_requires_grad(tensors):
        return _apply_node((recipe, floats), *tensors)
    return _execute(recipe, floats, tensors)
