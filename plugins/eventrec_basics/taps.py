"""Taps: which layers become descriptors."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Layers, unknown


def _named(name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise unknown("layer", name, known)
    return name


class _OneLayer:
    keeps_direction = True

    def __call__(self, maps: Sequence[Tensor]) -> Tensor:
        return maps[0]


class Global(_OneLayer):
    def select(self, layers: Layers) -> list[str]:
        return [layers.usual_global]


class Local(_OneLayer):
    def select(self, layers: Layers) -> list[str]:
        return [layers.usual_local]


class Layer(_OneLayer):
    def __init__(self, name: str, /):
        self.name = name

    def select(self, layers: Layers) -> list[str]:
        return [_named(self.name, layers.local + layers.pooled)]


class Hypercolumn:
    """Each layer's descriptors get unit length first, so that no layer drowns the others.

    layers: the layers to stack; by default the ends of the last three stages.
    grid: whose resolution the others are resized to.
    """

    def __init__(
        self, layers: tuple[str, ...] = (), grid: Literal["finest", "coarsest"] = "finest"
    ):
        self.layers, self.grid = layers, grid

    def select(self, layers: Layers) -> list[str]:
        names = self.layers or (layers.stages or layers.local)[-3:]
        return [_named(name, layers.local) for name in names]

    def __call__(self, maps: Sequence[Tensor]) -> Tensor:
        grids = [tuple(layer.shape[2:]) for layer in maps]
        if self.grid == "finest":
            resized = [F.interpolate(layer, max(grids), mode="bilinear") for layer in maps]
        else:
            resized = [F.interpolate(layer, min(grids), mode="area") for layer in maps]
        return torch.cat([F.normalize(layer, dim=1) for layer in resized], dim=1)
