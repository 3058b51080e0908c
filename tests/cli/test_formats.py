"""Files that NumPy, safetensors and Pillow write are read, and they read what Ricci writes."""

import gzip
import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal
from PIL import Image

TYPES = ["?", "u1", "u2", "u4", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


def sample(dtype, shape=(2, 3, 4)):
    values = np.random.default_rng(0).integers(-(2**40), 2**40, shape)
    if dtype == "?":
        return np.asarray(values > 0)
    return np.asarray(values / 2**30 if "f" in dtype else values).astype(dtype)


@pytest.fixture
def convert(ricci):
    def run(source, target="out.npy", *options):
        ricci("run", "y[...] := x[...]", f"x={source}", "-d", "reference", "-o", target, *options)
        return target

    return run


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("version", "order", "layout"), [(1, "<", "C"), (2, ">", "C"), (3, ">", "F")]
)
def test_npy_of_any_type_version_and_order(convert, dtype, version, order, layout):
    x = sample(dtype)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x.astype(order + dtype, order=layout), (version, 0))
    assert_array_equal(np.load(convert("x.npy")), x, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 16, (100_003,)])
def test_any_shape_passes_through_every_array_format(convert, shape):
    x = sample("f4", shape)
    np.save("x.npy", x)
    assert_array_equal(np.load(convert("x.npy", "x.npz", "--compress"))["y"], x, strict=True)
    stored = safetensors.numpy.load_file(convert("x.npz", "x.safetensors"))
    assert_array_equal(stored["y"], x, strict=True)
    assert_array_equal(np.load(convert("x.safetensors"), mmap_mode="r"), x, strict=True)


def test_npy_headers_of_other_writers(convert):
    header = b'{"shape":(2L,1L,),"fortran_order":False,"descr":"=i2"}'
    Path("x").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + b"\1\0\2\0")
    assert np.load(convert("x")).tolist() == [[1], [2]]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members_are_read_beside_ones_that_cannot_be(convert, save):
    x = sample("i4", (300, 200))
    save("x.npz", first=np.array([None]), größe=x.T, last=np.array([1j]))
    assert_array_equal(np.load(convert("x.npz:größe")), x.T, strict=True)


def test_npz_with_64_bit_fields_a_comment_and_other_files(convert, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.save("a.npy", sample("f8"))
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"PK\5\6 looks like the end of an archive"
        archive.writestr("notes.txt", "no tensor")
        archive.writestr("__MACOSX/._a.npy", "no tensor")
        archive.write("a.npy")
    assert b"PK\6\6" in Path("x.npz").read_bytes()
    assert_array_equal(np.load(convert("x.npz")), sample("f8"), strict=True)


def test_npz_that_was_written_to_a_pipe(convert):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    pipe = Pipe()
    np.savez_compressed(pipe, a=sample("u2"))
    assert b"PK\7\x08" in pipe.getvalue()
    Path("x.npz").write_bytes(pipe.getvalue())
    assert_array_equal(np.load(convert("x.npz")), sample("u2"), strict=True)


@pytest.mark.parametrize(("options", "method"), [([], 0), (["--compress"], 8)])
def test_written_npz_is_a_sound_archive(convert, options, method):
    with zipfile.ZipFile(convert("[1,2,3]", "x.NPZ", *options)) as archive:
        assert archive.testzip() is None
        assert [(m.filename, m.compress_type) for m in archive.infolist()] == [("y.npy", method)]


@pytest.mark.parametrize("dtype", TYPES)
def test_safetensors_of_any_type(convert, dtype):
    tensors = {"layer.0/weight": sample(dtype), "odd": sample("u1", (3,))}
    safetensors.numpy.save_file(tensors, "x.safetensors", metadata={"format": "np"})
    stored = safetensors.numpy.load_file(convert("x.safetensors:layer.0/weight", "y.safetensors"))
    assert_array_equal(stored["y"], sample(dtype), strict=True)


def test_safetensors_with_unaligned_bf16(ricci):
    header = json.dumps(
        {
            "x": {"dtype": "BF16", "shape": [2], "data_offsets": [1, 5]},
            "odd": {"dtype": "F8_E4M3", "shape": [], "data_offsets": [0, 1]},
        }
    ).encode()
    Path("x").write_bytes(struct.pack("<Q", len(header)) + header + b"\0" + b"\xc0\x3f\x00\xc0")
    ricci("run", "y[i] := f32(x[i])", "x=x", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("u1", (5, 7)), ("u1", (5, 7, 2)), ("u1", (5, 7, 3)), ("u1", (1, 1, 4)), ("u2", (5, 7))],
)
def test_png_of_any_channels(convert, dtype, shape):
    x = sample(dtype, shape)
    Image.fromarray(x).save("x.png", dpi=(72, 72), icc_profile=b"not a profile")
    assert_array_equal(np.load(convert("x.png")), x, strict=True)
    assert_array_equal(np.asarray(Image.open(convert("x.png", "y.png"))), x, strict=True)


