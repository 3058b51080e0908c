"""Unmodified models with their published weights, through the backend of torch.compile."""

import logging
from importlib import import_module

import pytest

pytestmark = pytest.mark.training

MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": "AutoModel",
    "openai-community/gpt2": "AutoModelForCausalLM",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoModelForCausalLM",
}


def load(torch, name):
    if name not in MODELS:
        model, _, _ = import_module("bench.hosts.models").make(name)
        return model.double(), {"pixel_values": torch.randn(2, 3, 64, 64, dtype=torch.float64)}
    model = getattr(import_module("transformers"), MODELS[name]).from_pretrained(name)
    mask = (torch.arange(12) < torch.tensor([[12], [9]])).long()
    return model.float(), {"input_ids": torch.randint(1000, 20000, (2, 12)), "attention_mask": mask}


def gradient_of(parameter):
    """Any compiled graph gives zeros where eager mode gives none."""
    return parameter * 0 if parameter.grad is None else parameter.grad


def result_and_gradients(torch, model, inputs):
    model.zero_grad()
    result = model(**inputs)[0]
    result.log_softmax(-1)[..., 7].sum().backward()
    return [result, torch.cat([gradient_of(p).flatten() for p in model.parameters()])]


@pytest.mark.parametrize("name", [*MODELS, "resnet-18"])
def test_results_and_gradients_are_pytorchs(name, caplog, monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    torch = import_module("torch")
    torch.manual_seed(0)
    caplog.set_level(logging.INFO, "ricci.torch")
    model, inputs = load(torch, name)
    compiled = torch.compile(model, backend="ricci")
    both = [result_and_gradients(torch, each, inputs) for each in (compiled, model)]
    for ours, theirs in zip(*both, strict=True):
        assert (ours - theirs).abs().max() < 1e-3 * theirs.abs().max()
    # Now with dropout.
    assert result_and_gradients(torch, compiled.train(), inputs)[1].isfinite().all()
    counts = [each.args for each in caplog.records if each.levelno == logging.INFO]
    ours, total = map(sum, zip(*counts, strict=True))
    assert ours >= 0.95 * total
