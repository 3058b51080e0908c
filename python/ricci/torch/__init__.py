"""Ricci inside PyTorch: formulas as its ops, and a backend for `torch.compile`.

Only this package imports PyTorch.
"""

from ricci.torch._backend import backend
from ricci.torch._formula import Formula

__all__ = ["Formula", "backend"]
