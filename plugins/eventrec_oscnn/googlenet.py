"""GoogLeNet (Szegedy et al.) as Caffe defines it, which is not torchvision's network."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.plugin import Layers
from eventrec_oscnn import published
from eventrec_oscnn.sequential import AveragePool, ConvRelu, SequentialBackbone

# Channels of the branches: 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5, pool projection.
INCEPTIONS = {
    "inception_3a": (64, 96, 128, 16, 32, 32),
    "inception_3b": (128, 128, 192, 32, 96, 64),
    "inception_4a": (192, 96, 208, 16, 48, 64),
    "inception_4b": (160, 112, 224, 24, 64, 64),
    "inception_4c": (128, 128, 256, 24, 64, 64),
    "inception_4d": (112, 144, 288, 32, 64, 64),
    "inception_4e": (256, 160, 320, 32, 128, 128),
    "inception_5a": (256, 160, 320, 32, 128, 128),
    "inception_5b": (384, 192, 384, 48, 128, 128),
}
_CAFFE_NAMES = {
    "conv1/7x7_s2": "conv1",
    "conv2/3x3_reduce": "conv2_reduce",
    "conv2/3x3": "conv2",
    "loss3/classifier": "loss3_classifier",
}


class Inception(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]):
        super().__init__()
        one, reduce3, three, reduce5, five, pooled = widths
        self.conv_1x1 = ConvRelu(inputs, one, 1)
        self.conv_3x3_reduce = ConvRelu(inputs, reduce3, 1)
        self.conv_3x3 = ConvRelu(reduce3, three, 3)
        self.conv_5x5_reduce = ConvRelu(inputs, reduce5, 1)
        self.conv_5x5 = ConvRelu(reduce5, five, 5)
        self.pool_proj = ConvRelu(inputs, pooled, 1)
        self.outputs = one + three + five + pooled

    def forward(self, x: Tensor) -> Tensor:
        branches = [
            self.conv_1x1(x),
            self.conv_3x3(self.conv_3x3_reduce(x)),
            self.conv_5x5(self.conv_5x5_reduce(x)),
            self.pool_proj(F.max_pool2d(x, 3, stride=1, padding=1)),
        ]
        return torch.cat(branches, dim=1)


class GoogLeNet(SequentialBackbone):
    bgr = True
    layers = Layers(
        local=("conv1", "conv2", *INCEPTIONS),
        pooled=("pool5", "loss3_classifier"),
        usual_local="inception_4e",  # the last at VGG's conv5 resolution
        usual_global="pool5",
        stages=("conv1", "conv2", "inception_3b", "inception_4e", "inception_5b"),
    )

    def steps(self) -> dict[str, nn.Module]:
        steps: dict[str, nn.Module] = {
            "conv1": ConvRelu(3, 64, 7, stride=2),
            "pool1": _pool(),
            "norm1": nn.LocalResponseNorm(5, alpha=1e-4, beta=0.75),
            "conv2_reduce": ConvRelu(64, 64, 1),
            "conv2": ConvRelu(64, 192, 3),
            "norm2": nn.LocalResponseNorm(5, alpha=1e-4, beta=0.75),
        }
        channels = 192
        for name, widths in INCEPTIONS.items():
            if name.endswith("a"):  # the first block of a stage
                stage = int(name[-2])
                steps[f"pool{stage - 1}"] = _pool()
            block = Inception(channels, widths)
            steps[name] = block
            channels = block.outputs
        return steps | {"pool5": AveragePool(), "loss3_classifier": nn.Linear(1024, self.classes)}

    def rename(self, layer: str) -> str | None:
        """The published state dicts have our names. Caffe's files also keep two training heads."""
        if layer.startswith(("loss1/", "loss2/")):
            return None
        return _CAFFE_NAMES.get(layer) or re.sub(r"/(?=\d)", ".conv_", layer).replace("/", ".")


def _pool() -> nn.Module:
    return nn.MaxPool2d(3, stride=2, ceil_mode=True)


class GoogLeNetImageNet(GoogLeNet):
    published, classes = published.GOOGLENET_IMAGENET, 1000


class GoogLeNetPlaces(GoogLeNet):
    published, classes = published.GOOGLENET_PLACES, 205


class GoogLeNetPlaces365(GoogLeNet):
    published, classes = published.GOOGLENET_PLACES365, 365
