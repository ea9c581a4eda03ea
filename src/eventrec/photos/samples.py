"""Pixels that Pillow has no mode for: floating-point colour, and deep grey with alpha."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def to_eight_bit(samples: NDArray[Any], white: float, mode: str) -> Image.Image:
    """`samples` is (height, width, channels). What is brighter than `white` is clipped."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False)
    values *= 255 / white
    data = values.clip(0, 255, out=values).round(out=values).astype(np.uint8)
    return Image.frombytes(mode, (data.shape[1], data.shape[0]), data.tobytes())


def usual_white(values: NDArray[Any], whites: tuple[int, ...] = (1, 255, 65535)) -> float:
    """For a file that doesn't say which value is white: the lowest usual one that fits."""
    highest = np.nan_to_num(values).max()
    return next((level for level in whites if float(highest) < 2 * level), highest)
