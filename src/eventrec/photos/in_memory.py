"""Photos that a program holds in memory: Pillow images, arrays, bytes and open files."""

import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.photos import decode
from eventrec.photos.find import LeftOut, find_photos
from eventrec.photos.label_table import path_column
from eventrec.photos.samples import usual_white

AnyPhoto = StrPath | Image.Image | NDArray[Any] | bytes | BinaryIO
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class MemoryPhoto:
    path: Path  # only a name: the open file's, or one such as <photo 0>
    content: bytes | Image.Image  # a whole file, or pixels

    def digest(self) -> str:
        """A file's bytes have the digest of that file, and so share its place in the cache."""
        if isinstance(self.content, bytes):
            return hashlib.sha256(self.content).hexdigest()
        pixels = self.decode()
        return hashlib.sha256(repr(pixels.size).encode() + pixels.tobytes()).hexdigest()

    def decode(self, short_side: int | None = None, preview_side: int | None = None) -> Image.Image:
        if isinstance(self.content, bytes):
            return decode.decode_bytes(self.content, self.path.name, short_side, preview_side)
        return decode.decode_image(self.content, short_side)


Source = Path | MemoryPhoto


def path_of(source: Source | str) -> Path:
    return source.path if isinstance(source, MemoryPhoto) else Path(source)


def find_sources(photos: AnyPhoto | Iterable[AnyPhoto], left_out: LeftOut) -> Sequence[Source]:
    """As `find_photos`, for photos of any form, or a table with a column of paths."""
    given: list[Any] = [photos] if _is_one_photo(photos) else _items(photos)
    if all(map(_is_path, given)):
        return find_photos(given, left_out)
    sources: list[Source] = []
    for are_paths, run in groupby(given, _is_path):
        if are_paths:
            sources += find_photos(run, left_out)
        else:
            sources += [_held(photo, number) for number, photo in enumerate(run, len(sources))]
    return sources


def _is_path(photo: object) -> bool:
    return isinstance(photo, str | os.PathLike)


def _is_one_photo(photos: Any) -> bool:
    if hasattr(photos, "columns"):
        return False
    if hasattr(photos, "ndim"):  # an array of paths has one axis, and a batch of photos four
        return photos.ndim in (2, 3)
    is_plain = isinstance(photos, bytes | bytearray | memoryview) or hasattr(photos, "read")
    return is_plain or _is_path(photos) or not isinstance(photos, Iterable)


def _items(photos: Any) -> list[Any]:
    return path_column(photos) if hasattr(photos, "columns") else list(photos)


def _held(photo: Any, number: int) -> MemoryPhoto:
    name = Path(f"<photo {number}>")
    if isinstance(photo, Image.Image):
        return MemoryPhoto(name, photo)
    if isinstance(photo, bytes | bytearray | memoryview):
        return MemoryPhoto(name, bytes(photo))
    if hasattr(photo, "read") and not isinstance(photo, io.TextIOBase):
        if isinstance(photo, io.IOBase) and photo.seekable():
            photo.seek(0)  # as Pillow does, so that a cell can be run twice
        own_name = getattr(photo, "name", None)
        return MemoryPhoto(Path(own_name) if isinstance(own_name, str) else name, photo.read())
    if hasattr(photo, "ndim"):
        return MemoryPhoto(name, _from_array(np.asarray(photo)))
    raise UsageError(
        f"A photo is a path, a Pillow image, an array, bytes or a file opened with 'rb', and not "
        f"{type(photo).__name__}."
    )


def _from_array(pixels: NDArray[Any]) -> Image.Image:
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in _CHANNELS)
    if not (is_picture and pixels.size and pixels.dtype.kind in "buif"):
        raise UsageError(
            f"An array of {pixels.dtype} with the shape {pixels.shape} is not a photo; give "
            "numbers in the shape (height, width, 3), with the channels in the order RGB."
        )
    if pixels.dtype != np.uint8:
        if not pixels.min() >= 0:
            raise UsageError(
                "The array has negative or missing values; give the pixels as they were before "
                "they were normalised."
            )
        values = pixels.astype(np.float32)
        if pixels.dtype == np.uint16:
            white: float = usual_white(values, (65535,))
        elif pixels.dtype.kind in "ui":
            white = usual_white(values, (255, 65535))
        else:
            white = usual_white(values)
        pixels = (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