def test_png_of_few_bits_or_a_palette_is_expanded(convert):
    image = Image.fromarray(sample("u1", (9, 11, 3)))
    for mode, small, options in [
        ("L", image.convert("1"), {}),
        ("RGB", image.quantize(4), {"bits": 2}),
        ("RGBA", image.quantize(50), {"transparency": 3}),
    ]:
        small.save("x.png", **options)
        expected = np.asarray(Image.open("x.png").convert(mode))
        assert_array_equal(np.load(convert("x.png")), expected, strict=True)


def test_interlaced_png(convert):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    x = sample("u1", (9, 10))
    passes = [x[::8, ::8], x[::8, 4::8], x[4::8, ::4], x[::4, 2::4], x[2::4, ::2], x[::2, 1::2]]
    rows = b"".join(b"\0" + row.tobytes() for part in [*passes, x[1::2]] for row in part)
    header = b"IHDR" + struct.pack(">IIBBBBB", 10, 9, 8, 0, 0, 0, 1)
    chunks = [header, b"IDAT" + zlib.compress(rows), b"IEND"]
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    assert_array_equal(np.asarray(Image.open("x.png")), x)
    assert_array_equal(np.load(convert("x.png")), x, strict=True)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ("[[-3.0, 0.6, 127.4, 300, inf]]", [0, 1, 127, 255, 255]),
        ("[[-1, 1, 256]]", [0, 1, 255]),
        ("[[true, false]]", [255, 0]),
    ],
)
def test_other_numbers_are_written_as_levels(convert, values, levels):
    assert np.asarray(Image.open(convert(values, "x.png"))).tolist() == [levels]


@pytest.mark.parametrize(
    ("code", "dtype"), [(8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8")]
)
@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])]
)
def test_idx_plain_or_gzipped(convert, code, dtype, pack):
    x = sample(dtype)
    header = struct.pack(">HBB3I", 0, code, 3, *x.shape)
    Path("x").write_bytes(pack(header + x.astype(">" + dtype).tobytes()))
    assert_array_equal(np.load(convert("x")), x, strict=True)


@pytest.mark.parametrize("name", ["keep.npz", "keep.safetensors"])
@pytest.mark.parametrize("output", ["a={}", "{}"])
def test_writing_one_member_back_keeps_the_others(ricci, name, output):
    ricci("run", "a[i] := i (i in 0:2); b := 7", "-r", "a,b", "-o", name)
    ricci("run", "a[i] += 1", f"a={name}:a", "-o", output.format(name))
    assert "[8, 9]" in ricci("run", "y[i] := a[i] + b", f"a={name}", f"b={name}")


def test_an_archive_with_what_cannot_be_kept_is_not_written_back(refusal):
    np.savez("keep.npz", a=np.ones(2), notes=np.array(["text"]))
    assert "would be lost" in refusal("run", "a[i] += 1", "a=keep.npz:a", "-o", "a=keep.npz")
