"""How one call is timed."""

import statistics
import timeit
from collections.abc import Callable
from time import perf_counter

Call = Callable[[], object]


def seconds_once(call: Call) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def median_seconds(call: Call, budget: float) -> float:
    """The median of the calls that fit in `budget` seconds, after some that warm the caches."""
    warm_until = perf_counter() + budget / 4
    while perf_counter() < warm_until:
        call()
    times: list[float] = []
    stop = perf_counter() + budget
    while len(times) < 3 or perf_counter() < stop:
        times.append(seconds_once(call))
    return statistics.median(times)


def statement_seconds(statement: str, **names: object) -> float:
    """The median time of a statement that is too short for the clock."""
    number = 2000
    return (
        statistics.median(timeit.repeat(statement, number=number, repeat=25, globals=names))
        / number
    )
