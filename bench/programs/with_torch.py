"""PyTorch, eager and through torch.compile, with images in either layout."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch.nn import functional

from bench.network_rows import FIRST, LAST
from bench.programs.program import RATE, Program
from bench.programs.side import ProgramSide
from bench.rows import Array, cotangent
from bench.timing import Call


def _scan(step: Callable[..., Any], carry: Any, inputs: Any) -> Any:
    outputs = []
    for given in zip(*inputs, strict=True):
        carry, output = step(carry, given)
        outputs.append(output)
    return carry, torch.stack(outputs)


LIBRARY = SimpleNamespace(
    **vars(functional)
    | {
        name: getattr(torch, name)
        for name in ["concatenate", "erf", "exp", "fft", "linalg", "log", "logsumexp", "sqrt"]
    },
    scan=_scan,
    sparse_matrix=torch.sparse_csr_tensor,
    permute=torch.permute,
    dense=torch.Tensor.contiguous,
    pad_with_zeros=lambda x: functional.pad(x, (1, 1, 1, 1)),
    sorted=lambda x: x.sort()[0],
    top=lambda x, k: x.topk(k)[0],
    double=partial(functional.interpolate, scale_factor=2, mode="bilinear"),
    add_rows=lambda x, rows, terms: x.index_add(0, rows, terms),
)


class Eager(ProgramSide):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        torch.set_num_threads(threads)
        # Otherwise a GPU's convolutions keep only 10 bits of each factor.
        torch.backends.cudnn.allow_tf32 = False

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def names_for(self, program: Program) -> list[str]:
        return [FIRST, LAST] if program.has_images else ["plain"]

    def prepare(self, program: Program, name: str, device: str) -> Call:
        inputs = {key: torch.tensor(x, device=device) for key, x in program.inputs().items()}
        for key, x in inputs.items():
            if name == LAST and x.ndim == 4:
                inputs[key] = x.contiguous(memory_format=torch.channels_last)
        call = self._bind(program, inputs, device)
        return call if device == "cpu" else lambda: (call(), torch.accelerator.synchronize())[0]

    def _bind(self, program: Program, inputs: dict[str, Any], device: str) -> Call:
        forward = partial(self.wrap(partial(program.function, LIBRARY)), inputs)
        if program.kind == "forward":
            return lambda: [forward()]
        varied = [inputs[key].requires_grad_() for key in program.varied()]
        seed = torch.tensor(cotangent(program.result_shape), device=device)
        optimizer = torch.optim.AdamW(varied, RATE, fused=True)

        def step() -> list[Any]:
            optimizer.zero_grad()
            loss = forward()
            loss.backward()
            optimizer.step()
            return [loss]

        def both() -> list[Any]:
            result = forward()
            return [result, *torch.autograd.grad(result, varied, seed)]

        return step if program.kind == "train" else both

    def to_numpy(self, tensor: Any) -> Array:
        array: Array = tensor.detach().cpu().numpy()
        return array


class Compiled(Eager):
    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        torch._dynamo.config.recompile_limit = 64
        compiled: Callable[..., Any] = torch.compile(function, dynamic=False)
        return compiled

    def names_for(self, program: Program) -> list[str]:
        return [] if program.has_long_loop else super().names_for(program)
