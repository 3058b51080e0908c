"""Seeded random workloads, which nobody has tuned for."""
