"""Neural networks in array operations and `nn.functional`. `xp` is a side's library."""

from typing import Any

from bench.programs.program import Inputs, Program
from bench.rows import Shapes


def _affine(name: str, rows: int, *columns: int) -> Shapes:
    """A weight, and a bias for each of its rows."""
    return {f"w{name}": (rows, *columns), f"w{name}b": (rows,)}


def _linear(xp: Any, p: Inputs, name: str, x: Any) -> Any:
    return xp.linear(x, p[f"w{name}"], p[f"w{name}b"])


def _layer_norm(xp: Any, p: Inputs, name: str, x: Any) -> Any:
    return xp.layer_norm(x, x.shape[-1:], p[f"w{name}"], p[f"w{name}b"])


def _blocks(count: int, width: int) -> Shapes:
    shapes: Shapes = {}
    for n in range(count):
        shapes |= _affine(f"{n}n1", width) | _affine(f"{n}n2", width)
        shapes |= _affine(f"{n}qkv", 3 * width, width) | _affine(f"{n}o", width, width)
        shapes |= _affine(f"{n}up", 4 * width, width) | _affine(f"{n}down", width, 4 * width)
    return shapes


def _block(xp: Any, p: Inputs, n: int, x: Any, heads: int, is_causal: bool) -> Any:
    batch, tokens, _ = x.shape
    qkv = _linear(xp, p, f"{n}qkv", _layer_norm(xp, p, f"{n}n1", x))
    q, k, v = xp.permute(qkv.reshape(batch, tokens, 3, heads, -1), (2, 0, 3, 1, 4))
    if f"k{n}" in p:
        k, v = xp.concatenate([p[f"k{n}"], k], 2), xp.concatenate([p[f"v{n}"], v], 2)
    mixed = xp.scaled_dot_product_attention(q, k, v, is_causal=is_causal)
    x = x + _linear(xp, p, f"{n}o", xp.permute(mixed, (0, 2, 1, 3)).reshape(x.shape))
    hidden = xp.gelu(_linear(xp, p, f"{n}up", _layer_norm(xp, p, f"{n}n2", x)))
    return x + _linear(xp, p, f"{n}down", hidden)


def _language_model(xp: Any, p: Inputs, blocks: int, heads: int, is_causal: bool) -> Any:
    x = xp.embedding(p["tokens"], p["wte"]) + p["wpe"]
    for n in range(blocks):
        x = _block(xp, p, n, x, heads, is_causal)
    return xp.linear(_layer_norm(xp, p, "f", x), p["wte"])


def _gpt_loss(xp: Any, p: Inputs) -> Any:
    logits = _language_model(xp, p, 4, 4, True)
    return xp.cross_entropy(logits.reshape(-1, logits.shape[-1]), p["labels"])


def _encoder(xp: Any, p: Inputs) -> Any:
    x = p["x"]
    for n in range(6):
        x = _block(xp, p, n, x, 12, False)
    return x


def _convolution(name: str, made: int, taken: int, size: int) -> Shapes:
    """With its batch norm."""
    statistics: Shapes = {f"{name}mean": (made,), f"{name}spread": (made,)}
    return {f"w{name}": (made, taken, size, size)} | _affine(f"{name}n", made) | statistics


