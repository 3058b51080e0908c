"""The values that the manual promises, and seeded tests of each distribution."""

import math
import pickle
from statistics import NormalDist

import numpy as np
import pytest

import ricci as rc
from ricci import random

SEED = -0x123456789ABCDEF
KEY = random.key(SEED)
WORD, LONG = 2**32 - 1, 2**64 - 1
FLOATS = ["f16", "bf16", "f32", "f64"]


def philox(key, position):
    """As the manual defines it, unsigned."""
    x, k = [position & WORD, position >> 32 & WORD, 0, 0], [key & WORD, key >> 32 & WORD]
    for _ in range(10):
        a, b = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [b >> 32 ^ x[1] ^ k[0], b & WORD, a >> 32 ^ x[3] ^ k[1], a & WORD]
        k = [k[0] + 0x9E3779B9 & WORD, k[1] + 0xBB67AE85 & WORD]
    return x[1] << 32 | x[0]


BITS = [philox(SEED, n) for n in range(24)]


def flat(x):
    values = x.to("cpu")
    return (values.astype("f64") if str(x.dtype) in FLOATS else values).numpy().ravel()


def unsigned(x):
    return [value & LONG for value in flat(x).tolist()]


def need(device, dtype):
    if not rc.Device(device).supports(dtype):
        pytest.skip(f"{device} has no {dtype}")


@pytest.fixture
def count(device):
    """How many draws a statistical test takes."""
    return 4_000 if device == "reference" else 200_000


def assert_uniform(levels):
    """Kolmogorov and Smirnov's test, which a true sample fails once in 10,000."""
    size = len(levels)
    gap = np.abs(np.sort(levels) - (np.arange(size) + 0.5) / size).max()
    assert gap * math.sqrt(size) < 2.23


def assert_frequencies(values, shares):
    """The chi-square test, at about the same level."""
    shares = np.asarray(shares, float)
    found = np.bincount(values, minlength=len(shares))
    assert len(found) == len(shares)
    assert not found[shares == 0].any()
    expected = len(values) * shares[shares > 0] / shares.sum()
    freedom = len(expected) - 1
    limit = freedom * (1 - 2 / (9 * freedom) + 3.72 * math.sqrt(2 / (9 * freedom))) ** 3
    assert ((found[shares > 0] - expected) ** 2 / expected).sum() < limit


def mass_above(x):
    return np.vectorize(math.erfc)(np.asarray(x) / math.sqrt(2)) / 2


# The values of a seed.


def test_keys_keep_their_values(device):
    key = random.key(SEED, device=device)
    assert (key.item(), key.shape, str(key.dtype)) == (SEED, (), "i64")
    assert random.split(key, (2, 3)).shape == (2, 3)
    assert unsigned(random.split(key, (2, 3))) == [philox(SEED, -1 - n) for n in range(6)]
    data = [0, 7, -1, 2**40]
    folded = [philox(SEED, philox(each, -1)) for each in data]
    assert [unsigned(random.fold_in(key, each))[0] for each in data] == folded
    assert unsigned(random.fold_in(key, data)) == folded


def test_integers_keep_their_values(device):
    for dtype, width in [("u8", 8), ("u16", 16), (None, 32), ("i64", 64)]:
        values = random.bits(KEY, (4, 6), dtype, device=device)
        assert unsigned(values) == [r >> 64 - width for r in BITS]
    for low, high in [
        (-3, 4),
        (0, 2**32 - 1),
        (5, 5 + 2**32),
        (-7, 2**45 + 1),
        (-(2**63), 2**62 + 9),
    ]:
        span = high - low
        more = [philox(SEED, 2**62 + n) if span >= 2**32 else 0 for n in range(24)]
        expected = [low + (span * (r << 64 | s) >> 128) for r, s in zip(BITS, more, strict=True)]
        assert flat(random.randint(KEY, (4, 6), low, high, device=device)).tolist() == expected
        assert (
            flat(random.randint(KEY, (4, 6), [low] * 6, high, device=device)).tolist() == expected
        )


