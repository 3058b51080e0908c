"""Continues a text with GPT-2 and its published weights.

    python gpt2.py "The capital of France is" --device opencl

It needs tokenizers, and huggingface_hub unless --model is a folder.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from published import file_of
from tokenizers import Tokenizer

import ricci as rc
from ricci import nn
from ricci.nn import functional as F


class Dense(nn.Module):
    """GPT-2 keeps a weight as (inputs, outputs). A module of one's own can hold a formula."""

    formula = rc.Formula("y[t,o] := x[t,i] * weight[i,o] |> _ + bias[o]")

    def __init__(self, inputs: int, outputs: int) -> None:
        self.weight: Any = nn.Parameter(rc.zeros((inputs, outputs)))
        self.bias: Any = nn.Parameter(rc.zeros(outputs))

    def forward(self, x: rc.Tensor) -> Any:
        return self.formula(x=x, weight=self.weight, bias=self.bias)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        self.c_attn = Dense(width, 3 * width)
        self.c_proj = Dense(width, width)

    def forward(self, x: rc.Tensor, cache: rc.Tensor, start: int) -> Any:
        """`cache` holds the keys and values of all tokens so far, as (2, heads, tokens, width)."""
        count, heads = x.shape[0], cache.shape[1]
        packed = self.c_attn(x).reshape(count, 3, heads, -1).permute(1, 2, 0, 3)
        cache[:, :, start : start + count] = packed[1:]
        keys, values = cache[:, :, : start + count]
        # The prompt comes all at once. After it, each new token may see all the others.
        mixed = F.scaled_dot_product_attention(packed[0], keys, values, is_causal=start == 0)
        return self.c_proj(mixed.permute(1, 0, 2).reshape(count, -1))


class Perceptron(nn.Module):
    def __init__(self, width: int) -> None:
        self.c_fc = Dense(width, 4 * width)
        self.c_proj = Dense(4 * width, width)

    def forward(self, x: rc.Tensor) -> Any:
        return self.c_proj(F.gelu(self.c_fc(x), approximate="tanh"))


class Block(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        self.ln_1 = nn.LayerNorm(width, eps)
        self.attn = Attention(width)
        self.ln_2 = nn.LayerNorm(width, eps)
        self.mlp = Perceptron(width)

    def forward(self, x: rc.Tensor, cache: rc.Tensor, start: int) -> Any:
        x = x + self.attn(self.ln_1(x), cache, start)
        return x + self.mlp(self.ln_2(x))


class GPT2(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        width, eps = config["n_embd"], config["layer_norm_epsilon"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.h = nn.ModuleList(Block(width, eps) for _ in range(config["n_layer"]))
        self.ln_f = nn.LayerNorm(width, eps)

    def new_cache(self, tokens: int) -> rc.Tensor:
        if tokens > (most := self.config["n_positions"]):
            raise rc.Error(
                f"the prompt and its continuation have {tokens} tokens, but the model takes {most}"
            )
        heads = self.config["n_head"]
        shape = (len(self.h), 2, heads, tokens, self.config["n_embd"] // heads)
        return rc.zeros(shape, device=self.wte.weight.device)

    def forward(self, tokens: rc.Tensor, cache: rc.Tensor, start: int = 0) -> rc.Tensor:
        """The logits of the token after each. The first of `tokens` is at position `start`."""
        x = self.wte(tokens) + self.wpe.weight[start : start + len(tokens)]
        for block, own in zip(self.h, cache, strict=True):
            x = block(x, own, start)
        return F.linear(self.ln_f(x), self.wte.weight)


def load_model(name: str, device: str) -> GPT2:
    config = json.loads(file_of(name, "config.json").read_text())
    if config.get("model_type") != "gpt2":
        raise rc.Error(f"{name} is a model of type {config.get('model_type')}, not gpt2")
    model = GPT2(config)
    weights = rc.io.load_all(file_of(name, "model.safetensors"))
    # Some files also hold the causal mask, and the embedding once more as the last layer.
    unused = (".attn.bias", ".attn.masked_bias", "lm_head.weight")
    model.load_state_dict(
        {
            key.removeprefix("transformer."): value
            for key, value in weights.items()
            if not key.endswith(unused)
        }
    )
    return model.to(device).eval()


def generate(
    model: GPT2, prompt: list[int], count: int, temperature: float = 0, seed: int = 0
) -> Iterator[int]:
    """At temperature 0 it always takes the likeliest token."""
    cache = model.new_cache(len(prompt) + count)
    tokens, start = rc.asarray(prompt, device=cache.device), 0
    for key in rc.random.split(rc.random.key(seed), count):
        logits = model(tokens, cache, start)[-1:]
        start += len(tokens)
        tokens = (
            rc.random.categorical(key, logits / temperature)
            if temperature > 0
            else logits.argmax(1)
        )
        if (token := int(tokens.item())) == model.config["eos_token_id"]:
            return
        yield token


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with GPT-2.")
    parser.add_argument("prompt")
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a folder, or a name on the Hub"
    )
    parser.add_argument("--tokens", type=int, default=50, help="how many to add at most")
    parser.add_argument("--temperature", type=float, default=0.0, help="0 takes the likeliest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if arguments.tokens < 1 or not arguments.temperature >= 0:
        parser.error("--tokens must be at least 1, and --temperature at least 0")

    model = load_model(arguments.model, arguments.device)
    tokenizer = Tokenizer.from_file(str(file_of(arguments.model, "tokenizer.json")))
    prompt = tokenizer.encode(arguments.prompt).ids or [model.config["bos_token_id"]]
    added: list[int] = []
    progress = rc.train.Progress(arguments.tokens, "tokens")
    for token in generate(model, prompt, arguments.tokens, arguments.temperature, arguments.seed):
        added.append(token)
        progress.show(len(added))
    print(tokenizer.decode(prompt + added))


if __name__ == "__main__":
    try:
        main()
    except (rc.Error, OSError) as error:
        sys.exit(f"error: {error}")
