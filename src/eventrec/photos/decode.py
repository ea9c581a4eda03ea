"""The one decoder: any supported file -> upright 8-bit sRGB."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError

from eventrec.errors import EventrecError, reason
from eventrec.files import StrPath, open_regular
from eventrec.photos import jxl
from eventrec.photos.find import is_raw
from eventrec.photos.repair import repaired
from eventrec.photos.samples import usual_white
from eventrec.photos.tiff import TiffFile, is_tiff, read_unusual

MAX_PIXELS = 300_000_000
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
# Photos with more pixels than this are decoded one at a time, since each can take gigabytes.
LARGE = 50_000_000
_one_at_a_time = threading.Lock()
# Listed, so that a misnamed file never reaches Pillow's other readers, such as Ghostscript.
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", jxl.FORMAT)
MAX_PNG_CHUNK = 32 * 2**20  # bytes of text or of a colour profile, unpacked
# Part of every cache key: raise it when a change here or in the views alters any pixel.
VERSION = 1

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
# Pillow's own limit refuses the photos of 200-megapixel phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Its limit of 1 MB refuses Photoshop's XMP and printers' profiles. The one on all text stays.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_PNG_CHUNK)
# Without `register_open`, these serve only a caller that asks for them by name.
_TIFF = "TIFF PHOTO"
Image.OPEN[_TIFF] = (TiffFile, is_tiff)
Image.OPEN[jxl.FORMAT] = (jxl.JxlFile, jxl.is_jxl)


class BrokenPhoto(EventrecError):
    """The file can't be decoded. The message is the cause, without the file's name."""


def decode(
    path: StrPath, short_side: int | None = None, preview_side: int | None = None
) -> Image.Image:
    """Read a photo. With `short_side`, a large one may come back reduced, but never below it.

    A HEIC's embedded thumbnail is taken if it reaches `preview_side`, by default `short_side`.
    The result's `format` is the file's.
    """
    with _any_error_as_broken(), open_regular(Path(path)) as file:
        return _read_or_mend(file, str(path), short_side, preview_side)


def decode_bytes(
    data: bytes, name: str, short_side: int | None, preview_side: int | None
) -> Image.Image:
    """As `decode`, for a file's contents."""
    with _any_error_as_broken():
        return _read_or_mend(io.BytesIO(data), name, short_side, preview_side)


def decode_image(image: Image.Image, short_side: int | None) -> Image.Image:
    """As `decode`, for a program's own image, which is left as it is."""
    with _any_error_as_broken():
        with _one_at_a_time:  # it may still have to be read from its file, and be given twice
            image.load()
        return _convert(image, short_side)


@contextmanager
def _any_error_as_broken() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise BrokenPhoto("not a photo in a supported format") from None
    except MemoryError:
        raise BrokenPhoto("too large for the memory that is free") from None
    except Image.DecompressionBombError:
        raise BrokenPhoto(_TOO_LARGE) from None
    except Exception as error:  # on damaged data, decoders raise errors of every type
        raise BrokenPhoto(reason(error)) from error


def _read_or_mend(
    file: BinaryIO, name: str, short_side: int | None, preview_side: int | None
) -> Image.Image:
    sides = short_side, preview_side or short_side
    try:
        return _read(file, name, *sides)
    except OSError, SyntaxError, ValueError:
        with _one_at_a_time:
            mended = repaired(file)
        if mended is None:
            raise
    return _read(io.BytesIO(mended), "", *sides)


def _read(
    file: BinaryIO, name: str, short_side: int | None, preview_side: int | None
) -> Image.Image:
    with _open(file, name) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        # pillow-heif takes only a thumbnail with the photo's shape, crop, turn and colour profile.
        if side := preview_side if image.format == "HEIF" else short_side:
            image.draft(None, (side, side))
        if image.width * image.height <= LARGE:
            return _convert(image, short_side)
        with _one_at_a_time:
            return _convert(image, short_side)


def _open(file: BinaryIO, name: str) -> Image.Image:
    """A raw file is known by its name, since most look like a TIFF of their thumbnail."""
    if is_raw(name):
        from eventrec.photos.raw import preview

        if image := preview(file, name):
            return image
    try:
        return Image.open(file, formats=(_TIFF, *FORMATS))
    except UnidentifiedImageError:
        file.seek(0)
        with _one_at_a_time:
            if is_tiff(file.read(4)) and (image := read_unusual(file, MAX_PIXELS)):
                return image
        raise


def _convert(image: Image.Image, short_side: int | None) -> Image.Image:
    image.load()
    # After loading, since the TIFF and HEIF readers turn the photo and clear the tag themselves.
    turn = _UPRIGHT.get(_orientation(image))
    profile, file_format = image.info.get("icc_profile"), image.format

    is_negative = isinstance(image, TiffFile) and image.is_negative
    image = _eight_bit(image)
    if is_negative:
        grey, *rest = image.split()
        image = Image.merge(image.mode, (ImageOps.invert(grey), *rest))
    factor = min(image.size) // (2 * short_side) if short_side else 1
    if factor > 1:
        image = image.reduce(factor)
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    image = transform.apply(image) if transform else image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    if turn is not None:
        image = image.transpose(turn)
    image.format = file_format
    return image


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF data is no reason to lose good pixels
        return 1


def _eight_bit(image: Image.Image) -> Image.Image:
    """To L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):  # Pillow's `convert` would clip these to white
        samples = image.samples() if isinstance(image, TiffFile) else np.asarray(image)
        values = np.nan_to_num(samples.astype(np.float32))
        white = usual_white(values) if image.mode == "F" else usual_white(values, (65535,))
        grey = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        return grey
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or for other channels; viewers ignore those too."""
    try:
        # Without lcms's one-pixel cache, threads can share the transform.
        flags = ImageCms.Flags.NOCACHE
        srgb = ImageCms.createProfile("sRGB")
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=flags)
    except OSError, ImageCms.PyCMSError:
        return None