@pytest.mark.parametrize(("dtype", "digits", "fine"), [("f32", 24, 31), ("f64", 53, 53)])
def test_floats_keep_their_values(device, dtype, digits, fine):
    need(device, dtype)
    options = {"shape": (4, 6), "dtype": dtype, "device": device}
    close = {"rtol": 2.0 ** (5 - digits), "atol": 2.0 ** (5 - digits)}
    u = np.array([r >> 64 - digits for r in BITS]) / 2**digits
    np.testing.assert_array_equal(flat(random.uniform(KEY, **options)), u)
    np.testing.assert_allclose(
        flat(random.uniform(KEY, minval=-1, maxval=2, **options)), 3 * u - 1, **close
    )
    quantile = np.vectorize(NormalDist().inv_cdf)
    middle = u + 2.0 ** (-1 - digits)
    np.testing.assert_allclose(flat(random.normal(KEY, **options)), quantile(middle), **close)
    e = -np.log1p(-(np.array([r >> 64 - fine for r in BITS]) + 0.5) / 2**fine)
    np.testing.assert_allclose(flat(random.exponential(KEY, **options)), e, **close)
    np.testing.assert_allclose(flat(random.gumbel(KEY, **options)), -np.log(e), **close)

    for lower, upper, level in [(-1, 2, middle), (1, np.inf, u), (20, 20.25, u)]:
        expected = -quantile(mass_above(lower) * (1 - level) + mass_above(upper) * level)
        np.testing.assert_allclose(
            flat(random.truncated_normal(KEY, lower, upper, **options)), expected, **close
        )
    np.testing.assert_allclose(
        flat(random.truncated_normal(KEY, -20.25, -20, **options)), -expected, **close
    )


def test_choices_keep_their_values(device):
    u = np.array([r >> 40 for r in BITS]) / 2**24
    np.testing.assert_array_equal(flat(random.bernoulli(KEY, 0.4, (4, 6), device=device)), u < 0.4)
    logits = np.array([[0, 1, -1], [2, 0, 1]], "f4")
    noisy = logits + flat(random.gumbel(KEY, 24)).reshape(4, 2, 3)
    chosen = random.categorical(KEY, rc.asarray(logits, device=device).T, axis=0, shape=(4, 2))
    np.testing.assert_array_equal(chosen.to("cpu"), noisy.argmax(-1))
    distinct = random.categorical(KEY, logits.tolist(), shape=(2, 2), replace=False, device=device)
    np.testing.assert_array_equal(distinct.to("cpu"), np.argsort(-noisy[0]).T[:2])


def test_choices_by_weight_keep_their_values(device):
    p = np.array([0, 1, 0, 4, 2, 0, 0.5, 0], "f4")
    sums = np.cumsum((p / 4 * 2.0**58).astype("i8"))
    goals = random.randint(KEY, 50, 0, int(sums[-1])).numpy()
    chosen = random.choice(KEY, 8, 50, p=rc.asarray(p, device=device))
    np.testing.assert_array_equal(chosen.to("cpu"), np.searchsorted(sums, goals, "right"))


def test_a_common_shift_of_the_logits_changes_no_choice(device):
    low, level = (rc.full((4,), value, device=device) for value in (-1e9, 0.0))
    assert (
        random.categorical(KEY, low, shape=20).tolist()
        == random.categorical(KEY, level, shape=20).tolist()
    )


def test_seeds_and_counts_have_several_forms():
    assert random.key(2**64 - 3).item() == -3
    assert random.fold_in(KEY, 2**64 - 3).item() == random.fold_in(KEY, -3).item()
    assert random.permutation(KEY, rc.asarray(5)).tolist() == random.permutation(KEY, 5).tolist()
    with pytest.raises(rc.Error, match="in f16 there is no value between"):
        random.truncated_normal(KEY, 1, 1.0001, dtype="f16")


def test_orders_keep_their_values(device):
    signed = np.array(BITS, "u8").view("i8")
    order = np.argsort(signed)
    np.testing.assert_array_equal(flat(random.permutation(KEY, 24, device=device)), order)
    np.testing.assert_array_equal(flat(random.choice(KEY, 24, 5, False, device=device)), order[:5])
    np.testing.assert_array_equal(
        flat(random.choice(KEY, 9, 5, device=device)), flat(random.randint(KEY, 5, 0, 9))
    )
    x = np.arange(24.0, dtype="f4").reshape(6, 4).T[::-1]
    view = rc.arange(24.0, device=device).reshape(6, 4).T[::-1]
    np.testing.assert_array_equal(
        random.permutation(KEY, view, -1).to("cpu"), x[:, np.argsort(signed[:6])]
    )
    each = np.take_along_axis(x, np.argsort(signed.reshape(4, 6), 0), 0)
    np.testing.assert_array_equal(random.permutation(KEY, view, independent=True).to("cpu"), each)
    picks = random.randint(KEY, (3, 2), 0, 6).numpy()
    np.testing.assert_array_equal(random.choice(KEY, view, (3, 2), axis=1).to("cpu"), x[:, picks])
    assert random.permutation(KEY, 0, device=device).shape == (0,)
    assert random.choice(KEY, view[:0], 0).shape == (0, 6)


