"""Neural networks."""

from ricci.nn import functional as functional
