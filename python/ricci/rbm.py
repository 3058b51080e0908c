"""Restricted Boltzmann machines. A batch has any leading axes, and then those of its layer."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from ricci import _native
from ricci._core import Tensor, asarray
from ricci._errors import Error
from ricci.nn import Module
from ricci.optim import Optimizer

if TYPE_CHECKING:
    from ricci._core import _DeviceLike, _TensorLike


class _Part(Module):
    def _near(self, x: Any, dtype: str | None = None) -> Any:
        """A list goes where the parameters are."""
        if not isinstance(x, list | tuple):
            return x
        own = self._handle.named_parameters()[0][1].value
        return asarray(x, dtype or own.dtype, own.device)


class Layer(_Part):
    """Independent units. Under `inputs`, `x` has the weight `exp(sum(inputs * x) - energy(x))`."""

    def __init__(self, kind: str, *parameters: _TensorLike) -> None:
        self._take(_native.units(kind, parameters))

    def _take(self, handle: _native.Units) -> None:
        self._adopt(handle, {"kind": handle.kind(), "shape": handle.shape()})

    def energy(self, x: _TensorLike) -> Tensor:
        return _native.units_energy(self._own, self._near(x))

    def cgf(self, inputs: _TensorLike | None = None) -> Tensor:
        """The logarithm of the total weight of all states."""
        return _native.units_cgf(self._own, self._near(inputs))

    def mean(self, inputs: _TensorLike | None = None) -> Tensor:
        return _native.units_mean(self._own, self._near(inputs))

    def var(self, inputs: _TensorLike | None = None) -> Tensor:
        return _native.units_var(self._own, self._near(inputs))

    def mode(self, inputs: _TensorLike | None = None) -> Tensor:
        return _native.units_mode(self._own, self._near(inputs))

    def sample(self, key: Tensor, inputs: _TensorLike | None = None) -> Tensor:
        return _native.units_sample(self._own, key, self._near(inputs))


class Binary(Layer):
    """0 or 1, with the energy `-theta x`."""

    def __init__(self, theta: _TensorLike) -> None:
        super().__init__("binary", theta)


class Spin(Layer):
    """-1 or 1, with the energy `-theta x`."""

    def __init__(self, theta: _TensorLike) -> None:
        super().__init__("spin", theta)


class Potts(Layer):
    """One-hot along the last axis, with the energy `-theta x`."""

    def __init__(self, theta: _TensorLike) -> None:
        super().__init__("potts", theta)


class Gaussian(Layer):
    """Any number, with the energy `|gamma| x² / 2 - theta x`."""

    def __init__(self, theta: _TensorLike, gamma: _TensorLike) -> None:
        super().__init__("gaussian", theta, gamma)


class ReLU(Layer):
    """As Gaussian, from 0 up."""

    def __init__(self, theta: _TensorLike, gamma: _TensorLike) -> None:
        super().__init__("relu", theta, gamma)


class dReLU(Layer):
    """As Gaussian, with one pair of parameters above 0 and another below."""

    def __init__(
        self, theta_p: _TensorLike, theta_n: _TensorLike, gamma_p: _TensorLike, gamma_n: _TensorLike
    ) -> None:
        super().__init__("drelu", theta_p, theta_n, gamma_p, gamma_n)


class RBM(_Part):
    """The energy is that of both layers, less the sum of `v w h`. `w` is visible × hidden."""

    def __init__(self, visible: Layer, hidden: Layer, w: _TensorLike) -> None:
        if not isinstance(visible, Layer) or not isinstance(hidden, Layer):
            raise Error("RBM: visible and hidden must be layers, such as Binary(theta)")
        self._adopt(
            _native.machine(visible._own, hidden._own, visible._near(w)),
            {"visible": visible, "hidden": hidden},
        )

    def energy(self, v: _TensorLike, h: _TensorLike) -> Tensor:
        return _native.energy(self._own, self._near(v), self._near(h))

    def free_energy(self, v: _TensorLike, beta: float = 1.0) -> Tensor:
        """`v` has the weight `exp(-beta * free_energy)`."""
        return _native.free_energy(self._own, self._near(v), beta)

    def mean_h_from_v(self, v: _TensorLike, beta: float = 1.0) -> Tensor:
        return _native.mean_h_from_v(self._own, self._near(v), beta)

    def mean_v_from_h(self, h: _TensorLike, beta: float = 1.0) -> Tensor:
        return _native.mean_v_from_h(self._own, self._near(h), beta)

    def sample_h_from_v(self, key: Tensor, v: _TensorLike, beta: float = 1.0) -> Tensor:
        return _native.sample_h_from_v(self._own, key, self._near(v), beta)

    def sample_v_from_h(self, key: Tensor, h: _TensorLike, beta: float = 1.0) -> Tensor:
        return _native.sample_v_from_h(self._own, key, self._near(h), beta)

    def sample_v_from_v(
        self,
        key: Tensor,
        v: _TensorLike,
        steps: int = 1,
        beta: float = 1.0,
        fixed: _TensorLike | None = None,
    ) -> Tensor:
        """Gibbs sweeps. A unit keeps its value where `fixed` is true."""
        return _native.sample_v_from_v(
            self._own, key, self._near(v), steps, beta, self._near(fixed, "bool")
        )

    def reconstruct(self, v: _TensorLike, beta: float = 1.0) -> Tensor:
        """The visible means for the hidden means."""
        return _native.reconstruct(self._own, self._near(v), beta)

    def reconstruction_error(
        self,
        key: Tensor,
        v: _TensorLike,
        steps: int = 1,
        beta: float = 1.0,
        fixed: _TensorLike | None = None,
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


def _own(machine: RBM) -> _native.Module:
    if not isinstance(machine, RBM):
        raise Error(f"expected an RBM, but got a value of type {type(machine).__name__}")
    return machine._handle


def initialize(
    machine: RBM, key: Tensor, data: _TensorLike, weights: _TensorLike | None = None
) -> None:
    """Fits the visible layer alone to the data, makes the hidden one neutral, and draws `w`."""
    _native.initialize(_own(machine), key, machine._near(data), machine._near(weights))


def zerosum(machine: RBM) -> None:
    """Makes the parameters add up to 0 over each Potts site. No probability changes."""
    _native.zerosum(_own(machine))


def train(
    machine: RBM,
    key: Tensor,
    data: _TensorLike,
    optimizer: Optimizer,
    *,
    steps: int = 1000,
    batch_size: int = 128,
    sweeps: int = 1,
    persistent: bool = True,
    chains: int | None = None,
    weights: _TensorLike | None = None,
    l1: float = 0.0,
    l2: float = 0.0,
    l2l1: float = 0.0,
    zerosum: bool = True,
    callback: Callable[[Report], object] | None = None,
    progress: bool = False,
    checkpoint: str | PathLike[str] | None = None,
    checkpoint_every: int = 1000,
    resume: bool = False,
) -> Tensor:
    """Contrastive divergence. Gives the last chains."""
    if not isinstance(optimizer, Optimizer):
        raise Error("train: it needs an optimiser, such as optim.Adam(machine.parameters())")
    report = callback and (lambda *parts: callback(Report(*parts)))
    return _native.train_machine(
        *(_own(machine), key, machine._near(data), optimizer._handle, steps, batch_size, sweeps),
        *(persistent, chains, machine._near(weights), l1, l2, l2l1, zerosum, report, progress),
        *(checkpoint, checkpoint_every, resume),
    )


def save(path: str | PathLike[str], machine: RBM) -> None:
    _native.save_machine(path, _own(machine))


def load(path: str | PathLike[str], device: _DeviceLike = "cpu") -> RBM:
    """The machine in a checkpoint of `save` or `train`."""
    handle = _native.load_machine(path, device)
    classes = {each.__name__.lower(): each for each in (Binary, Spin, Potts, Gaussian, ReLU, dReLU)}
    layers = {}
    for side, units in (("visible", handle.visible()), ("hidden", handle.hidden())):
        layers[side] = layer = Layer.__new__(classes[units.kind()])
        layer._take(units)
    machine = RBM.__new__(RBM)
    machine._adopt(handle, layers)
    return machine


def log_pseudolikelihood(machine: RBM, v: _TensorLike) -> Tensor:
    """For each sample, the mean over its sites of the log-probability of one given the others."""
    return _native.log_pseudolikelihood(_own(machine), machine._near(v))


def log_partition(machine: RBM) -> float:
    """Exact. It needs a discrete layer of 2^26 states at most, or two Gaussian ones."""
    return _native.log_partition(_own(machine))


def log_likelihood(machine: RBM, v: _TensorLike, log_z: float | None = None) -> Tensor:
    return _native.log_likelihood(_own(machine), machine._near(v), log_z)


def ais(
    machine: RBM,
    key: Tensor,
    chains: int = 256,
    *,
    steps: int = 10000,
    data: _TensorLike | None = None,
    progress: bool = False,
) -> Estimate:
    """Annealed importance sampling, from independent units that fit `data` if that is given."""
    found = _native.ais(_own(machine), key, chains, steps, machine._near(data), progress)
    return Estimate(found.log_z, found.error)


def reverse_ais(
    machine: RBM,
    key: Tensor,
    v: _TensorLike,
    *,
    steps: int = 10000,
    data: _TensorLike | None = None,
    progress: bool = False,
) -> Estimate:
    """The same backwards from `v`, which should be samples of the machine."""
    found = _native.reverse_ais(
        _own(machine), key, machine._near(v), steps, machine._near(data), progress
    )
    return Estimate(found.log_z, found.error)
