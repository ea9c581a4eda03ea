"""The usual local layer, with each descriptor beside the mean of its neighbours."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Count, Layers


class Example:
    """reach: the neighbours on each side."""

    def __init__(self, reach: Count = 1):
        self.reach = reach

    def select(self, layers: Layers) -> Sequence[str]:
        """The layers to run the network for."""
        return [layers.usual_local]

    def __call__(self, maps: Sequence[Tensor]) -> Tensor:
        """Those layers' maps, each (B, C, H, W) -> one map."""
        (own,) = maps
        around = F.avg_pool2d(own, 2 * self.reach + 1, 1, self.reach, count_include_pad=False)
        return torch.cat([own, around], dim=1)
