"""Random numbers from explicit keys, with JAX's signatures."""

from ricci._core._random import *  # noqa: F403
