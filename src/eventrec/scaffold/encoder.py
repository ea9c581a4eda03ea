"""The mean and the spread of each channel, about the training photos' mean."""

from typing import Self

import torch
from torch import Tensor

from eventrec.plugin import Count, State


class Example:
    """sample_size: the descriptors that `fit` learns from."""

    normalizer = "l2"  # when a recipe names none

    def __init__(self, sample_size: Count = 10_000):
        self.sample_size = sample_size
        self.state: State = {}  # all that `fit` learns; the core saves and restores it

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        """Learn from (N, C)."""
        self.state = {"centre": descriptors.mean(0)}
        return self

    def accumulate(self, descriptors: Tensor) -> Tensor:
        """(B, N, C) -> sums, which the core adds up over a photo's views."""
        centred = descriptors - self.state["centre"]
        return torch.cat([centred.sum(1), centred.abs().sum(1)], dim=1)

    def finish(self, sums: Tensor, count: int) -> Tensor:
        """The sums over `count` descriptors a photo -> (B, D)."""
        return sums / count
