"""Methods that write in place, and the copies that a traced program leaves out."""

import numpy as np
import pytest

import ricci as rc

METHODS = {
    "add": lambda x, rows, terms: ([x.flip(0)], {"alpha": 0.5}),
    "clamp": lambda x, rows, terms: ([-0.5], {"max": 1}),
    "index_add": lambda x, rows, terms: ([0, rows, terms], {"alpha": 2}),
    "index_copy": lambda x, rows, terms: ([0, rows, x[1:4]], {}),
    "index_fill": lambda x, rows, terms: ([], {"dim": 1, "index": rows, "value": 7}),
    "index_put": lambda x, rows, terms: ([(rows, rows), terms[:, 0]], {"accumulate": True}),
    "masked_fill": lambda x, rows, terms: ([x[0] > 0, -np.inf], {}),
    "scatter": lambda x, rows, terms: ([1, rows[None], x[:1]], {}),
    "scatter_add": lambda x, rows, terms: ([0, rows[:, None].expand_as(terms), terms], {}),
    "triu": lambda x, rows, terms: ([1], {}),
}


def inputs(rng, device, size=8):
    x, terms = (rng.normal(size=(rows, size)).astype("f4") for rows in (size, 3))
    return [rc.asarray(each).copy().to(device) for each in (x, [5, 2, 5], terms)]


def host(tensor):
    return tensor.to("cpu").numpy().copy()


@pytest.mark.parametrize("size", [8, 600])
@pytest.mark.parametrize("name", METHODS)
def test_a_method_in_place_gives_what_its_twin_does(device, rng, name, size):
    x, rows, terms = inputs(rng, device, size)
    x = x.T
    args, kwargs = METHODS[name](x, rows, terms)
    expected = host(getattr(x, name)(*args, **kwargs))
    assert getattr(x, name + "_")(*args, **kwargs) is x
    np.testing.assert_allclose(host(x), expected, rtol=1e-6)


