"""The handles behind modules, optimisers and training."""

from ricci._core._train import *  # noqa: F403
