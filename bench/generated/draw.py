"""Draws the cases of a seed."""

from collections.abc import Callable, Sequence
from math import exp, log, prod
from random import Random

from bench.generated.cases import Case, Contraction, Convolution, Operand, Sizes, Stencil

COUNT = 200
MOST_ELEMENTS = 4 << 20
MOST_AXES = 6

Drawn = tuple[Contraction | Stencil | Convolution, list[Operand]]


def _spread(rng: Random, least: float, most: float) -> float:
    return exp(rng.uniform(log(least), log(most)))


def _points(rng: Random, most: float) -> float:
    """One case in ten is tiny."""
    return _spread(rng, 30, 3000) if rng.random() < 0.1 else _spread(rng, most / 1000, most)


def _sizes(rng: Random, count: int, points: float) -> list[int]:
    """Some are thin, and the rest are as often a multiple of 8 as anything else."""
    thin = {n: rng.randint(2, 7) for n in range(count - 1) if rng.random() < 0.2}
    shares = [0 if n in thin else rng.uniform(0.5, 1.5) for n in range(count)]
    rest = max(points / prod(thin.values()), 1)
    sizes = [thin.get(n) or max(round(rest ** (s / sum(shares))), 2) for n, s in enumerate(shares)]
    rng.shuffle(sizes)
    return [n // 8 * 8 if n > 8 and rng.random() < 0.5 else n for n in sizes]


def _operand(rng: Random, shape: Sequence[int]) -> Operand:
    axes = list(range(len(shape)))
    order = rng.sample(axes, len(axes)) if rng.random() < 0.2 else axes
    flipped = [axis for axis in axes if rng.random() < 0.6] if rng.random() < 0.15 else []
    return Operand(tuple(shape), tuple(order), tuple(flipped))


def _indexed(rng: Random, roles: list[str], count: int, points: float, **kind: str) -> Drawn | None:
    """Each role is an index, and names the operands that have it: 0, 1, 2, or Y for the result."""
    names = "ijklmnpq"[: len(roles)]
    sizes = dict(zip(names, _sizes(rng, len(roles), points), strict=True))

    def axes_of(member: str) -> str:
        axes = [name for name, role in zip(names, roles, strict=True) if member in role]
        return "".join(rng.sample(axes, len(axes)) if rng.random() < 0.3 else axes)

    inputs, output = [axes_of(str(n)) for n in range(count)], axes_of("Y")
    if max(map(len, [*inputs, output])) not in range(2, MOST_AXES + 1):
        return None
    if any(prod(sizes[i] for i in axes) > MOST_ELEMENTS for axes in [*inputs, output]):
        return None
    operands = [_operand(rng, [sizes[i] for i in axes]) for axes in inputs]
    return Contraction(tuple(inputs), output, **kind), operands


def _roles(rng: Random, **choices: Sizes) -> list[str]:
    members = {"batch": "01Y", "left": "0Y", "summed": "01", "right": "1Y"}
    return [members[role] for role, counts in choices.items() for _ in range(rng.choice(counts))]


def _product(rng: Random) -> Drawn | None:
    roles = _roles(rng, batch=(0, 0, 1, 2), left=(1, 1, 2), summed=(1, 1, 2), right=(1, 1, 2))
    return _indexed(rng, roles, 2, _points(rng, 3e8))


def _matrix_vector(rng: Random) -> Drawn | None:
    roles = _roles(rng, batch=(0, 0, 1, 2), left=(0, 1, 1, 2), summed=(1, 1, 2))
    return _indexed(rng, rng.sample(roles, len(roles)), 2, _points(rng, MOST_ELEMENTS))


def _outer(rng: Random) -> Drawn | None:
    roles = _roles(rng, batch=(0, 1, 2), left=(1, 2), right=(0, 1, 1, 2))
    return _indexed(rng, roles, 2, _points(rng, MOST_ELEMENTS))


def _three_factors(rng: Random) -> Drawn | None:
    chain, bilinear, khatri_rao = (
        ["0Y", "01", "12", "2Y"],
        ["02Y", "1Y", "01", "12"],
        ["0Y", "01", "02", "12Y"],
    )
    roles = ["012Y"] * rng.randint(0, 1) + rng.choice([chain, bilinear, khatri_rao])
    return _indexed(rng, roles, 3, _points(rng, 3e8))


def _other_reducer(rng: Random) -> Drawn | None:
    kinds = [("sum", "max"), ("sum", "min"), ("sum", "logsumexp"), ("product", "max")]
    kinds += [("distance", "+"), ("distance", "max"), ("square", "mean")]
    term, reducer = rng.choice(kinds)
    roles = _roles(rng, batch=(0, 0, 1), left=(1, 1, 2), summed=(1,), right=(0, 1, 1, 1))
    return _indexed(rng, roles, 2, _points(rng, 2e7), term=term, reducer=reducer)


def _reduction(rng: Random) -> Drawn | None:
    reducer = rng.choice(["+", "mean", "max", "logsumexp", "argmax"])
    roles = ["0Y"] * rng.randint(1, 3) + ["0"] * (1 if reducer == "argmax" else rng.randint(1, 3))
    roles = rng.sample(roles, len(roles))
    return _indexed(rng, roles, 1, _points(rng, MOST_ELEMENTS), reducer=reducer)


def _stencil(rng: Random) -> Drawn | None:
    dims = rng.choice([1, 2, 2, 3])
    has_batch = dims == 1 or rng.random() < 0.4
    taps = {1: (2, 3, 5, 9, 16, 31), 2: (2, 3, 3, 5, 7), 3: (2, 3, 3)}[dims]
    window = (rng.choice(taps),) * dims
    reducer = rng.choice(["+", "+", "+", "max"])
    edge = rng.choice(["valid", "pad", "clamp", "mod", "reflect"])
    stride, dilation = rng.choice([1, 1, 1, 2, 3]), rng.choice([1, 1, 1, 2])
    shape = _sizes(rng, dims + has_batch, _points(rng, MOST_ELEMENTS / 2))
    if min(shape[has_batch:]) <= dilation * window[0]:
        return None
    work = Stencil(has_batch, window, stride, dilation, edge, reducer)
    return work, [_operand(rng, shape), _operand(rng, window)]


def _convolution(rng: Random) -> Drawn | None:
    dims = rng.choice([1, 2, 2, 2, 3])
    kernel = rng.choice({1: (1, 3, 4, 5, 9), 2: (1, 2, 3, 3, 3, 5, 7), 3: (1, 2, 3, 3)}[dims])
    widths = (1, 3, 4, 8, 12, 16, 20, 32, 48, 64, 96, 128)
    groups, inputs, outputs = rng.choice(
        [(1, rng.choice(widths), rng.choice(widths))] * 3
        + [(rng.choice([2, 4, 8]), rng.choice(widths[:8]), rng.choice(widths[:8]))]
        + [(rng.choice(widths[1:]), 1, rng.choice([1, 1, 2]))]
    )
    is_transposed, is_last = rng.random() < 0.2, rng.random() < 0.35
    stride, dilation = rng.choice([1, 1, 1, 2, 2, 3]), rng.choice([1, 1, 1, 2])
    padding = rng.choice([0, dilation * (kernel // 2), dilation * (kernel // 2)])
    modes = ["zeros"] * 6 + (["reflect", "replicate", "circular"] if padding else [])
    mode = "zeros" if is_transposed else rng.choice(modes)
    batch = rng.choice([1, 1, 2, 3, 8, 16, 32])
    places = _spread(rng, 3e5, 6e8) / (batch * groups * inputs * outputs * kernel**dims)
    side = places ** (1 / dims) * (1 if is_transposed else stride)
    lengths = [round(side * rng.uniform(0.8, 1.25)) for _ in range(dims)]
    largest = prod(lengths) * batch * groups * max(inputs, outputs)
    if (
        min(lengths) <= dilation * kernel
        or largest * stride ** (dims * is_transposed) > MOST_ELEMENTS
    ):
        return None
    channels = (groups * inputs, outputs) if is_transposed else (groups * outputs, inputs)
    order = (0, *range(2, dims + 2), 1) if is_last else tuple(range(dims + 2))
    shapes = [(batch, groups * inputs, *lengths), channels + (kernel,) * dims]
    work = Convolution(dims, stride, padding, dilation, groups, mode, is_transposed, is_last)
    return work, [Operand(shape, order) for shape in shapes]


# With how many of each twenty cases.
FAMILIES: dict[str, tuple[Callable[[Random], Drawn | None], int]] = {
    "product": (_product, 4),
    "matrix-vector": (_matrix_vector, 2),
    "outer": (_outer, 1),
    "three factors": (_three_factors, 1),
    "other reducer": (_other_reducer, 2),
    "reduction": (_reduction, 1),
    "stencil": (_stencil, 4),
    "convolution": (_convolution, 5),
}


def draw_case(seed: int, number: int) -> Case:
    rng = Random(f"{seed} {number}")
    turns = [family for family, (_, share) in FAMILIES.items() for _ in range(share)]
    family = turns[number % len(turns)]
    while (drawn := FAMILIES[family][0](rng)) is None:
        pass
    work, operands = drawn
    dtype = rng.choice(["f32"] * 5 + ["f64", "bf16"])
    reducer = "+" if isinstance(work, Convolution) else work.reducer
    # Libraries share out ties differently, and bf16 has many.
    is_smooth = reducer != "argmax" and not (dtype == "bf16" and reducer in ("max", "min"))
    return Case(number, family, work, tuple(operands), dtype, is_smooth and rng.random() < 0.4)
