"""PyTorch's names for the extension's ops, and for short chains of them."""
