"""Continues a text with a Llama model, whose weights may be cut to 8 or 4 bits.

    python llama.py "Gravity is" --bits 8
    python llama.py --compare

It needs tokenizers, and huggingface_hub unless --model is a folder.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from published import file_of
from tokenizers import Tokenizer

import ricci as rc
from ricci.nn import functional as F

# So many neighbouring weights share a scale.
GROUP = 32
# The weight (o, k) in each form. With 4 bits, a byte holds two weights.
WEIGHT = {
    32: "w[{o},k]",
    8: f"w[{{o}},k] * s[{{o}},k // {GROUP}]",
    4: f"(bitand(shr(w[{{o}},k // 2], 4 * (k % 2)), 15) - 8) * s[{{o}},k // {GROUP}]",
}
ROTATE = rc.Formula("""
    y[t,h,p,d] := x[t,h,p,d] * cos(angle[t,d]) + x[t,h,1-p,d] * sin(angle[t,d]) * (2p - 1)
""")
STORE = rc.Formula("cache[h,clamp(place[t]),d] = x[t,h,d]")


class Matrix:
    def __init__(self, weights: rc.Tensor, bits: int) -> None:
        self.width = weights.shape[1]
        self.product = rc.Formula(f"y[t,o] := x[t,k] * {WEIGHT[bits].format(o='o')}")
        self.lookup = rc.Formula(f"y[t,k] := {WEIGHT[bits].format(o='token[t]')} (k in 0:width)")
        self.tensors = {"w": weights}
        if bits == 32:
            return
        groups = weights.reshape(len(weights), -1, GROUP)
        scales = abs(groups).max(2) / (2 ** (bits - 1) - 1)
        steps = rc.round(groups / scales.clip(1e-30, None)[:, :, None]).reshape(weights.shape)
        if bits == 4:
            steps = (steps[:, ::2] + 8) + 16 * (steps[:, 1::2] + 8)
        self.tensors = {"w": steps.astype("i8" if bits == 8 else "u8"), "s": scales}

    def __call__(self, x: rc.Tensor) -> Any:
        return self.product(x=x, **self.tensors)

    def rows(self, tokens: rc.Tensor) -> Any:
        return self.lookup(token=tokens, width=self.width, **self.tensors)


class Llama:
    def __init__(self, name: str, bits: int, device: str) -> None:
        self.config = config = json.loads(file_of(name, "config.json").read_text())
        if config.get("model_type") != "llama" or config.get("rope_scaling"):
            raise rc.Error(f"{name} is no plain Llama model, without rope_scaling")
        stored = rc.io.load_all(file_of(name, "model.safetensors"))

        def load(key: str) -> rc.Tensor:
            return stored[f"{key}.weight"].astype("f32").to(device)

        def matrix(prefix: str, *parts: str) -> Matrix:
            return Matrix(rc.concatenate([load(prefix + part) for part in parts]), bits)

        self.words = matrix("model.", "embed_tokens")
        self.head = self.words if config["tie_word_embeddings"] else matrix("", "lm_head")
        self.norm = load("model.norm")
        self.layers: list[dict[str, Any]] = [
            {
                "norms": [load(f"{p}input_layernorm"), load(f"{p}post_attention_layernorm")],
                "qkv": matrix(f"{p}self_attn.", "q_proj", "k_proj", "v_proj"),
                "mix": matrix(f"{p}self_attn.", "o_proj"),
                "up": matrix(f"{p}mlp.", "gate_proj", "up_proj"),
                "down": matrix(f"{p}mlp.", "down_proj"),
            }
            for p in (f"model.layers.{n}." for n in range(config["num_hidden_layers"]))
        ]
        self.heads, self.shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.depth = config["hidden_size"] // self.heads
        exponents = rc.arange(0, self.depth, 2, dtype="f32", device=device) / self.depth
        self.rates = float(config["rope_theta"]) ** -exponents
        # The places are data, so that one program serves every step.
        self.logits = rc.jit(self._logits)

    def new_caches(self, tokens: int) -> list[list[rc.Tensor]]:
        if tokens > (most := self.config["max_position_embeddings"]):
            raise rc.Error(f"the text has {tokens} tokens, but the model takes {most}")
        shape = (self.shared_heads, tokens, self.depth)
        return [[rc.zeros(shape, device=self.norm.device) for _ in "kv"] for _ in self.layers]

    def _normed(self, x: rc.Tensor, weight: rc.Tensor) -> Any:
        return F.rms_norm(x, weight.shape, weight, self.config["rms_norm_eps"])

    def _attend(self, qkv: rc.Tensor, place: rc.Tensor, keys: rc.Tensor, values: rc.Tensor) -> Any:
        count, turned = len(place), self.heads + self.shared_heads
        qkv = qkv.reshape(count, -1, self.depth)
        halves = qkv[:, :turned].reshape(count, turned, 2, -1)
        qk = ROTATE(x=halves, angle=place[:, None] * self.rates).reshape(count, turned, -1)
        STORE(cache=keys, place=place, x=qk[:, self.heads :])
        STORE(cache=values, place=place, x=qkv[:, turned:])
        seen = rc.arange(keys.shape[1], device=keys.device) <= place[:, None]
        queries = qk[:, : self.heads].permute(1, 0, 2)
        mixed = F.scaled_dot_product_attention(queries, keys, values, seen, enable_gqa=True)
        return mixed.permute(1, 0, 2).reshape(count, -1)

    def _logits(self, tokens: rc.Tensor, place: rc.Tensor, caches: list[list[rc.Tensor]]) -> Any:
        x = self.words.rows(tokens)
        for layer, cache in zip(self.layers, caches, strict=True):
            qkv = layer["qkv"](self._normed(x, layer["norms"][0]))
            x = x + layer["mix"](self._attend(qkv, place, *cache))
            gate, up = layer["up"](self._normed(x, layer["norms"][1])).chunk(2, 1)
            x = x + layer["down"](F.silu(gate) * up)
        return self.head(self._normed(x, self.norm))

    def read(self, tokens: list[int], start: int, caches: list[list[rc.Tensor]]) -> Any:
        """The logits of the token after each. The first of `tokens` is at position `start`."""
        given = (tokens, list(range(start, start + len(tokens))))
        return self.logits(*(rc.asarray(each, device=self.norm.device) for each in given), caches)


def generate(model: Llama, prompt: list[int], count: int) -> Iterator[int]:
    caches = model.new_caches(len(prompt) + count)
    tokens, start = prompt, 0
    for _ in range(count):
        token = int(model.read(tokens, start, caches)[-1].argmax().item())
        tokens, start = [token], start + len(tokens)
        yield token


def perplexity(model: Llama, tokens: list[int]) -> float:
    logits = model.read(tokens[:-1], 0, model.new_caches(len(tokens)))
    return math.exp(F.cross_entropy(logits, rc.asarray(tokens[1:], device=logits.device)).item())


def seconds_per_token(model: Llama, prompt: list[int], count: int) -> float:
    """The median, which leaves out the prompt and the compiling."""
    times = [time.perf_counter() for _ in generate(model, prompt, count + 2)]
    return sorted(b - a for a, b in pairwise(times))[count // 2]


def compare(arguments: argparse.Namespace, tokenizer: Tokenizer) -> None:
    # Without a file, it takes a chapter of Python's manual, which Python brings along.
    text = arguments.text.read_text("utf-8-sig") if arguments.text else topics["objects"]
    if len(tokens := tokenizer.encode(text).ids[:1024]) < 2:
        raise rc.Error("the text must have two tokens at least")
    print(f"bits  tokens/s  speed-up  perplexity on {len(tokens)} tokens")
    first = None
    for bits in WEIGHT:
        model = Llama(arguments.model, bits, arguments.device)
        seconds = seconds_per_token(model, tokens[:16], arguments.tokens)
        surprise = perplexity(model, tokens)
        first = first or (seconds, surprise)
        print(
            f"{bits:4}  {1 / seconds:8.1f}  {first[0] / seconds:8.2f}  {surprise:10.3f}"
            f" ({surprise / first[1] - 1:+.2%})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with a Llama model.")
    add = parser.add_argument
    add("prompt", nargs="?", default="")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a Hub name")
    add("--bits", type=int, choices=WEIGHT, default=8, help="of each weight")
    add("--tokens", type=int, default=64, help="how many to add at most")
    add("--compare", action="store_true", help="report speed and perplexity for each --bits")
    add("--text", type=Path, help="whose perplexity --compare reports")
    add("--device", default="cpu")
    arguments = parser.parse_args()
    if arguments.tokens < 1 or bool(arguments.prompt) == arguments.compare:
        parser.error("give either a prompt or --compare, and --tokens of at least 1")

    tokenizer = Tokenizer.from_file(str(file_of(arguments.model, "tokenizer.json")))
    if arguments.compare:
        compare(arguments, tokenizer)
        return
    model = Llama(arguments.model, arguments.bits, arguments.device)
    prompt = tokenizer.encode(arguments.prompt).ids
    added: list[int] = []
    progress = rc.train.Progress(arguments.tokens, "tokens")
    for token in generate(model, prompt, arguments.tokens):
        if token == model.config["eos_token_id"]:
            break
        added.append(token)
        progress.show(len(added))
    print(tokenizer.decode(prompt + added))


if __name__ == "__main__":
    try:
        main()
    except (rc.Error, OSError, UnicodeDecodeError) as error:
        sys.exit(f"error: {error}")
