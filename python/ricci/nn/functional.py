"""Neural-network ops, with PyTorch's names, arguments and results."""

from ricci._core._functional import *  # noqa: F403
