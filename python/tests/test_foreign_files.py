"""Files as other tools save them, and saves that go wrong."""

import fcntl
import json
import os
import pickle
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import ricci as rc


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path / "model")


def listed(tensors):
    return {name: tensor.tolist() for name, tensor in tensors.items()}


def write_index(places, encoding="utf-8"):
    text = json.dumps({"metadata": {"total_size": 1}, "weight_map": places}, indent=2)
    Path("index.json").write_text(text, encoding=encoding, newline="\r\n")
    return "index.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_index_gives_the_tensors_of_its_shards(encoding):
    rc.io.save("1.safetensors", {"a": [1], "c": [3]})
    rc.io.save("2.safetensors", {"b": [2]})
    index = write_index(
        {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}, encoding
    )
    assert listed(rc.io.load_all(index)) == {"a": [1], "b": [2], "c": [3]}
    assert (sorted(rc.io.names(index)), rc.io.load(index, "b").tolist()) == (["a", "b", "c"], [2])
    for shard, message in [("2.safetensors", "lacks this tensor"), ("3.safetensors", "No such")]:
        with pytest.raises(rc.Error, match=message):
            rc.io.load_all(write_index({"a": shard}))


def test_an_index_cannot_reach_outside_its_folder():
    rc.io.save("../secret.safetensors", {"a": [1]})
    os.symlink("../secret.safetensors", "link.safetensors")
    for shard in (
        "../secret.safetensors",
        os.path.abspath("../secret.safetensors"),
        "link.safetensors",
    ):
        with pytest.raises(rc.Error, match="outside the folder"):
            rc.io.load_all(write_index({"a": shard}))


def test_an_index_may_be_linked_into_a_cache_with_its_shards():
    os.mkdir("../blobs")
    rc.io.save("1.safetensors", {"a": [1]})
    for blob, name in enumerate(["1.safetensors", write_index({"a": "1.safetensors"})]):
        os.rename(name, f"../blobs/{blob}")
        os.symlink(f"../blobs/{blob}", name)
    assert listed(rc.io.load_all("index.json")) == {"a": [1]}


@pytest.mark.parametrize(
    ("dtype", "codes", "values"),
    [
        ("F8_E4M3", [1, 8, 0x38, 0x7E, 0xFE, 0x7F], [2**-9, 2**-6, 1, 448, -448, np.nan]),
        ("F8_E5M2", [1, 0x3C, 0x7B, 0xFC, 0x7F], [2**-16, 1, 57344, -np.inf, np.nan]),
    ],
)
def test_floats_of_8_bits_are_widened(dtype, codes, values):
    entry = {"dtype": dtype, "shape": [len(codes)], "data_offsets": [0, len(codes)]}
    header = json.dumps({"x": entry}).encode()
    data = struct.pack("<Q", len(header)) + header + bytes(codes)
    np.testing.assert_array_equal(rc.io.decode(data)["x"].numpy(), values)


def test_a_palette_gives_colours_or_indices():
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 3, 1, 2, 3, 0, 0, 0),
        b"PLTE" + bytes(range(9)),
        b"tRNS\0",
        b"IDAT" + zlib.compress(b"\0" + bytes([0b10_00_01_00])),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    Path("classes.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert rc.io.load("classes.png", palette="indices").tolist() == [[2, 0, 1]]
    assert rc.io.load("classes.png")[0, 0].tolist() == [6, 7, 8, 255]
    rc.io.save("colours.png", rc.zeros((1, 1, 3), "u8"))
    with pytest.raises(rc.Error, match="no palette"):
        rc.io.load("colours.png", palette="indices")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "JPEG image\n  convert it"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\xef\xbb\xbfage,height\r\n1,2\r\n", "CSV"),
        ("age;height\n1;2\n".encode("utf-16"), "CSV"),
        (b"1.5\n2.5\n", "CSV"),
        (b"<!DOCTYPE html>", "failed download"),
        (b'{"layers": 2}', "JSON, but no index"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
    ],
)
def test_another_kind_of_file_is_named(start, message):
    Path("x.npy").write_bytes(start)
    with pytest.raises(rc.Error, match=message):
        rc.io.load("x.npy")


