"""The endless sequence of training samples.

Sample n depends on the seed and n alone. So any number of processes, any micro-batch and a
resumed run all see the same crops and dropout masks.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from eventrec.errors import EventrecError
from eventrec.inference.views import decode_side, random_crop
from eventrec.photos.decode import BrokenPhoto, decode
from eventrec.plugin import Preprocessing


class Sample(NamedTuple):
    inputs: Tensor  # pixels (H, W, 3) in bytes, or a frozen layer's descriptors (N, C)
    label: int
    seed: int  # of its dropout masks


Samples = Callable[[int], Sample]


@dataclass(frozen=True)
class Crops:
    paths: Sequence[Path]
    labels: Sequence[int]
    preprocessing: Preprocessing
    seed: int
    paper: bool  # whether the crops are the paper's

    def __call__(self, number: int) -> Sample:
        photo, draw = _turn(number, self.seed, len(self.paths))
        try:
            image = decode(self.paths[photo], decode_side("paper", self.preprocessing))
        except BrokenPhoto as error:
            raise EventrecError(
                f"{self.paths[photo]} became unreadable during training ({error}); "
                "put it back and run the command again to resume."
            ) from error
        pixels = random_crop(image, self.preprocessing, draw, self.paper)
        return Sample(pixels, self.labels[photo], draw.getrandbits(32))


@dataclass(frozen=True)
class Descriptors:
    """Of a frozen layer. Leaving some out each time stands in for cropping, and saves time."""

    of_photo: Callable[[int], Tensor]
    labels: Sequence[int]
    dropout: float
    seed: int

    def __call__(self, number: int) -> Sample:
        photo, draw = _turn(number, self.seed, len(self.labels))
        every = self.of_photo(photo)
        kept = draw.sample(range(len(every)), math.ceil((1 - self.dropout) * len(every)))
        return Sample(every[kept], self.labels[photo], draw.getrandbits(32))


def _turn(number: int, seed: int, photos: int) -> tuple[int, random.Random]:
    """A sample's photo, and the source of its other random choices."""
    epoch, place = divmod(number, photos)
    return _order(seed, epoch, photos)[place], random.Random(f"{seed} sample {number}")


@lru_cache(maxsize=64)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return random.Random(f"{seed} epoch {epoch}").sample(range(count), count)
