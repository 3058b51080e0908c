"""Modules: their members, modes, devices and first values."""

import numpy as np
import pytest

import ricci as rc
from ricci import nn


class Gated(nn.Module):
    formula = rc.Formula("y[n,k] := x[n,k] * gain[k] + shift[k]")

    def __init__(self):
        self.gain = nn.Parameter([2.0, 3.0])
        self.register_buffer("shift", rc.ones(2))
        self.layers = [nn.Linear(2, 2, bias=False), nn.Dropout(0.5)]

    def forward(self, x):
        return self.formula(x=x, gain=self.gain, shift=self.shift)


def values(model):
    return {name: tensor.tolist() for name, tensor in model.state_dict().items()}


def test_attributes_become_members_under_pytorchs_names():
    model = Gated()
    assert list(model.state_dict()) == ["gain", "shift", "layers.0.weight"]
    assert [name for name, _ in model.named_parameters()] == ["gain", "layers.0.weight"]
    assert model.layers[0].bias is None
    assert "0: Linear(weight: (2, 2))" in repr(model)
    model.layers[0] = nn.Linear(2, 1)
    model.gain = None
    del model.shift
    assert list(model.state_dict()) == ["layers.0.weight", "layers.0.bias"]


def test_to_moves_a_users_own_tensors_too(device):
    model = Gated().to(device)
    x = rc.asarray([[1.0, 10.0]], device=device)
    assert {tensor.device for tensor in model.state_dict().values()} == {x.device}
    loss, gradients = nn.value_and_grad(model.parameters(), lambda: model(x).sum())
    assert (loss.item(), [g.tolist() for g in gradients]) == (34, [[1, 10], [[0, 0], [0, 0]]])
    assert not rc.is_traced(model.gain)


def test_to_a_type_converts_only_floats():
    model = nn.BatchNorm1d(2).to(rc.f64)
    assert (model.running_var.dtype, model.num_batches_tracked.dtype) == (rc.f64, rc.i64)


def test_a_loss_that_fails_leaves_the_parameters_as_they_were():
    model = Gated()
    with pytest.raises(ZeroDivisionError):
        nn.value_and_grad(model.parameters(), lambda: 1 / 0)
    model.gain[0] = 5
    assert model.gain.tolist() == [5, 3]


def test_dropout_draws_anew_while_training_and_rests_otherwise(device):
    model, x = Gated(), rc.ones(64, device=device)
    assert model.layers[1](x).tolist() != model.layers[1](x).tolist()
    assert model.eval().layers[1](x).tolist() == x.tolist()
    assert not model.layers[1].training


def test_a_tied_parameter_is_trained_once_and_loads_under_either_name():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    model[1].weight = model[0].get_parameter("weight")
    model.load_state_dict({"1.weight": [[3.0]]})
    loss, gradients = nn.value_and_grad(model.parameters(), lambda: model([1.0]).sum())
    assert (loss.item(), [g.item() for g in gradients]) == (9, [6])


def test_loading_names_every_misfit_and_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    before = values(model)
    given = {name: rc.ones_like(tensor) for name, tensor in model.state_dict().items()}
    del given["1.bias"], given["1.running_var"]
    extra = given | {"2.weight": [1.0]}
    with pytest.raises(rc.Error) as refusal:
        model.load_state_dict(extra | {"0.weight": rc.ones((2, 3)), "0.bias": [1, 2, 3]})
    for words in (
        "missing: 1.bias, 1.running_var",
        "extra: 2.weight",
        "0.weight has shape (2, 3), but needs (3, 2)",
        "0.bias has type i64",
    ):
        assert words in str(refusal.value)
    assert values(model) == before
    assert model.load_state_dict(extra, strict=False) == (["1.bias", "1.running_var"], ["2.weight"])


def test_loading_copies_into_the_modules_type_and_device(device):
    model, weight = nn.Linear(1, 2, bias=False).to(device), np.array([[1.5], [2.5]])
    model.load_state_dict({"weight": weight[::-1]})
    weight[:] = 0
    assert (model.weight.dtype, model.weight.tolist()) == (rc.f32, [[2.5], [1.5]])
    assert model.weight.device == rc.ones(1, device=device).device


def test_a_seed_fixes_the_first_values():
    def made(seed):
        nn.manual_seed(seed)
        return values(nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3)))

    assert made(1) == made(1) != made(2)
    assert made(1)["0.weight"] != made(1)["1.weight"]


