import runpy
from pathlib import Path

import pytest

faults = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_layers.py"))["faults"]


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("src/plan/loop/a.cpp", '"ir/expr.hpp"', True),
        ("src/plan/loop/a.cpp", '"ricci/dtype.hpp"', True),
        ("src/plan/gpu/emit/a.cpp", '"plan/codegen/nodes.hpp"', True),
        ("src/plan/gpu/a.cpp", '"plan/plan.hpp"', True),
        ("src/plan/a.cpp", '"plan/cpu/nest.hpp"', True),
        ("src/plan/gpu/a.cpp", '"plan/cpu/nest.hpp"', False),
        ("src/plan/passes/a.cpp", '"plan/fusion/rules.hpp"', False),
        ("src/plan/loop/a.cpp", '"plan/plan.hpp"', False),
        ("src/plan/misc/a.cpp", '"plan/target.hpp"', False),
        ("src/io/a.cpp", '"ricci/tensor.hpp"', True),
        ("src/ir/a.hpp", '"plan/target.hpp"', False),
        ("src/ir/a.hpp", '"../plan/target.hpp"', False),
        ("src/runtime/a.cpp", "<ricci/tensor.hpp>", False),
        ("src/misc/a.cpp", "<vector>", False),
        ("src/rbm/a.cpp", '"core/check.hpp"', False),
        ("cli/a.cpp", '"core/check.hpp"', False),
        ("include/ricci/a.hpp", "<fmt/core.h>", False),
        ("include/ricci/a.hpp", "<Eigen/Core>", False),
        ("include/ricci/ricci.hpp", '"ricci/adapt/eigen.hpp"', False),
        ("include/ricci/adapt/eigen.hpp", "<Eigen/Core>", True),
        ("include/ricci/adapt/eigen.hpp", "<fmt/core.h>", False),
        ("include/ricci/adapt/span.hpp", "<Eigen/Core>", False),
        ("src/capi/a.cpp", '"ricci.h"', True),
        ("src/capi/a.cpp", '"ricci/rbm.hpp"', True),
        ("src/capi/a.cpp", '"core/check.hpp"', False),
        ("src/nn/a.cpp", '"ricci.h"', False),
    ],
)
def test_a_folder_includes_only_those_above_it(file, header, allowed):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f"#include {header}\n")
    assert len(list(faults(Path()))) == (0 if allowed else 1)
