"""The hand-written stubs say what the extension does."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import ricci as rc
from ricci import _core


def test_stubtest_accepts_the_package(tmp_path: Path) -> None:
    functions = [name for name, value in vars(_core).items() if type(value) is type(rc.sum)]
    beyond_stubtest = [
        # nanobind has its own type of function, which the next test covers, and its own metaclass.
        rf"ricci\._core\.({'|'.join(functions)}|Device|Tensor|Profiler|KernelProfile|_Programs)",
        r"ricci\.(nn\.functional|random)\.\w+",
        r"ricci\._native\..+",
        # Its operators are made in a loop, and a cache hides a function's parameters.
        r"ricci\._numbers\.TracedNumber\.__\w+__",
        r"ricci\._captures\._names_in",
        # It needs PyTorch.
        r"ricci\.torch",
        # Slots show Python's generic signatures.
        r"ricci\._core\.(Formula\.__call__|(Tensor|KernelProfile)\.__init__)",
        r"ricci\._dtype\.DType\.__new__",
        # Python shows the buffer protocol as methods only from 3.12.
        r"ricci\._core\.Tensor\.__(release_)?buffer__",
    ]
    allowed = tmp_path / "allowed"
    allowed.write_text("\n".join(beyond_stubtest))
    options = ["--allowlist", str(allowed), "--ignore-unused-allowlist", "--concise"]
    command = [sys.executable, "-m", "mypy.stubtest", *options, "ricci"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def parameters(function: ast.FunctionDef) -> list[str]:
    """Each name, followed by `=` if it has a default."""
    arguments = function.args
    names = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    required = len(names) - len(arguments.defaults)
    keywords = [f"*{argument.arg}" for argument in arguments.kwonlyargs]
    return names[:required] + [f"{name}=" for name in names[required:]] + keywords


def read_stubs(name: str) -> list[ast.stmt]:
    return ast.parse((Path(rc.__file__).parent / name).read_text()).body


def test_every_neural_network_op_has_a_stub() -> None:
    stubs = read_stubs("nn/functional.pyi")
    names = {stub.name for stub in stubs if isinstance(stub, ast.FunctionDef)}
    imports = [stub for stub in stubs if isinstance(stub, ast.ImportFrom)]
    names |= {alias.asname for stub in imports for alias in stub.names if alias.asname}
    assert names == {name for name in vars(rc.nn.functional) if not name.startswith("_")}


def test_stubs_have_the_parameters_of_the_extension() -> None:
    """stubtest cannot read the signatures of nanobind's functions."""
    stubs = read_stubs("_core.pyi")
    [tensor] = [node for node in stubs if isinstance(node, ast.ClassDef) and node.name == "Tensor"]
    checked = 0
    functional = (rc.nn.functional, read_stubs("nn/functional.pyi"))
    random = (rc.random, read_stubs("random.pyi"))
    for owner, nodes in [(_core, stubs), (rc.Tensor, tensor.body), functional, random]:
        for stub in nodes:
            if not isinstance(stub, ast.FunctionDef) or stub.decorator_list or "__" in stub.name:
                continue
            function: Any = getattr(owner, stub.name)
            signature = re.sub(r"\\=?\d+", "...", function.__nb_signature__[0][0])
            signature = signature.replace(" | None", "")
            [actual] = ast.parse(f"{signature}: ...").body
            assert isinstance(actual, ast.FunctionDef)
            assert parameters(stub) == parameters(actual), stub.name
            checked += 1
    assert checked > 100
