"""Optimisers, with PyTorch's rules and defaults, and what goes with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, overload

from ricci import _native
from ricci._core import Tensor, asarray
from ricci._errors import Error
from ricci._native import Parameter
from ricci.nn import Module, value_and_grad

Schedule: TypeAlias = float | Callable[[int], float]
"""A learning rate, or a function that gives it for the number of steps taken so far."""
Parameters: TypeAlias = Iterable[Parameter] | Iterable[Mapping[str, Any]]
"""Parameters, or dicts with some under "params" and their own settings beside them."""

_Make: TypeAlias = Callable[..., _native.Optimizer]


class Group(Mapping[str, Any]):
    """Some parameters under "params", with their settings. A change counts from the next step."""

    def __init__(self, make: _Make, defaults: dict[str, Any], given: Mapping[str, Any]) -> None:
        if "params" not in given:
            raise Error(f'a group needs its parameters under "params", but has only {[*given]}')
        self._make, self._names, self._items = make, [*defaults], {**defaults, **given}
        self.handle = self.optimizer_with({})

    def optimizer_with(self, changes: Mapping[str, Any]) -> _native.Optimizer:
        items = {**self._items, **changes}
        if unknown := items.keys() - {*self._names, "params", "name"}:
            raise Error(
                f"a group has no setting {min(unknown)}\n  they are {', '.join(self._names)}"
            )
        return self._make(self._items["params"], *(items[name] for name in self._names))

    def update(self, changes: Mapping[str, Any]) -> None:
        if "params" in changes:
            raise Error("the parameters of a group are fixed\n  make a new optimiser")
        if changes.keys() == {"lr"}:
            self.handle.set_learning_rate(changes["lr"])
        else:
            self.handle.adopt_settings(self.optimizer_with({"lr": self._rate(), **changes}))
        self._items.update(changes)

    def _rate(self) -> Schedule:
        rate: Schedule = self._items["lr"]
        return rate if callable(rate) else self.handle.learning_rate()

    def has_schedule(self) -> bool:
        return callable(self._items["lr"])

    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def __getitem__(self, name: str) -> Any:
        return self.handle.learning_rate() if name == "lr" else self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


class Optimizer:
    # So that setting `lr` is an error, and not ignored.
    __slots__ = ("_handle", "param_groups", "parameters")

    def __init__(self, make: _Make, params: Parameters, **settings: Any) -> None:
        if isinstance(params, Module):
            raise Error(f"{type(self).__name__}: pass the module's parameters(), not the module")
        given: list[Any] = list(params)
        if not given or not all(isinstance(each, Mapping) for each in given):
            given = [{"params": given}]
        # A filter may leave a group empty.
        given = [
            each for each in map(_with_listed_parameters, given) if each.get("params", True)
        ] or given[:1]
        self.param_groups = tuple(Group(make, settings, each) for each in given)
        self.parameters = tuple(each for group in self.param_groups for each in group["params"])
        self._handle = _native.Groups([group.handle for group in self.param_groups])

    def step(self, gradients: Iterable[Tensor]) -> None:
        """Updates the parameters in place, from one gradient each, in the order of `parameters`.

        What `nn.value_and_grad` gives may have any order.
        """
        owners = getattr(gradients, "parameters", self.parameters)
        if owners != self.parameters and set(owners) == set(self.parameters):
            by_owner = dict(zip(owners, gradients, strict=True))
            gradients = [by_owner[each] for each in self.parameters]
        self._handle.step(gradients)

    @overload
    def minimize(self, loss: Callable[..., Any], *args: Any) -> Tensor: ...
    @overload
    def minimize(self, loss: Callable[..., Any], *args: Any, has_aux: bool) -> Any: ...
    def minimize(self, loss: Callable[..., Any], *args: Any, has_aux: bool = False) -> Any:
        """Takes one step down the gradient of `loss(*args)`, and gives its value from before.

        With `has_aux` that value is a pair, of which the first is the loss.
        """
        value, gradients = value_and_grad(self.parameters, loss, *args, has_aux=has_aux)
        self.step(gradients)
        return value

    @property
    def steps(self) -> int:
        return self.param_groups[0].handle.steps()

    @property
    def learning_rate(self) -> float:
        """That of the next step, in the first group."""
        return self.param_groups[0].handle.learning_rate()

    def set_learning_rate(self, lr: Schedule) -> None:
        """For all groups. Each also has its own, as `param_groups[n]["lr"]`."""
        for group in self.param_groups:
            group["lr"] = lr

    def state_dict(self) -> dict[str, Any]:
        """Its state and its settings, laid out as PyTorch's are. The tensors are not copies."""
        tensors = self._handle.state_dict()
        steps, positions = tensors.pop("steps").tolist(), iter(range(len(self.parameters)))
        state: dict[int, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            position, slot = name.split(".")
            state.setdefault(int(position), {})[slot] = tensor
        groups = [
            {**group, "params": [next(positions) for _ in group["params"]], "steps": count}
            for group, count in zip(self.param_groups, steps, strict=True)
        ]
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copies in what `state_dict` gave, here or in PyTorch. A schedule stays as it is."""
        if (
            not isinstance(state_dict, Mapping)
            or not {"state", "param_groups"} <= state_dict.keys()
        ):
            raise Error("load_state_dict: it takes what an optimiser's state_dict() gives")
        saved = state_dict["param_groups"]
        sizes = [[len(each["params"]) for each in groups] for groups in (saved, self.param_groups)]
        if sizes[0] != sizes[1]:
            raise Error(
                f"load_state_dict: the groups have the sizes {sizes[0]}, but need {sizes[1]}"
            )
        changes = [_settings_for(*pair) for pair in zip(self.param_groups, saved, strict=True)]
        # A trial meets every refusal before anything has changed.
        trial = _native.Groups(map(Group.optimizer_with, self.param_groups, changes))
        tensors = _named_state(state_dict, trial.state_dict())
        trial.load_state_dict(tensors)
        del trial
        for group, change in zip(self.param_groups, changes, strict=True):
            group.update(change)
        self._handle.load_state_dict(tensors)


def _with_listed_parameters(group: Mapping[str, Any]) -> Mapping[str, Any]:
    params = group.get("params")
    return (
        group
        if params is None
        else {**group, "params": (params,) if isinstance(params, Parameter) else (*params,)}
    )


def _settings_for(group: Group, saved: Mapping[str, Any]) -> dict[str, Any]:
    if lacking := [name for name in ("amsgrad", "maximize") if saved.get(name)]:
        raise Error(
            f"load_state_dict: the state was made with {lacking[0]}, which is not supported"
        )
    fixed = ("params", "lr") if group.has_schedule() else ("params",)
    return {name: saved[name] for name in group if name in saved and name not in fixed}


def _named_state(state_dict: Mapping[str, Any], fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """PyTorch keeps nothing for a parameter that has had no gradient, and for SGD no count."""
    tensors, steps = {}, []
    positions = iter(range(sum(len(group["params"]) for group in state_dict["param_groups"])))
    for group in state_dict["param_groups"]:
        counts = [0]
        for key, position in zip(group["params"], positions, strict=False):
            own = {n: x for n, x in state_dict["state"].get(key, {}).items() if x is not None}
            if not own:
                tensors.update({n: x for n, x in fresh.items() if n.startswith(f"{position}.")})
            elif f"{position}.step" in fresh:
                counts.append(int(own.get("step", 1)))
                own["step"] = counts[-1]
            tensors.update({f"{position}.{slot}": asarray(each) for slot, each in own.items()})
        steps.append(group.get("steps", max(counts)))
    return {**tensors, "steps": asarray(steps)}


class SGD(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Parameters,
        lr: Schedule = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(
            _native.sgd,
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
        )


def _adam(is_decoupled: bool) -> _Make:
    def make(params: Any, lr: Schedule, betas: Any, eps: float, decay: float) -> _native.Optimizer:
        if not isinstance(betas, tuple | list) or len(betas) != 2:
            raise Error(f"betas must be a pair of numbers, but is {betas!r}")
        return _native.adam(params, lr, betas[0], betas[1], eps, decay, is_decoupled)

    return make


class Adam(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Parameters,
        lr: Schedule = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(
            _adam(False), params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay
        )


class AdamW(Optimizer):
    __slots__ = ()

    def __init__(
        self,
        params: Parameters,
        lr: Schedule = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(
            _adam(True), params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay
        )


def step_decay(lr: float, step_size: int, gamma: float = 0.1) -> Callable[[int], float]:
    """Multiplies `lr` by `gamma` after each `step_size` steps."""
    return _native.step_decay(lr, step_size, gamma)


def cosine_decay(
    lr: float, steps: int, eta_min: float = 0.0, warmup: int = 0
) -> Callable[[int], float]:
    """Rises to `lr` over `warmup` steps, and falls along half a cosine to `eta_min` at `steps`."""
    return _native.cosine_decay(lr, steps, eta_min, warmup)


def clip_grad_norm_(gradients: Iterable[Tensor], max_norm: float) -> Tensor:
    """Scales them in place to a joint norm of `max_norm` at most. Gives the norm from before."""
    return _native.clip_grad_norm(gradients, max_norm)


def clip_grad_value_(gradients: Iterable[Tensor], clip_value: float) -> None:
    """Holds each element within `clip_value` of 0, in place."""
    _native.clip_grad_value(gradients, clip_value)
