"""Writes the extension's stubs from its own signatures. `make stubs` runs it."""

import ast
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from ricci._calls import signature_of

PACKAGE = Path(__file__).parents[1] / "python" / "ricci"
MODULES = {
    "_core.pyi": "ricci._core",
    "_native.pyi": "ricci._core._native",
    "nn/_ops.pyi": "ricci._core._functional",
    "random.pyi": "ricci._core._random",
}

HEADER = """# Written by scripts/make_stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, SupportsIndex, overload

from numpy.typing import NDArray
from typing_extensions import CapsuleType, TypeVar

import ricci._core
from ricci import _methods, linalg
from ricci._dtype import DType
from ricci.nn import _copies
from ricci._sorted import Sorted
from ricci._spellings import arithmetic, arrays, indexing, statistics
from ricci._typing import DeviceLike, DTypeLike, Ints, Key, Number, Path, TensorLike
"""

# What a formula gives depends on whether it has a list of outputs.
FORMULA = """
_Result = TypeVar("_Result", Tensor, tuple[Tensor, ...], default=Tensor)

class Formula(Generic[_Result]):
    @overload
    def __new__(cls, text: str, base: int = 0, outputs: None = None, ignore_origins: bool = False,
                device: DeviceLike | None = None) -> Formula[Tensor]: ...
    @overload
    def __new__(cls, text: str, base: int = 0, *, outputs: list[str] | tuple[str, ...],
                ignore_origins: bool = False, device: DeviceLike | None = None,
                ) -> Formula[tuple[Tensor, ...]]: ...
    def __call__(self, /, **arguments: TensorLike) -> _Result: ...
    def explain(self, /, **arguments: TensorLike | str | Sequence[str]) -> str: ...
    def explain_passes(self, /, **arguments: TensorLike) -> str: ...
    def run(self, /, **arguments: TensorLike) -> tuple[Tensor, ...]: ...
"""

# The binding takes or gives these as plain objects.
PARAMETERS = {
    **dict.fromkeys(["input", "weight", "bias", "index", "src", "source", "x"], "TensorLike"),
    **dict.fromkeys(["kernel_size", "dilation"], "Ints"),
    "key": "Key",
    "path": "Path",
}
RESULTS = {
    **dict.fromkeys(["asarray", "T", "mT"], "Tensor"),
    **dict.fromkeys(["numpy", "__array__"], "NDArray[Any]"),
    **dict.fromkeys(["devices", "names"], "list[str]"),
    **dict.fromkeys(["absent_devices", "metadata"], "dict[str, str]"),
    **dict.fromkeys(["load_all", "decode"], "dict[str, Tensor]"),
    **dict.fromkeys(["sort", "topk"], "Sorted"),
    "stats": "dict[str, int]",
    "kernels": "list[KernelProfile]",
    "tobytes": "bytes",
    "__complex__": "complex",
    "__enter__": "Profiler",
    "__index__": "int",
    "__iter__": "Iterator[Tensor]",
}
BARE = {"object": "Any", "tuple": "tuple[Any, ...]", "list": "list[Any]", "dict": "dict[Any, Any]"}


def tidy(annotation: ast.expr | None, known: str | None) -> str:
    text = ast.unparse(annotation) if annotation else "object"
    plain = text.replace(" | None", "")
    text = known if known and plain in BARE else BARE.get(plain, text)
    text = re.sub(r"\b(\w+\.)+(?=\w)", "", text)
    # Functions and methods such as `Tensor.bool` hide these.
    return re.sub(r"\b(bool|int|float|complex)\b", r"builtins.\1", text)


