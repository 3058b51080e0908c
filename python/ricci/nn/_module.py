"""Modules as Python objects. The extension holds their tensors and their structure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ricci import _native
from ricci._dtype import DType
from ricci._errors import Error
from ricci._native import Parameter

if TYPE_CHECKING:
    from ricci._core import Tensor, _DeviceLike, _TensorLike

_Self = TypeVar("_Self", bound="Module")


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
        return self.forward(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, list | tuple) and any(isinstance(each, Module) for each in value):
            value = ModuleList(value)
        if isinstance(value, Parameter):
            self._handle.add_parameter(name, value)
            self.__dict__.pop(name, None)
        elif isinstance(value, Module):
            self._handle.add_module(name, value._handle)
            self.__dict__[name] = value
        elif value is not None and (place := self._handle.find(name)) is not None:
            place.replace(value)
        else:
            self._handle.remove(name)
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if (place := self._handle.find(name)) is not None:
            return place.value
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __delattr__(self, name: str) -> None:
        if not self._handle.remove(name) or name in self.__dict__:
            super().__delattr__(name)

    def __reduce__(self) -> Any:
        raise Error("a module cannot be pickled or copied\n  pass its state_dict() to a new one")

    def __repr__(self) -> str:
        own = [f"{n}: {p.value.shape}" for n, p in self.named_parameters() if "." not in n]
        inner = [f"{n}: {child!r}".replace("\n", "\n  ") for n, child in self.named_children()]
        members = "".join(f"\n  {each}" for each in own + inner) + "\n" if inner else ", ".join(own)
        return f"{type(self).__name__}({members})"

    def register_buffer(self, name: str, tensor: _TensorLike) -> None:
        """Adds a tensor that is moved and saved, but not trained."""
        self._handle.add_buffer(name, tensor)
        self.__dict__.pop(name, None)

    def get_parameter(self, name: str) -> Parameter:
        """The place of a parameter or buffer. Setting another attribute to it ties the two."""
        if (place := self._handle.find(name)) is None:
            raise Error(f"{type(self).__name__} has no parameter or buffer {name!r}")
        return place

    def named_children(self) -> list[tuple[str, Module]]:
        return [(name, each) for name, each in self.__dict__.items() if isinstance(each, Module)]

    def named_parameters(self) -> list[tuple[str, Parameter]]:
        return self._handle.named_parameters()

    def parameters(self) -> list[Parameter]:
        """Its own and then its children's. A shared one comes once."""
        return [parameter for _, parameter in self.named_parameters()]

    def named_buffers(self) -> list[tuple[str, Parameter]]:
        return self._handle.named_buffers()

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and buffers themselves, not copies."""
        return self._handle.state_dict()

    def load_state_dict(
        self, state_dict: Mapping[str, _TensorLike], strict: bool = True
    ) -> LoadResult:
        """Copies the tensors in. If any do not fit, it lists them and changes nothing."""
        return LoadResult(*self._handle.load_state_dict(state_dict, strict))

    def to(self: _Self, target: _DeviceLike | DType) -> _Self:
        """Moves every parameter and buffer to a device, or converts the floats to a type."""
        if isinstance(target, DType):
            self._handle.to_dtype(target)
        else:
            self._handle.to_device(target)
        return self

    @property
    def training(self) -> bool:
        return self._handle.training()

    def train(self: _Self, mode: bool = True) -> _Self:
        self._handle.train(mode)
        return self

    def eval(self: _Self) -> _Self:
        return self.train(False)

    def next_key(self) -> Tensor:
        """A new random key at each call. Checkpoints keep the place in this sequence."""
        return self._handle.next_key()


class ModuleList(Module):
    """Modules, and plain functions, each under the name of its position."""

    def __init__(self, modules: Iterable[Callable[..., Any]] = ()) -> None:
        self._items: list[Any] = []
        for module in modules:
            self.append(module)

    def append(self, module: Callable[..., Any]) -> None:
        self._put(len(self), module)
        self._items.append(module)

    def _put(self, position: int, module: Callable[..., Any]) -> None:
        if not callable(module):
            raise Error(f"{type(self).__name__}: item {position} is no module and no function")
        setattr(self, str(position), module)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __getitem__(self, position: int) -> Any:
        return self._items[position]

    def __setitem__(self, position: int, module: Callable[..., Any]) -> None:
        self._put(range(len(self))[position], module)
        self._items[position] = module


class Sequential(ModuleList):
    """Applies its modules and functions in turn."""

    def __init__(self, *steps: Callable[..., Any]) -> None:
        super().__init__(steps)

    def forward(self, input: Any) -> Any:
        for step in self:
            input = step(input)
        return input


def value_and_grad(
    parameters: Iterable[Parameter], loss: Callable[..., Tensor], *args: Any
) -> tuple[Tensor, list[Tensor]]:
    """Gives `loss(*args)`, and its gradient for each parameter, which it reads from a module."""
    return _native.value_and_grad(parameters, lambda: loss(*args))


def manual_seed(seed: int) -> None:
    """Restarts the sequence of keys from which new modules and the initialisers draw."""
    _native.manual_seed(seed)
