"""Steps of a scan that change a few elements of what they carry."""

import re

import numpy as np
import pytest

import ricci as rc


def with_rows(table, key, value):
    table = table.copy()
    table[key] = value
    return table


def one_row(table, key, row):
    table = with_rows(table, key[0], row + table[key[1]])
    return table, table[key[2]]


def colliding_rows(table, key, row):
    table = with_rows(table, key // 4, table[key] * 0.5 + row)
    return table, table[0]


def old_and_new(table, key, row):
    new = with_rows(table, key[0], row)
    return new, (new - table).sum(0)


def two_writes(table, key, row):
    table = with_rows(table, key[0], row)
    table = with_rows(table, (key[1], 2), table[key[0], 1] * 2)
    return table, table.sum(0)


def shifted(table, key, row):
    return with_rows(table, slice(1, None), table[:-1] + row), table[-1]


def dropped(table, key, row):
    return table, with_rows(table, key, row).sum(0)


STEPS = [one_row, colliding_rows, old_and_new, two_writes, shifted, dropped]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_a_scan_gives_what_a_loop_does(device, rng, step, reverse):
    arrays = rng.integers(-3, 4, (9, 4)), rng.integers(-3, 4, (12, 4))
    table, rows = (rc.asarray(x, "f32", device) for x in arrays)
    keys = rc.asarray(rng.integers(-9, 9, (12, 3)), device=device)

    def scanned(table, rows):
        return rc.scan(lambda table, x: step(table, *x), table, (keys, rows), reverse=reverse)

    def looped(table, rows):
        seen = [None] * 12
        for t in reversed(range(12)) if reverse else range(12):
            table, seen[t] = step(table, keys[t], rows[t])
        return table, rc.stack(seen)

    def with_gradients(run):
        total = rc.grad(lambda *x: sum((each**2).sum() for each in run(*x)), argnums=(0, 1))
        return [*run(table, rows), *total(table, rows)]

    expected = with_gradients(looped)
    for found in (with_gradients(scanned), rc.jit(lambda: with_gradients(scanned))()):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours.to("cpu"), theirs.to("cpu"), 1e-5, 1e-5)
    assert table.tolist() == arrays[0].tolist()


@pytest.mark.parametrize("step", [one_row, colliding_rows])
def test_no_step_copies_the_table_or_numbers_its_rows(step):
    run = rc.jit(lambda table, *xs: rc.scan(lambda table, x: step(table, *x), table, xs))
    plan = run.explain(rc.zeros((7001, 4)), rc.zeros((50, 3), "i64"), rc.zeros((50, 4)))
    assert "places" not in "".join(re.findall(r"^kernel.*\n.*", plan, re.MULTILINE))
    assert "in 0:28004" not in plan.partition("a loop of")[2]


def test_a_key_that_a_step_computes_is_checked_in_that_step():
    follow = rc.jit(lambda links: rc.scan(lambda at, _: (links[at], at), links[0], None, 300))
    assert follow(rc.arange(1, 401))[0].item() == 301
    with pytest.raises(rc.Error, match="subscript 200 is outside"):
        follow(rc.arange(1, 201))