def definition(name: str, function: Any, is_method: bool) -> str:
    inner = getattr(function, "__wrapped__", function)
    text, doc, _ = inner.__nb_signature__[0]
    text = re.sub(r"(\*\w+) \| None", r"\1", re.sub(r"\\=?\d+", "...", text))
    [node] = ast.parse(re.sub(r"def \w*", f"def {name}", text, count=1) + ": ...").body
    assert isinstance(node, ast.FunctionDef)
    parameters = signature_of(function).parameters if inner is not function else {}
    listed = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    is_operator = name.startswith("__") and "arg: object, /) -> object" in text
    for each in listed:
        has_none = each.arg in parameters and parameters[each.arg].default is None
        # The binding lets None through to every named parameter, for a better error.
        nones = ast.unparse(each.annotation).count("None") if each.annotation else 0
        kind = tidy(each.annotation, "TensorLike" if is_operator else PARAMETERS.get(each.arg))
        kind = kind.replace(" | None", "")
        is_optional = (has_none or nones > 1) and kind != "Any"
        each.annotation = ast.Name(kind + " | None" * is_optional)
    if is_method:
        first = [*node.args.posonlyargs, *node.args.args][0]
        first.arg, first.annotation = "self", None
    if parameters:
        defaults = [each.default for each in parameters.values() if each.default is not each.empty]
        for place, value in zip(range(len(node.args.defaults)), defaults, strict=False):
            is_plain = value is None or type(value) in (bool, int, float, str)
            node.args.defaults[place] = ast.Constant(value if is_plain else ...)
    result = tidy(node.returns, "Tensor" if is_operator else RESULTS.get(name))
    node.returns = ast.Name("None" if name == "__init__" else result)
    node.body = [ast.Expr(ast.Constant(doc.replace("\n", " ") if doc else ...))]
    return ast.unparse(node)


def member(name: str, value: Any, is_method: bool) -> str | None:
    if isinstance(value, property):
        if not hasattr(value.fget, "__nb_signature__"):
            setter = f"\n@{name}.setter\ndef {name}(self, value: TensorLike) -> None: ..."
            return f"@property\ndef {name}(self) -> Tensor: ...{setter if value.fset else ''}"
        return "@property\n" + definition(name, value.fget, True)
    inner = getattr(value, "__wrapped__", value)
    if hasattr(inner, "__nb_signature__"):
        return definition(name, value, is_method)
    if not inspect.isfunction(inner):
        return f"{name}: str" if name == "__version__" else None
    if not inner.__code__.co_flags & inspect.CO_NESTED:
        return f"{name} = {inner.__module__.rpartition('.')[2]}.{inner.__qualname__}"
    result = "Any" if name.startswith("_") else "Tensor"
    return f"def {name}(self, *args: Any, **kwargs: Any) -> {result}: ..."


def class_text(kind: type) -> str:
    bases = [base.__name__ for base in kind.__bases__ if base is not object]
    is_formula = kind.__name__ == "Formula"
    head = FORMULA if is_formula else f"class {kind.__name__}({', '.join(bases)}):\n"
    hidden = ("__init__", "__new__", "__call__") if is_formula else ("__str__", "__repr__")
    members = [member(n, x, True) for n, x in vars(kind).items() if n not in hidden]
    if kind.__name__ == "Tensor":
        members.append("def __buffer__(self, flags: builtins.int, /) -> memoryview: ...")
    lines = "\n".join(filter(None, members)).splitlines() or ["..."]
    return head + "".join(f"    {line}\n" for line in lines)


def parts_of(module: str) -> Iterator[str]:
    yield HEADER.replace(
        "import ricci._core",
        "" if module == "ricci._core" else "from ricci._core import Device, Tensor",
    )
    for name, value in vars(import_module(module)).items():
        if inspect.isclass(value):
            yield (
                "def _Function(function: Any) -> Any: ..."
                if name == "_Function"
                else class_text(value)
            )
        elif text := member(name, value, False):
            yield text


def stub_of(name: str) -> str:
    text = "\n".join(parts_of(MODULES[name]))
    for command in (["check", "--select", "I,F401", "--fix", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(PACKAGE / name)]
        text = subprocess.run(
            ruff, input=text, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    return text


if __name__ == "__main__":
    for stub in MODULES:
        (PACKAGE / stub).write_text(stub_of(stub))