# Distributions.


def test_floats_follow_their_distributions(device, count):
    keys = random.split(KEY, 4)
    assert_uniform((flat(random.uniform(keys[0], count, "f32", -3, 5, device=device)) + 3) / 8)
    assert_uniform(mass_above(flat(random.normal(keys[1], count, device=device))))
    assert_uniform(np.exp(-flat(random.exponential(keys[2], count, device=device))))
    assert_uniform(np.exp(-np.exp(-flat(random.gumbel(keys[3], count, device=device)))))


@pytest.mark.parametrize(
    ("lower", "upper"), [(-2, 2), (0.99, np.inf), (1, 1.001), (6, 9), (-np.inf, -30)]
)
def test_truncated_normals_follow_their_distribution(device, count, lower, upper):
    x = flat(random.truncated_normal(KEY, lower, upper, count // 4, device=device))
    assert lower < x.min()
    assert x.max() < upper
    if upper < 0:
        x, lower, upper = -x, -upper, -lower
    assert_uniform((mass_above(lower) - mass_above(x)) / (mass_above(lower) - mass_above(upper)))


def test_bools_and_integers_follow_their_distributions(device, count):
    keys = random.split(KEY, 4)
    assert_frequencies(flat(random.bernoulli(keys[0], 0.3, count, device=device)), [0.7, 0.3])
    assert_frequencies(flat(random.bits(keys[1], count, "u8", device=device)), [1] * 256)
    assert_frequencies(
        flat(random.randint(keys[2], count, -3, 8, "i8", device=device)) + 3, [1] * 11
    )
    logits = [1.0, -np.inf, 0.0, -2.0, 2.5]
    assert_frequencies(
        flat(random.categorical(keys[3], logits, shape=count, device=device)), np.exp(logits)
    )


def test_orders_and_choices_follow_their_distributions(device, count):
    keys = random.split(KEY, 3)
    rows = rc.arange(3, device=device).broadcast_to((count // 4, 3))
    orders = flat(random.permutation(keys[0], rows, 1, independent=True)).reshape(-1, 3)
    assert_frequencies(orders[:, :2] @ [3, 1], 1 - np.eye(3).ravel())
    p = np.array([1, 0, 2, 5]) / 8
    assert_frequencies(flat(random.choice(keys[1], 4, count, p=[1, 0, 2, 5], device=device)), p)
    logits = rc.log(rc.asarray(p, "f32", device))[None]
    pairs = flat(random.categorical(keys[2], logits, shape=(2, count // 4), replace=False)).reshape(
        2, -1
    )
    assert_frequencies([4, 1] @ pairs, (np.outer(p / (1 - p), p) * (1 - np.eye(4))).ravel())


@pytest.mark.parametrize("span", [3 << 30, 3 << 61, 3 << 62])
def test_randint_has_no_bias_in_a_wide_span(device, count, span):
    """Too few bits would favour a third of the span, or one remainder of three."""
    low = -span // 2
    values = flat(random.randint(KEY, count, low, low + span, device=device)).view(
        "u8"
    ) + np.uint64(-low)
    assert_frequencies((values // np.uint64(span // 3)).astype(int), [1, 1, 1])
    assert_frequencies((values % np.uint64(3)).astype(int), [1, 1, 1])


def test_related_keys_and_neighbouring_positions_are_independent():
    keys = [random.key(0), random.key(1), random.key(2**32), *random.split(random.key(0))]
    keys += [
        random.fold_in(random.key(0), 0),
        random.fold_in(random.key(0), 1),
        random.fold_in(random.key(1), 0),
    ]
    streams = [flat(random.randint(key, 40_000, 0, 8)) for key in keys]
    for n, a in enumerate(streams):
        assert_frequencies(8 * a[::2] + a[1::2], [1] * 64)
        for b in streams[:n]:
            assert_frequencies(8 * a + b, [1] * 64)


# Ends of ranges.


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_never_reaches_maxval(device, count, dtype):
    need(device, dtype)
    step = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-23, "f64": 2**-52}[dtype]
    greatest = {"f16": 65504.0, "bf16": 3e38, "f32": 3e38, "f64": 1e308}[dtype]
    for low, high in [(0, 1), (-greatest, greatest), (1, 1 + 3 * step)]:
        x = random.uniform(KEY, count, dtype, low, high, device=device)
        assert str(x.dtype) == dtype
        assert flat(rc.asarray(low, dtype))[0] <= flat(x).min()
        assert flat(x).max() < high
        assert abs((flat(x) / high).mean() - (low / high + 1) / 2) < 0.05
    assert_frequencies(np.rint((flat(x) - 1) / step).astype(int), [1, 1, 1])


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_extreme_draws_are_finite(device, dtype):
    need(device, dtype)
    # The first draw of these keys has 24 high bits that are all 0, and all 1.
    for seed, high_bits in [(10710051, 0), (17845651, 2**24 - 1)]:
        assert philox(seed, 0) >> 40 == high_bits
        options = {"key": random.key(seed), "dtype": dtype, "device": device}
        assert 0 <= random.uniform(**options).item() < 1
        assert 5 < abs(random.normal(**options).item()) < 9
        assert 2 < abs(random.gumbel(**options).item()) < 40
        for lower, upper in [(-np.inf, np.inf), (0, np.inf), (-2, 2), (3, np.inf), (3, 4)]:
            assert (
                lower < random.truncated_normal(lower=lower, upper=upper, **options).item() < upper
            )


def test_certain_events(device):
    p = rc.asarray([0.0, 1.0], device=device)
    assert flat(random.bernoulli(KEY, p, (50, 2))).tolist() == [False, True] * 50
    assert flat(random.uniform(KEY, 2, minval=p, maxval=p)).tolist() == [0, 1]
    assert set(flat(random.randint(KEY, 3000, 0, 256, "u8", device=device))) == set(range(256))
    limits = rc.asarray([[-900], [900]], device=device)
    assert set(flat(random.randint(KEY, (2, 3000), limits, 900, "i8")[0])) == set(range(-128, 128))
    assert flat(random.randint(KEY, (2, 1), limits, -900)).tolist() == [-900, 900]


# Arguments.


def test_parameters_broadcast_from_any_view(device):
    lower = rc.asarray([[-9.0, 4], [-1, 0]], device=device).T[::-1, :, None]
    x = random.truncated_normal(KEY, lower, lower + [1, 2, 3])  # noqa: RUF005
    assert (x.shape, str(x.device)) == ((2, 2, 3), str(lower.device))
    for n, (a, width) in enumerate(np.broadcast(flat(lower)[:, None], [1, 2, 3])):
        assert flat(x)[n] == pytest.approx(
            flat(random.truncated_normal(KEY, a, a + width, 12))[n], abs=1e-5
        )
    assert random.bernoulli(KEY, lower).shape == (2, 2, 1)
    assert random.categorical(KEY, lower, axis=1).shape == (2, 1)
    assert random.normal(KEY, (2, 0), device=device).shape == (2, 0)
    assert random.normal(KEY, device=device).shape == ()


def test_bounds_have_gradients(device, real):
    u = flat(random.uniform(KEY, (3, 2), real)).reshape(3, 2)
    bounds = rc.asarray([[-1, 0], [2, 5]], real, device)
    slopes = rc.grad(lambda b: random.uniform(KEY, (3, 2), real, b[0], b[1]).sum())(bounds)
    np.testing.assert_allclose(slopes.to("cpu"), [(1 - u).sum(0), u.sum(0)], rtol=1e-5)

    def total(b):
        return random.truncated_normal(KEY, b[0], b[1], dtype=real).sum()

    lower, upper = np.array([-1, 3, -np.inf, 0.5]), np.array([2, 3.5, -4, np.inf])
    x = flat(random.truncated_normal(KEY, lower, upper, dtype="f64"))
    level = (mass_above(lower) - mass_above(x)) / (mass_above(lower) - mass_above(upper))
    expected = [(1 - level) * np.exp((x**2 - lower**2) / 2), level * np.exp((x**2 - upper**2) / 2)]
    slopes = rc.grad(total)(rc.asarray(np.stack([lower, upper]), real, device))
    np.testing.assert_allclose(slopes.to("cpu"), expected, atol=1e-4)


def test_a_list_follows_the_tensors_and_not_the_key(device):
    formula = rc.Formula("y[i] := x[i] * w[i] * uniform(key)")
    y = formula(key=KEY, w=[1.0, 1.0], x=rc.ones(2, device=device))
    np.testing.assert_array_equal(flat(y), flat(random.uniform(KEY, 2)))


def test_keys_can_be_kept(tmp_path):
    rc.io.save(tmp_path / "state.safetensors", {"key": KEY})
    for key in [
        rc.io.load(tmp_path / "state.safetensors"),
        pickle.loads(pickle.dumps(KEY)),
        KEY.numpy(),
    ]:
        assert random.uniform(key).item() == random.uniform(KEY).item()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: random.uniform(0, 3), r"a key, such as random.key\(0\)"),
        (lambda: random.normal(random.split(KEY)), r"normal: key is i64 of shape \(2,\)"),
        (lambda: random.split(rc.zeros(())), "split: key is f32"),
        (lambda: random.split(KEY, -1), "split: .*negative"),
        (lambda: random.fold_in(KEY, 0.5), "fold_in: data must be an integer"),
        (lambda: random.fold_in(rc.zeros(2), 1), "fold_in: key is f32"),
        (lambda: random.normal(KEY, (2, -1)), "normal: .*negative"),
        (lambda: random.normal(KEY, (2**40, 2**40)), "normal: .*overflows"),
        (lambda: random.gumbel(KEY, 2, "i32"), "gumbel: dtype must be a float type"),
        (lambda: random.bits(KEY, 2, "f32"), "bits: dtype must be an integer type"),
        (lambda: random.uniform(KEY, 2, minval=2), "uniform: minval is 2, which is above maxval"),
        (lambda: random.uniform(KEY, 2, "f16", 0, 1e5), "uniform: .* finite in f16"),
        (lambda: random.uniform(KEY, 2, maxval=[1, 2, 3]), r"uniform: maxval has shape \(3,\)"),
        (lambda: random.truncated_normal(KEY, 1, 1), "truncated_normal: lower must be below upper"),
        (lambda: random.truncated_normal(KEY, [0, 0], [1, 1, 1]), "upper has shape"),
        (lambda: random.bernoulli(KEY, np.nan), "bernoulli: p must be from 0 to 1"),
        (lambda: random.randint(KEY, 2, 3, 3), "randint: minval must be below maxval"),
        (lambda: random.randint(KEY, 2, 0, 257, "u8"), "randint: u8 cannot hold"),
        (lambda: random.randint(KEY, 2, 0, 2.5), "randint: maxval must be an integer"),
        (
            lambda: random.categorical(KEY, rc.zeros((2, 0))),
            "categorical: axis -1 of logits is empty",
        ),
        (lambda: random.categorical(KEY, rc.zeros((2, 3)), shape=3), "categorical: the other axes"),
        (lambda: random.categorical(KEY, rc.zeros(3), axis=1), "categorical: "),
        (
            lambda: random.categorical(KEY, [1, 2], shape=3, replace=False),
            "categorical: without repl",
        ),
        (lambda: random.permutation(KEY, -1), "permutation: x must be a count"),
        (lambda: random.permutation(KEY, [1, 2], 1), "permutation: .*axis"),
        (lambda: random.choice(KEY, 2, 3, False), "choice: without replacement there are 2"),
        (lambda: random.choice(KEY, 0), "choice: there are 0 to take"),
        (lambda: random.choice(KEY, 3, p=[1, 2]), "choice: p has shape"),
    ],
)
def test_a_bad_argument_is_refused_in_the_samplers_words(call, message):
    with pytest.raises(rc.Error, match=message):
        call()


@pytest.mark.parametrize("shape", [(2, 9), (7, 25), (13, 50), (37, 8), (64, 3)])
@pytest.mark.parametrize("sign", [":=", "=", "+="])
def test_a_products_finaliser_draws_as_the_reference_does(rng, device, shape, sign):
    formula = rc.Formula(f"y[b,j] {sign} x[b,i] * w[i,j] |> _ + sin(c[j,b]) + uniform(key)")
    shapes = {"x": (shape[0], 40), "w": (40, shape[1]), "c": shape[::-1]}
    shapes |= {} if sign == ":=" else {"y": shape}
    arrays = {name: rng.integers(4, size=each).astype("f4") for name, each in shapes.items()}
    results = []
    for place in (device, "reference"):
        tensors = {name: rc.asarray(x, device=place).copy() for name, x in arrays.items()}
        results.append(formula(key=rc.random.key(5), **tensors).to("cpu").numpy())
    np.testing.assert_allclose(*results, atol=1e-4)
