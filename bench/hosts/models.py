"""Unmodified models of `transformers`, in the sizes of published ones, with random weights."""

from collections.abc import Callable
from typing import Any

NAMES = ("minilm", "gpt2", "smollm2", "resnet-18")
ROWS = [f"{name} {mode}" for name in NAMES for mode in ("inference", "training")]


def make(name: str) -> tuple[Any, dict[str, Any], Callable[[Any], Any]]:
    """The model, its inputs, and what picks its result. Without dropout, all sides agree."""
    import torch
    import transformers as t

    torch.manual_seed(0)
    if name == "minilm":
        config = t.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
        config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0
        mask = (torch.arange(128) < torch.arange(100, 132, 4)[:, None]).long()
        inputs = {"input_ids": torch.randint(30522, (8, 128)), "attention_mask": mask}
        return t.BertModel(config), inputs, lambda out: out.last_hidden_state
    if name == "resnet-18":
        sizes = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
        model = t.ResNetForImageClassification(t.ResNetConfig(layer_type="basic", **sizes))
        return model, {"pixel_values": torch.randn(8, 3, 224, 224)}, lambda out: out.logits
    if name == "gpt2":
        model = t.GPT2LMHeadModel(t.GPT2Config(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0))
    else:
        sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
        heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
        config = t.LlamaConfig(vocab_size=49152, tie_word_embeddings=True, **sizes, **heads)
        model = t.LlamaForCausalLM(config)
    inputs = {"input_ids": torch.randint(49152, (2, 128)), "use_cache": False}
    return model, inputs, lambda out: out.logits
