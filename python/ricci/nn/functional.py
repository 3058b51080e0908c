"""Neural-network ops, with PyTorch's names, arguments and results."""

from ricci._core import argsort as argsort
from ricci._core import cumprod as cumprod
from ricci._core import cumsum as cumsum
from ricci._core import logcumsumexp as logcumsumexp
from ricci._core import matmul as matmul
from ricci._core import sort as sort
from ricci._core import topk as topk
from ricci.nn._composed import *  # noqa: F403
from ricci.nn._ops import *  # noqa: F403
