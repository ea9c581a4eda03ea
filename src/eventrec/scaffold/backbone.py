"""Colours and edges on a grid, with no learned weights."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.plugin import Count, Layers, Preprocessing


class Example:
    """cell: the side of a grid cell, in pixels."""

    layers = Layers(local=("cells",), pooled=("whole",), usual_local="cells", usual_global="whole")
    preprocessing = Preprocessing(mean=(0.5, 0.5, 0.5), std=(0.25, 0.25, 0.25))

    def __init__(self, cell: Count = 16):
        self.cell = cell

    def weights(self) -> Path | None:
        """For a trained network, return `hub_file(REPOSITORY)` from eventrec.plugin."""
        return None

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        """For a trained network, fill the module with `load_weights(module, weights)`."""
        return Network(layers, self.cell)


class Network(nn.Module):
    def __init__(self, layers: Sequence[str], cell: int):
        super().__init__()
        self.layers, self.cell = layers, cell

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(B, 3, H, W) -> a map (B, C, H', W') for each layer asked for."""
        here, right, below = pixels[..., :-1, :-1], pixels[..., :-1, 1:], pixels[..., 1:, :-1]
        signs = torch.cat([here, here - here.roll(1, 1), right - here, below - here], 1)
        cells = F.avg_pool2d(torch.cat([signs, -signs], 1).relu(), self.cell)
        maps = {"cells": cells, "whole": cells.mean((2, 3), keepdim=True)}
        return [maps[name] for name in self.layers]
