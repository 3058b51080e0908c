"""Restricted Boltzmann machines. A batch has any leading axes, and then those of its layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from ricci import _native
from ricci._core import Tensor, asarray
from ricci._errors import Error
from ricci.nn import Module
from ricci.optim import Optimizer

if TYPE_CHECKING:
    from ricci._typing import DeviceLike, TensorLike


class _Part(Module):
    def _near(self, x: Any, dtype: str | None = None) -> Any:
        """A list goes where the parameters are."""
        if not isinstance(x, list | tuple):
            return x
        own = self._handle.named_parameters()[0][1].value
        return asarray(x, dtype or own.dtype, own.device)

    def _standardization(self, *four: TensorLike | None) -> dict[str, Any]:
        names = ("offset_v", "offset_h", "scale_v", "scale_h")
        return {name: self._near(x) for name, x in zip(names, four, strict=True)}


class Layer(_Part):
    """Independent units. Under `inputs`, `x` has the weight `exp(sum(inputs * x) - energy(x))`."""

    def __init__(self, kind: str, *parameters: TensorLike) -> None:
        self._take(_native.units(kind, parameters))

    def _take(self, handle: _native.Units) -> None:
        self._adopt(handle, {"kind": handle.kind(), "shape": handle.shape()})

    def __reduce__(self) -> Any:
        return _layer_with, (self.kind, [*self.state_dict().values()])

    def as_kind(self, kind: str) -> Layer:
        """A Gaussian, dReLU, pReLU or xReLU layer as one of the last three, with its energy."""
        return _layer_of(_native.units_as(self._own, kind))

    def energy(self, x: TensorLike) -> Tensor:
        return _native.units_energy(self._own, self._near(x))

    def cgf(self, inputs: TensorLike | None = None) -> Tensor:
        """The logarithm of the total weight of all states."""
        return _native.units_cgf(self._own, self._near(inputs))

    def mean(self, inputs: TensorLike | None = None) -> Tensor:
        return _native.units_mean(self._own, self._near(inputs))

    def var(self, inputs: TensorLike | None = None) -> Tensor:
        return _native.units_var(self._own, self._near(inputs))

    def mode(self, inputs: TensorLike | None = None) -> Tensor:
        return _native.units_mode(self._own, self._near(inputs))

    def sample(self, key: Tensor, inputs: TensorLike | None = None) -> Tensor:
        return _native.units_sample(self._own, key, self._near(inputs))


class Binary(Layer):
    """0 or 1, with the energy `-theta x`."""

    def __init__(self, theta: TensorLike) -> None:
        super().__init__("binary", theta)


class Spin(Layer):
    """-1 or 1, with the energy `-theta x`."""

    def __init__(self, theta: TensorLike) -> None:
        super().__init__("spin", theta)


class Potts(Layer):
    """One-hot along the last axis, with the energy `-theta x`."""

    def __init__(self, theta: TensorLike) -> None:
        super().__init__("potts", theta)


class Gaussian(Layer):
    """Any number, with the energy `|gamma| x² / 2 - theta x`."""

    def __init__(self, theta: TensorLike, gamma: TensorLike) -> None:
        super().__init__("gaussian", theta, gamma)


class ReLU(Layer):
    """As Gaussian, from 0 up."""

    def __init__(self, theta: TensorLike, gamma: TensorLike) -> None:
        super().__init__("relu", theta, gamma)


class dReLU(Layer):
    """As Gaussian, with one pair of parameters above 0 and another below."""

    def __init__(
        self, theta_p: TensorLike, theta_n: TensorLike, gamma_p: TensorLike, gamma_n: TensorLike
    ) -> None:
        super().__init__("drelu", theta_p, theta_n, gamma_p, gamma_n)


class pReLU(Layer):
    """A dReLU whose sides have `theta ± delta / (1 ± eta)` and `gamma / (1 ± eta)`."""

    def __init__(
        self, theta: TensorLike, gamma: TensorLike, delta: TensorLike, eta: TensorLike
    ) -> None:
        super().__init__("prelu", theta, gamma, delta, eta)


class xReLU(Layer):
    """A pReLU with `eta = xi / (1 + |xi|)`, so that training cannot take it out of range."""

    def __init__(
        self, theta: TensorLike, gamma: TensorLike, delta: TensorLike, xi: TensorLike
    ) -> None:
        super().__init__("xrelu", theta, gamma, delta, xi)


class RBM(_Part):
    """The energy is that of both layers, less the sum of `v w h`. `w` is visible × hidden.

    With offsets or scales, `w` couples `(v - offset_v) / scale_v` to `(h - offset_h) / scale_h`.
    """

    def __init__(
        self,
        visible: Layer,
        hidden: Layer,
        w: TensorLike,
        *,
        offset_v: TensorLike | None = None,
        offset_h: TensorLike | None = None,
        scale_v: TensorLike | None = None,
        scale_h: TensorLike | None = None,
    ) -> None:
        if not isinstance(visible, Layer) or not isinstance(hidden, Layer):
            raise Error("RBM: visible and hidden must be layers, such as Binary(theta)")
        given = visible._standardization(offset_v, offset_h, scale_v, scale_h)
        self._adopt(
            _native.machine(visible._own, hidden._own, visible._near(w), given),
            {"visible": visible, "hidden": hidden},
        )

    def __reduce__(self) -> Any:
        own = {name: each for name, each in self.state_dict().items() if "." not in name}
        return _machine_with, (self.visible, self.hidden, own)

    def energy(self, v: TensorLike, h: TensorLike) -> Tensor:
        return _native.energy(self._own, self._near(v), self._near(h))

    def interaction_energy(self, v: TensorLike, h: TensorLike) -> Tensor:
        """The part of the energy that `w` gives."""
        return _native.interaction_energy(self._own, self._near(v), self._near(h))

    def inputs_h_from_v(self, v: TensorLike) -> Tensor:
        return _native.inputs_h_from_v(self._own, self._near(v))

    def inputs_v_from_h(self, h: TensorLike) -> Tensor:
        return _native.inputs_v_from_h(self._own, self._near(h))

    def free_energy(self, v: TensorLike, beta: float = 1.0) -> Tensor:
        """`v` has the weight `exp(-beta * free_energy)`."""
        return _native.free_energy(self._own, self._near(v), beta)

    def mean_h_from_v(self, v: TensorLike, beta: float = 1.0) -> Tensor:
        return _native.mean_h_from_v(self._own, self._near(v), beta)

    def mean_v_from_h(self, h: TensorLike, beta: float = 1.0) -> Tensor:
        return _native.mean_v_from_h(self._own, self._near(h), beta)

    def sample_h_from_v(self, key: Tensor, v: TensorLike, beta: float = 1.0) -> Tensor:
        return _native.sample_h_from_v(self._own, key, self._near(v), beta)

    def sample_v_from_h(self, key: Tensor, h: TensorLike, beta: float = 1.0) -> Tensor:
        return _native.sample_v_from_h(self._own, key, self._near(h), beta)

    def sample_v_from_v(
        self,
        key: Tensor,
        v: TensorLike,
        steps: int = 1,
        beta: float = 1.0,
        fixed: TensorLike | None = None,
    ) -> Tensor:
        """Gibbs sweeps. A unit keeps its value where `fixed` is true."""
        return _native.sample_v_from_v(
            self._own, key, self._near(v), steps, beta, self._near(fixed, "bool")
        )

    def metropolis(self, key: Tensor, v: TensorLike, steps: int = 1, beta: float = 1.0) -> Tensor:
        """Steps towards the weight `exp(-beta * free_energy(v))`, with sweeps as proposals."""
        return _native.metropolis(self._own, key, self._near(v), steps, beta)

    def reconstruct(self, v: TensorLike, beta: float = 1.0) -> Tensor:
        """The visible means for the hidden means."""
        return _native.reconstruct(self._own, self._near(v), beta)

    def reconstruction_error(
        self,
        key: Tensor,
        v: TensorLike,
        steps: int = 1,
        beta: float = 1.0,
        fixed: TensorLike | None = None,
    ) -> Tensor:
        """The mean absolute change of a unit under `sample_v_from_v`."""
        return _native.reconstruction_error(
            self._own, key, self._near(v), steps, beta, self._near(fixed, "bool")
        )


class Report(NamedTuple):
    """What a step of training has left."""

    step: int
    loss: Tensor
    batch: Tensor
    chains: Tensor


class Estimate(NamedTuple):
    log_z: float
    error: float


def _own(machine: RBM) -> Any:
    if not isinstance(machine, RBM):
        raise Error(f"expected an RBM, but got a value of type {type(machine).__name__}")
    return machine._handle


def _layer_of(units: _native.Units) -> Layer:
    kinds = (Binary, Spin, Potts, Gaussian, ReLU, dReLU, pReLU, xReLU)
    layer = Layer.__new__({each.__name__.lower(): each for each in kinds}[units.kind()])
    layer._take(units)
    return layer


def _layer_with(kind: str, parameters: list[Tensor]) -> Layer:
    return _layer_of(_native.units(kind, parameters))


def _machine_with(visible: Layer, hidden: Layer, tensors: dict[str, Tensor]) -> RBM:
    return RBM(visible, hidden, **tensors)


def _machine_of(handle: _native.Machine) -> RBM:
    machine = RBM.__new__(RBM)
    layers = {"visible": _layer_of(handle.visible()), "hidden": _layer_of(handle.hidden())}
    machine._adopt(handle, layers)
    return machine


def initialize(
    machine: RBM,
    key: Tensor,
    data: TensorLike | None = None,
    weights: TensorLike | None = None,
    epsilon: float | None = None,
) -> None:
    """Fits the visible layer alone to the data, makes the hidden one neutral, and draws `w`."""
    _native.initialize(_own(machine), key, machine._near(data), machine._near(weights), epsilon)


def center(
    machine: RBM, offset_v: TensorLike | None = None, offset_h: TensorLike | None = None
) -> RBM:
    """A new machine with these offsets, and the same distribution."""
    own = _own(machine)
    return _machine_of(_native.center(own, machine._near(offset_v), machine._near(offset_h)))


def standardize(
    machine: RBM,
    offset_v: TensorLike | None = None,
    offset_h: TensorLike | None = None,
    scale_v: TensorLike | None = None,
    scale_h: TensorLike | None = None,
) -> RBM:
    """A new machine with these offsets and scales, and the same distribution."""
    own, wanted = _own(machine), machine._standardization(offset_v, offset_h, scale_v, scale_h)
    return _machine_of(_native.standardize(own, wanted))


def plain(machine: RBM) -> RBM:
    """A new machine without offsets or scales, and with the same distribution."""
    return _machine_of(_native.plain(_own(machine)))


def set_standardization(
    machine: RBM,
    *,
    offset_v: TensorLike | None = None,
    offset_h: TensorLike | None = None,
    scale_v: TensorLike | None = None,
    scale_h: TensorLike | None = None,
) -> None:
    """Changes those that are given, in place. No probability changes."""
    _native.set_standardization(
        _own(machine), machine._standardization(offset_v, offset_h, scale_v, scale_h)
    )


def fit_standardization(
    machine: RBM,
    data: TensorLike,
    *,
    weights: TensorLike | None = None,
    visible: bool = True,
    hidden: bool = True,
    damping: float = 1.0,
    epsilon_v: float = 0.0,
    epsilon_h: float = 0.0,
) -> None:
    """Sets the offsets to the units' means under the data, and any scales to their deviations."""
    _native.fit_standardization(
        *(_own(machine), machine._near(data), machine._near(weights), visible, hidden),
        *(damping, epsilon_v, epsilon_h),
    )


