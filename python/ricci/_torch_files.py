"""Files of `torch.save`: a pickle whose tensors point into storages beside it.

The unpickler knows no name but those below, and each only notes its arguments, so no code runs.
"""

import collections
import contextlib
import io
import json
import math
import os
import pickle
import struct
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, ClassVar

from ricci import _core
from ricci._core import Tensor
from ricci._errors import Error

_Path = str | bytes | os.PathLike[Any]

# The pickled number with which files from before PyTorch 1.6 start.
_OLD_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_MOST_PICKLE_BYTES = 100_000_000
_MOST_VALUES = 10_000_000
_MOST_NAME_BYTES = 100_000_000


@dataclass(frozen=True, slots=True)
class _Type:
    # As safetensors calls it.
    name: str
    size: int


_TYPES = {
    spelling: _Type(name, size)
    for name, size, spellings in [
        ("BOOL", 1, "bool BoolStorage"),
        ("U8", 1, "uint8 ByteStorage UntypedStorage"),
        ("U16", 2, "uint16"),
        ("U32", 4, "uint32"),
        ("U64", 8, "uint64"),
        ("I8", 1, "int8 CharStorage"),
        ("I16", 2, "int16 ShortStorage"),
        ("I32", 4, "int32 IntStorage"),
        ("I64", 8, "int64 LongStorage"),
        ("F8_E4M3", 1, "float8_e4m3fn"),
        ("F8_E5M2", 1, "float8_e5m2"),
        ("F16", 2, "float16 HalfStorage"),
        ("BF16", 2, "bfloat16 BFloat16Storage"),
        ("F32", 4, "float32 FloatStorage"),
        ("F64", 8, "float64 DoubleStorage"),
        ("C64", 8, "complex64 ComplexFloatStorage"),
        ("C128", 16, "complex128 ComplexDoubleStorage"),
    ]
    for spelling in spellings.split()
}


@dataclass(frozen=True, slots=True)
class _Storage:
    key: str
    type: _Type
    bytes: int


@dataclass(frozen=True, slots=True)
class _View:
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_negated: bool


class _Unpickler(pickle._Unpickler):
    """The one in Python, since the other allocates for any number that a file puts in its memo."""

    # A bytearray would fill any length that the file claims.
    dispatch: ClassVar = {
        code: load
        for code, load in pickle._Unpickler.dispatch.items()
        if code != pickle.BYTEARRAY8[0]
    }

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storages: dict[str, _Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        def view(storage: Any, offset: int, shape: Any, strides: Any, *rest: Any) -> _View:
            flags = rest[2] if len(rest) > 2 and rest[2] else {}
            return _View(storage, offset, tuple(shape), tuple(strides), bool(flags.get("neg")))

        def typed_view(storage: Any, *rest: Any) -> _View:
            return view(replace(storage, type=rest[5]), *rest[:5], *rest[6:])

        if module in ("torch", "torch.storage") and name in _TYPES:
            return replace(_TYPES[name])
        known = {
            "collections.OrderedDict": lambda *items: collections.OrderedDict(*items),
            "builtins.set": lambda items=(): items,
            "torch.Size": lambda sizes=(): sizes,
            "torch.device": lambda *_: None,
            "torch._utils._rebuild_tensor": view,
            "torch._utils._rebuild_tensor_v2": view,
            "torch._utils._rebuild_tensor_v3": typed_view,
            "torch._utils._rebuild_parameter": lambda data, *_: data,
            "torch._utils._rebuild_parameter_with_state": lambda data, *_: data,
        }
        spelt = f"{module.replace('__builtin__', 'builtins')}.{name}"
        if spelt not in known:
            raise Error(
                f"it holds {spelt[:200]!r}, which is neither a tensor nor a plain container\n"
                "  save only the state_dict(), or save it as safetensors"
            )
        return known[spelt]

    def persistent_load(self, facts: Any) -> _Storage:
        _, kind, key, _, count, *_ = facts
        storage = _Storage(str(key), kind, int(count) * int(kind.size))
        self.storages[storage.key] = storage
        return storage


@contextlib.contextmanager
def _reading(path: _Path) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb") as file:
            yield file
    except (Error, OSError) as error:
        raise Error(f"cannot read {os.fsdecode(path)}: {error}") from None
    except Exception as error:
        # An unpickler may raise nearly anything.
        raise Error(f"cannot read {os.fsdecode(path)}: it is damaged: {error!r}") from None


def _pickle_in(archive: zipfile.ZipFile) -> str | None:
    return next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)


def is_of_torch(path: _Path) -> bool:
    with contextlib.suppress(Exception), open(path, "rb") as file:
        start = file.read(32)
        if start.startswith(b"PK"):
            return _pickle_in(zipfile.ZipFile(file)) is not None
        return start.startswith(b"\x80") and _OLD_MAGIC in start
    return False


