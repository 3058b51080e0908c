"""The models in eager mode, and through the default backend of torch.compile."""

import os
from typing import Any

import torch

from bench.hosts.models import make
from bench.timing import median_seconds, seconds_once


class Eager:
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = str(threads)

    def wrap(self, model: Any) -> Any:
        return model

    def first_call(self, row: str, cache: str) -> float:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        name, mode = row.split()
        model, inputs, pick = make(name)
        wrapped = self.wrap(model.train(mode == "training"))

        def infer() -> Any:
            with torch.no_grad():
                return pick(wrapped(**inputs))

        def train() -> Any:
            model.zero_grad()
            scores = pick(wrapped(**inputs)).flatten(0, -2)
            torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)) % 384).backward()
            return next(model.parameters()).grad

        self._call = train if mode == "training" else infer
        return seconds_once(self._call)

    def result(self) -> Any:
        return self._call().numpy()

    def seconds(self, budget: float) -> float:
        return median_seconds(self._call, budget)


class Compiled(Eager):
    def wrap(self, model: Any) -> Any:
        return torch.compile(model)
