"""ATen's ops in terms of Ricci's.

A lowering takes a `Site` and the op's arguments. It raises an error for any that it cannot serve,
and PyTorch then runs that node. Its result is cast to the type that PyTorch has worked out. Unless
the op is a view, the result must not share memory with an argument, which may be written later.
"""

from ricci.torch._aten import arranging, attention, layers, pointwise, reductions  # noqa: F401
from ricci.torch._aten.table import LOWERINGS, VIEWS, Site

__all__ = ["LOWERINGS", "VIEWS", "Site"]
