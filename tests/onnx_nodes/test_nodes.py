"""Runs ONNX's own tests of each op that has an adapter, with ONNX's own tolerances."""

import os
import warnings

import adapt_layers  # noqa: F401
import adapt_sequences  # noqa: F401
import adapt_spatial  # noqa: F401
import numpy as np
import onnx
import pytest
from adapters import ADAPTERS, Unsupported
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.runner import Runner
from skipped import SKIPPED

import ricci as rc

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
DEVICES = (os.environ.get("RICCI_TEST_DEVICES") or "cpu,reference").split(",")
REASONS = {name: reason for reason, names in SKIPPED.items() for name in names}


def node_cases():
    """An "expanded" case is the same test of a graph of other ops."""
    with warnings.catch_warnings():
        # Some of the cases overflow on purpose.
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return {
        case.name.removeprefix("test_"): case
        for case in cases
        if "_expanded" not in case.name
        and len(case.model.graph.node) == 1
        and case.model.graph.node[0].op_type in ADAPTERS
    }


CASES = node_cases()


def to_tensor(value, device):
    array = np.asarray(value)
    if array.dtype == np.uint64:
        raise Unsupported("there is no u64")
    if array.dtype == np.float64 and not rc.Device(device).supports("f64"):
        pytest.skip(f"{device} has no f64")
    if array.dtype == BFLOAT16:
        return rc.asarray(array.astype(np.float32), "bf16", device)
    return rc.asarray(array, device=device)


def to_array(tensor):
    tensor = tensor.to("cpu")
    return (
        tensor.astype("f32").numpy().astype(BFLOAT16) if tensor.dtype == rc.bf16 else tensor.numpy()
    )


def run_node(node, inputs, device):
    given = iter(inputs)
    tensors = [to_tensor(next(given), device) if name else None for name in node.input]
    attributes = {}
    for attribute in node.attribute:
        value = onnx.helper.get_attribute_value(attribute)
        attributes[attribute.name] = value.decode() if isinstance(value, bytes) else value
    results = ADAPTERS[node.op_type](*tensors, **attributes)
    results = [results] if isinstance(results, rc.Tensor) else results
    return [to_array(results[n]) for n, name in enumerate(node.output) if name]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", CASES)
def test_node(name, device):
    case = CASES[name]
    [node] = case.model.graph.node
    for inputs, expected in case.data_sets:
        try:
            actual = run_node(node, inputs, device)
        except Unsupported as lack:
            assert REASONS.get(name) == str(lack), "the table of skipped tests must say so"
            pytest.skip(str(lack))
        assert name not in REASONS, "it runs, so it must leave the table of skipped tests"
        Runner.assert_similar_outputs(
            [np.asarray(y) for y in expected], actual, case.rtol, case.atol
        )


def test_the_table_and_the_adapters_name_only_what_onnx_tests():
    assert set(REASONS) <= set(CASES)
    assert {case.model.graph.node[0].op_type for case in CASES.values()} == set(ADAPTERS)
