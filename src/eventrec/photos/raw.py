"""A camera raw file's embedded preview, through LibRaw."""

import io
from typing import BinaryIO

import rawpy
from PIL import ExifTags, Image

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # the EXIF orientation for each of LibRaw's `flip` values
SMALLEST = 256  # a preview with a shorter side is only a thumbnail


def preview(file: BinaryIO, path: str) -> Image.Image | None:
    """The embedded preview, or the sensor's data at half size if that is missing or too small.

    Returns None if the file is not a raw file.
    """
    # Given a path, LibRaw reads only what it needs. It can't open a name that isn't UTF-8.
    source = path if path == path.encode(errors="replace").decode() else file
    try:
        with rawpy.imread(source) as raw:
            image = _embedded(raw)
            if image is None or min(image.size) < SMALLEST:
                return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
            if image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
                image.getexif()[ExifTags.Base.Orientation] = _ORIENTATIONS[raw.sizes.flip]
            return image
    except rawpy.LibRawFileUnsupportedError:
        return None
    except rawpy.LibRawError:
        raise ValueError("a damaged raw file") from None


def _embedded(raw: rawpy.RawPy) -> Image.Image | None:
    try:
        data = raw.extract_thumb().data
    except rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError:
        return None
    if isinstance(data, bytes):
        return Image.open(io.BytesIO(data), formats=["JPEG"])
    return Image.fromarray(data)
