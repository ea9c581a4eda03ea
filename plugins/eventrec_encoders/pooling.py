"""Encoders with nothing to learn."""

from typing import Annotated, Self

from msgspec import Meta
from torch import Tensor

from eventrec.plugin import State
from eventrec_encoders.steps import signed_power


class Mean:
    sample_size = 0
    normalizer = "none"
    keeps_direction = True

    def __init__(self) -> None:
        self.state: State = {}

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        return self

    def accumulate(self, descriptors: Tensor) -> Tensor:
        return descriptors.sum(1)

    def finish(self, sums: Tensor, count: int) -> Tensor:
        return sums / count


class Gem(Mean):
    """The p-th root of the mean p-th power. Negative values keep their sign.

    p: 1 gives the mean, and larger values approach the maximum.
    """

    keeps_direction = False

    def __init__(self, p: Annotated[float, Meta(ge=1, le=30)] = 3.0):
        super().__init__()
        self.p = p

    def accumulate(self, descriptors: Tensor) -> Tensor:
        return signed_power(descriptors.double(), self.p).sum(1)  # float32 would overflow

    def finish(self, sums: Tensor, count: int) -> Tensor:
        return signed_power(sums / count, 1 / self.p).float()
