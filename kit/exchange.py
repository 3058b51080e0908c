"""PyTorch's tensors in and out, behind work that keeps its stream busy, so that a missing order
between the two shows as a wrong value."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch

import ricci as rc
import ricci.torch

TYPES = (torch.float32, torch.float16, torch.bfloat16, torch.int64)


@contextlib.contextmanager
def _on_stream(device: str, is_default: bool) -> Iterator[None]:
    if is_default or not device.startswith("cuda"):
        yield
        return
    with torch.cuda.stream(torch.cuda.Stream(device)):
        yield


def _late(x: Any) -> Any:
    """The same values, written only after some milliseconds of other work."""
    if x.is_cuda:
        torch.cuda._sleep(10_000_000)
    return x.clone()


def _check_tensors(device: str, theirs: str) -> None:
    shares = device.startswith("cuda") and theirs.startswith("cuda")
    for dtype in TYPES:
        x = _late(torch.arange(64 * 48, device=theirs).remainder(7).to(dtype).reshape(64, 48))
        for view in (x, x.T, x[1:, 3::2], x.flatten()[1:]):
            tensor = rc.asarray(view) if shares else rc.asarray(view.cpu()).to(device)
            result = tensor * 2 + 1
            back = torch.from_dlpack(result if shares else result.to("cpu"))
            torch.testing.assert_close(back.cpu(), (view * 2 + 1).cpu(), rtol=0, atol=0)
    if shares:
        x = _late(torch.zeros(1 << 20, device=theirs))
        borrowed = rc.asarray(x)
        rc.Formula("x[i] += 3")(x=borrowed)
        torch.testing.assert_close(torch.from_dlpack(borrowed).sum().item(), 3.0 * (1 << 20))
        assert torch.from_dlpack(borrowed).data_ptr() == x.data_ptr(), "a tensor was copied"


def _require_close(results: list[Any], expectations: list[Any]) -> None:
    for ours, expected in zip(results, expectations, strict=True):
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-5 * expected.abs().max().item())


def _check_formula(theirs: str) -> None:
    formula = ricci.torch.Formula("y[i,j] := abs(a[i,k] - b[j,k])")
    a, b = (torch.randn(200, 64, device=theirs, requires_grad=True) for _ in range(2))
    results = []
    for y in (formula(a=_late(a), b=_late(b)), (a[:, None] - b).abs().sum(2)):
        results.append([y, *torch.autograd.grad(y.square().sum(), [a, b])])
    _require_close(*results)


def _check_backend(theirs: str) -> None:
    layers = [torch.nn.Linear(48, 64), torch.nn.GELU(), torch.nn.LayerNorm(64)]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(64, 8)).to(theirs)
    x = torch.randn(32, 48, device=theirs)
    results = []
    for each in (torch.compile(model, backend=ricci.torch.backend), model):
        y = each(_late(x))
        results.append([y, *torch.autograd.grad(y.square().sum(), list(model.parameters()))])
    _require_close(*results)


def main(device: str, theirs: str) -> None:
    for is_default in (True, False):
        with _on_stream(theirs, is_default):
            _check_tensors(device, theirs)
            _check_formula(theirs)
            _check_backend(theirs)


if __name__ == "__main__":
    main(*sys.argv[1:])
