"""Arrays that mean more than the bytes which they share."""

import sys
from typing import Any

from ricci._errors import Error


def is_lazy(tensor: Any) -> bool:
    """Whether the memory of a PyTorch tensor does not hold its values."""
    return bool(tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor())


def refuse_tracers(torch: Any) -> None:
    """They would record what Ricci gives as a constant."""
    core = torch._C
    if not core._len_torch_dispatch_stack() and not core._len_torch_function_stack():
        return
    keys = core._TorchDispatchModeKey
    if (
        core._get_dispatch_mode(keys.PROXY)
        or core._get_dispatch_mode(keys.FAKE)
        or torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY)
    ):
        raise Error(
            "PyTorch is tracing, as make_fx, linearize and export do, and cannot see into Ricci\n"
            "  use ricci.torch.Formula"
        )


def stand_in_for(array: Any) -> Any:
    """A copy that does hold the array's values, or None if the array does so itself."""
    masked, torch = sys.modules.get("numpy.ma"), sys.modules.get("torch")
    if masked and isinstance(array, getattr(masked, "MaskedArray", ())) and masked.is_masked(array):
        raise Error(
            "the array has masked elements, which a tensor cannot hold\n"
            "  pass filled(...) or compressed(), or pass the mask as a filter"
        )
    if not torch or not isinstance(array, getattr(torch, "Tensor", ())) or not hasattr(torch, "_C"):
        return None
    refuse_tracers(torch)
    if torch._C._get_tracing_state():
        raise Error("torch.jit.trace cannot see into Ricci\n  use ricci.torch.Formula")
    return torch.clone(array) if is_lazy(array) else None