def rescale_hidden(machine: RBM, factors: TensorLike) -> bool:
    """Divides the hidden units by `factors`, if they are continuous, and says whether they are."""
    return _native.rescale_hidden(_own(machine), machine._near(factors))


def rescale_weights(machine: RBM) -> bool:
    """The same, so that each has weights of norm 1 in the plain machine."""
    return _native.rescale_weights(_own(machine))


def zerosum(machine: RBM) -> None:
    """Makes the parameters add up to 0 over each Potts site. No probability changes."""
    _native.zerosum(_own(machine))


def train(
    machine: RBM,
    key: Tensor,
    data: TensorLike,
    optimizer: Optimizer,
    *,
    steps: int = 1000,
    batch_size: int = 128,
    sweeps: int = 1,
    persistent: bool = True,
    chains: int | None = None,
    weights: TensorLike | None = None,
    l1: float = 0.0,
    l2: float = 0.0,
    l2l1: float = 0.0,
    zerosum: bool = True,
    callback: Callable[[Report], object] | None = None,
    progress: bool = False,
    checkpoint: str | PathLike[str] | None = None,
    checkpoint_every: int = 1000,
    resume: bool = False,
    l2_fields: float = 0.0,
    penalize_plain: bool = True,
    rescale: bool = False,
    damping: float = 0.01,
    epsilon_v: float = 0.0,
    epsilon_h: float = 0.0,
    shuffle: bool = True,
    start: TensorLike | None = None,
) -> Tensor:
    """Contrastive divergence. Gives the last chains."""
    options = dict(locals())
    if not isinstance(optimizer, Optimizer):
        raise Error("train: it needs an optimiser, such as optim.Adam(machine.parameters())")
    if len(optimizer.param_groups) > 1:
        raise Error("train: its optimiser must have one group of parameters")
    own = _own(machine)
    report = callback and (lambda *parts: callback(Report(*parts)))
    options |= {"weights": machine._near(weights), "start": machine._near(start)}
    return _native.train_machine(
        own, key, machine._near(data), optimizer.param_groups[0].handle, options, report
    )


