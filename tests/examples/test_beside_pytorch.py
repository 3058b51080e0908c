"""Real networks in both libraries. Two tests download published weights."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ricci as rc

pytestmark = pytest.mark.training

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("RICCI_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
DEVICES = pytest.mark.parametrize("device", ["cpu", "opencl"])


@pytest.fixture(autouse=True)
def _paths(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.syspath_prepend(ROOT / "examples")


def run(script, *arguments):
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def lenet_losses(library, device, dtype):
    """Of 20 steps, each time from the same weights and on the same batches."""
    torch, lenet = import_module("torch"), import_module("bench.sides.network").lenet
    rc.nn.manual_seed(0)
    model = lenet(rc.nn)
    for name, weight in model.state_dict().items():
        rc.nn.init.xavier_uniform_(weight) if name.endswith("weight") else weight.fill(0)
    images, labels = (
        rc.io.load(DATA / f"t10k-{name}-ubyte.gz") for name in ("images-idx3", "labels-idx1")
    )
    data = [(images[:, None] / 255).astype(dtype).to(device), labels.astype(rc.i64).to(device)]
    batches = rc.train.Batches(data, 128, rc.random.key(0))
    if library == "ricci":
        optimizer = rc.optim.SGD(model.to(dtype).to(device).parameters(), 0.1)

        def loss_of(x, y):
            return rc.nn.functional.cross_entropy(model(x), y)

        return np.array([optimizer.minimize(loss_of, *batches(step)).item() for step in range(20)])

    peer = lenet(torch.nn).to(torch.float64 if dtype == rc.f64 else torch.float32)
    peer.load_state_dict({name: torch.tensor(x.numpy()) for name, x in model.state_dict().items()})
    optimizer, losses = torch.optim.SGD(peer.parameters(), 0.1), []
    for step in range(20):
        x, y = (torch.tensor(each.numpy()) for each in batches(step))
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(peer(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return np.array(losses)


@DEVICES
def test_lenets_first_losses_are_pytorchs(device):
    """At this rate, one rounding that tips a maximum grows tenfold in two steps. So all 20 are
    compared in f64, and in f32 those before PyTorch parts from its own result in f64.
    """
    exact, single = (lenet_losses("torch", "cpu", dtype) for dtype in (rc.f64, rc.f32))
    ours = {dtype: lenet_losses("ricci", device, dtype) for dtype in (rc.f64, rc.f32)}
    for name, losses in {"PyTorch f32": single, **ours}.items():
        print(name, "against PyTorch f64:", np.abs(losses - exact).max(), np.abs(losses - exact))
    np.testing.assert_allclose(ours[rc.f64], exact, rtol=1e-9)
    np.testing.assert_allclose(ours[rc.f32][:6], single[:6], rtol=1e-5)


def resnet_in_pytorch(weights, x):
    f = import_module("torch").nn.functional

    def convolve(x, conv, norm, stride=1):
        w = weights[f"{conv}.weight"]
        statistics = (
            weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")
        )
        return f.batch_norm(f.conv2d(x, w, None, stride, w.shape[-1] // 2), *statistics)

    x = f.max_pool2d(convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{layer}.{n}" for layer in range(1, 5) for n in (0, 1)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = convolve(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
        if shrinks:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (convolve(y, f"{block}.conv2", f"{block}.bn2") + x).relu()
    return f.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


@DEVICES
def test_resnet_18_gives_pytorchs_logits(device):
    torch, resnet = import_module("torch"), import_module("resnet18")
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 60).save("picture.png")
    name = "timm/resnet18.a1_in1k"
    file = resnet.file_of(name, "model.safetensors")
    x = resnet.read_image(Path("picture.png"), device)
    expected = resnet_in_pytorch(
        import_module("safetensors.torch").load_file(file), torch.tensor(x.to("cpu").numpy())
    )
    actual = resnet.load_model(name, device)(x).to("cpu").numpy()
    print("greatest difference", np.abs(actual - expected.numpy()).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)
    done = run("resnet18.py", "picture.png", "--model", file.parent, "--device", device)
    assert done.stdout.splitlines()[1].endswith(f"class {expected.argmax()}"), done.stderr


@DEVICES
def test_gpt_2_gives_pytorchs_logits_and_text(device):
    torch, transformers, gpt2 = map(import_module, ("torch", "transformers", "gpt2"))
    name, prompt = "distilbert/distilgpt2", "The best way to learn a language is"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    peer = transformers.AutoModelForCausalLM.from_pretrained(name)
    tokens = tokenizer.encode(prompt)
    model = gpt2.load_model(name, device)
    actual = (
        model(rc.asarray(tokens, device=device), model.new_cache(len(tokens))).to("cpu").numpy()
    )
    expected = peer(torch.tensor([tokens])).logits[0].detach().numpy()
    print("greatest difference", np.abs(actual - expected).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)
    count = 40 if device == "cpu" else 4
    text = tokenizer.decode(
        peer.generate(torch.tensor([tokens]), max_new_tokens=count, do_sample=False)[0]
    )
    done = run("gpt2.py", prompt, "--tokens", str(count), "--device", device)
    assert done.stdout == text + "\n", done.stderr


def test_llama_gives_pytorchs_logits_and_loses_little_with_8_bits():
    torch, transformers, llama = map(import_module, ("torch", "transformers", "llama"))
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokens = transformers.AutoTokenizer.from_pretrained(name).encode(llama.topics["objects"])[:200]
    peer = transformers.AutoModelForCausalLM.from_pretrained(name).float()
    expected = peer(torch.tensor([tokens])).logits[0].detach().numpy()
    model = llama.Llama(name, 32, "cpu")
    caches = model.new_caches(len(tokens))
    actual = [model.read(tokens[:-1], 0, caches), model.read(tokens[-1:], len(tokens) - 1, caches)]
    np.testing.assert_allclose(rc.concatenate(actual).numpy(), expected, rtol=0, atol=2e-3)
    narrow = llama.perplexity(llama.Llama(name, 8, "cpu"), tokens)
    assert narrow == pytest.approx(llama.perplexity(model, tokens), rel=0.02)


def test_a_folder_without_a_model_is_named():
    assert "has no config.json" in run("gpt2.py", "Hello", "--model", ".").stderr
