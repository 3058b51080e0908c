"""The benchmark's generator draws valid cases, and the same ones each time."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import ricci as rc


@pytest.fixture
def draw(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("bench.generated.draw")


def test_a_seed_gives_its_own_cases_of_every_kind(draw):
    cases = [draw.draw_case(1, n) for n in range(draw.COUNT)]
    assert cases == [draw.draw_case(1, n) for n in range(draw.COUNT)]
    assert not {str(case) for case in cases} & {str(draw.draw_case(2, n)) for n in range(20)}
    assert {case.family for case in cases} == set(draw.FAMILIES)
    assert {case.dtype for case in cases} == {"f32", "f64", "bf16"}
    assert {len(operand.shape) for case in cases for operand in case.operands} >= {2, 3, 4, 5, 6}


def test_each_family_runs_on_ricci_with_a_gradient_for_each_operand(draw):
    side = import_module("bench.generated.with_ricci").RicciCases()
    cases = [draw.draw_case(0, n) for n in range(20)]
    for case in {each.family: each for each in cases}.values():
        result, *gradients = side.case_values(replace(case, has_gradients=True))
        assert [g.shape for g in gradients] == [operand.shape for operand in case.operands]
        assert rc.all(rc.isfinite(result)).item()
