from collections.abc import Callable, Iterable, Mapping

from ricci._core import Tensor, _DeviceLike, _DTypeLike, _TensorLike

class Parameter:
    def __init__(self, value: _TensorLike) -> None: ...
    @property
    def value(self) -> Tensor: ...
    def holds(self, value: object) -> bool: ...
    def replace(self, value: _TensorLike) -> None: ...

class Module:
    def add_parameter(self, name: str, parameter: Parameter, /) -> None: ...
    def add_buffer(self, name: str, value: _TensorLike, /) -> None: ...
    def add_module(self, name: str, child: Module, /) -> None: ...
    def remove(self, name: str, /) -> bool: ...
    def find(self, name: str, /) -> Parameter | None: ...
    def child(self, name: str, /) -> Module | None: ...
    def named_parameters(self) -> list[tuple[str, Parameter]]: ...
    def named_buffers(self) -> list[tuple[str, Parameter]]: ...
    def state_dict(self) -> dict[str, Tensor]: ...
    def load_state_dict(
        self, tensors: Mapping[str, _TensorLike], strict: bool, /
    ) -> tuple[list[str], list[str]]: ...
    def to_device(self, device: _DeviceLike, /) -> None: ...
    def to_dtype(self, dtype: _DTypeLike, /) -> None: ...
    def watch(self) -> None: ...
    def training(self) -> bool: ...
    def train(self, mode: bool, /) -> None: ...
    def next_key(self) -> Tensor: ...

class Layer(Module):
    def __call__(self, input: _TensorLike) -> Tensor: ...

class Attention(Module):
    def __call__(self, *arguments: object) -> Tensor: ...

class _Recurrent(Module):
    def __call__(self, *arguments: object) -> list[Tensor]: ...

class Schedule:
    def __call__(self, step: int) -> float: ...

class Optimizer:
    def step(self, gradients: Iterable[_TensorLike]) -> None: ...
    def steps(self) -> int: ...
    def learning_rate(self) -> float: ...
    def set_learning_rate(self, lr: object) -> None: ...

class Batches:
    def __init__(self, *arguments: object) -> None: ...
    def size(self) -> int: ...
    def __call__(self, step: int, /) -> list[Tensor]: ...

class Progress:
    def __init__(self, total: int, unit: str = "steps", done: int = 0) -> None: ...
    def is_due(self, done: int) -> bool: ...
    def show(self, done: int, note: str = "") -> None: ...

class Units(Module):
    def kind(self) -> str: ...
    def shape(self) -> tuple[int, ...]: ...

class Machine(Module):
    def visible(self) -> Units: ...
    def hidden(self) -> Units: ...

class Estimate:
    log_z: float
    error: float

# The typed functions that call these name their parameters.
linear: Callable[..., Layer]
embedding: Callable[..., Layer]
dropout: Callable[..., Layer]
flatten: Callable[..., Layer]
identity: Callable[..., Layer]
relu: Callable[..., Layer]
silu: Callable[..., Layer]
sigmoid: Callable[..., Layer]
tanh: Callable[..., Layer]
gelu: Callable[..., Layer]
leaky_relu: Callable[..., Layer]
conv: Callable[..., Layer]
conv_transpose: Callable[..., Layer]
max_pool: Callable[..., Layer]
avg_pool: Callable[..., Layer]
lp_pool: Callable[..., Layer]
adaptive_avg_pool: Callable[..., Layer]
adaptive_max_pool: Callable[..., Layer]
channel_norm: Callable[..., Layer]
layer_norm: Callable[..., Layer]
rms_norm: Callable[..., Layer]
group_norm: Callable[..., Layer]
attention: Callable[..., Attention]
rnn: Callable[..., _Recurrent]
gru: Callable[..., _Recurrent]
lstm: Callable[..., _Recurrent]
next_key: Callable[..., Tensor]
uniform: Callable[..., Tensor]
normal: Callable[..., Tensor]
xavier: Callable[..., Tensor]
kaiming: Callable[..., Tensor]
clip_grad_norm: Callable[..., Tensor]
calculate_gain: Callable[..., float]
step_decay: Callable[..., Schedule]
cosine_decay: Callable[..., Schedule]
sgd: Callable[..., Optimizer]
adam: Callable[..., Optimizer]
value_and_grad: Callable[..., tuple[Tensor, list[Tensor]]]
load_checkpoint: Callable[..., tuple[int, Tensor | None]]
average: Callable[..., list[Tensor]]
rank: Callable[..., int]
size: Callable[..., int]
manual_seed: Callable[..., None]
clip_grad_value: Callable[..., None]
save_checkpoint: Callable[..., None]
barrier: Callable[..., None]
replicate: Callable[..., None]
units: Callable[..., Units]
machine: Callable[..., Machine]
load_machine: Callable[..., Machine]
center: Callable[..., Machine]
standardize: Callable[..., Machine]
plain: Callable[..., Machine]
units_as: Callable[..., Units]
units_energy: Callable[..., Tensor]
units_cgf: Callable[..., Tensor]
units_mean: Callable[..., Tensor]
units_var: Callable[..., Tensor]
units_mode: Callable[..., Tensor]
units_sample: Callable[..., Tensor]
energy: Callable[..., Tensor]
interaction_energy: Callable[..., Tensor]
free_energy: Callable[..., Tensor]
inputs_h_from_v: Callable[..., Tensor]
inputs_v_from_h: Callable[..., Tensor]
metropolis: Callable[..., Tensor]
mean_h_from_v: Callable[..., Tensor]
mean_v_from_h: Callable[..., Tensor]
reconstruct: Callable[..., Tensor]
sample_h_from_v: Callable[..., Tensor]
sample_v_from_h: Callable[..., Tensor]
sample_v_from_v: Callable[..., Tensor]
reconstruction_error: Callable[..., Tensor]
train_machine: Callable[..., Tensor]
log_pseudolikelihood: Callable[..., Tensor]
log_likelihood: Callable[..., Tensor]
initialize: Callable[..., None]
zerosum: Callable[..., None]
set_standardization: Callable[..., None]
fit_standardization: Callable[..., None]
rescale_hidden: Callable[..., bool]
rescale_weights: Callable[..., bool]
save_machine: Callable[..., None]
log_partition: Callable[..., float]
ais: Callable[..., Estimate]
reverse_ais: Callable[..., Estimate]
