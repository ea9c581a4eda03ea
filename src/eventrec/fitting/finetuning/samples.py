"""The endless sequence of training crops.

Sample n depends on the seed and n alone. So any number of processes, any micro-batch and a
resumed run all see the same crops and dropout masks.
"""

import random
from collections.abc import Sequence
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
    pixels: Tensor  # (H, W, 3) bytes
    label: int
    seed: int  # of its dropout masks


@dataclass(frozen=True)
class Samples:
    paths: Sequence[Path]
    labels: Sequence[int]
    preprocessing: Preprocessing
    seed: int
    paper: bool  # whether the crops are the paper's

    def __call__(self, number: int) -> Sample:
        epoch, place = divmod(number, len(self.paths))
        photo = _order(self.seed, epoch, len(self.paths))[place]
        try:
            image = decode(self.paths[photo], decode_side("paper", self.preprocessing))
        except BrokenPhoto as error:
            raise EventrecError(
                f"{self.paths[photo]} became unreadable during training ({error}); "
                "put it back and run the command again to resume."
            ) from error
        draw = random.Random(f"{self.seed} sample {number}")
        pixels = random_crop(image, self.preprocessing, draw, self.paper)
        return Sample(pixels, self.labels[photo], draw.getrandbits(32))


@lru_cache(maxsize=64)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return random.Random(f"{seed} epoch {epoch}").sample(range(count), count)
