"""Formulas over PyTorch's tensors, as steps of its autograd. Only this module imports PyTorch."""

import numbers
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar, cast

import torch  # type: ignore[import-not-found, unused-ignore]

from ricci import _core
from ricci._core import Tensor
from ricci._dtype import DType
from ricci._errors import ArgumentTypeError, Error
from ricci._guises import is_lazy, refuse_tracers

__all__ = ["Formula"]

# A formula is a step, and so is each derivative of a step. That gives derivatives of any order.
_Step = Callable[[list[Tensor]], list[Tensor]]
_Callable = TypeVar("_Callable", bound=Callable[..., Any])

_DTYPES = {
    torch.bool: DType.bool,
    torch.uint8: DType.u8,
    torch.uint16: DType.u16,
    torch.uint32: DType.u32,
    torch.uint64: DType.u64,
    torch.int8: DType.i8,
    torch.int16: DType.i16,
    torch.int32: DType.i32,
    torch.int64: DType.i64,
    torch.float16: DType.f16,
    torch.bfloat16: DType.bf16,
    torch.float32: DType.f32,
    torch.float64: DType.f64,
    torch.complex64: DType.c64,
    torch.complex128: DType.c128,
}
_CPU = _core.Device("cpu")
# Otherwise a device would end with each last result, and give up its pool. PyTorch never destroys a
# stream of its own.
_device_of = lru_cache(maxsize=64)(_core.cuda_device)
_NOTHING = torch.empty(0, device="cpu")
_in_torch_func = torch._C._are_functorch_transforms_active


def _in_forward_mode() -> bool:
    return bool(torch.autograd.forward_ad._current_level >= 0)


def _uncompiled(function: _Callable) -> _Callable:
    """Makes `torch.compile` break its graph here: it cannot follow a raw address."""
    return cast(_Callable, torch.compiler.disable(function))


def _require_usable(name: str, tensor: torch.Tensor) -> None:
    if not (tensor.is_cpu or tensor.is_cuda):
        raise Error(f"argument {name} is on {tensor.device}\n  move it to cpu or cuda")
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise Error(f"argument {name} is sparse or nested\n  pass a dense tensor")
    if tensor.dtype not in _DTYPES:
        raise Error(f"argument {name}: no element type holds {tensor.dtype}")


def _borrow(tensor: torch.Tensor) -> Tensor:
    """Read-only, because autograd would not learn of a write."""
    refuse_tracers(torch)
    if is_lazy(tensor):
        tensor = tensor.detach().clone()
    device = _CPU
    if tensor.is_cuda:
        stream = torch.cuda.current_stream(tensor.device)
        device = _device_of(stream.cuda_stream, tensor.device.index)
    return _core.borrow(
        tensor.data_ptr(),
        _DTYPES[tensor.dtype],
        tensor.shape,
        strides=tensor.stride(),
        device=device,
        # Not the tensor: it holds its graph, and `tensor.data = ...` lets go of its memory.
        owner=tensor.untyped_storage(),
        read_only=True,
    )


def _export(results: list[Tensor]) -> tuple[torch.Tensor, ...]:
    """Steps return only new tensors, so none has the negative strides that abort PyTorch."""
    # The host has no stream to agree on, and a bare capsule is several times as fast.
    return tuple([torch.from_dlpack(r.__dlpack__() if r.device == _CPU else r) for r in results])


def _spread(values: Sequence[Any], places: Sequence[int], others: Sequence[Any]) -> list[Any]:
    """`others`, with `values` at `places`."""
    merged = list(others)
    for place, value in zip(places, values, strict=True):
        merged[place] = value
    return merged


def _present(values: Sequence[Any]) -> list[int]:
    return [n for n, value in enumerate(values) if value is not None]


def _restrict(
    step: _Step, inputs: list[Tensor], varied: Sequence[int], outputs: Sequence[int]
) -> _Step:
    """`step` from some of its inputs to some of its outputs."""

    def restricted(tensors: list[Tensor]) -> list[Tensor]:
        results = step(_spread(tensors, varied, inputs))
        return [results[n] for n in outputs]

    return restricted


