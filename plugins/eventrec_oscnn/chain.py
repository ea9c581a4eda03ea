"""What VGG, GoogLeNet and ResNet share: a chain of named steps that ends in class scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from eventrec.plugin import Layers, Preprocessing, Published, load_weights


class Chain(nn.Module):
    """Runs its steps in order, and keeps the results of those named in `outputs`.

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


class ChainBackbone:
    layers: Layers  # the last is the class scores
    published: Published
    classes: int
    bgr: bool = False

    @property
    def preprocessing(self) -> Preprocessing:
        return self.published.preprocessing

    def steps(self) -> dict[str, nn.Module]:
        raise NotImplementedError

    def rename(self, layer: str) -> str | None:
        """Our name for a layer of the published file."""
        return layer

    def weights(self) -> None:
        """The core fetches them, by the record."""

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        with torch.device("meta"):
            steps = self.steps()
        if weights:
            # The whole file must fit, except for class scores that nobody asks for.
            unused = {self.layers.pooled[-1]} - set(layers)
            whole = Chain({name: steps[name] for name in steps if name not in unused}, ())
            load_weights(whole, weights, lambda name: _unless(self.rename(name), unused))
            if self.bgr:
                first = next(iter(steps.values()))
                first.weight = nn.Parameter(first.get_parameter("weight").flip(1))
        needed = list(steps)[: 1 + max(map(list(steps).index, layers))]
        return Chain({name: steps[name] for name in needed}, layers)


def _unless(name: str | None, unused: set[str]) -> str | None:
    return None if name in unused else name
