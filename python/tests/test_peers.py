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