def _pull_back(
    step: _Step, varied: Sequence[int], seeded: Sequence[int], tensors: list[Tensor]
) -> Any:
    """From the inputs and the cotangents of the `seeded` outputs, to the `varied` gradients."""
    inputs, cotangents = tensors[: -len(seeded)], tensors[-len(seeded) :]
    _, pull = _core._vjp(
        _restrict(step, inputs, varied, seeded), [inputs[n] for n in varied], copies=False
    )
    return pull(cotangents)


def _push_forward(
    step: _Step, varied: Sequence[int], outputs: Sequence[int], tensors: list[Tensor]
) -> Any:
    """From the inputs and the tangents of the `varied` ones, to the tangents of `outputs`."""
    inputs, tangents = tensors[: -len(varied)], tensors[-len(varied) :]
    primals = [inputs[n] for n in varied]
    return _core._jvp(_restrict(step, inputs, varied, outputs), primals, tangents)[1]


def _version_watcher(tensor: torch.Tensor) -> torch.Tensor:
    """Counts the writes to `tensor`, and holds neither its memory nor its graph."""
    watcher = tensor.detach()
    watcher.data = watcher.new_empty(0)
    return watcher


class _Recording:
    """One run of a step, with the pullback that spares a plain backward pass a second run."""

    def __init__(self, step: _Step, inputs: Sequence[torch.Tensor], varied: Sequence[int]) -> None:
        self.varying: list[int] = []
        self._step, self._varied = step, varied
        self._addresses = [tensor.data_ptr() for tensor in inputs]

    def run(self, borrowed: list[Tensor]) -> tuple[torch.Tensor, ...]:
        results: list[Tensor] = []

        def traced(tensors: list[Tensor]) -> list[Tensor]:
            results.extend(self._step(_spread(tensors, self._varied, borrowed)))
            self.varying = [n for n, result in enumerate(results) if _core.is_traced(result)]
            return [results[n] for n in self.varying]

        # Autograd and the watchers see every write.
        _, self.pull = _core._vjp(traced, [borrowed[n] for n in self._varied], copies=False)
        outputs = _export(results)
        self._watchers = [_version_watcher(output) for output in outputs]
        return outputs

    def serves(self, inputs: Sequence[torch.Tensor], seeded: Sequence[int]) -> bool:
        return (
            # Zeros for an unused output would turn its infinite slopes into NaN.
            seeded == self.varying
            # The pullback may read the results.
            and not any(watcher._version for watcher in self._watchers)
            # Hooks and sharded models move the memory of saved tensors.
            and self._addresses == [tensor.data_ptr() for tensor in inputs]
        )


def _save(
    ctx: Any, step: _Step, inputs: Sequence[Any], outputs: Sequence[Any], kept: _Recording | None
) -> None:
    ctx.step = step
    ctx.floats = [
        n for n, output in enumerate(outputs) if output.is_floating_point() or output.is_complex()
    ]
    ctx.output_count = len(outputs)
    ctx.set_materialize_grads(False)
    # A saved tensor owns the recording, so PyTorch frees it just when it frees those.
    holder = _NOTHING.detach()
    holder.recording = kept
    ctx.recording = kept and weakref.ref(kept)
    ctx.save_for_backward(*inputs, holder)
    ctx.save_for_forward(*inputs)


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    """The rules that both nodes share. Their first two arguments are not tensors."""

    @staticmethod
    @_uncompiled
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        inputs = ctx.saved_tensors[:-1]
        absent = [None] * len(inputs)
        varied = [n for n, needed in enumerate(ctx.needs_input_grad[2:]) if needed]
        seeded = [n for n in ctx.floats if cotangents[n] is not None]
        if not seeded:
            return None, None, *absent
        seeds = [cotangents[n] for n in seeded]
        kept = ctx.recording and ctx.recording()
        is_last_order = not (torch.is_grad_enabled() or _in_torch_func() or _in_forward_mode())
        if kept and is_last_order and kept.serves(inputs, seeded):
            gradients = _export(kept.pull([_borrow(seed) for seed in seeds]))
        else:
            gradients = _apply(partial(_pull_back, ctx.step, varied, seeded), [*inputs, *seeds])
        return None, None, *_spread(gradients, varied, absent)

    @staticmethod
    def jvp(ctx: Any, _step: None, _records: None, *tangents: Any) -> tuple[Any, ...]:
        absent = [None] * ctx.output_count
        varied = _present(tangents)
        if not varied or not ctx.floats:
            return tuple(absent)
        step = partial(_push_forward, ctx.step, varied, ctx.floats)
        results = _apply(step, [*ctx.saved_tensors, *(tangents[n] for n in varied)])
        return tuple(_spread(results, ctx.floats, absent))


