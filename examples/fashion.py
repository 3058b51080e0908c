"""The command line and the data of the examples that take files in the format of MNIST."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import ricci as rc


@dataclass
class Part:
    # Of shape (count, height, width), between 0 and 1.
    images: rc.Tensor
    labels: rc.Tensor


def load(description: str | None, train: int, test: int) -> tuple[Part, Part]:
    """The first images of the training set and of the test set, on the chosen device."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="such as /usr/share/datasets/fashion-mnist")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--train", type=int, default=train, help="how many training images to use")
    parser.add_argument("--test", type=int, default=test, help="how many test images to use")
    options = parser.parse_args()
    if min(options.train, options.test) < 1:
        parser.error("--train and --test must be at least 1")

    def read(pattern: str, count: int) -> rc.Tensor:
        path = min(options.folder.glob(pattern), default=None)
        if path is None:
            sys.exit(f"error: {options.folder} has no file {pattern}")
        return rc.io.load(path)[:count].to(options.device)

    def part(name: str, count: int) -> Part:
        return Part(read(f"{name}-images*", count) / 255, read(f"{name}-labels*", count))

    try:
        return part("train", options.train), part("t10k", options.test)
    except rc.Error as error:
        sys.exit(f"error: {error}")


def report(guesses: rc.Tensor, labels: rc.Tensor) -> None:
    print(f"{100 * (guesses == labels).mean().item():.1f}% of the test set")
