"""Whole programs and everyday ops, each written once for all sides."""
