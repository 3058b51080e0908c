"""The op `ricci::formula`, which PyTorch's tracers and compilers record."""

from collections.abc import Sequence
from typing import Any

import torch

from ricci import _core
from ricci._errors import Error
from ricci._recipes import mapped, spread, transformed
from ricci.torch._shapes import empty_results
from ricci.torch._sharing import DTYPES, export, lend, threads


def require_usable(recipe: str, tensors: Sequence[torch.Tensor]) -> None:
    names = recipe.partition("\ntensors ")[2].partition("\n")[0].split()
    for name, tensor in zip(names, tensors, strict=False):
        if tensor.device.type not in ("cpu", "cuda", "meta"):
            raise Error(f"argument {name} is on {tensor.device}\n  move it to cpu or cuda")
        if tensor.device != tensors[0].device:
            raise Error(
                f"argument {name} is on {tensor.device}, but {names[0]} is on {tensors[0].device}"
            )
        if tensor.layout is not torch.strided or tensor.is_nested:
            raise Error(f"argument {name} is sparse or nested\n  pass a dense tensor")
        if tensor.dtype not in DTYPES:
            raise Error(f"argument {name}: no element type holds {tensor.dtype}")


def run(
    recipe: str, tensors: Sequence[torch.Tensor], floats: Sequence[float]
) -> list[torch.Tensor]:
    try:
        results = _core._run_step(recipe, [*floats, *lend(tensors)], threads())
    except (BufferError, Error, KeyError, RuntimeError):
        require_usable(recipe, tensors)
        raise
    return export(results, not tensors or tensors[0].is_cpu)


def inexact_places(tensors: Sequence[torch.Tensor]) -> tuple[int, ...]:
    return tuple([n for n, x in enumerate(tensors) if x.is_floating_point() or x.is_complex()])


def _fake(recipe: str, tensors: Sequence[torch.Tensor], floats: Any) -> list[torch.Tensor]:
    require_usable(recipe, tensors)
    return empty_results(recipe, tensors, floats)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[torch.Tensor]) -> None:
    ctx.recipe, tensors, ctx.floats = inputs
    ctx.inexact = inexact_places(output)
    ctx.varied = tuple(n for n, x in enumerate(tensors) if x.requires_grad)
    ctx.save_for_backward(*tensors)
    ctx.set_materialize_grads(False)


def _pull_back(ctx: Any, cotangents: Sequence[torch.Tensor | None]) -> Any:
    gradients = [None] * len(ctx.saved_tensors)
    if seeded := tuple(n for n in ctx.inexact if cotangents[n] is not None):
        given = [*ctx.saved_tensors, *(cotangents[n] for n in seeded)]
        found = formula(transformed(ctx.recipe, "vjp", ctx.varied, seeded), given, ctx.floats)
        gradients = spread(found, ctx.varied, gradients)
    # PyTorch takes an empty list for one of tensors.
    return None, gradients, None if ctx.floats else []


def _map_over(info: Any, axes: Sequence[Any], recipe: str, tensors: Any, floats: Any) -> Any:
    results = formula(mapped(recipe, axes[1]), tensors, floats)
    return results, [0] * len(results)


_definition = torch.library.custom_op(
    "ricci::formula",
    run,
    mutates_args=(),
    schema="(str recipe, Tensor[] tensors, float[] floats) -> Tensor[]",
)
_definition.register_fake(_fake)
_definition.register_autograd(_pull_back, setup_context=_save)
_definition.register_vmap(_map_over)
formula = torch.ops.ricci.formula.default
