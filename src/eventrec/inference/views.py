"""The views of a photo that a network sees (section 2.2 of the paper)."""

import math
import random

import numpy as np
import torch
from PIL import Image

from eventrec.plugin import Preprocessing
from eventrec.recipes.recipe import Views

SCALES = (256, 384, 512)  # short sides, for a network trained on 224 x 224
# Long sides at short side 256. A whole photo is stretched to the nearest, so that it batches.
BUCKETS = (256, 336, 384, 448, 512, 768)
# Of the short side. A smaller training crop often misses the event.
SMALLEST_CROP = 0.6

Box = tuple[float, float, float, float]


def needed_side(views: Views, preprocessing: Preprocessing) -> int:
    """The shortest side of a photo from which no view has to be enlarged."""
    if views == "single" and preprocessing.fixed:
        return math.ceil(preprocessing.size / preprocessing.crop)
    return _scaled(SCALES[0] if views == "single" else SCALES[-1], preprocessing)


def decode_side(views: Views, preprocessing: Preprocessing) -> int:
    """The short side to decode at: a power of two, so that most networks agree on it."""
    return 1 << math.ceil(math.log2(needed_side(views, preprocessing)))


def make_views(
    photo: Image.Image, views: Views, preprocessing: Preprocessing
) -> list[torch.Tensor]:
    """Groups of views of one shape each: (V, H, W, 3) bytes."""
    resample = Image.Resampling[preprocessing.interpolation.upper()]
    square = (preprocessing.size, preprocessing.size)
    if views == "paper":
        crops = [box for scale in SCALES for box in _five_crops(photo, scale)]
        groups = [[photo.resize(square, resample, box) for box in crops]]
    elif preprocessing.fixed:
        groups = [[_centre(photo, preprocessing, resample)]]
    else:
        scales = SCALES if views == "dense" else SCALES[:1]
        groups = [[photo.resize(_whole(photo, scale, preprocessing), resample)] for scale in scales]
    stacks = [np.stack([np.asarray(view) for view in group]) for group in groups]
    if views != "single":
        stacks = [np.concatenate([stack, stack[:, :, ::-1]]) for stack in stacks]
    return [torch.from_numpy(stack) for stack in stacks]


def single_sizes(preprocessing: Preprocessing) -> list[tuple[int, int]]:
    """The long and the short side of each shape that a `single` view can have."""
    if preprocessing.fixed:
        return [(preprocessing.size, preprocessing.size)]
    return [(_scaled(side, preprocessing), _scaled(SCALES[0], preprocessing)) for side in BUCKETS]


def random_crop(
    photo: Image.Image, preprocessing: Preprocessing, draw: random.Random, paper: bool
) -> torch.Tensor:
    """For training, one of the 30 `paper` views or else any large square: (H, W, 3) bytes."""
    if paper:
        box = draw.choice(_five_crops(photo, draw.choice(SCALES)))
    else:
        side = min(photo.size) * draw.uniform(SMALLEST_CROP, 1)
        left, top = (draw.uniform(0, length - side) for length in photo.size)
        box = _box(photo, left, top, side, side)
    resample = Image.Resampling[preprocessing.interpolation.upper()]
    pixels = torch.tensor(np.asarray(photo.resize((preprocessing.size,) * 2, resample, box)))
    return pixels.flip(1) if draw.random() < 0.5 else pixels


def _scaled(side: float, preprocessing: Preprocessing) -> int:
    return max(16, 16 * round(side * preprocessing.size / 224 / 16))


def _whole(photo: Image.Image, scale: int, preprocessing: Preprocessing) -> tuple[int, int]:
    shape = max(photo.size) / min(photo.size)
    bucket = min(BUCKETS, key=lambda side: abs(math.log(side / 256 / shape)))
    short, long = _scaled(scale, preprocessing), _scaled(scale * bucket / 256, preprocessing)
    return (long, short) if photo.width >= photo.height else (short, long)


def _five_crops(photo: Image.Image, scale: int) -> list[Box]:
    """The corners and centre, in the photo's own pixels: a panorama is never enlarged whole."""
    side = min(photo.size) * 224 / scale
    x, y = photo.width - side, photo.height - side
    corners = ((0, 0), (x, 0), (0, y), (x, y), (x / 2, y / 2))
    return [_box(photo, left, top, side, side) for left, top in corners]


def _centre(
    photo: Image.Image, preprocessing: Preprocessing, resample: Image.Resampling
) -> Image.Image:
    """The published "resize, then cut out the middle", without resizing what is cut away."""
    size = preprocessing.size
    short = max(size, math.floor(size / preprocessing.crop))
    width, height = (
        short if preprocessing.squash else short * side // min(photo.size) for side in photo.size
    )
    x, y = photo.width / width, photo.height / height
    left, top = round((width - size) / 2) * x, round((height - size) / 2) * y
    return photo.resize((size, size), resample, _box(photo, left, top, size * x, size * y))


def _box(photo: Image.Image, left: float, top: float, width: float, height: float) -> Box:
    return left, top, min(left + width, photo.width), min(top + height, photo.height)
