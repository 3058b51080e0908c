"""PyTorch's own samples of its ops, through every function of the same name.

A sample may be refused, but it must not give another value or gradient.
"""

import functools
import itertools
import os
from importlib import import_module

import numpy as np
import pytest

import ricci as rc

pytestmark = pytest.mark.peers

SAMPLES_OF_EACH = int(os.environ.get("RICCI_OP_SAMPLES", "12"))
SHARDS = 16

# docs/from-numpy-and-pytorch.md has these in its table of differences.
OTHER_MEANING = {
    "equal": lambda sample: True,
    "max": lambda sample: sample.args,
    "min": lambda sample: sample.args,
    "var": lambda sample: not sample.kwargs.keys() & {"correction", "unbiased"},
    "std": lambda sample: not sample.kwargs.keys() & {"correction", "unbiased"},
}
# PyTorch's slope assumes that a log_softmax comes before, or reaches the triangle that is not read.
OTHER_GRADIENT = {"nn.functional.ctc_loss", "cholesky_solve"}
# The table passes these two the other way round.
SWAPPED = {"polygamma", "special.polygamma", "nn.functional.embedding"}
WITHOUT_VALUES = {"empty", "empty_like", "new_empty", "nn.functional.dropout"}


def first_columns(x, count):
    return x[..., :count]


# Vectors have no sign of their own, and a library may report more or less about a solution.
COMPARABLE = {
    "linalg.eigh": lambda out: (out[0], abs(out[1])),
    "linalg.svd": lambda out: (
        abs(first_columns(out[0], out[1].shape[-1])),
        out[1],
        abs(first_columns(out[2].mT, out[1].shape[-1])),
    ),
    "linalg.lstsq": lambda out: out[0],
    # Where values tie, PyTorch may give any of their positions.
    **dict.fromkeys(["mode", "kthvalue"], lambda out: out[0]),
}


def find(name):
    *folders, last = name.split(".")
    if folders and folders != ["special"]:
        return getattr(
            functools.reduce(lambda home, part: getattr(home, part, None), folders, rc), last, None
        )
    if name == "repeat":
        return rc.Tensor.repeat
    if last == "where":
        return rc.Tensor.where
    for home in (rc, rc.Tensor, rc.nn.functional):
        found = vars(home).get(last)
        if isinstance(found, property):
            return found.fget
        if callable(found) and (home is not rc.nn.functional or last != "unfold"):
            return found
    return None


@functools.cache
def known_ops():
    table = import_module("torch.testing._internal.common_methods_invocations").op_db
    return [op for op in table if find(op.name) and op.variant_test_name != "singular"]


def leaves(tree):
    if isinstance(tree, list | tuple):
        return [leaf for each in tree for leaf in leaves(each)]
    return leaves(list(tree.values())) if isinstance(tree, dict) else [tree]


def converted(torch, tree, tensors):
    if isinstance(tree, list | tuple):
        return (list if isinstance(tree, list) else tuple)(
            converted(torch, x, tensors) for x in tree
        )
    if isinstance(tree, dict):
        return {name: converted(torch, x, tensors) for name, x in tree.items()}
    if isinstance(tree, torch.device):
        return str(tree)
    if isinstance(tree, torch.nn.PairwiseDistance):
        return rc.nn.functional.pairwise_distance
    if not isinstance(tree, torch.Tensor):
        return tree
    return tensors[id(tree)] if id(tree) in tensors else rc.asarray(tree.detach().clone())


def assert_agree(torch, ours, theirs, inputs, note):
    assert len(ours) == len(theirs), note
    for a, e in zip(ours, theirs, strict=True):
        types = [str(getattr(x, "dtype", "")) for x in (a, e, *inputs)]
        is_narrow = any(name.endswith(("f32", "float32", "c64", "16", "x64")) for name in types)
        if isinstance(e, torch.Tensor):
            e = e.detach().resolve_conj().resolve_neg()
            a, e = a.astype("c128").numpy(), e.to(torch.complex128).numpy()
        assert np.shape(a) == np.shape(e), note
        bound = 1e-4 if is_narrow else 1e-7
        np.testing.assert_allclose(a, e, bound, bound, err_msg=note)


def check(torch, op, sample):
    """Gives whether Ricci takes the sample."""
    given = ((sample.input, *sample.args), sample.kwargs)
    comparable = COMPARABLE.get(op.name, lambda out: out)
    inputs = {id(x): x for x in leaves(given) if isinstance(x, torch.Tensor) and x.requires_grad}
    note = f"{op.name} {op.variant_test_name}: {sample.summary()}"

    def ours(*tensors):
        args, kwargs = converted(torch, given, dict(zip(inputs, tensors, strict=True)))
        kwargs.pop("requires_grad", None)
        args = (args[1], args[0], *args[2:]) if op.name in SWAPPED else args
        args = (args[1], *args[0]) if op.name == "einsum" else args
        return leaves(comparable(find(op.name)(*args, **kwargs)))

    primals = [rc.asarray(x.detach().clone()) for x in inputs.values()]
    try:
        actual = ours(*primals)
    except rc.Error as error:
        print(f"refused {op.name}: {error}".splitlines()[0])
        return False
    expected = leaves(comparable(op(*given[0], **given[1])))
    if op.name in WITHOUT_VALUES:
        return True
    assert_agree(torch, actual, expected, leaves(given), note)
    places = [n for n, e in enumerate(expected) if getattr(e, "requires_grad", False)]
    if not places or not inputs or not op.supports_autograd or op.name in OTHER_GRADIENT:
        return True
    seeds = [torch.randn_like(expected[n]) for n in places]
    try:
        wanted = torch.autograd.grad(
            [expected[n] for n in places], [*inputs.values()], seeds, allow_unused=True
        )
    except RuntimeError:
        return True
    outputs, pullback = rc.vjp(lambda *tensors: [ours(*tensors)[n] for n in places], *primals)
    gradients = pullback([rc.asarray(s, y.dtype) for s, y in zip(seeds, outputs, strict=True)])
    # Ricci gives 0 for some slopes that PyTorch leaves undefined.
    pairs = [(a, e) for a, e in zip(gradients, wanted, strict=True) if e is not None]
    defined = [rc.where(rc.asarray(e.isfinite()), a, 0) for a, e in pairs]
    assert_agree(
        torch,
        defined,
        [e.where(e.isfinite(), 0) for _, e in pairs],
        leaves(given),
        f"gradient of {note}",
    )
    return True


def samples_of(torch, op):
    types = [torch.float64, torch.int64, torch.float32, torch.complex128, torch.bool]
    supported = [each for each in types if op.supports_dtype(each, "cpu")]
    extra = [torch.complex128] if torch.complex128 in supported[1:] and "." in op.name else []
    for dtype in supported[:1] + extra:
        is_traced = op.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
        torch.manual_seed(0)
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=is_traced))
        step = max(len(samples) // SAMPLES_OF_EACH, 1) | 1
        differs = OTHER_MEANING.get(op.name, lambda sample: False)
        yield from itertools.filterfalse(differs, samples[::step])


def test_most_ops_are_here():
    assert len(known_ops()) >= 450


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shard", range(SHARDS))
def test_no_sample_gives_another_result(shard):
    torch = import_module("torch")
    faults = []
    for op in known_ops()[shard::SHARDS]:
        try:
            taken = [check(torch, op, sample) for sample in samples_of(torch, op)]
            print(f"{op.name}: took {sum(taken)} of {len(taken)}")
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n".join(faults)
