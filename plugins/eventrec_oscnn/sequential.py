"""What VGG, GoogLeNet and ResNet share: a sequence of named steps that ends in class scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from eventrec.plugin import Layers, Preprocessing, Published, load_weights


class TappedSequential(nn.Module):
    """Like nn.Sequential, but returns the results of all the steps named in `outputs`.

    A step gives (B, C, H, W), or else (B, positions, C), which is averaged to 1 x 1 if kept.
    """

    def __init__(self, steps: Mapping[str, nn.Module], outputs: Sequence[str]):
        super().__init__()
        self.outputs = tuple(outputs)
        for name, step in steps.items():
            self.add_module(name, step)

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = {}
        for name, step in self.named_children():
            x = step(x)
            if name in self.outputs:
                maps[name] = x if x.ndim == 4 else x.mean(1)[..., None, None]
        return [maps[name] for name in self.outputs]


class ConvRelu(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1):
        super().__init__(inputs, outputs, size, stride, padding=size // 2)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu_()


class AveragePool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3))[:, None]


class SequentialBackbone:
    """A backbone whose subclass lists the network's `steps` in order."""

    layers: Layers  # the last is the class scores
    published: Published
    classes: int
    bgr: bool = False  # whether the published weights expect BGR pixels, as Caffe's do

    @property
    def preprocessing(self) -> Preprocessing:
        return self.published.preprocessing

    def steps(self) -> dict[str, nn.Module]:
        raise NotImplementedError

    def rename(self, layer: str) -> str | None:
        """Our name for a layer of the published file."""
        return layer

    def weights(self) -> None:
        """None, since the core fetches the weights that `published` describes."""

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        with torch.device("meta"):
            steps = self.steps()
        if weights:
            self._load(steps, layers, weights)
        names = list(steps)
        last = max(names.index(layer) for layer in layers)
        return TappedSequential({name: steps[name] for name in names[: last + 1]}, layers)

    def _load(self, steps: Mapping[str, nn.Module], layers: Sequence[str], weights: Path) -> None:
        """The whole file must fit the steps, except for class scores that are not in `layers`."""
        unused = {self.layers.pooled[-1]} - set(layers)

        def rename_or_skip(layer: str) -> str | None:
            name = self.rename(layer)
            return None if name in unused else name

        used = {name: step for name, step in steps.items() if name not in unused}
        load_weights(TappedSequential(used, ()), weights, rename_or_skip)
        if self.bgr:  # reverse the first layer's input channels, so that it takes RGB
            first = next(iter(steps.values()))
            first.weight = nn.Parameter(first.get_parameter("weight").flip(1))
