"""Classifies an image with ResNet-18 and weights that PyTorch trained.

    python resnet18.py photo.jpg --device opencl

It needs Pillow and NumPy, and huggingface_hub unless --model is a folder.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from published import file_of

import ricci as rc
from ricci import nn

SIDE = 224
# The share of the shorter side that is kept, and the statistics of ImageNet's colours.
CROP = 0.95
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Block(nn.Module):
    """The attributes have PyTorch's names, so its weights load as they are."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: rc.Tensor) -> rc.Tensor:
        y = rc.relu(self.bn1(self.conv1(x)))
        return rc.relu(self.bn2(self.conv2(y)) + self.downsample(x))


class ResNet18(nn.Module):
    def __init__(self, classes: int = 1000) -> None:
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64, 1), Block(64, 64, 1))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128, 1))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256, 1))
        self.layer4 = nn.Sequential(Block(256, 512, 2), Block(512, 512, 1))
        self.fc = nn.Linear(512, classes)

    def forward(self, images: rc.Tensor) -> rc.Tensor:
        x = nn.functional.max_pool2d(rc.relu(self.bn1(self.conv1(images))), 3, 2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: rc.Tensor = self.fc(x.mean((2, 3)))
        return logits


def load_model(name: str, device: str) -> ResNet18:
    model = ResNet18()
    model.load_state_dict(rc.io.load_all(file_of(name, "model.safetensors")))
    return model.to(device).eval()


def read_image(path: Path, device: str) -> rc.Tensor:
    """The middle of the picture, as a batch of one."""
    with Image.open(path) as opened:
        picture = (ImageOps.exif_transpose(opened) or opened).convert("RGB")
    width, height = picture.size
    half = CROP * min(width, height) / 2
    middle = (width / 2 - half, height / 2 - half, width / 2 + half, height / 2 + half)
    pixels = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC, middle))
    standardise = rc.Formula("x[_,y,w,c] := (pixels[y,w,c] / 255 - mean[c]) / deviation[c]")
    x: rc.Tensor = standardise(
        pixels=rc.asarray(pixels, device=device), mean=MEAN, deviation=DEVIATION
    )
    # The channels stay last in memory, through every layer.
    return x.permute(0, 3, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description="Classifies images with ResNet-18.")
    parser.add_argument("images", type=Path, nargs="+")
    parser.add_argument(
        "--model", default="timm/resnet18.a1_in1k", help="a folder, or a name on the Hub"
    )
    parser.add_argument("--labels", type=Path, help="a file with the name of a class on each line")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    names = dict(enumerate(arguments.labels.read_text().splitlines())) if arguments.labels else {}
    model = load_model(arguments.model, arguments.device)
    progress = rc.train.Progress(len(arguments.images), "images")
    for done, path in enumerate(arguments.images, 1):
        logits = model(read_image(path, arguments.device))[0]
        chances, classes = rc.topk(nn.functional.softmax(logits, 0), 5)
        print(path, flush=True)
        for chance, number in zip(chances.tolist(), classes.tolist(), strict=True):
            print(f"  {chance:6.1%}  {names.get(number, f'class {number}')}", flush=True)
        progress.show(done)


if __name__ == "__main__":
    try:
        main()
    except (rc.Error, OSError) as error:
        sys.exit(f"error: {error}")
