"""Gives any timm model's layers as (B, C, H, W) maps."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

FEATURES, POOLED, LOGITS = "features", "pooled", "logits"


class Tapped(nn.Module):
    def __init__(self, model: nn.Module, layers: Sequence[str]):
        super().__init__()
        self.model: Any = model
        self.layers = tuple(layers)
        self._seen: dict[str, Tensor] = {}
        for name in set(layers) - {FEATURES, POOLED, LOGITS}:
            model.get_submodule(name).register_forward_hook(partial(self._keep, name))

    def _keep(self, name: str, module: nn.Module, inputs: object, output: Any) -> None:
        # A copy, because a later activation may work in place.
        self._seen[name] = _first(output).clone()

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = self.maps(x)
        return [maps[name] for name in self.layers]

    def maps(self, x: Tensor) -> dict[str, Tensor]:
        """The maps by layer name. A layer that the model never ran is left out."""
        features = self.model.forward_features(x)
        found = self._seen | {FEATURES: _first(features)}
        self._seen = {}
        aspect = x.shape[2] / x.shape[3]
        maps = {name: self._as_map(found[name], aspect) for name in self.layers if name in found}
        for name in {POOLED, LOGITS} & set(self.layers):
            output = self.model.forward_head(features, pre_logits=name == POOLED)
            maps[name] = self._as_map(output, aspect).mean((2, 3), keepdim=True)
        return maps

    def _as_map(self, output: Tensor, aspect: float) -> Tensor:
        """From (B, C), (B, tokens, C), (B, H, W, C) or (B, C, H, W). `aspect` is H / W."""
        if output.ndim == 2:
            return output[..., None, None]
        if output.ndim == 4:
            first, middle, last = output.shape[1:]
            # H and W are the two neighbouring axes whose ratio is nearer to the photo's.
            channels_last = _misfit(first, middle, aspect) < _misfit(middle, last, aspect)
            return output.permute(0, 3, 1, 2) if channels_last else output
        height, width = _grid(output.shape[1], aspect)
        return torch.unflatten(output[:, -height * width :].transpose(1, 2), 2, (height, width))


def _first(output: Any) -> Tensor:
    """Some blocks return their tokens together with a size or a second branch."""
    tensor: Tensor = output if isinstance(output, Tensor) else _first(output[0])
    return tensor


def _grid(tokens: int, aspect: float) -> tuple[int, int]:
    """The patch grid; the few tokens left over are the class and register tokens in front."""
    grids = [(height, tokens // height) for height in range(1, tokens + 1)]
    full = [grid for grid in grids if tokens - math.prod(grid) <= 9]
    return min(full, key=lambda grid: _misfit(grid[0], grid[1], aspect))


def _misfit(height: int, width: int, aspect: float) -> float:
    """How far height / width is from `aspect`. Zero if they are equal."""
    return abs(math.log(height / width / aspect))
