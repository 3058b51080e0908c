"""Modules as Python objects. The extension holds their tensors and their structure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ricci import _native
from ricci._dtype import DType
from ricci._errors import Error
from ricci._native import Parameter
from ricci._targets import targets_of
from ricci.nn import _copies

if TYPE_CHECKING:
    from ricci._core import Tensor
    from ricci._typing import DeviceLike, DTypeLike, TensorLike

_Self = TypeVar("_Self", bound="Module")
_WEIGHTS = ("weight", "bias")


class LoadResult(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Module:
    """Define `forward`. An attribute that is set to a Parameter, a Module or a list of modules
    becomes a member. Reading a parameter's attribute gives its present tensor.
    """

    def __init__(self) -> None:
        pass

    @property
    def _handle(self) -> _native.Module:
        if "_own" not in self.__dict__:
            self.__dict__["_own"] = _native.Module()
        handle: _native.Module = self.__dict__["_own"]
        return handle

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise Error(f"{type(self).__name__} has no method forward")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._handle.watch()
        return self.forward(*args, **kwargs)

    def _adopt(self, handle: _native.Module, arguments: dict[str, Any]) -> None:
        """Makes this one of the extension's modules, whose `arguments` are then fixed."""
        if "_own" in self.__dict__:
            raise Error(
                f"{type(self).__name__}: call super().__init__ before setting any attribute"
            )
        hidden = ("self", "bias", "__class__")
        settings = {name: value for name, value in arguments.items() if name not in hidden}
        self.__dict__.update(_own=handle, _settings=settings, _has_bias=arguments.get("bias"))

    def _claim(self, name: str) -> None:
        """Makes room for a parameter or a buffer."""
        if hasattr(type(self), name):
            raise Error(f"{type(self).__name__}.{name} would hide the tensor of that name")
        self.__dict__.pop(name, None)
        self.__dict__.get("_buffer_names", set()).discard(name)

    def __setattr__(self, name: str, value: Any) -> None:
        settings = self.__dict__.get("_settings")
        if settings and name in settings:
            raise Error(f"{type(self).__name__}: {name} is fixed when the module is made")
        if isinstance(value, list | tuple) and any(isinstance(each, Module) for each in value):
            value = ModuleList(value)
        place = self._handle.find(name)
        if isinstance(value, Parameter):
            self._claim(name)
            self._handle.add_parameter(name, value)
        elif isinstance(value, Module):
            self._handle.add_module(name, value._handle)
            self.__dict__[name] = value
        elif place is not None and place.holds(value):
            return
        elif name in self.__dict__.get("_buffer_names", ()):
            self.register_buffer(name, value)
        elif place is not None and value is not None and _is_buffer(self, place):
            place.replace(value)
        elif value is not None and (place is not None or (settings and name in _WEIGHTS)):
            raise Error(
                f"{type(self).__name__}: {name} is a parameter, so it takes no plain tensor\n"
                f"  write nn.Parameter(tensor), or {name}[...] = tensor, or to tie it to another, "
                "other.get_parameter(name)"
            )
        else:
            self._handle.remove(name)
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if (place := self._handle.find(name)) is not None:
            return place.value
        if name in (settings := self.__dict__.get("_settings", {})):
            return settings[name]
        if name == "bias" and self._handle.find("weight") is not None and settings:
            return None
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __delattr__(self, name: str) -> None:
        self.__dict__.get("_buffer_names", set()).discard(name)
        if not self._handle.remove(name) or name in self.__dict__:
            super().__delattr__(name)

    def __reduce__(self) -> Any:
        return _copies.reduced(self)

    def __setstate__(self, state: _copies.State) -> None:
        _copies.restore(self, state)

    def __deepcopy__(self: _Self, memo: dict[int, Any]) -> _Self:
        return _copies.deep_copy(self, memo)

    def __repr__(self) -> str:
        own = [f"{n}: {p.value.shape}" for n, p in self.named_parameters() if "." not in n]
        inner = [f"{n}: {child!r}".replace("\n", "\n  ") for n, child in self.named_children()]
        members = "".join(f"\n  {each}" for each in own + inner) + "\n" if inner else ", ".join(own)
        return f"{type(self).__name__}({members})"

    def register_buffer(self, name: str, tensor: TensorLike | None) -> None:
        """Adds a copy of a tensor, which is moved and saved, but not trained."""
        self._claim(name)
        if tensor is None:
            self._handle.remove(name)
            self.__dict__[name] = None
        else:
            self._handle.add_buffer(name, Parameter(tensor).value)
        self.__dict__.setdefault("_buffer_names", set()).add(name)

    def add_module(self, name: str, module: Module) -> None:
        setattr(self, name, module)

    def get_parameter(self, name: str) -> Parameter:
        """The place of a parameter or buffer. Setting another attribute to it ties the two."""
        if (place := self._handle.find(name)) is None:
            raise Error(f"{type(self).__name__} has no parameter or buffer {name!r}")
        return place

    def named_children(self) -> list[tuple[str, Module]]:
        return [(name, each) for name, each in self.__dict__.items() if isinstance(each, Module)]

    def children(self) -> list[Module]:
        return [child for _, child in self.named_children()]

    def named_modules(self) -> list[tuple[str, Module]]:
        """Itself, under the empty name, and then all inside it."""
        inner = [
            (f"{name}.{rest}".rstrip("."), each)
            for name, child in self.named_children()
            for rest, each in child.named_modules()
        ]
        return [("", self), *inner]

    def modules(self) -> list[Module]:
        return [module for _, module in self.named_modules()]

    def apply(self: _Self, function: Callable[[Module], object]) -> _Self:
        """Calls `function` on all inside it, and then on itself."""
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def named_parameters(self) -> list[tuple[str, Parameter]]:
        return handle_of(self).named_parameters()

    def parameters(self) -> list[Parameter]:
        """Its own and then its children's. A shared one comes once."""
        return [parameter for _, parameter in self.named_parameters()]

    def named_buffers(self) -> list[tuple[str, Parameter]]:
        return self._handle.named_buffers()

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and buffers themselves, not copies."""
        return handle_of(self).state_dict()

    def load_state_dict(
        self, state_dict: Mapping[str, TensorLike], strict: bool = True
    ) -> LoadResult:
        """Copies the tensors in. If any do not fit, it lists them and changes nothing."""
        if not isinstance(state_dict, Mapping):
            raise Error("load_state_dict: it takes a dict of tensors, such as io.load_all reads")
        return LoadResult(*handle_of(self).load_state_dict(state_dict, strict))

    def to(
        self: _Self,
        *targets: DeviceLike | DTypeLike | Tensor,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> _Self:
        """Moves every parameter and buffer to a device, converts the floats to a type, or both."""
        element, home = targets_of((*targets, device, dtype))
        if home is None and element is None:
            raise Error("to: it needs a device or a type")
        if home is not None and element is not None and not home.supports(element):
            raise Error(f"to: device {home} has no {element}")
        # The old device may lack the new type, and the new device the old one.
        if element is not None and element != DType.f64:
            handle_of(self).to_dtype(element)
        if home is not None:
            handle_of(self).to_device(home)
        if element == DType.f64:
            handle_of(self).to_dtype(element)
        return self

    @property
    def training(self) -> bool:
        return self._handle.training()

    def train(self: _Self, mode: bool = True) -> _Self:
        self._handle.train(mode)
        # A child may have a method of its own, as to keep a part frozen.
        for child in self.children():
            child.train(mode)
        return self

    def eval(self: _Self) -> _Self:
        return self.train(False)

    def next_key(self) -> Tensor:
        """A new random key at each call. Checkpoints keep the place in this sequence."""
        return self._handle.next_key()


def _is_buffer(module: Module, place: Parameter) -> bool:
    return any(place == each for _, each in module._handle.named_buffers())


def _contents(value: Any, depth: int = 3) -> Iterator[Module | Parameter]:
    """The modules and parameters near the start of plain containers, which may be long."""
    if isinstance(value, Module | Parameter):
        yield value
    elif depth > 0 and isinstance(value, list | tuple | dict):
        for each in islice(value.values() if isinstance(value, dict) else value, 100):
            yield from _contents(each, depth - 1)


def handle_of(model: Module) -> _native.Module:
    """Refuses a model that holds a module or a parameter where it would be left behind."""
    if not isinstance(model, Module):
        raise Error(f"expected a module, but got a value of type {type(model).__name__}")
    modules = model.modules()
    members = {*modules, *(parameter for _, parameter in model._handle.named_parameters())}
    for module in modules:
        for name, value in module.__dict__.items():
            is_plain = isinstance(value, list | tuple | dict) and name != "_settings"
            if is_plain and not members.issuperset(_contents(value)):
                raise Error(
                    f"{type(module).__name__}.{name} is a plain {type(value).__name__}, so what it "
                    "holds would not be trained, moved or saved\n"
                    "  use nn.ModuleList, or give each an attribute of its own"
                )
    return model._handle


class ModuleList(Module):
    """Modules, and plain functions, each under the name of its position."""

    def __init__(self, modules: Iterable[Callable[..., Any]] = ()) -> None:
        self.extend(modules)

    def append(self, module: Callable[..., Any]) -> None:
        setattr(self, str(len(self)), module)

    def extend(self, modules: Iterable[Callable[..., Any]]) -> None:
        for module in modules:
            self.append(module)

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self).__name__
        if name.isdigit() and (isinstance(value, type) or not callable(value)):
            raise Error(f"{kind}: item {name} is no module and no function, but {value!r}")
        if int(name) > len(self) if name.isdigit() else isinstance(value, Module):
            raise Error(f"{kind}: its modules are named by their positions, so use append")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if name.isdigit():
            raise Error(f"{type(self).__name__}: to drop item {name}, set it to nn.Identity()")
        super().__delattr__(name)

    def __len__(self) -> int:
        self._handle.watch()
        return sum(map(str.isdigit, self.__dict__))

    def __iter__(self) -> Iterator[Any]:
        return (self.__dict__[str(n)] for n in range(len(self)))

    def __getitem__(self, position: int | slice) -> Any:
        if not isinstance(position, slice):
            return list(self)[position]
        part = Sequential() if isinstance(self, Sequential) else ModuleList()
        part.extend(list(self)[position])
        return part

    def __setitem__(self, position: int, module: Callable[..., Any]) -> None:
        setattr(self, str(range(len(self))[position]), module)


class Sequential(ModuleList):
    """Applies its modules and functions in turn."""

    def __init__(self, *steps: Callable[..., Any]) -> None:
        super().__init__(steps)

    def forward(self, input: Any) -> Any:
        for step in self:
            input = step(input)
        return input


class Gradients(list["Tensor"]):
    """A list that knows its parameters, so that an optimiser may take it in its own order."""

    parameters: tuple[Parameter, ...] = ()


def value_and_grad(
    parameters: Iterable[Parameter], loss: Callable[..., Any], *args: Any, has_aux: bool = False
) -> tuple[Any, list[Tensor]]:
    """Gives `loss(*args)`, and its gradient for each parameter, which it reads from a module.

    With `has_aux` the function returns `(loss, aux)`, and that pair comes first in the result.
    """
    if not callable(loss):
        raise Error("value_and_grad: the loss must be a function, which it calls itself")
    aux = []

    def scalar() -> Any:
        result = loss(*args)
        if not has_aux:
            return result
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise Error("value_and_grad: with has_aux, the function must return a pair")
        aux.append(result[1])
        return result[0]

    gradients = Gradients()
    is_listed = isinstance(parameters, Iterable) and not isinstance(parameters, Module)
    gradients.parameters = tuple(parameters) if is_listed else parameters  # type: ignore[assignment]
    value, gradients[:] = _native.value_and_grad(gradients.parameters, scalar)
    return (value, *aux) if has_aux else value, gradients


def functional_call(
    module: Module,
    tensors: Mapping[str, TensorLike] | Sequence[Mapping[str, TensorLike]],
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Calls a module while it has these tensors in the places of their names.

    So `grad` and `vmap` can take its weights as arguments. `args` is a tuple, or the one argument.
    """
    listed = [tensors] if isinstance(tensors, Mapping) else tensors
    named = {name: tensor for each in listed for name, tensor in each.items()}
    given = args if isinstance(args, tuple) else (args,)
    return handle_of(module).functional_call(named, lambda: module(*given, **(kwargs or {})))


def manual_seed(seed: int) -> None:
    """Restarts the sequence of keys from which new modules and the initialisers draw."""
    _native.manual_seed(seed)
