"""Convolutions, pooling and resizing against PyTorch, over random arguments and layouts."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pytest
from arrays import CASES, Array, random_view

import ricci as rc
from ricci.nn import functional as ours

pytestmark = pytest.mark.peers

Random = np.random.Generator
# Each case compiles several kernels, and most tests run for three ranks.
ROUNDS = range(max(CASES // 10, 1))
each_rank = pytest.mark.parametrize("dims", [1, 2, 3])


@pytest.fixture
def theirs() -> Any:
    return import_module("torch.nn.functional")


def ints(rng: Random, low: Any, high: Any, count: int) -> tuple[int, ...]:
    return tuple(rng.integers(low, high, count, endpoint=True).tolist())


def chance(rng: Random, odds: float = 0.5) -> bool:
    return bool(rng.random() < odds)


def images(
    rng: Random, channels: int, lengths: Any, real: str, may_lack_batch: bool = True
) -> Array:
    """Whole numbers, so that a window often has equal maxima."""
    batch = () if may_lack_batch and chance(rng, 0.2) else ints(rng, 1, 3, 1)
    x = random_view(rng, (*batch, channels, *lengths), real)
    if chance(rng, 0.3):
        return np.moveaxis(np.moveaxis(x, len(batch), -1).copy(), -1, len(batch))
    return x.copy() if chance(rng, 0.3) else x


def compare(
    rng: Random, device: str, functions: list[Callable[..., Any]], inputs: list[Array], note: object
) -> None:
    """Ours and theirs give the same results, with and without a tape, and the same gradients."""
    torch = import_module("torch")
    leaves = [torch.tensor(x.copy(), requires_grad=True) for x in inputs]
    tensors = [rc.asarray(x, device=device) for x in inputs]
    expected = functions[1](*leaves)
    seed = random_view(rng, expected.shape, inputs[0].dtype)
    gradients = torch.autograd.grad(expected, leaves, torch.tensor(seed.copy()))
    result, pullback = rc.vjp(functions[0], *tensors)
    actual = [functions[0](*tensors), result, *pullback(rc.asarray(seed, device=device))]
    tolerance = 1e-4 if inputs[0].dtype == np.float32 else 1e-10
    for n, (a, b) in enumerate(zip(actual, [expected, expected, *gradients], strict=True)):
        message = f"result {n} of {note}, for {[(x.shape, x.strides) for x in inputs]}"
        np.testing.assert_allclose(
            a.numpy(), b.detach().numpy(), tolerance, tolerance, err_msg=message, strict=True
        )


@pytest.fixture
def same(rng: Random, device: str, theirs: Any) -> Callable[..., None]:
    """Compares the functions of one name, which get the same positional arguments."""

    def check(name: str, inputs: list[Array], *arguments: Any) -> None:
        functions = [
            lambda *x, side=side: getattr(side, name)(*x, *arguments) for side in (ours, theirs)
        ]
        compare(rng, device, functions, inputs, (name, arguments))

    return check


def filters(
    rng: Random, dims: int, real: str
) -> tuple[int, Array, tuple[int, ...], tuple[int, ...]]:
    """The groups, the weight, the stride and the dilation."""
    groups, made, taken = ints(rng, 1, [3, 10 // dims, 4], 3)
    weight = random_view(rng, (groups * made, taken, *ints(rng, 1, 5 - dims // 2, dims)), real)
    return groups, weight, ints(rng, 1, 3, dims), ints(rng, 1, 3 - dims // 3, dims)


def spans(kernel: Any, dilation: Any) -> Array:
    result: Array = (np.array(kernel) - 1) * dilation + 1
    return result


@each_rank
def test_convolution(rng: Random, same: Any, real: str, dims: int) -> None:
    for _ in ROUNDS:
        groups, weight, stride, dilation = filters(rng, dims, real)
        padding = ints(rng, 0, 3, dims)
        least = np.maximum(spans(weight.shape[2:], dilation) - 2 * np.array(padding), 1)
        x = images(
            rng, groups * weight.shape[1], ints(rng, least, least + 24 // dims**2, dims), real
        )
        bias = random_view(rng, weight.shape[:1], real)
        same(f"conv{dims}d", [x, weight, bias], stride, padding, dilation, groups)


@each_rank
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolution_with_named_padding(rng: Random, same: Any, real: str, dims: int) -> None:
    for _ in ROUNDS[::3]:
        groups, weight, _, dilation = filters(rng, dims, real)
        x = images(rng, groups * weight.shape[1], spans(weight.shape[2:], dilation) + 2, real)
        name = "same" if chance(rng, 0.8) else "valid"
        same(f"conv{dims}d", [x, weight], None, 1, name, dilation, groups)


@each_rank
def test_transposed_convolution(rng: Random, same: Any, real: str, dims: int) -> None:
    for _ in ROUNDS:
        groups, weight, stride, dilation = filters(rng, dims, real)
        lengths = ints(rng, 1, 18 // dims**2 + 1, dims)
        whole = (np.array(lengths) - 1) * stride + spans(weight.shape[2:], dilation)
        padding = ints(rng, 0, np.minimum((whole - 1) // 2, 4), dims)
        extra = ints(rng, 0, np.array(stride) - 1, dims)
        inputs = [
            images(rng, len(weight), lengths, real),
            weight,
            random_view(rng, [groups * weight.shape[1]], real),
        ]
        same(f"conv_transpose{dims}d", inputs, stride, padding, extra, groups, dilation)


def compare_extras(rng: Random, device: str, theirs: Any, real: str, dims: int) -> None:
    """PyTorch pads and flips by hand, and its gradient for the input is the transposed op."""
    groups, weight, stride, dilation = filters(rng, dims, real)
    least = np.maximum(spans(weight.shape[2:], dilation), 4)
    x = images(rng, groups * weight.shape[1], ints(rng, least, least + 3, dims), real)
    padding = [ints(rng, 0, 3, 2) for _ in range(dims)]
    mode = str(rng.choice(["zeros", "reflect", "replicate", "circular"]))
    options = {"stride": stride, "dilation": dilation, "groups": groups}
    is_flipped = chance(rng)
    extras = options | {"padding": padding, "padding_mode": mode, "flip_kernel": is_flipped}

    def by_hand(x: Any, w: Any) -> Any:
        padded = theirs.pad(x, sum(padding[::-1], ()), mode.replace("zeros", "constant"))
        w = w.flip(list(range(2, w.ndim))) if is_flipped else w
        return getattr(theirs, f"conv{dims}d")(padded, w, **options)

    def forward(x: Any, w: Any) -> Any:
        return getattr(ours, f"conv{dims}d")(x, w, **extras)

    compare(rng, device, [forward, by_hand], [x, weight], extras)

    torch = import_module("torch")
    rest = (np.sum(padding, 1) + x.shape[-dims:] - spans(weight.shape[2:], dilation)) % stride
    leaf = torch.tensor(x.copy(), requires_grad=True)
    y = random_view(rng, by_hand(leaf, torch.tensor(weight.copy())).shape, real)
    functions: list[Callable[..., Any]] = [
        lambda y, w: getattr(ours, f"conv_transpose{dims}d")(y, w, output_padding=rest, **extras),
        lambda y, w: torch.autograd.grad(by_hand(leaf, w), leaf, y, create_graph=True)[0],
    ]
    compare(rng, device, functions, [y, weight], ("transposed", extras))


@each_rank
def test_edges_asymmetric_padding_and_flipped_kernels(
    rng: Random, device: str, theirs: Any, real: str, dims: int
) -> None:
    for _ in ROUNDS[::2]:
        compare_extras(rng, device, theirs, real, dims)


def pool_case(
    rng: Random, dims: int, real: str, dilation: Any = 1
) -> tuple[Array, tuple[Any, ...]]:
    """An input, and the kernel's size, the stride and the padding."""
    kernel = ints(rng, 1, 5 - dims // 2, dims)
    least = spans(kernel, dilation)
    x = images(rng, int(rng.integers(1, 10)), ints(rng, least, least + 30 // dims**2, dims), real)
    stride = ints(rng, 1, 4, dims) if chance(rng, 0.8) else None
    return x, (kernel, stride, ints(rng, 0, np.array(kernel) // 2, dims))


def compare_maxima(
    rng: Random, same: Any, device: str, name: str, x: Array, *arguments: Any
) -> None:
    if chance(rng, 0.4):
        x[rng.random(x.shape) < 0.15] = np.nan
        x[rng.random(x.shape) < 0.6] = -np.inf
    same(name, [x], *arguments)
    torch = import_module("torch")
    expected = getattr(torch.nn.functional, name)(torch.tensor(x.copy()), *arguments, True)
    actual = getattr(ours, name)(rc.asarray(x, device=device), *arguments, True)
    for a, b in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(a.numpy(), b.numpy(), str(arguments), strict=True)


@each_rank
def test_max_pool(rng: Random, same: Any, device: str, real: str, dims: int) -> None:
    for _ in ROUNDS:
        dilation = ints(rng, 1, 2, dims)
        x, arguments = pool_case(rng, dims, real, dilation)
        compare_maxima(rng, same, device, f"max_pool{dims}d", x, *arguments, dilation, chance(rng))


@each_rank
def test_average_pool(rng: Random, same: Any, real: str, dims: int) -> None:
    for _ in ROUNDS:
        x, arguments = pool_case(rng, dims, real)
        divisor = [-3] if dims > 1 and chance(rng, 0.2) else []
        same(f"avg_pool{dims}d", [x], *arguments, chance(rng), chance(rng), *divisor)


@each_rank
def test_lp_pool(rng: Random, same: Any, real: str, dims: int) -> None:
    for _ in ROUNDS[::2]:
        x, (kernel, stride, _) = pool_case(rng, dims, real)
        p = float(rng.choice([1, 2, 3, 4, 1.5, 0.5, -2]))
        x = x if p in (2, 4) else abs(x) + 1
        same(f"lp_pool{dims}d", [x], p, kernel[0] if dims == 1 else kernel, stride, chance(rng))


@each_rank
def test_adaptive_pools(rng: Random, same: Any, device: str, real: str, dims: int) -> None:
    for _ in ROUNDS[::2]:
        sizes = ints(rng, 1, 18 // dims, dims)
        lengths = (
            np.array(sizes) * ints(rng, 1, 3, dims)
            if chance(rng, 0.3)
            else ints(rng, 1, 30 // dims, dims)
        )
        x = images(rng, int(rng.integers(1, 6)), lengths, real)
        wanted = (None, *sizes[1:]) if dims > 1 and chance(rng, 0.2) else sizes
        same(f"adaptive_avg_pool{dims}d", [x], wanted)
        compare_maxima(rng, same, device, f"adaptive_max_pool{dims}d", x, wanted)


def test_unfold_and_fold(rng: Random, same: Any, real: str) -> None:
    for _ in ROUNDS:
        kernel, dilation, stride = (ints(rng, 1, most, 2) for most in (4, 2, 3))
        arguments = (kernel, dilation, ints(rng, 0, 3, 2), stride)
        least = spans(kernel, dilation)
        x = images(rng, int(rng.integers(1, 4)), ints(rng, least, least + 6, 2), real)
        same("unfold", [x], *arguments)
        columns = random_view(rng, ours.unfold(x, *arguments).shape, real)
        same("fold", [columns], x.shape[-2:], *arguments)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_pad(rng: Random, same: Any, real: str, mode: str) -> None:
    for _ in ROUNDS:
        dims = int(rng.integers(1, 4))
        x = images(rng, 2, ints(rng, 5, 8, dims), real)
        same("pad", [x], ints(rng, -2, 3, 2 * dims), mode, -2.5 if mode == "constant" else None)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "area"])
def test_interpolate(rng: Random, same: Any, mode: str) -> None:
    """In f32, since PyTorch's two passes disagree on the nearest element of an f64 tensor."""
    for _ in [*ROUNDS, *ROUNDS]:
        dims = int(rng.integers(1, 4))
        x = images(rng, int(rng.integers(1, 5)), ints(rng, 1, 24 // dims, dims), "float32", False)
        factors = [float(rng.choice([0.4, 0.5, 0.75, 1.3, 1.5, 2, 3, 3.7])) for _ in range(dims)]
        has_size = chance(rng) or min(np.multiply(factors, x.shape[2:])) < 1
        target = (ints(rng, 1, 40 // dims, dims), None) if has_size else (None, factors)
        name = ["", "bi", "tri"][dims - 1] + mode if mode == "linear" else mode
        align_corners = chance(rng) if mode == "linear" else None
        # Where a fractional factor keeps or doubles a size, PyTorch's gradient is not that of its
        # own result.
        is_ambiguous = mode == "nearest" and any(
            factor % 1 and int(factor * length) in (length, 2 * length)
            for factor, length in zip(factors, x.shape[2:], strict=True)
        )
        recompute = not has_size and (chance(rng, 0.3) or is_ambiguous)
        same("interpolate", [x], *target, name, align_corners, recompute)


def test_pixel_shuffles(rng: Random, same: Any, real: str) -> None:
    for _ in ROUNDS[::2]:
        factor, channels, height, width = ints(rng, 1, 3, 4)
        batch = ints(rng, 1, 3, int(rng.integers(3)))
        x = random_view(rng, (*batch, channels * factor**2, height * factor, width * factor), real)
        same("pixel_shuffle", [x], factor)
        same("pixel_unshuffle", [x], factor)