def save(path: str | PathLike[str], machine: RBM) -> None:
    _native.save_machine(path, _own(machine))


def load(path: str | PathLike[str], device: DeviceLike = "cpu") -> RBM:
    """The machine in a checkpoint of `save` or `train`."""
    return _machine_of(_native.load_machine(path, device))


def log_pseudolikelihood(machine: RBM, v: TensorLike, key: Tensor | None = None) -> Tensor:
    """For each sample, the mean over its sites of the log-probability of one given the others.

    With a key, one random site of each sample stands for the mean.
    """
    return _native.log_pseudolikelihood(_own(machine), machine._near(v), key)


def log_partition(machine: RBM) -> float:
    """Exact. It needs a discrete layer of 2^26 states at most, or two Gaussian ones."""
    return _native.log_partition(_own(machine))


def log_likelihood(machine: RBM, v: TensorLike, log_z: float | None = None) -> Tensor:
    return _native.log_likelihood(_own(machine), machine._near(v), log_z)


def _annealing(machine: RBM, given: dict[str, Any]) -> dict[str, Any]:
    start = given["start"]
    if start is not None and not isinstance(start, Layer):
        raise Error("start must be a layer, such as Binary(theta)")
    return given | {"data": machine._near(given["data"]), "start": start and start._own}


def ais(
    machine: RBM,
    key: Tensor,
    chains: int = 256,
    *,
    steps: int = 10000,
    data: TensorLike | None = None,
    progress: bool = False,
    start: Layer | None = None,
    betas: Sequence[float] | None = None,
    sweeps: int = 1,
) -> Estimate:
    """Annealed importance sampling, from the independent units of `start`, or those of `data`."""
    found = _native.ais(_own(machine), key, chains, _annealing(machine, locals()))
    return Estimate(found.log_z, found.error)


def reverse_ais(
    machine: RBM,
    key: Tensor,
    v: TensorLike,
    *,
    steps: int = 10000,
    data: TensorLike | None = None,
    progress: bool = False,
    start: Layer | None = None,
    betas: Sequence[float] | None = None,
    sweeps: int = 1,
) -> Estimate:
    """The same backwards from `v`, which should be samples of the machine."""
    found = _native.reverse_ais(_own(machine), key, machine._near(v), _annealing(machine, locals()))
    return Estimate(found.log_z, found.error)
