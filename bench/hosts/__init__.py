"""Ricci inside PyTorch and JAX."""