@pytest.mark.parametrize("levels", [[0, 0.5, 1.0000001], [-0.1, 1.2], [-200.0, -3.0]])
def test_an_image_that_would_be_black_is_refused(levels):
    with pytest.raises(rc.Error, match="black"):
        rc.io.save("x.png", [levels])


def test_the_next_save_removes_what_a_killed_one_left(run_script):
    script = """
        import resource, signal
        import ricci as rc
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        rc.io.save("step-1.npy", rc.ones(1000))
    """
    with pytest.raises(AssertionError):
        run_script(script)
    (part,) = os.listdir()
    Path(".ricci-notes").touch()
    # Another save is under way, and the part may be its own.
    folder = os.open(".", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    rc.io.save("step-2.npy", [1])
    assert part in os.listdir()
    os.close(folder)
    rc.io.save("step-2.npy", [1])
    assert sorted(os.listdir()) == [".ricci-notes", "step-2.npy"]


def write_pickle(data):
    with zipfile.ZipFile("x.pt", "w") as archive:
        archive.writestr("x/data.pkl", data)
        archive.writestr("x/data/0", struct.pack("<4f", 1, 2, 3, 4))
    return "x.pt"


def pickled_view(offset, size, stride):
    storage = "(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI4\ntQ"
    arguments = f"({storage}I{offset}\n(I{size}\nt(I{stride}\ntt"
    return f"ctorch._utils\n_rebuild_tensor_v2\n{arguments}R.".encode()


def test_a_pickle_runs_no_code():
    class Thing:
        def __reduce__(self):
            return os.mkdir, ("made",)

    with pytest.raises(rc.Error, match=r"mkdir.*neither a tensor"):
        rc.io.load_all(write_pickle(pickle.dumps({"a": Thing()})))
    assert not os.path.exists("made")


def test_a_pickled_view_stays_in_its_storage():
    assert rc.io.load(write_pickle(pickled_view(1, 2, 2))).tolist() == [2, 4]
    for view in [(1, 3, 2), (3, 2, -1), (-1, 1, 1), (4, 1, 1)]:
        with pytest.raises(rc.Error, match=r"outside its storage|negative"):
            rc.io.load(write_pickle(pickled_view(*view)))


def test_a_damaged_or_endless_pickle_is_refused():
    endless = []
    endless.append(endless)
    for data in (pickled_view(0, 1, 1)[:-9], pickle.dumps(endless)):
        with pytest.raises(rc.Error, match=r"damaged|hold themselves"):
            rc.io.load_all(write_pickle(data))


@pytest.mark.peers
@pytest.mark.parametrize("is_zip", [True, False])
def test_what_pytorch_saves(is_zip):
    import torch

    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    x = torch.arange(12.0).reshape(3, 4)
    views = {"turned": x.T, "part": x[1:, ::2], "spread": x[0].expand(2, 4), "none": x[:0]}
    views |= {"negated": (x * 1).clone()._neg_view(), "parameter": model[0].weight}
    types = ["bool", "uint8", "int32", "float16", "bfloat16", "float64"]
    types += ["float8_e4m3fn", "float8_e5m2", "uint16"] * is_zip
    views |= {name: x.to(getattr(torch, name)) for name in types}
    everything = {"model": model.state_dict(), "epoch": 3, "note": "text", "more": [views]}
    torch.save(everything, "x.pt", _use_new_zipfile_serialization=is_zip)
    expected = {f"model.{name}": each for name, each in model.state_dict().items()}
    expected |= {f"more.0.{name}": each for name, each in views.items()}
    assert listed(rc.io.load_all("x.pt")) == listed(expected)
    assert rc.io.load(write_index({"model.0.bias": "x.pt"})).tolist() == model[0].bias.tolist()
    torch.save(model, "whole.pt", _use_new_zipfile_serialization=is_zip)
    with pytest.raises(rc.Error, match="Sequential"):
        rc.io.load_all("whole.pt")
