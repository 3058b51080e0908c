"""Values and gradients at zeros, infinities, masks and the ends of types."""

import numpy as np
import pytest
from numpy import inf, nan

import ricci as rc

F = rc.nn.functional


@pytest.fixture
def on(device):
    return lambda values, dtype="f32": rc.asarray(values, dtype, device)


def assert_near(tensor, expected, rtol=2e-6):
    np.testing.assert_allclose(tensor.tolist(), expected, rtol=rtol)


def test_a_choice_that_would_become_infinite_is_refused(on):
    x = on([1, 2], "f16")
    for choose in (lambda: rc.where(x > 1, x, -1e9), lambda: rc.maximum(x, 10**9)):
        with pytest.raises(rc.Error, match="f16 cannot hold"):
            choose()
    assert rc.where(x > 1, x, -inf).tolist() == [-inf, 2]
    assert rc.clip(x, -1e9, 1e9).tolist() == [1, 2]


def test_the_weights_of_a_huge_logsumexp_add_up_to_one(on):
    x = on([-1e9] * 4)
    assert_near(rc.grad(rc.logsumexp)(x), [0.25] * 4)
    assert_near(rc.grad(lambda x: rc.logcumsumexp(x, 0)[2])(x), [1 / 3] * 3 + [0])


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([1e20, 1e20], [1e20, 1e20]),
        ([1e-30, -1e-30], [-1e-30, 1e-30]),
        ([1e30, 1e30, 1e-30], [1, 1, inf]),
        ([1e30, 0, 1e30, 1e-30], [0, 1e30, 0, 0]),
        ([inf, -2], [-2, inf]),
    ],
)
def test_no_factor_is_divided_out_of_a_product_that_has_left_its_type(on, factors, expected):
    assert_near(rc.grad(rc.prod)(on(factors)), expected)


@pytest.mark.parametrize("value", [2, 0.1, 12345.678, 3e38])
def test_equal_values_have_no_spread(on, value):
    x = on([value] * 3)
    assert (rc.var(x).item(), rc.std(x).item()) == (0, 0)
    assert rc.grad(rc.std)(x).tolist() == [0] * 3
    assert F.layer_norm(x, (3,)).tolist() == [0] * 3
    for norm in (
        F.instance_norm,
        lambda x: F.group_norm(x, 1),
        lambda x: F.batch_norm(x, None, None, training=True),
    ):
        assert norm(x.reshape(1, 1, 3)).tolist() == [[[0] * 3]]


@pytest.mark.parametrize(
    "text",
    [
        "d[i,j] := (x[i,k] - x[j,k])^2 |> sqrt; s := d[i,j] if i != j",
        "d[i,j] := (x[i,k] - x[j,k])^2 |> _ ^ 0.5; s := d[i,j]",
        "d[i,j] := abs(x[i,k] - x[j,k]) * abs(x[i,k] - x[j,k]); s := (i != j) * sqrt(d[i,j])",
    ],
)
def test_the_distance_of_a_point_from_itself_has_no_slope(on, text):
    gradient = rc.grad(lambda x: rc.Formula(text)(x=x))(on([[0, 0], [3, 4]]))
    assert_near(gradient, [[-1.2, -1.6], [1.2, 1.6]])


@pytest.mark.parametrize(
    ("f", "bad", "slope"),
    [
        (rc.sqrt, 0, 0.5),
        (rc.sqrt, -1, 0.5),
        (rc.log, 0, 1),
        (rc.exp, 1000, np.e),
        (lambda x: 1 / x, 0, -1),
        (lambda x: x * rc.log(x), 0, 1),
        (lambda x: x * x, nan, 2),
        (lambda x: x**1.5, -1, 1.5),
    ],
)
def test_what_a_later_call_masks_has_no_slope(on, f, bad, slope):
    keep = on([False, True], "bool")
    assert_near(rc.grad(lambda x: rc.where(keep, f(x), 0).sum())(on([bad, 1])), [0, slope])


def test_a_cotangent_of_zero_keeps_its_own_slope(on):
    assert_near(rc.grad(rc.grad(lambda x: (rc.sqrt(x) - 2) ** 2))(on(4)), 0.125)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_intermediates_keep_f32_unless_they_are_cast(on, dtype):
    softmax = "(logsumexp) l[i] := s[i,j]; p[i,j] := exp(s[i,j] - l[i])"
    p = rc.Formula(softmax)(s=on([[100] * 3], dtype))
    assert (p.dtype, p.tolist()) == (dtype, on([[1 / 3] * 3], dtype).tolist())
    x = on([4096], dtype)
    for text, expected in [
        ("a[i] := x[i] + 1; y[i] := a[i] - x[i]", 1),
        ("a[i] := x[i]; a[i] += 1; y[i] := a[i] - x[i]", 1),
        ("y[i] := x[i] + 1; y[i] := y[i] - x[i]", 1),
        (f"a[i] := {dtype}(x[i] + 1); y[i] := a[i] - x[i]", 0),
    ]:
        assert rc.Formula(text)(x=x).tolist() == [expected], text


@pytest.mark.parametrize("use", [lambda x: x, lambda x: x[0]])
def test_the_gradients_of_many_uses_add_up_in_f32(on, use):
    gradient = rc.grad(lambda x: sum(use(x).astype("f32").sum() for _ in range(300)))
    assert gradient(on([1], "bf16")).tolist() == [300]