@pytest.mark.parametrize("size", [8, 600])
@pytest.mark.parametrize("name", METHODS)
def test_a_method_in_place_has_the_gradient_of_its_twin(device, rng, name, size):
    x, rows, terms = inputs(rng, device, size)

    def gradient(method):
        def loss(x):
            y = rc.sin(x)
            args, kwargs = METHODS[name](y.copy(), rows, terms)
            return rc.sigmoid(getattr(y, method)(*args, **kwargs)).sum()

        return host(rc.grad(loss)(x))

    np.testing.assert_allclose(gradient(name + "_"), gradient(name), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("size", [8, 600])
def test_a_refused_scatter_writes_nothing(device, rng, size):
    x, rows, terms = inputs(rng, device, size)
    before = host(x)
    with pytest.raises(rc.Error, match=str(size + 2)):
        x.scatter_(0, (rows + size - 3)[:, None].expand_as(terms), terms)
        host(x)
    np.testing.assert_array_equal(host(x), before)


@pytest.mark.parametrize("size", [8, 600])
@pytest.mark.parametrize("dtype", ["f16", "u8"])
def test_a_number_that_overflows_is_refused_at_any_size(size, dtype):
    x = rc.ones((size, size), dtype)
    with pytest.raises(rc.Error, match="cannot hold"):
        x.masked_fill_(x > 0, -1e9)


def written_back(x, rows, terms):
    x[...] = rc.select_scatter(x.index_copy(0, rows, terms), terms[0], 1, 3)
    return x.sum(0)


def chained(x, rows, terms):
    return (x * 2).index_copy(0, rows, terms).index_add(-1, rows, terms.T)


def old_values_read_late(x, rows, terms):
    y = x.index_copy(0, rows, terms)
    old = x.sum(0)
    x[...] = y
    return old


def copy_read_late(x, rows, terms):
    y = x.index_copy(0, rows, terms)
    x[...] = y
    x *= 2
    return y.sum(0)


def copy_returned(x, rows, terms):
    x[...] = y = x.index_copy(0, rows, terms)
    return y


def original_changed(x, rows, terms):
    y = x.copy()
    x += 1
    y[rows] = terms
    x[...] = y
    return x.sum(0)


def copy_changed_late(x, rows, terms):
    x[...] = y = x.index_copy(0, rows, terms)
    y[rows] = 0
    return y.sum(0)


def two_copies(x, rows, terms):
    y, z = x.copy(), x.copy()
    y[rows] = terms
    z[:, 1] = 0
    x[...] = y
    first = x.sum(0)
    x[...] = z
    return first


def earlier_link_read_late(x, rows, terms):
    y = x.index_copy(0, rows, terms)
    return y.index_fill(1, rows, 0) + y


def turned_back(x, rows, terms):
    x[...] = x.index_copy(0, rows, terms).T
    return x.sum(0)


@pytest.mark.parametrize(
    "function",
    [
        written_back,
        chained,
        old_values_read_late,
        copy_read_late,
        copy_returned,
        original_changed,
        copy_changed_late,
        two_copies,
        earlier_link_read_late,
        turned_back,
    ],
)
def test_a_traced_update_gives_what_eager_code_does(device, rng, function):
    x, rows, terms = inputs(rng, device)
    twin = x.copy()
    results = rc.jit(function)(x, rows, terms), function(twin, rows, terms)
    np.testing.assert_allclose(host(results[0]), host(results[1]), rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(host(x), host(twin))


@pytest.mark.parametrize("function", [written_back, chained])
def test_a_traced_update_goes_over_the_whole_tensor_once(rng, function):
    plan = rc.jit(function).explain(*inputs(rng, "cpu", 100))
    assert (
        sum("in 0:10000)" in line or line.count("in 0:100") == 2 for line in plan.splitlines()) == 1
    )


def test_a_later_refusal_leaves_the_argument_as_it_was(device, rng):
    @rc.jit
    def update(x, rows, terms):
        x[...] = x.index_copy(0, rows, terms).index_add(0, rows + 3, terms)

    x, rows, terms = inputs(rng, device)
    before = host(x)
    with pytest.raises(rc.Error, match="8"):
        update(x, rows, terms)
        host(x)
    np.testing.assert_array_equal(host(x), before)


@pytest.mark.parametrize("is_captured", [False, True])
def test_a_gradient_follows_a_write_that_a_traced_function_makes(device, is_captured):
    def loss(x):
        y = x * 3

        def square(own=y):
            own[1:] = own[1:].copy() ** 2
            return rc.sin(own)

        waves = rc.jit(square)(*[] if is_captured else [y])
        return y.sum() + waves.sum()

    x = np.array([0.1, 0.2, 0.3], "f4")
    y, slopes = np.r_[3 * x[0], 9 * x[1:] ** 2], np.r_[3, 18 * x[1:]]
    gradient = host(rc.grad(loss)(rc.asarray(x).copy().to(device)))
    np.testing.assert_allclose(gradient, (1 + np.cos(y)) * slopes, rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda function: function, rc.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("size", [3, 1 << 18])
def test_gradients_that_add_up_in_place_still_leave_an_unreached_parameter_alone(wrap, size):
    reached, spare = (rc.nn.Parameter(rc.ones(size)) for _ in range(2))
    gradients = rc.grad(lambda a, b: a.sum(), (0, 1))
    totals = gradients(reached.value, spare.value)
    add = wrap(lambda total, more: total.add_(more, alpha=0.5))
    for _ in range(2):
        for total, more in zip(totals, gradients(reached.value, spare.value), strict=True):
            add(total, more)
    rc.optim.AdamW([reached, spare], 0.1).step(list(totals))
    assert (totals[0][0].item(), spare[0].item()) == (2, 1)


@pytest.mark.parametrize("wrap", [lambda function: function, rc.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("halves", [False, True])
def test_a_captured_gradient_counts_from_when_something_reaches_it(wrap, halves):
    reached, spare = (rc.nn.Parameter(rc.ones(1)) for _ in range(2))
    totals = rc.grad(lambda a, b: a.sum(), (0, 1))(reached.value, spare.value)
    optimizer = rc.optim.SGD([reached, spare], 0.5, weight_decay=1)

    @wrap
    def step():
        for total in totals if halves else ():
            total *= 0.5
        optimizer.step(list(totals))

    for _ in range(4):
        step()
    assert spare.item() == 1
    totals[1].fill_(2 if halves else 1)
    step()
    assert spare.item() == 0


@pytest.mark.parametrize("size", [3, 1 << 18])
def test_a_copy_converts_on_its_way_in(size):
    source = rc.full((size,), 300.7)
    assert rc.zeros(size, "u8").copy_(source).tolist() == source.astype("u8").tolist()


def test_caches_that_share_their_positions_are_checked_once_and_never_copied(rng):
    @rc.jit
    def update(caches, rows, terms):
        changed = [cache.index_copy(0, rows, terms) for cache in caches]
        for cache, new in zip(caches, changed, strict=True):
            cache[...] = new

    x, rows, terms = inputs(rng, "cpu", 100)
    plan = update.explain([x, x.copy()], rows, terms)
    assert (plan.count("(max) worst"), plan.count("in 0:10000")) == (1, 0)


@pytest.mark.parametrize("change", ["positions", "size", "shift"])
def test_a_check_is_repeated_if_it_could_now_fail(device, rng, change):
    @rc.jit
    def update(x, rows, terms):
        x[rows] = terms
        if change == "positions":
            rows += 3
        (x[:5] if change == "size" else x)[rows + 3 if change == "shift" else rows] = terms

    with pytest.raises(rc.Error, match="outside"):
        x, rows, terms = inputs(rng, device)
        update(x, rows, terms)
        host(x)
