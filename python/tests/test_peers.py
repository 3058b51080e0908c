"""Beside PyTorch and JAX."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pytest

import ricci as rc

pytestmark = pytest.mark.peers


@pytest.fixture
def torch() -> Any:
    return import_module("torch")


@pytest.mark.parametrize("name", ["bool", "uint8", "int32", "float16", "bfloat16", "float64"])
def test_torch_tensors_are_shared_both_ways(torch: Any, name: str) -> None:
    source = torch.arange(24).reshape(4, 6).to(getattr(torch, name)).T[1::2]
    tensor = rc.asarray(source, source.dtype)
    assert tensor.tolist() == source.tolist()
    back = torch.from_dlpack(tensor)
    assert (back.dtype, back.data_ptr()) == (source.dtype, source.data_ptr())
    assert back.stride() == source.stride()


VIEWS = {
    "dense": lambda t: t,
    "turned": lambda t: t.T,
    "stepped": lambda t: t[1::2, 1:5],
    "flipped": lambda t: t[::-1, ::-2],
    "flipped row": lambda t: t[:1][::-1],
    "broadcast": lambda t: t[:1].broadcast_to((3, 6)),
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_is_shared_with_torch_or_else_copied(torch: Any, view: str) -> None:
    tensor = VIEWS[view](rc.arange(24.0).reshape(4, 6))
    address, is_forward = tensor.numpy().ctypes.data, min(tensor.strides) >= 0
    assert np.from_dlpack(tensor).ctypes.data == address
    for taken in (
        torch.from_dlpack(tensor),
        torch.from_dlpack(tensor.__dlpack__()),
        torch.from_dlpack(tensor.__dlpack__(max_version=(1, 0))),
    ):
        assert taken.tolist() == tensor.tolist()
        assert (taken.data_ptr() == address) == is_forward
    assert torch.as_tensor(tensor).tolist() == tensor.tolist()
    if not is_forward:
        with pytest.raises(BufferError, match="negative strides"):
            torch.from_dlpack(tensor, copy=False)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_reaches_jax_or_is_refused(view: str) -> None:
    jax = import_module("jax")
    tensor = VIEWS[view](rc.arange(24.0).reshape(4, 6))
    if view in ("stepped", "broadcast"):
        with pytest.raises(jax.errors.JaxRuntimeError, match="strid"):
            jax.numpy.from_dlpack(tensor)
        return
    import_module("torch")  # From then on, a consumer that is not known gets no negative strides.
    taken = jax.numpy.from_dlpack(tensor)
    assert rc.asarray(taken).tolist() == tensor.tolist()
    if view == "dense":
        assert taken.unsafe_buffer_pointer() == tensor.numpy().ctypes.data


def test_formula_writes_into_a_torch_tensor(torch: Any) -> None:
    y = torch.ones(3)
    rc.Formula("y[i] += A[i,j]")(y=y, A=torch.ones(3, 4))
    assert y.tolist() == [5, 5, 5]


def test_torch_tensor_that_needs_gradients_is_refused(torch: Any) -> None:
    with pytest.raises(rc.Error, match="detach"):
        rc.asarray(torch.ones(2, requires_grad=True))


@pytest.mark.parametrize("name", ["int32", "bfloat16", "float32"])
def test_jax_arrays_are_borrowed_and_never_written(name: str) -> None:
    jnp = import_module("jax.numpy")
    source = jnp.arange(6, dtype=name).reshape(2, 3)
    tensor = rc.asarray(source)
    assert tensor.numpy().ctypes.data == source.unsafe_buffer_pointer()
    assert tensor.read_only
    assert rc.from_dlpack(source).read_only
    assert (jnp.from_dlpack(tensor * 2) == source * 2).all()


def test_bfloat16_is_shared_with_numpy_through_ml_dtypes() -> None:
    a = np.array([1.5, -2], import_module("ml_dtypes").bfloat16)
    tensor = rc.asarray(a[::-1])
    assert (tensor.dtype, tensor.tolist()) == ("bf16", [-2, 1.5])
    assert np.asarray(tensor).dtype == a.dtype
    assert np.shares_memory(tensor.numpy(), a)


@pytest.mark.parametrize("imports", ["ricci, torch, jax", "jax, torch, ricci"])
def test_thread_pools_and_compilers_coexist(run_script: Callable[[str], str], imports: str) -> None:
    printed = run_script(f"""
        import {imports}

        x = torch.ones(400, 400)
        for _ in range(5):
            x = torch.from_dlpack(ricci.matmul(x @ x, x) / 400**2)
        print(jax.jit(jax.numpy.sum)(x.numpy()))
    """)
    assert printed == "160000.0"
