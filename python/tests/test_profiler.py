import json
import threading
from pathlib import Path

import pytest

import ricci as rc

PRODUCT = "C[i,j] := A[i,k] * B[k,j]"


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_product_has_its_operations_and_bytes(device: str) -> None:
    f, a, b = (
        rc.Formula(PRODUCT),
        rc.ones((20, 30), device=device),
        rc.ones((30, 40), device=device),
    )
    with rc.Profiler() as profiler:
        for _ in range(3):
            f(A=a, B=b)
    f(A=a, B=b)
    [kernel] = profiler.kernels()
    assert (kernel.formula, kernel.kernel, kernel.calls) == (f"`{PRODUCT}`", "C", 3)
    assert (kernel.operations, kernel.bytes) == (3 * 2 * 20 * 30 * 40, 3 * 4 * (600 + 1200 + 800))
    assert kernel.seconds > 0
    assert kernel.device == a.device


def test_formulas_that_start_alike_stay_apart(tmp_path: Path) -> None:
    x = rc.ones(1000)
    with rc.Profiler() as profiler:
        for last in ("t[i] + 1", "erf(t[i])"):
            rc.Formula(f"# A layer.\n  # Twice.\nt[i] := 2x[i]\ny[i] := {last}")(x=x)
    found = sorted((kernel.formula, kernel.calls) for kernel in profiler.kernels())
    assert found == [("`t[i] := 2x[i] ...`", 1), ("`t[i] := 2x[i] ...` (2)", 1)]
    profiler.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert sorted(event["args"]["formula"] for event in events) == [name for name, _ in found]


def test_a_stopped_profiler_is_not_entered_again() -> None:
    with rc.Profiler() as profiler:
        pass
    with pytest.raises(rc.Error, match="has stopped"), profiler:
        pass


def test_a_split_sum_counts_each_term_once() -> None:
    x = rc.ones(1 << 20)
    with rc.Profiler() as profiler:
        rc.Formula("s := x[i] * x[i]")(x=x)
    assert sum(kernel.operations for kernel in profiler.kernels()) == pytest.approx(2 << 20, 1e-3)


def test_kernels_stand_together_under_their_formula_the_slowest_first() -> None:
    f, a = rc.Formula(PRODUCT), rc.ones((40, 40))
    with rc.Profiler() as profiler:
        rc.vjp(lambda a, b: f(A=a, B=b), a, a)[1](a)
        rc.cumsum(a, 0)
    kernels = profiler.kernels()
    formulas = [kernel.formula for kernel in kernels]
    names = list(dict.fromkeys(formulas))
    running_sum = "`y[t,i1] := y[pad(t-1),i1] + x[t,i1] pad=-0.0`"
    assert set(names) == {f"`{PRODUCT}`", f"the gradient of `{PRODUCT}`", running_sum}
    assert formulas == sorted(formulas, key=names.index)
    totals = [sum(k.seconds for k in kernels if k.formula == name) for name in names]
    assert totals == sorted(totals, reverse=True)
    assert [line for line in str(profiler).splitlines() if line[0] != " "] == names


def test_a_trace_has_each_launch_of_each_thread(tmp_path: Path) -> None:
    f, x = rc.Formula("ŷ[i] := 2 * x[i]"), rc.ones(5)
    with rc.Profiler() as outer:
        f(x=x)
        with rc.Profiler() as inner:
            thread = threading.Thread(target=lambda: f(x=x))
            thread.start()
            thread.join()
    assert [profiler.kernels()[0].calls for profiler in (outer, inner)] == [2, 1]
    outer.save_trace(tmp_path / "trace.json")
    first, second = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert (first["ph"], first["name"], first["tid"], second["tid"]) == ("X", "ŷ", 0, 1)
    assert 0 <= first["ts"] < first["ts"] + first["dur"] <= second["ts"]
    with pytest.raises(rc.Error, match="missing"):
        outer.save_trace(tmp_path / "missing" / "trace.json")


def test_an_empty_profile_is_valid(tmp_path: Path) -> None:
    profiler = rc.Profiler()
    profiler.save_trace(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"] == []
    assert profiler.table().endswith("0.000 in all\n")