@pytest.mark.parametrize("length", [2, 3000])
def test_a_filtered_point_never_wins(on, length):
    d = on([[0] * (length - 1) + [inf], [inf] * length, [1] * length])
    keep = on(
        [[False] * (length - 1) + [True], [False] + [True] * (length - 1), [False] * length], "bool"
    )
    for text, base in [("(argmin) y[i] := d[i,j]", 0), ("(argmax) y[i] := -d[i,j]", 1)]:
        y = rc.Formula(text + " if keep[i,j]", base=base)(d=d, keep=keep)
        assert y.tolist() == [length - 1 + base, 1 + base, -(2**63)]
    d = on([[0, inf], [inf, 0]])
    assert rc.Formula("(argmin) y[i] := d[i,j] if i != j")(d=d).tolist() == [1, 0]


@pytest.mark.parametrize("mask", [[True, False], [0.0, -inf]])
def test_attention_ignores_what_its_mask_hides(on, mask):
    mask = on([mask], "bool" if mask[0] is True else "f32")

    def attend(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, mask).sum()

    value, gradients = rc.value_and_grad(attend, (0, 1, 2))(
        on([[1]]), on([[1], [nan]]), on([[3], [nan]])
    )
    assert value.item() == 3
    assert [each.tolist() for each in gradients] == [[[0]], [[0], [0]], [[1], [0]]]


def test_what_has_no_weight_adds_nothing_to_a_loss(on):
    x, weight, classes = on([[-inf, 0]] * 2), on([0, 1]), on([0, 1], "i64")
    for loss in (
        lambda x: F.cross_entropy(x, on([[0, 1]] * 2)),
        lambda x: F.cross_entropy(x, classes, weight),
        lambda x: F.cross_entropy(x, classes, weight, label_smoothing=0.1),
    ):
        value, gradient = rc.value_and_grad(loss)(x)
        assert (value.item(), gradient.tolist()) == (0, [[0, 0]] * 2)
    assert F.nll_loss(x, classes, weight).item() == 0
    assert F.binary_cross_entropy_with_logits(on([-inf, inf]), on([0, 1])).item() == 0


def test_smoothing_spreads_over_all_classes(on):
    loss = F.cross_entropy(on([np.log([0.25, 0.75]).tolist()]), on([1], "i64"), label_smoothing=0.5)
    assert_near(loss, -0.25 * np.log(0.25) - 0.75 * np.log(0.75))


def test_an_ignored_row_has_no_gradient_whatever_it_holds(on):
    gradient = rc.grad(F.cross_entropy)(on([[nan, inf], [0, 0]]), on([-100, 1], "i64"))
    assert gradient.tolist() == [[0, 0], [0.5, -0.5]]


@pytest.mark.parametrize(
    "make",
    [
        lambda u: rc.asarray([300, -1], "u8"),
        lambda u: rc.asarray(-1, "u32"),
        lambda u: rc.asarray([nan], "i32"),
        lambda u: rc.asarray([1e300]),
        lambda u: rc.full(1, -1e9, "f16"),
        lambda u: rc.full_like(u, 256),
        lambda u: rc.arange(250, 260, dtype="u8"),
        lambda u: rc.linspace(0, 300, dtype="u8"),
        lambda u: u.fill(300),
        lambda u: u.copy_from([300]),
        lambda u: rc.pad(u, 1, value=-1),
        lambda u: F.pad(u, (1, 1), value=300),
        lambda u: rc.where(u > 0, u, -1),
        lambda u: rc.maximum(u, 300),
        lambda u: rc.clip(u, 300, 400),
        lambda u: rc.Formula("u[i] = 300")(u=u),
        lambda u: rc.Formula("y[i] := u[pad(i, 1)] pad=-1")(u=u),
    ],
)
def test_a_number_that_its_type_cannot_hold_is_refused(make):
    with pytest.raises(rc.Error, match="cannot hold"):
        make(rc.ones(1, "u8"))


def test_a_bound_without_effect_may_lie_outside_the_type():
    assert rc.clip(rc.ones(1, "u8"), -5, 300).tolist() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("J[i,i] := A[i] pad=-1", "no effect"),
        ("y[i] := A[clamp(i+1)] (i in 0:2) pad=1", "no effect"),
        ("y[i] := A[i] |> 3", "ignores"),
    ],
)
def test_no_part_of_a_formula_is_ignored(text, message):
    with pytest.raises(rc.Error, match=message):
        rc.Formula(text)(A=rc.ones(2))


def test_a_changing_scalar_compiles_one_kernel():
    step, x, y = rc.Formula("y[$k] = x[$k] + 0.9*y[k-1]"), rc.ones(100), rc.ones(100)
    rc.reset_stats()
    for k in range(1, 100):
        step(x=x, y=y, k=k)
    assert rc.stats()["kernels_compiled"] <= 1
    assert_near(y, 10 - 9 * 0.9 ** np.arange(100))


def test_a_sum_that_rides_on_short_blocks_stays_inside_its_input(rng):
    x, w = rng.normal(size=(4096, 1024)).astype("f"), rc.ones(1024)
    gradients = rc.grad(lambda x, w: F.layer_norm(x, (1024,), w, w).sum(), (0, 1))(x, w)
    standardised = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(gradients[1].numpy(), standardised.sum(0, "d") + 4096, rtol=1e-5)
