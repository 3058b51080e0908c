"""A file that lies, or that holds what Ricci cannot, is refused with the reason."""

import gzip
import io
import json
import pickle
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest


def npy(shape="(2,)", descr="'<i4'", data=bytes(8), version=b"\1\0", more=""):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}{more}}}".encode()
    return b"\x93NUMPY" + version + struct.pack("<H", len(header)) + header + data


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def zipped(contents, method=zipfile.ZIP_STORED, names=("x.npy",), **claims):
    """An archive whose directory makes the given claims about its last member."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name in names:
            archive.writestr(name, contents)
        for field, value in claims.items():
            setattr(archive.filelist[-1], field, value)
    return file.getvalue()


def safe(header, data=bytes(8)):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="I32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def png(width, height, rows):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        for body in (header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def idx(shape, data):
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape) + data


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


BOMB = bytes(10**7)
DEFLATED = zipfile.ZIP_DEFLATED

FILES = {
    "empty": (b"", "empty"),
    "text": (b"1 2\n3 \xff\n", r"starts with '1 2\x0a3 \xff\x0a'"),
    "table": (b"1,2\n3,4\n", "such as CSV"),
    "pickle": (pickle.dumps([1]), "pickle"),
    "gzipped text": (gzip.compress(b"1,2"), "unpack it"),
    "npy objects": (saved(np.array([None])), "pickled"),
    "npy records": (saved(np.zeros(1, "i4,f4")), "records"),
    "npy date": (saved(np.array([1], "M8[s]")), "'<M8[s]'"),
    "npy dates": (saved(np.zeros(1, "M8[s]")), "'<M8"),
    "npy version": (npy(version=b"\4\0"), "version 4.0"),
    "npy long header": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "claims 4294967295 bytes"),
    "npy short data": (npy(data=bytes(7)), "needs 8 bytes, but only 7"),
    "npy surplus data": (npy(data=bytes(9)), "more data follow"),
    "npy huge": (npy(f"({2**50},)"), "truncated"),
    "npy elements overflow": (npy(f"({2**32}, {2**32})"), "overflows"),
    "npy bytes overflow": (npy(f"({2**62},)"), "overflows"),
    "npy size overflows": (npy(f"({2**64},)"), "overflows"),
    "npy negative": (npy("(-2,)"), "negative"),
    "npy rank": (npy(str((1,) * 17)), "at most 16 axes"),
    "npy code": (npy("(len('x'),)"), "no size"),
    "npy repeated key": (npy(more=", 'shape': (1,)"), "repeated"),
    "npz pickle": (zipped(b"", names=["model/data.pkl"]), "torch.save"),
    "npz objects": (zipped(saved(np.array([None]))), "tensor 'x': it holds pickled"),
    "npz no tensor": (zipped(b"", names=["x.txt"]), "no .npy"),
    "npz checksum": (zipped(npy(), CRC=1), "checksum"),
    "npz bomb": (zipped(npy(data=BOMB), DEFLATED, file_size=len(npy())), "more data follow"),
    "npz longer than listed": (zipped(npy(), DEFLATED, file_size=len(npy()) - 1), "truncated"),
    "npz shorter than listed": (zipped(npy(), DEFLATED, file_size=999), "lists 999 bytes"),
    "npz huge": (zipped(npy(f"({2**50},)"), DEFLATED, file_size=2**60), "truncated"),
    "npz member past the end": (zipped(npy(), header_offset=2**63), "truncated"),
    "npz shared bytes": (zipped(npy(), compress_size=2**20), "claim more bytes"),
    "npz same name": (zipped(npy(), names=["x.npy", "y.npy"], filename="x.npy"), "twice"),
    "npz encrypted": (zipped(npy(), flag_bits=1), "encrypted"),
    "npz other method": (zipped(npy(), compress_type=12), "method 12"),
    "safe short range": (safe({"x": entry(shape=[3])}), "needs 12 bytes, but its range has 8"),
    "safe long range": (safe({"x": entry(shape=[1])}), "needs 4 bytes, but its range has 8"),
    "safe past the end": (safe({"x": entry()}, bytes(7)), "truncated"),
    "safe surplus data": (safe({"x": entry()}, bytes(9)), "9 follow"),
    "safe overlap": (safe({"x": entry(), "z": entry()}), "starts at byte 0"),
    "safe gap": (safe({"x": entry(offsets=(1, 9))}, bytes(9)), "starts at byte 1"),
    "safe backwards": (safe({"x": entry(offsets=(8, 0))}), "a start and an end"),
    "safe negative": (safe({"x": entry(shape=[-2])}), "'-2'"),
    "safe overflow": (safe({"x": entry(shape=[2**62, 4])}), "overflows"),
    "safe type": (safe({"x": entry("F4", [1])}), "'F4'"),
    "safe no description": (safe({"x": 1}), "needs a string 'dtype'"),
    "safe same name": (safe('{"x": {}, "x": {}}'), "'x' twice"),
    "safe no json": (safe("{x}"), "JSON"),
    "safe nesting": (safe('{"x":' + "[" * 100_000), "nested"),
    "safe long header": (struct.pack("<Q", 2**31) + b"{}", "claims"),
    "png huge": (png(2**31 - 1, 2**31 - 1, b""), "cannot hold"),
    "png few rows": (png(2, 2, bytes(3)), "Not enough image data"),
    "png bomb": (png(2, 2, BOMB), "Too much image data"),
    "png checksum": (flipped(png(2, 2, bytes(6)), -13), "CRC"),
    "idx short data": (idx([3], bytes(2)), "truncated"),
    "idx overflow": (idx([2**32 - 1] * 3, b""), "overflows"),
    "idx gzipped huge": (gzip.compress(idx([2**31, 2**20], b"")), "truncated"),
    "idx gzipped bomb": (gzip.compress(idx([30], BOMB)), "more data follow"),
    "idx gzipped checksum": (flipped(gzip.compress(idx([30], bytes(30))), -5), "damaged"),
}


@pytest.mark.parametrize(("contents", "reason"), FILES.values(), ids=FILES)
def test_a_bad_file_is_refused(refusal, contents, reason):
    Path("bad").write_bytes(contents)
    message = refusal("run", "y[...] := x[...]", "x=bad", "-o", "y.npy")
    assert "cannot read bad: " in message
    assert reason in message


@pytest.mark.parametrize(
    "contents", [npy(), zipped(npy()), safe({"x": entry()}), png(2, 2, bytes(6)), idx([1], b"\0")]
)
def test_the_same_files_without_a_fault_are_read(ricci, contents):
    Path("good").write_bytes(contents)
    assert ricci("run", "s[] := x[...]", "x=good").endswith("\n0\n")


@pytest.mark.parametrize(
    ("values", "output", "reason"),
    [
        ("bf16[1]", "y.npy", "no bf16"),
        ("bf16[1]", "y.npz", "no bf16"),
        ("[[0.2, 1.0]]", "y.png", "multiply by 255"),
        ("[[nan, 9]]", "y.png", "NaN"),
        ("u8[[[1, 2, 3, 4, 5]]]", "y.png", "(1, 1, 5)"),
        ("u8[[]]", "y.png", "(1, 0)"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(refusal, values, output, reason):
    assert reason in refusal("run", "y[...] := x[...]", f"x={values}", "-o", output)
