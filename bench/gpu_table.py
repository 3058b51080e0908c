"""Ricci beside PyTorch on one GPU. They share a process, and each round ends with a wait."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

import ricci as rc
from bench import turns
from bench.gpu_rows import GPU_ROWS, GpuRow
from bench.rows import Array, cotangent, disagreement, random_inputs
from bench.session import Session, milliseconds, print_table
from bench.sides.peer import Formulation
from bench.sides.torch_side import Compiled, Eager
from bench.timing import median_seconds

# It gives the result, or the gradient of each input.
Call = Callable[[], list[Any]]

# Calls that are queued before each wait.
BATCH = 10
# A row grows until the peer needs so long, or its inputs have so many elements.
LEAST_SECONDS = 1e-3
MOST_ELEMENTS = 2**29
TORCH_TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
# Of the largest value. Both sides round the result to bf16, and some factors on the way.
TOLERANCES = {"f32": 1e-4, "bf16": 2**-6}


def _ops(functional: Any) -> dict[str, Callable[..., Any]]:
    """For a library that spells them as PyTorch does."""

    def channels_last(x: Any, w: Any) -> Any:
        y = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1)
        return y.permute(0, 2, 3, 1)

    return {
        "product": functional.linear,
        "linear": functional.linear,
        "linear-gelu": lambda x, w, b: functional.gelu(functional.linear(x, w, b)),
        "conv-nchw": lambda x, w: functional.conv2d(x, w, padding=1),
        "conv-nhwc": channels_last,
        "attention": lambda q, k, v: functional.scaled_dot_product_attention(
            q, k, v, is_causal=True
        ),
    }


def _ricci_call(row: GpuRow, inputs: dict[str, Array], device: str) -> Call:
    formula, ops = rc.Formula(row.formula), _ops(rc.nn.functional)

    def function(*tensors: rc.Tensor) -> Any:
        if row.is_op:
            return ops[row.peer](*tensors)
        return formula(**dict(zip(inputs, tensors, strict=True)), **row.numbers)

    def place(x: Array) -> rc.Tensor:
        return rc.asarray(x).astype(row.dtype).to(device)

    tensors = [place(x) for x in inputs.values()]
    if not row.has_gradients:
        return lambda: [function(*tensors)]
    seed = place(cotangent(function(*tensors).shape))
    return lambda: list(rc.vjp(function, *tensors)[1](seed))


@dataclass
class Peer:
    side: str
    formulation: Formulation
    call: Call


def _peers(row: GpuRow, inputs: dict[str, Array], device: str, side: str) -> Iterator[Peer]:
    """Those that fit the card. A formulation that stores every term may not."""
    if function := _ops(torch.nn.functional).get(row.peer):
        formulations = [Formulation(function)]
    else:
        tables = [Compiled.table] if side == "compile" else [Eager.table, Compiled.table]
        named = {name: each for table in tables for name, each in table[row.peer].items()}
        # Blocks are for a CPU's cache.
        formulations = [each for name, each in named.items() if name != "blocks"]

    def place(x: Array) -> Any:
        return torch.tensor(x.copy()).to(device, TORCH_TYPES[row.dtype])

    def gradients(function: Any, tensors: list[Any], seed: Any) -> list[Any]:
        return list(torch.autograd.grad(function(*tensors), tensors, seed))

    def result(function: Any, tensors: list[Any]) -> list[Any]:
        return [function(*tensors)]

    for formulation in formulations:
        function = formulation.function
        if side == "compile":
            function = torch.compile(function, fullgraph=True, dynamic=False)
        try:
            arranged = formulation.arrange(*inputs.values())
            tensors = [place(x).requires_grad_(row.has_gradients) for x in arranged]
            call: Call = partial(result, function, tensors)
            if row.has_gradients:
                seed = place(cotangent(tuple(function(*tensors).shape)))
                call = partial(gradients, function, tensors, seed)
            call()
        except torch.OutOfMemoryError:
            continue
        yield Peer(side, formulation, call)


def _seconds(call: Call, wait: Callable[[], None], budget: float) -> float:
    def batch() -> None:
        for _ in range(BATCH):
            call()
        wait()

    with turns.alone():
        return median_seconds(batch, budget) / BATCH


def _require_agreement(name: str, row: GpuRow, peer: Peer, expected: list[Array]) -> None:
    wanted = peer.formulation.arrange(*expected) if row.has_gradients else expected
    for tensor, value in zip(peer.call(), wanted, strict=True):
        result = np.asarray(tensor.detach().float().cpu())
        restored = result if row.has_gradients else peer.formulation.restore(result)
        share = 0.999 if row.has_gradients else 1
        if fault := disagreement(restored, value, share, TOLERANCES[row.dtype]):
            sys.exit(f"{name}: a result of {peer.side} is {fault}, against Ricci's")


def _grow(
    row: GpuRow, sides: Sequence[str], device: str, time: Callable[[Call], float]
) -> tuple[dict[str, Array], list[Peer]]:
    """Eager code finds the size first, since each size costs torch.compile seconds."""
    scale = 1
    for tried in (["eager"], sides):
        while True:
            inputs = random_inputs(row.shapes(scale))
            peers = [peer for side in tried for peer in _peers(row, inputs, device, side)]
            seconds = min((time(peer.call) for peer in peers), default=math.inf)
            larger = scale * min(max(round(LEAST_SECONDS / seconds), 2), 16)
            elements = sum(map(math.prod, row.shapes(larger).values()))
            if seconds >= LEAST_SECONDS or elements > MOST_ELEMENTS:
                break
            scale = larger
    return inputs, peers


def _cells(session: Session, name: str, device: str, theirs: str) -> list[str]:
    row = GPU_ROWS[name]
    module = getattr(torch, torch.device(theirs).type)
    wait = module.synchronize if theirs == "mps" else lambda: module.synchronize(theirs)
    sides = [side for side in ("eager", "compile") if side in session.sides]
    inputs, peers = _grow(row, sides, theirs, lambda call: _seconds(call, wait, 0.01))
    ours = _ricci_call(row, inputs, device)
    expected = [tensor.astype("f32").numpy() for tensor in ours()]
    calls = [("ricci", ours, rc.Device(device).synchronize)]
    for peer in peers:
        _require_agreement(name, row, peer, expected)
        calls.append((peer.side, peer.call, wait))

    best: dict[str, float] = {}
    for side, call, until_done in calls * session.rounds:
        best[side] = min(_seconds(call, until_done, session.budget), best.get(side, math.inf))
    theirs_best = min((best[side] for side in sides if side in best), default=None)
    ratio = theirs_best and theirs_best / best["ricci"]
    return [
        name,
        "×".join(map(str, next(iter(inputs.values())).shape)),
        *(milliseconds(best.get(side)) for side in ("ricci", "eager", "compile")),
        session.judge(name, ratio, row.floor),
        str(row.floor),
    ]


def run(session: Session) -> None:
    device, theirs = session.device, session.torch_device
    try:
        description = rc.Device(device).description
        torch.zeros(1, device=theirs)
    except (rc.Error, RuntimeError, AssertionError) as error:
        sys.exit(f"{error}\nRicci needs {device}, and the PyTorch of RICCI_PEERS needs {theirs}")
    # Otherwise PyTorch's convolutions keep only 10 bits of each factor.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch._dynamo.config.recompile_limit = 64
    print_table(
        f"Times in ms. Ricci on {device} ({description}), PyTorch {torch.__version__} on {theirs}.",
        ["Row", "First input", "ricci", "eager", "compile", "Ratio", "Floor"],
        [_cells(session, name, device, theirs) for name in session.select(GPU_ROWS)],
    )
