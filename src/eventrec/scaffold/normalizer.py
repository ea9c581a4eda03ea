"""A signed root of each value."""

from collections.abc import Sequence

from torch import Tensor

from eventrec.plugin import Positive


class Example:
    """power: 0.5 is the square root."""

    def __init__(self, power: Positive = 0.5):
        self.power = power

    def __call__(self, maps: Tensor) -> Sequence[Tensor]:
        """(B, C, H, W) -> one or more such maps. Each gets its own encoder."""
        return [maps.abs().pow(self.power).copysign(maps)]
