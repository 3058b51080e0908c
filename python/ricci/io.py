"""Tensors in files: .npy, .npz, safetensors, PNG, IDX, indexes of shards, and torch.save's."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from ricci import _core
from ricci._core import Tensor, decode, encode, metadata, parse_list, parse_number, save, save_all
from ricci._errors import Error

_Path = str | bytes | os.PathLike[Any]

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


def _pickled(path: _Path) -> dict[str, Callable[[], Tensor]] | None:
    """A reader for each tensor, if PyTorch has written the file or its shards."""
    # Few programs need what it imports.
    from ricci._torch_files import is_of_torch, read_members

    # A pipe can be read only once.
    if not isinstance(path, str | bytes | os.PathLike) or not os.path.isfile(path):
        return None
    if is_of_torch(path):
        return read_members(path)
    shards = _core.shards(path)
    files = {file: read_members(file) for file in set(shards.values()) if is_of_torch(file)}
    if not files:
        return None
    for name, file in shards.items():
        if file in files and name not in files[file]:
            raise Error(
                f"cannot read {os.fsdecode(file)}: it lacks {name!r}, which the index puts there"
            )
    return {
        name: files[file][name] if file in files else partial(_core.load, file, name)
        for name, file in shards.items()
    }


def load(
    path: _Path, name: str | None = None, *, palette: Literal["colours", "indices"] = "colours"
) -> Tensor:
    """Reads the only tensor of a file, or the one with the given name.

    With `palette="indices"`, a PNG gives the numbers that it stores, and not their colours.
    """
    if palette not in ("colours", "indices"):
        raise Error(f'load: palette must be "colours" or "indices", but is {palette!r}')
    if palette == "indices":
        if name:
            raise Error("load: a PNG has no names, so pass either a name or a palette")
        return _core.load_indices(path)
    members = _pickled(path)
    if members is None:
        return _core.load(path, name)
    if name is None and len(members) == 1:
        (name,) = members
    if name is None or name not in members:
        listed = ", ".join(map(repr, list(members)[:12])) + ", ..." * (len(members) > 12)
        raise Error(
            f"cannot read {os.fsdecode(path)}: it holds {listed or 'no tensor'}\n"
            "  name the one to read"
        )
    return members[name]()


def load_all(path: _Path) -> dict[str, Tensor]:
    """Reads every tensor of a file, by name."""
    members = _pickled(path)
    if members is None:
        return _core.load_all(path)
    return {name: read() for name, read in members.items()}


def names(path: _Path) -> list[str]:
    """The names of a file's tensors."""
    members = _pickled(path)
    return _core.names(path) if members is None else list(members)
