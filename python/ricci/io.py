"""Tensors in files: .npy, .npz, safetensors, PNG and IDX."""

from ricci._core import (
    decode,
    encode,
    load,
    load_all,
    metadata,
    names,
    parse_list,
    parse_number,
    save,
    save_all,
)

__all__ = [
    "decode",
    "encode",
    "load",
    "load_all",
    "metadata",
    "names",
    "parse_list",
    "parse_number",
    "save",
    "save_all",
]