class _Node(_Derivatives):
    @staticmethod
    def forward(ctx: Any, step: _Step, records: bool, *inputs: torch.Tensor) -> Any:
        borrowed = [_borrow(tensor) for tensor in inputs]
        varied = [n for n, needed in enumerate(ctx.needs_input_grad[2:]) if needed]
        if not (records and varied):
            outputs = _export(step(borrowed))
            if _in_forward_mode():
                _save(ctx, step, inputs, outputs, None)
            return outputs
        kept = _Recording(step, inputs, varied)
        outputs = kept.run(borrowed)
        _save(ctx, step, inputs, outputs, kept)
        # In forward mode, an output may vary with an input that needs no gradient.
        if len(kept.varying) < len(outputs) and not _in_forward_mode():
            constants = [y for n, y in enumerate(outputs) if n not in kept.varying]
            ctx.mark_non_differentiable(*constants)
        return outputs


class _TransformedNode(_Derivatives):
    """For `torch.func`, which needs `setup_context`. PyTorch calls such a node more slowly."""

    @staticmethod
    def forward(step: _Step, _records: bool, *inputs: torch.Tensor) -> Any:
        return _export(step([_borrow(tensor) for tensor in inputs]))

    @staticmethod
    def setup_context(ctx: Any, arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
        _save(ctx, arguments[0], arguments[2:], outputs, None)

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], step: _Step, _records: bool, *inputs: Any) -> Any:
        if info.batch_size == 0:
            raise Error("vmap: the batch is empty\n  give the formula an index for that axis")
        pairs = list(zip(inputs, axes[2:], strict=True))
        rows = [
            _apply(step, [x if axis is None else x.select(axis, n) for x, axis in pairs])
            for n in range(info.batch_size)
        ]
        outputs = tuple(torch.stack(column) for column in zip(*rows, strict=True))
        return outputs, (0,) * len(outputs)


def _apply(step: _Step, inputs: Sequence[torch.Tensor]) -> Any:
    node = _TransformedNode if _in_torch_func() else _Node
    return node.apply(step, torch.is_grad_enabled(), *inputs)


class Formula:
    """A `ricci.Formula` that takes and returns PyTorch's tensors, and has their gradients.

    Call it with tensors and numbers by name. It returns its last target, or with `outputs` a tuple
    of the targets named there. It writes into no argument.
    """

    def __init__(self, text: str, base: int = 0, outputs: Sequence[str] | None = None) -> None:
        self._formula = _core.Formula(text, base, outputs=cast(list[str], outputs))
        self._returns_tuple = outputs is not None

    def __repr__(self) -> str:
        return f"ricci.torch.{self._formula!r}"

    @_uncompiled
    def __call__(self, /, **arguments: torch.Tensor | float) -> Any:
        tensors, scalars = {}, {}
        for name, value in arguments.items():
            if isinstance(value, torch.Tensor):
                _require_usable(name, value)
                tensors[name] = value
            elif isinstance(value, numbers.Real):
                scalars[name] = value
            else:
                raise ArgumentTypeError(
                    f"argument {name} must be a PyTorch tensor or a number, not"
                    f" {type(value).__name__}\n  convert it with torch.as_tensor"
                )
        results = _apply(partial(self._run, tuple(tensors), scalars), list(tensors.values()))
        return results if self._returns_tuple else results[0]

    def _run(
        self, names: Sequence[str], scalars: dict[str, Any], tensors: list[Tensor]
    ) -> list[Tensor]:
        try:
            return list(self._formula.run(**dict(zip(names, tensors, strict=True)), **scalars))
        except Error as error:
            if str(error).partition("\n")[0].endswith(" is read-only"):
                raise Error(
                    f"{error}\n  ricci.torch.Formula writes into no argument: start a new tensor"
                    " from it, as in z[i] := y[i]; z[i] += x[i]"
                ) from None
            raise
