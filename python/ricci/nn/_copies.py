"""Pickles and copies of modules and parameters."""

from __future__ import annotations

import copy
import inspect
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from ricci import _native
from ricci._core import Tensor
from ricci._native import Parameter

if TYPE_CHECKING:
    from ricci.nn import Module

_M = TypeVar("_M", bound="Module")


class _Place:
    """The one object for a parameter, which has many handles, so that its ties survive a copy."""

    def __init__(self, parameter: Parameter) -> None:
        self.parameter = parameter

    def __reduce__(self) -> Any:
        return _parameter_of, (self.parameter.value,)


# Each lasts while a pickler or a copy remembers it.
_places: WeakValueDictionary[Parameter, _Place] = WeakValueDictionary()


def _parameter_of(value: Tensor | Parameter | _Place) -> Parameter:
    if isinstance(value, Tensor):
        parameter = Parameter(0)
        parameter.replace(value)
        return parameter
    return value.parameter if isinstance(value, _Place) else value


def _reduce_parameter(parameter: Parameter) -> Any:
    return _parameter_of, (_places.setdefault(parameter, _Place(parameter)),)


setattr(Parameter, "__reduce__", _reduce_parameter)  # noqa: B010


class State(NamedTuple):
    attributes: dict[str, Any]
    parameters: dict[str, Parameter]
    buffers: dict[str, Tensor]
    is_training: bool
    keys: Tensor


def _blank(kind: type[_M], arguments: dict[str, Any] | None) -> _M:
    """One of the extension's modules is made again by its class in this package."""
    module = kind.__new__(kind)

    def make() -> None:
        if arguments is not None:
            own = next(each for each in kind.__mro__ if each.__module__.startswith("ricci."))
            names = inspect.signature(own).parameters
            initialise = own.__init__  # type: ignore[misc]
            initialise(module, **{name: each for name, each in arguments.items() if name in names})
        module._handle.watch()

    _native.without_drawing(make)
    return module


def reduced(module: Module) -> Any:
    handle, attributes = module._handle, dict(vars(module))
    del attributes["_own"]
    settings = attributes.get("_settings")
    arguments = None if settings is None else {**settings, "bias": attributes["_has_bias"]}
    places = {name: module.get_parameter(name) for name in handle.state_dict() if "." not in name}
    trained = {parameter for _, parameter in handle.named_parameters()}
    state = State(
        attributes,
        {name: place for name, place in places.items() if place in trained},
        {name: place.value for name, place in places.items() if place not in trained},
        handle.training(),
        handle.key_sequence().value,
    )
    return _blank, (type(module), arguments), state


def restore(module: Module, state: State) -> None:
    handle = module._handle
    # The mode spreads to the children, so it comes before they do.
    handle.train(state.is_training)
    handle.key_sequence().replace(state.keys)
    for name in [*handle.state_dict()]:
        handle.remove(name)
    for name, parameter in state.parameters.items():
        handle.add_parameter(name, parameter)
    for name, buffer in state.buffers.items():
        handle.add_buffer(name, buffer)
    vars(module).update(state.attributes)
    for name, child in module.named_children():
        handle.add_module(name, child._handle)


def deep_copy(module: _M, memo: dict[int, Any]) -> _M:
    make, arguments, *state = module.__reduce__()
    twin: _M = memo.setdefault(id(module), make(*copy.deepcopy(arguments, memo)))
    for each in state:
        restore(twin, copy.deepcopy(each, memo))
    # Layers that are copies of one must not all drop the same elements.
    twin._handle.key_sequence().replace(_native.Module().key_sequence().value)
    return twin