@pytest.mark.parametrize(
    ("fill", "variance"),
    [
        (nn.init.xavier_uniform_, 2 / (360 + 540)),
        (lambda w: nn.init.xavier_normal_(w, 3), 18 / (360 + 540)),
        (nn.init.kaiming_uniform_, 2 / 360),
        (lambda w: nn.init.kaiming_normal_(w, 1, "fan_out"), 1 / 540),
        (lambda w: nn.init.uniform_(w, -3, 3), 3),
    ],
)
def test_an_initialiser_gives_its_variance(device, fill, variance):
    nn.manual_seed(0)
    weight = rc.zeros((60, 40, 3, 3), device=device)
    fill(weight)
    assert np.mean(weight.to("cpu").numpy() ** 2) == pytest.approx(variance, rel=0.03)


def holds_itself():
    outer = nn.Sequential(nn.Sequential())
    outer[0].append(outer)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nn.Linear(-1, 2), "Linear: in_features"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "Conv2d: groups is 2"),
        (lambda: nn.Conv1d(3, 4, (3, 3)), "Conv1d: kernel_size has 2 values"),
        (lambda: nn.Dropout(2), "Dropout: p"),
        (lambda: nn.MultiheadAttention(5, 2), "2 heads do not divide"),
        (lambda: nn.MultiheadAttention(4, 2)(*[rc.ones((3, 5))] * 3), "query is 5 wide"),
        (lambda: nn.BatchNorm2d(2)(rc.ones((4, 2))), "BatchNorm2d: input"),
        (lambda: nn.Linear(1, 1)(rc.ones(1, device="reference")), "to\\("),
        (lambda: nn.Sequential([nn.ReLU()]), "item 0 is no module"),
        (lambda: setattr(nn.Module(), "n", nn.Parameter([1])), "only floats"),
        (lambda: nn.init.xavier_uniform_(rc.ones(3)), "xavier_uniform_: tensor"),
        (lambda: nn.value_and_grad([rc.ones(1)], lambda: 0.0), "parameters"),
        (holds_itself, "hold itself"),
    ],
)
def test_a_bad_argument_is_refused(call, words):
    with pytest.raises(rc.Error, match=words):
        call()


def test_a_sequential_applies_what_it_saves():
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
    model.add_module("0", nn.Linear(model[0].in_features, 5))
    assert model[:1](rc.ones(2)).shape == model.state_dict()["0.bias"].shape == (5,)
    assert [name for name, _ in nn.Sequential(model).named_modules()] == ["", "0", "0.0", "0.1"]


def test_a_childs_own_train_method_is_heeded():
    class Frozen(nn.Sequential):
        def train(self, mode=True):
            return super().train(False)

    model = nn.Sequential(Frozen(nn.Dropout()), nn.Dropout()).train()
    assert (model[0][0].training, model[1].training) == (False, True)


def test_a_buffer_stays_one_through_assignments():
    model, norm = Gated(), nn.BatchNorm1d(1)
    model.shift = None
    assert "shift" not in model.state_dict()
    model.shift = [4.0]
    model.gain += 1
    norm.running_mean = rc.full(1, 2.0)
    assert (values(model)["shift"], values(model)["gain"], values(norm)["running_mean"]) == (
        [4],
        [3, 4],
        [2],
    )


def appended_to_a_plain_list():
    model = nn.Module()
    model.layers = []
    model.layers.append(nn.Linear(1, 1))
    model.parameters()


def tied_but_loaded_apart():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    model[1].weight = model[0].get_parameter("weight")
    model.load_state_dict({"0.weight": [[1.0]], "1.weight": [[2.0]]})


class Early(nn.Linear):
    def __init__(self):
        self.extra = nn.Parameter([1.0])
        super().__init__(1, 1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (appended_to_a_plain_list, "layers is a plain list"),
        (tied_but_loaded_apart, "1.weight is tied to 0.weight"),
        (Early, "before setting any attribute"),
        (lambda: setattr(nn.Linear(1, 1), "weight", nn.Linear(1, 1).weight), "get_parameter"),
        (lambda: setattr(nn.Linear(1, 1, bias=False), "bias", rc.ones(1)), "no plain tensor"),
        (lambda: setattr(nn.Dropout(), "p", 0), "p is fixed"),
        (lambda: setattr(Gated(), "formula", nn.Parameter([1.0])), "would hide"),
        (lambda: setattr(nn.Sequential(), "head", nn.ReLU()), "use append"),
        (lambda: nn.Sequential(nn.ReLU), "item 0 is no module"),
        (lambda: nn.ReLU().to(None), "a device"),
        (lambda: nn.ReLU().load_state_dict("weights.safetensors"), "a dict of tensors"),
        (lambda: nn.value_and_grad([], lambda: (1.0, 2.0)), "nothing beside it"),
        (lambda: rc.train.save_checkpoint("run.safetensors", {}), "expected a module"),
        (lambda: rc.optim.Adam(nn.Linear(1, 1)), "parameters"),
    ],
)
def test_what_would_silently_do_nothing_is_refused(call, words):
    with pytest.raises(rc.Error, match=words):
        call()
