"""The extension's neural-network ops."""

from ricci._core._functional import *  # noqa: F403
