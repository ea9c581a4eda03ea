"""VGGNet (Simonyan and Zisserman), fully convolutional, under the paper's layer names."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.plugin import Layers, Preprocessing, hub_file, load_weights

WIDTHS = (64, 128, 256, 512, 512)
DENSE = {"fc6": 512 * 7 * 7, "fc7": 4096, "fc8": 4096}  # their inputs


def vgg_layers(depths: Sequence[int]) -> Layers:
    stages = list(enumerate(depths, 1))
    return Layers(
        local=tuple(f"conv{stage}_{n + 1}" for stage, depth in stages for n in range(depth)),
        pooled=tuple(DENSE),
        usual_local="conv5_3",
        usual_global="fc7",
        stages=tuple(f"conv{stage}_{depth}" for stage, depth in stages),
    )


class VggNet(nn.Module):
    """The layers up to the deepest of `outputs`.

    A 224 x 224 crop fills fc6's 7 x 7 window. On a larger view the window slides, and each
    fc layer is averaged over its positions.
    """

    def __init__(self, layers: Layers, outputs: Sequence[str], classes: int):
        super().__init__()
        self.outputs, self.stages = tuple(outputs), layers.stages
        names = layers.local + layers.pooled
        channels = 3
        for name in names[: 1 + max(map(names.index, outputs))]:
            if name in DENSE:
                self.add_module(name, nn.Linear(DENSE[name], classes if name == "fc8" else 4096))
            else:
                width = WIDTHS[int(name[4]) - 1]
                self.add_module(name, nn.Conv2d(channels, width, 3, padding=1))
                channels = width

    def forward(self, x: Tensor) -> list[Tensor]:
        maps, previous = {}, ""
        for name, layer in self.named_children():
            if previous in self.stages:
                x = F.max_pool2d(x, 2)
            if name == "fc6":  # as a convolution, its 400 MB would be reordered on every call
                x = F.unfold(x, 7).mT.contiguous()  # (B, positions, 25088)
            x = layer(x) if name == "fc8" else layer(x).relu_()
            if name in self.outputs:
                maps[name] = x.mean(1)[..., None, None] if name in DENSE else x
            previous = name
        return [maps[name] for name in self.outputs]


class VggImageNet:
    """torchvision's ImageNet weights, as timm publishes them."""

    layers: Layers
    repository: str
    preprocessing = Preprocessing(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

    def weights(self) -> Path:
        return hub_file(self.repository)

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        with torch.device("meta"):
            network = VggNet(self.layers, layers, classes=1000)
        load_weights(network, weights or self.weights(), self._names_in_file())
        return network

    def _names_in_file(self) -> dict[str, str]:
        names = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2", "fc8": "head.fc"}
        index = 0
        for name in self.layers.local:
            names[name] = f"features.{index}"
            index += 3 if name in self.layers.stages else 2  # ReLUs and poolings are numbered too
        return names


class Vgg16ImageNet(VggImageNet):
    layers = vgg_layers((2, 2, 3, 3, 3))
    repository = "timm/vgg16.tv_in1k"


class Vgg19ImageNet(VggImageNet):
    layers = vgg_layers((2, 2, 4, 4, 4))
    repository = "timm/vgg19.tv_in1k"
