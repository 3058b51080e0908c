"""The standard's `fft` extension, which is `ricci.fft`."""

from ricci.fft import *  # noqa: F403
