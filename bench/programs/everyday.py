"""Single ops that most programs use. `xp` is a side's library."""

from collections.abc import Callable
from typing import Any

from bench.programs.program import Program


def _of_x(function: Callable[[Any, Any], Any], *shape: int, **options: Any) -> Program:
    return Program(lambda xp, p: function(xp, p["x"]), {"x": shape}, 0.9, **options)


def _norm(function: Callable[..., Any], *shape: int) -> Program:
    return Program(
        lambda xp, p: function(xp, p["x"], p["scale"], p["shift"]),
        {"x": shape, "scale": shape[1:2], "shift": shape[1:2]},
        0.9,
        "f+b",
        result_shape=shape,
    )


EVERYDAY = {
    "permuted-copy": _of_x(
        lambda xp, x: xp.dense(xp.permute(x, (0, 2, 3, 1))), 16, 64, 56, 56, suits_numpy=True
    ),
    "column-sums": _of_x(lambda xp, x: x.sum(0), 4096, 2048, suits_numpy=True),
    "argmax": _of_x(lambda xp, x: x.argmax(), 2**23, suits_numpy=True),
    "sort": _of_x(lambda xp, x: xp.sorted(x), 2**21, suits_numpy=True),
    "sort-rows": _of_x(lambda xp, x: xp.sorted(x), 2048, 512, suits_numpy=True),
    "top-40": _of_x(lambda xp, x: xp.top(x, 40), 16, 50257),
    "cumsum": _of_x(lambda xp, x: x.cumsum(1), 2048, 2048, suits_numpy=True),
    "concatenate": Program(
        lambda xp, p: xp.concatenate([p["x"], p["y"]], 1),
        dict.fromkeys("xy", (8, 64, 64, 64)),
        0.9,
        suits_numpy=True,
    ),
    "bilinear-doubling": _of_x(lambda xp, x: xp.double(x), 8, 32, 64, 64, has_images=True),
    "embedding-f+b": Program(
        lambda xp, p: xp.embedding(p["tokens"], p["table"]),
        {"tokens": (16, 512), "table": (32000, 256)},
        0.9,
        "f+b",
        (("tokens", 32000),),
        (16, 512, 256),
    ),
    "cross-entropy-f+b": Program(
        lambda xp, p: xp.cross_entropy(p["x"], p["labels"]),
        {"x": (512, 32000), "labels": (512,)},
        0.9,
        "f+b",
        (("labels", 32000),),
    ),
    "group-norm-f+b": _norm(lambda xp, x, *affine: xp.group_norm(x, 32, *affine), 8, 128, 32, 32),
    "batch-norm-f+b": _norm(
        lambda xp, x, *affine: xp.batch_norm(x, None, None, *affine, True), 32, 64, 28, 28
    ),
    "max-pool-f+b": _of_x(
        lambda xp, x: xp.max_pool2d(x, 3, 2, 1),
        8,
        64,
        112,
        112,
        kind="f+b",
        result_shape=(8, 64, 56, 56),
    ),
}