def _convolve(
    xp: Any, p: Inputs, name: str, x: Any, stride: int = 1, training: bool = False
) -> Any:
    w = p[f"w{name}"]
    y = xp.conv2d(x, w, None, stride, w.shape[-1] // 2, 1, x.shape[1] // w.shape[1])
    statistics = (None, None) if training else (p[f"{name}mean"], abs(p[f"{name}spread"]) + 1)
    return xp.batch_norm(y, *statistics, p[f"w{name}n"], p[f"w{name}nb"], training)


def _resnet_shapes(stem: int, widths: list[int], classes: int) -> Shapes:
    shapes = _convolution("stem", widths[0], 3, stem) | _affine("head", classes, widths[-1])
    for n, (taken, made) in enumerate(zip([widths[0], *widths], widths, strict=False)):
        shapes |= _convolution(f"{n}a", made, taken, 3) | _convolution(f"{n}b", made, made, 3)
        shapes |= _convolution(f"{n}skip", made, taken, 1) if made != taken else {}
    return shapes


def _residual_blocks(xp: Any, p: Inputs, x: Any, training: bool) -> Any:
    for n in range(sum(name[0] == "w" and name.endswith("an") for name in p)):
        narrows = f"w{n}skip" in p
        y = xp.relu(_convolve(xp, p, f"{n}a", x, 2 if narrows else 1, training))
        skip = _convolve(xp, p, f"{n}skip", x, 2, training) if narrows else x
        x = xp.relu(_convolve(xp, p, f"{n}b", y, 1, training) + skip)
    return _linear(xp, p, "head", x.mean((2, 3)))


def _resnet18(xp: Any, p: Inputs) -> Any:
    x = xp.max_pool2d(xp.relu(_convolve(xp, p, "stem", p["x"], 2)), 3, 2, 1)
    return _residual_blocks(xp, p, x, False)


def _resnet_loss(xp: Any, p: Inputs) -> Any:
    x = xp.relu(_convolve(xp, p, "stem", p["x"], 1, True))
    return xp.cross_entropy(_residual_blocks(xp, p, x, True), p["labels"])


def _inverted_residuals(xp: Any, p: Inputs) -> Any:
    x = p["x"]
    for n in range(3):
        wide = xp.relu6(_convolve(xp, p, f"{n}up", x))
        x = x + _convolve(xp, p, f"{n}down", xp.relu6(_convolve(xp, p, f"{n}each", wide)))
    return x


def _inverted_shapes() -> Shapes:
    shapes: Shapes = {"x": (4, 24, 56, 56)}
    for n in range(3):
        shapes |= _convolution(f"{n}up", 144, 24, 1) | _convolution(f"{n}each", 144, 1, 3)
        shapes |= _convolution(f"{n}down", 24, 144, 1)
    return shapes


def _perceptron_loss(xp: Any, p: Inputs) -> Any:
    x = xp.relu(_linear(xp, p, "1", xp.relu(_linear(xp, p, "0", p["x"]))))
    return xp.cross_entropy(_linear(xp, p, "2", x), p["labels"])


def _graph_layer(xp: Any, p: Inputs) -> Any:
    messages = xp.embedding(p["sources"], p["x"]) * p["strengths"][:, None]
    return xp.relu(xp.add_rows(p["x"], p["targets"], messages) @ p["w"])


def _selective_scan(xp: Any, p: Inputs) -> Any:
    rates = -xp.exp(p["a"])

    def step(h: Any, given: Any) -> Any:
        x, delta, b, c = given
        h = xp.exp(delta[:, :, None] * rates) * h + (delta * x)[:, :, None] * b[:, None]
        return h, (h * c[:, None]).sum(2)

    return xp.scan(step, p["h"], (p["x"], xp.sigmoid(p["delta"]), p["b"], p["c"]))[1]


NETWORKS = {
    "gpt-step": Program(
        _gpt_loss,
        {"tokens": (8, 128), "labels": (1024,), "wte": (4096, 256), "wpe": (128, 256)}
        | _blocks(4, 256)
        | _affine("f", 256),
        1.2,
        "train",
        (("tokens", 4096), ("labels", 4096)),
    ),
    "encoder": Program(_encoder, {"x": (8, 128, 384)} | _blocks(6, 384), 1.2),
    "decode-token": Program(
        lambda xp, p: _language_model(xp, p, 6, 12, False),
        {"tokens": (1, 1), "wte": (50257, 768), "wpe": (1, 768)}
        | {f"{kind}{n}": (1, 12, 256, 64) for kind in "kv" for n in range(6)}
        | _blocks(6, 768)
        | _affine("f", 768),
        2,
        integers=(("tokens", 50257),),
    ),
    "resnet18": Program(
        _resnet18,
        {"x": (1, 3, 224, 224)} | _resnet_shapes(7, [64, 64, 128, 128, 256, 256, 512, 512], 1000),
        1.2,
        has_images=True,
    ),
    "resnet-step": Program(
        _resnet_loss,
        {"x": (64, 3, 32, 32), "labels": (64,)} | _resnet_shapes(3, [16, 32, 64], 10),
        1.3,
        "train",
        (("labels", 10),),
        has_images=True,
        tolerance=1e-3,
    ),
    "inverted-residuals": Program(_inverted_residuals, _inverted_shapes(), 2, has_images=True),
    "perceptron-step": Program(
        _perceptron_loss,
        {"x": (32, 20), "labels": (32,)}
        | _affine("0", 64, 20)
        | _affine("1", 64, 64)
        | _affine("2", 10, 64),
        3,
        "train",
        (("labels", 10),),
    ),
    "graph-layer": Program(
        _graph_layer,
        {"x": (20000, 64), "w": (64, 64)}
        | dict.fromkeys(["sources", "targets", "strengths"], (200000,)),
        1.5,
        "f+b",
        (("sources", 20000), ("targets", 20000)),
        (20000, 64),
        # A few of the million sums lie within rounding of relu's kink.
        tolerance=1e-2,
    ),
    "selective-scan": Program(
        _selective_scan,
        {"a": (128, 16), "h": (4, 128, 16)}
        | dict.fromkeys(["x", "delta"], (256, 4, 128))
        | dict.fromkeys("bc", (256, 4, 16)),
        4,
        "f+b",
        result_shape=(256, 4, 128),
        has_long_loop=True,
    ),
}