# Gives the bytes of a storage, from the open file.
_Fetch = Callable[[IO[bytes], _Storage], bytes]


def _open_archive(file: IO[bytes]) -> tuple[object, _Fetch]:
    archive = zipfile.ZipFile(file)
    entries = {entry.filename: entry for entry in archive.infolist()}
    folder = str(_pickle_in(archive)).removesuffix("data.pkl")
    if sum(entry.compress_size for entry in entries.values()) > os.fstat(file.fileno()).st_size:
        raise Error("its members overlap, or it is truncated")

    def read(file: IO[bytes], name: str, most: int) -> bytes:
        if entries[folder + name].file_size > most:
            raise Error(f"its member {name!r} has more than {most} bytes")
        archive.fp = file
        return archive.read(entries[folder + name])

    if folder + "byteorder" in entries and read(file, "byteorder", 6) != b"little":
        raise Error("it is from a big-endian machine\n  save it as safetensors there")
    root = _Unpickler(io.BytesIO(read(file, "data.pkl", _MOST_PICKLE_BYTES))).load()
    return root, lambda file, storage: read(file, f"data/{storage.key}", storage.bytes)


def _open_old(file: IO[bytes]) -> tuple[object, _Fetch]:
    """Five pickles, and then each storage behind its length."""
    file.seek(0)
    unpicklers = [_Unpickler(file) for _ in range(5)]
    *_, root, keys = (each.load() for each in unpicklers)
    starts, end = {}, file.tell()
    for key in keys:
        starts[key] = end + 8
        end = starts[key] + unpicklers[3].storages[key].bytes
    if end > os.fstat(file.fileno()).st_size:
        raise Error("the file is truncated")

    def fetch(file: IO[bytes], storage: _Storage) -> bytes:
        file.seek(starts[storage.key])
        return file.read(min(storage.bytes, end))

    return root, fetch


def _views_in(root: object) -> dict[str, _View]:
    """The names join the keys on the way with dots. A pickle may repeat a container, or nest it."""
    views: dict[str, _View] = {}
    waiting: list[tuple[str, object]] = [("", root)]
    values = name_bytes = 0
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, _View):
            if name[1:] in views:
                raise Error(f"it holds {name[1:]!r} twice")
            views[name[1:]] = value
        elif isinstance(value, dict | list | tuple):
            items = list(dict.items(value) if isinstance(value, dict) else enumerate(value))
            for key, item in reversed(items):
                values += 1
                if isinstance(item, _View | dict | list | tuple):
                    waiting.append(
                        (f"{name}.{key if isinstance(key, str | int) else values}", item)
                    )
                    name_bytes += len(waiting[-1][0])
                if values > _MOST_VALUES or name_bytes > _MOST_NAME_BYTES:
                    raise Error("its containers are too many, or hold themselves")
    return views


def _decode(storage: _Storage, data: bytes) -> Tensor:
    """As safetensors, whose reader checks the length, and widens 8-bit floats."""
    count = storage.bytes // storage.type.size
    entry = {"dtype": storage.type.name, "shape": [count], "data_offsets": [0, storage.bytes]}
    header = json.dumps({"": entry}).encode()
    return _core.decode(struct.pack("<Q", len(header)) + header + data, "safetensors")[""]


def _as_tensor(view: _View, elements: Tensor) -> Tensor:
    offset, shape, strides = view.offset, view.shape, view.strides
    if min(offset, *shape, *strides, 0) < 0:
        raise Error("a tensor has a negative size, stride or offset")
    if math.prod(shape) == 0:
        return _core.empty(shape, elements.dtype)
    if (
        offset + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
        >= elements.size
    ):
        raise Error("a tensor reaches outside its storage")
    part = elements[offset : offset + math.prod(shape)]
    if part.size != math.prod(shape) or part.reshape(shape).strides != strides:
        handle, start = _core.memory_of(elements[offset:])
        part = _core.borrow(handle + start, part.dtype, shape, strides=strides, owner=elements)
    return -part.reshape(shape) if view.is_negated else part.reshape(shape)


def read_members(path: _Path) -> dict[str, Callable[[], Tensor]]:
    """A reader for each tensor. Those that shared a storage in PyTorch do so here."""
    with _reading(path) as file:
        root, fetch = (_open_archive if file.read(2) == b"PK" else _open_old)(file)
        views = _views_in(root)

    decoded: dict[_Storage, Tensor] = {}

    def read(view: _View) -> Tensor:
        with _reading(path) as file:
            if view.storage not in decoded:
                decoded[view.storage] = _decode(view.storage, fetch(file, view.storage))
            return _as_tensor(view, decoded[view.storage])

    return {name: partial(read, view) for name, view in views.items()}
