"""Small copies of photos, for a browser."""

import io
import math
from pathlib import Path

from eventrec.photos.decode import decode


def thumbnail(photo: Path, box: tuple[int, int], quality: int) -> bytes:
    """An upright JPEG that fits the box, with no metadata. Raises `BrokenPhoto`."""
    image = decode(photo, min(box))
    scale = min(1, box[0] / image.width, box[1] / image.height)
    image = image.resize((math.ceil(scale * image.width), math.ceil(scale * image.height)))
    image.info.clear()
    data = io.BytesIO()
    image.save(data, "JPEG", quality=quality)
    return data.getvalue()
