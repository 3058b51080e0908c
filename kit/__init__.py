"""Checks and times Ricci on a GPU, on a machine with no network and no build tools."""
