"""What the package's Python is written around."""

from ricci._core._native import *  # noqa: F403
