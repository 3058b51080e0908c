from typing import NamedTuple

from ricci._core import Tensor


class Sorted(NamedTuple):
    """What `sort` and `topk` give: the elements, and where on the axis each one was."""

    values: Tensor
    indices: Tensor
